"""`negobus verify`: is a stored run what its moves say it is?"""

from negobus.errors import RunError
from negobus_services.analysis.traces.verification import problems
from negobus_services.cli import options
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus verify runs/first")
SHOWN = 20


def verify(run: options.Run, json: options.Json = False) -> None:
    """Replay a run's moves through the rules and score them again. Exits 1 on any difference."""
    failed = 0
    with Store(run) as store:
        for number, found in enumerate(problems(store)):
            failed += found.count
            if json:
                output.print_json([found])
            elif number < SHOWN:
                last = found.id + found.count - 1
                ids = f"negotiation {last}" if found.count == 1 else f"negotiations {found.id} to {last}"
                output.show(f"{ids}: {found.problem}")
            elif number == SHOWN:
                output.show("There are more, which --json lists.")
        planned, missing = store.plan.size, store.plan.size - store.count()
        stopped = (
            f" It stopped early, after {len(store.plan.scenarios):,} scenarios." if store.stopped else ""
        )
    if failed:
        hint = " The command that made the run will play those that are missing." if missing > 0 else ""
        raise RunError(f"{failed:,} of {planned:,} negotiations failed the check.{hint}")
    if not json:
        output.show(
            f"Verified {planned:,} of {planned:,} negotiations: every move and score replays.{stopped}"
        )
