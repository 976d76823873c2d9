"""`negobus trace`: the moves of one stored negotiation."""

from typing import Annotated

from typer import Argument, Option

from negobus_schemas.play import Moved
from negobus_services.cli import options
from negobus_services.cli.commentary import conclude, introduce, narrate
from negobus_services.results.traces import trace_lines
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus trace runs/first 0")


def trace(
    run: options.Run,
    id: Annotated[int, Argument(metavar="ID", help="The negotiation's id in `negobus results --json`.")],
    everything: Annotated[
        bool, Option("--all", help="Add questions, estimates, rejections and timing.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show each move of a stored negotiation."""
    with Store(run) as store:
        if json:
            output.print_json(trace_lines(store, id, everything))
            return
        stored, planned = store.trace(id), store.plan[id]
        introduce(output.out, store.plan, planned)
        narrate(
            output.out, store.plan, planned, [e for e in stored.events if everything or isinstance(e, Moved)]
        )
        conclude(output.out, store.row(id))
        output.out.print(f"In the logs this is negotiation={stored.wire_id}", style="dim")
