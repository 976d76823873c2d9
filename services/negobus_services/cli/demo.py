"""`negobus demo`: a first negotiation, with nothing to set up."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from negobus.scenarios import EXAMPLES, load_scenario
from negobus_schemas.play import Asked, Estimated, Event, Moved
from negobus_schemas.scenario import Scenario
from negobus_services.cli import options
from negobus_services.cli.commentary import Commentary, conclude
from negobus_services.cli.play import show
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.playing.starting.setup import Setup
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import PlannedNegotiation
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store
from negobus_services.system import output, portable

EXAMPLE = options.example("negobus demo")

MONITOR_PACE = 0.7

ENCORES = {
    "Now both utilities are known. "
    "renting asks a neural network how little the employer would take.": Settings.from_flat(
        entrants=(Entrant("renting"), Entrant("boulware")), single=True, rules="anl2024", steps=60, seed=1
    ),
    "Now no utility is known. ava has a ranking of 6 outcomes, and may pay to ask about more.": Settings.from_flat(
        entrants=(Entrant("ava"), Entrant("boulware")),
        single=True,
        rules="uncertain",
        steps=20,
        ranking=6,
        elicitation_cost=0.002,
        seed=1,
    ),
}

NEXT = """\
  negobus demo --monitor
  negobus play human boulware --scenario job_offer --steps 10
  negobus agents
  negobus play micro tit-for-tat --scenario job_offer
  negobus tournament --agent boulware --agent micro --scenario job_offer --out runs/first"""


def demo(
    broker: options.Broker = None,
    monitor: options.Monitor = False,
    pace: options.Pace = None,
    port: options.Port = None,
) -> None:
    """Watch two agents settle a job offer, each in its own process."""
    settings = Settings.from_flat(
        entrants=(Entrant("boulware"), Entrant("linear")), single=True, steps=12, seed=1
    )
    setup = Setup.from_flat(
        broker=broker, pace=(MONITOR_PACE if monitor else 0.0) if pace is None else pace, port=port
    )
    scenario = load_scenario(EXAMPLES / "job_offer")
    show(RunRequest(settings=settings, scenarios=[scenario], setup=setup), monitor=monitor)
    if not monitor:
        for title, encore in ENCORES.items():
            output.out.print(f"\n{title}\n", style="italic")
            _show_briefly(encore, scenario, Setup.from_flat(broker=broker))
    output.show("", "Try next:")
    activate = Path(sys.prefix, "bin", "activate")
    if shutil.which("negobus") is None and activate.is_file():  # as after `make demo`
        output.show(f"  source {shlex.quote(os.path.relpath(activate))}")
    output.out.print(NEXT)


class _Highlights(Commentary):
    """Tells questions, estimates and the moves from the first estimate on, and leaves out the other offers."""

    _estimating = False

    def happened(self, planned: PlannedNegotiation, events: Sequence[Event]) -> None:
        told = []
        for event in events:
            self._estimating |= isinstance(event, Estimated)
            if (
                self._estimating
                or isinstance(event, Asked)
                or (isinstance(event, Moved) and event.action != "offer")
            ):
                told.append(event)
        super().happened(planned, told)


def _show_briefly(settings: Settings, scenario: Scenario, setup: Setup) -> None:
    with tempfile.TemporaryDirectory(prefix="negobus-") as scratch:
        request = RunRequest(settings=settings, scenarios=[scenario], setup=setup)
        portable.run(request.play(Path(scratch), _Highlights(output.out)))
        with Store(Path(scratch)) as store:
            conclude(output.out, store, 0)
