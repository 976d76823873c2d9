"""`negobus plot`: a figure of a run, for a paper."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus_services.cli import options
from negobus_services.figures.plot import plot as draw
from negobus_services.results.caveats import about_run
from negobus_services.results.measures import MEASURES
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus plot runs/first --out leaderboard.pdf")


def plot(
    run: options.Run,
    out: Annotated[
        Path, Option(metavar="FILE.pdf", help="The file to write, or to replace: .pdf, .svg or .png.")
    ],
    sweep: Annotated[
        str | None, Option(metavar="PARAM", help="Draw the score against this parameter of the entrants.")
    ] = None,
    negotiation: Annotated[int | None, Option(metavar="ID", help="Draw this negotiation's offers.")] = None,
    measure: Annotated[
        str | None, Option(metavar="M", help=f"The score: one of {', '.join(MEASURES)}.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="A", help="Leave out every negotiation that this entrant played.")
    ] = None,
) -> None:
    """Draw a figure for a paper. It is the leaderboard, unless --sweep or --negotiation asks for another."""
    with Store(run) as store:
        draw(store, out, sweep, negotiation, measure, without or ())
        notes = about_run(store) if negotiation is None else []
    for line in (*notes, f"Wrote {out}"):
        output.err.print(output.plain(line))
