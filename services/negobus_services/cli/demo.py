"""`negobus demo`: a first negotiation, with nothing to set up."""

from negobus.scenarios import EXAMPLES, load_scenario
from negobus_services.cli import options, output
from negobus_services.cli.play import show
from negobus_services.entrants import Entrant
from negobus_services.runner import Setup
from negobus_services.settings import Settings

EXAMPLE = "Example: negobus demo"

MONITOR_PACE = 0.7

NEXT = """
Try next:
  negobus demo --monitor
  negobus play human boulware --scenario job_offer --steps 10
  negobus agents
  negobus play micro tit-for-tat --scenario job_offer
  negobus tournament --agent boulware --agent linear --agent micro --scenario job_offer --out runs/first"""


def demo(
    broker: options.Broker = None,
    monitor: options.Monitor = False,
    pace: options.Pace = None,
    port: options.Port = None,
) -> None:
    """Watch two agents settle a job offer, each in its own process."""
    settings = Settings(entrants=(Entrant("boulware"), Entrant("linear")), single=True, steps=12, seed=1)
    setup = Setup(broker=broker, pace=(MONITOR_PACE if monitor else 0.0) if pace is None else pace, port=port)
    show(settings, load_scenario(EXAMPLES / "job_offer"), None, setup, monitor=monitor)
    output.out.print(NEXT)
