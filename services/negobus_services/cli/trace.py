"""`negobus trace`: the moves of one stored negotiation."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from negobus_schemas.play import Moved, Noted, Prompted
from negobus_services.analysis.traces.lines import memories, trace_lines, with_logs
from negobus_services.analysis.traces.logs import LogLine, log_lines
from negobus_services.analysis.traces.moves import protocol_of
from negobus_services.cli import options
from negobus_services.cli.commentary import conclude, introduce, narrate
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus trace runs/first 0")


def trace(
    run: options.Run,
    id: Annotated[int, Argument(metavar="ID", help="The negotiation's id in `negobus results --json`.")],
    everything: Annotated[
        bool, Option("--all", help="Add questions, estimates, token counts, rejections, timing and memory.")
    ] = False,
    logs: Annotated[
        bool, Option("--logs", help="Add what the agents printed or logged in each turn.")
    ] = False,
    prompts: Annotated[
        bool, Option("--prompts", help="Add each prompt to a language model, and its reply.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show a stored negotiation's moves, text and notes."""
    with Store(run) as store:
        if json:
            output.print_json(trace_lines(store, id, everything, logs, prompts))
            return
        stored, planned = store.trace(id), store.plan[id]
        introduce(output.out, store.plan, planned)
        shown = (Moved, Noted, Prompted) if prompts else (Moved, Noted)
        events = [event for event in stored.events if everything or isinstance(event, shown)]
        lines = log_lines(store, id) if logs else []
        names = [store.settings.entrants[entrant].name for entrant in planned.entrants]
        in_full = (LogLine, Prompted) if prompts else (LogLine,)
        for kind, group in groupby(
            with_logs(protocol_of(planned), events, lines), lambda item: type(item) in in_full and type(item)
        ):
            items: list[Any] = list(group)
            if kind is LogLine:
                texts = (f"{line.step:>4}  {'':9}  {names[line.seat]} logs {line.text}" for line in items)
                output.show(*texts, style="dim")
            elif kind is Prompted:
                for item in items:
                    narrate(output.out, store.plan, planned, [item])
                    output.show(*_chat(item), style="dim")
            else:
                narrate(output.out, store.plan, planned, items)
        conclude(output.out, store, id)
        for name, memory in zip(names, memories(stored), strict=True):
            if everything and memory is not None:
                output.show(f"{name} remembers {msgspec.json.encode(memory).decode()}")
        if logs and not lines:
            output.show("The run's logs hold no line of the agents about this negotiation.")
        output.show(f"In the logs this is negotiation={stored.wire_id}", style="dim")


def _chat(event: Prompted) -> Iterator[str]:
    """Each line is marked, so that no text can pass for a move."""
    said: list[tuple[str, str]] = [(message.role, message.content) for message in event.prompt.messages]
    kind = "filtered" if event.reply.filtered else "thoughts" if event.reply.thinking else "reply"
    for who, text in (*said, (kind, event.reply.text)):
        yield from (f"{who:>15} | {line}" for line in text.split("\n"))
