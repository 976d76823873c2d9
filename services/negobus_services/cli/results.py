"""`negobus results`: what a run found."""

from negobus_services.cli import options, output
from negobus_services.store import Store

EXAMPLE = "Example: negobus results runs/first --json"


def results(run: options.Run, json: options.Json = False) -> None:
    """Show a run's results."""
    with Store(run) as store:
        if json:
            output.print_json(store.rows())
        else:
            output.out.print(f"{store.count():,} of {store.plan.size:,} negotiations are stored.")
