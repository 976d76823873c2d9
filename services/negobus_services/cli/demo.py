"""`negobus demo`: a first negotiation, with nothing to set up."""

from negobus.scenarios import EXAMPLES, load_scenario
from negobus_services.cli import options, output
from negobus_services.cli.play import show
from negobus_services.entrants import Entrant
from negobus_services.runner import Setup
from negobus_services.settings import Settings

EXAMPLE = "Example: negobus demo"

NEXT = """
Try next:
  negobus agents
  negobus play micro tit-for-tat --scenario job_offer
  negobus tournament --agent boulware --agent linear --agent micro --scenario job_offer --out runs/first"""


def demo(broker: options.Broker = None) -> None:
    """Watch two agents settle a job offer, each in its own process."""
    settings = Settings(entrants=(Entrant("boulware"), Entrant("linear")), single=True, steps=12, seed=1)
    show(settings, load_scenario(EXAMPLES / "job_offer"), None, Setup(broker=broker))
    output.out.print(NEXT)
