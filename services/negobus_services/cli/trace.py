"""`negobus trace`: the moves of one stored negotiation."""

from itertools import groupby
from typing import Annotated, Any

from typer import Argument, Option

from negobus_schemas.play import Moved, Noted
from negobus_services.cli import options
from negobus_services.cli.commentary import conclude, introduce, narrate
from negobus_services.results.agent_logs import LogLine, log_lines
from negobus_services.results.traces import trace_lines, with_logs
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus trace runs/first 0")


def trace(
    run: options.Run,
    id: Annotated[int, Argument(metavar="ID", help="The negotiation's id in `negobus results --json`.")],
    everything: Annotated[
        bool, Option("--all", help="Add questions, estimates, rejections and timing.")
    ] = False,
    logs: Annotated[
        bool, Option("--logs", help="Add what the agents printed or logged in each turn.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show a stored negotiation's moves, with the agents' notes."""
    with Store(run) as store:
        if json:
            output.print_json(trace_lines(store, id, everything, logs))
            return
        stored, planned = store.trace(id), store.plan[id]
        introduce(output.out, store.plan, planned)
        events = [event for event in stored.events if everything or isinstance(event, Moved | Noted)]
        lines = log_lines(store, id) if logs else []
        names = [store.settings.entrants[entrant].name for entrant in planned.entrants]
        for is_log, group in groupby(with_logs(events, lines), lambda item: isinstance(item, LogLine)):
            items: list[Any] = list(group)
            if is_log:
                texts = (f"{line.step:>4}  {'':9}  {names[line.seat]} logs {line.text}" for line in items)
                output.out.print("\n".join(map(output.plain, texts)), style="dim")
            else:
                narrate(output.out, store.plan, planned, items)
        conclude(output.out, store.row(id))
        if logs and not lines:
            output.out.print("The run's logs hold no line of the agents about this negotiation.")
        output.out.print(f"In the logs this is negotiation={stored.wire_id}", style="dim")
