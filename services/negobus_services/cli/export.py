"""`negobus export`: a run's turns as chats, for fine-tuning."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus.wording import counted
from negobus_services.analysis.formats.writing import check_suffix
from negobus_services.cli import options
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus export runs/first --agent scout --top 0.5 --out chats.jsonl")


def export(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="The file to write.")],
    agent: Annotated[
        list[str] | None,
        Option(
            metavar="A", help="Whose turns. By default the language models', or else all compared agents'."
        ),
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="X", help="Only negotiations in which it scored at least this.")
    ] = None,
    top: Annotated[
        float | None, Option(metavar="SHARE", help="Only the best-scoring share of them, such as 0.25.")
    ] = None,
    measure: Annotated[str | None, Option(metavar="M", help="The score, by default advantage.")] = None,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="Word every turn with this prompt file, a model's too.")
    ] = None,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="Word every turn with this template, a model's too.")
    ] = None,
) -> None:
    """Write a run's turns as chats, for fine-tuning.

    Each chat has what the seat was told, and then its move.
    """
    from negobus_services.analysis.chats.export import Choice, chats, chosen_seats, write_chats
    from negobus_services.language.wordings import wording_from

    check_suffix("--out", out, "JSON lines", ".jsonl")
    wording = wording_from(prompt, {"template": template})
    with Store(run) as store:
        seats = chosen_seats(store, Choice(agent or (), measure, min_score, top))
        count = write_chats(out, chats(store, seats, wording, reword=bool(prompt or template)))
    played = counted(len({seat.id for seat in seats}), "negotiation")
    output.note(f"Wrote {counted(count, 'chat')} from {played} to {out}.")
