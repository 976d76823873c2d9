"""`negobus play`: one negotiation, shown as it happens."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from negobus.scenarios.seeds import story_of
from negobus_services.analysis.traces.logs import failed_after_an_ending
from negobus_services.cli import options
from negobus_services.cli.commentary import Commentary, conclude
from negobus_services.cli.monitor import monitoring
from negobus_services.cli.seats import keep_pages
from negobus_services.playing.starting.declared import AGENT_HELP, SINGLE_NAMES
from negobus_services.playing.starting.progress import Waiting
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.runs.store import Store
from negobus_services.system import output, portable

EXAMPLE = options.example("negobus play boulware conceder --scenario job_offer --steps 20")


@options.with_settings(
    [name for name in SINGLE_NAMES if name not in ("agents", "scenarios", "llm_requests")],
    out="Keep the run in this folder.",
)
def play(
    first: Annotated[str, Argument(metavar="A", help=f"The agent that opens. {AGENT_HELP}")],
    second: Annotated[str, Argument(metavar="B", help="Its opponent.")],
    scenario: Annotated[
        str, Option(metavar="DIR", help="A scenario's folder or spreadsheet, or an example.")
    ],
    others: Annotated[list[str] | None, Argument(metavar="C", help="More agents, up to 16 in all.")] = None,
    *,
    monitor: options.Monitor = False,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Play one negotiation. The agents take the profiles and move in the order given."""
    agents = [first, second, *(others or ())]
    request = prepare(options.given(settings) | {"agents": agents, "scenarios": scenario}, single=True)
    show(request, json, monitor)


def show(request: RunRequest, json: bool = False, monitor: bool = False) -> None:
    """Play and report. Without `out` the run is thrown away, but for logs that an agent wrote to."""
    settings, out, scenario = request.settings, request.out, request.scenarios[0]
    for entrant, profile in zip(settings.entrants, scenario.profiles, strict=False):
        if entrant.kind.is_person:
            part = f"{entrant.title} plays {profile.name} in {scenario.name}. {story_of(scenario)}"
            output.note(part.rstrip())
    # The commentary gives every side's utilities, which a person who is playing must not see.
    quiet = json or any(entrant.kind.is_person for entrant in settings.entrants)
    with (
        tempfile.TemporaryDirectory(prefix="negobus-") as scratch,
        monitoring(monitor, folder := out or Path(scratch), settings, request.setup) as address,
    ):
        seats = portable.run(request.play(folder, Waiting() if quiet else Commentary(output.out)))
        with Store(folder) as store:
            if json:
                output.print_json([store.row(0)])
            else:
                conclude(output.out, store, 0)
                if settings.seed is None:
                    output.show(f"To play it again, add --seed {store.settings.seed}", style="dim")
        logs = [log for log in sorted(folder.glob("logs/agent-*.log")) if log.stat().st_size]
        kept = Path(tempfile.mkdtemp(prefix="negobus-logs-")) if logs and out is None else None
        for log in logs:
            what = "An agent's on_end failed. Its log" if failed_after_an_ending(log) else "An agent's log"
            output.note(f"{what}: {shutil.copy(log, kept) if kept else log}")
        keep_pages(seats, address)
