"""Both Avas beside AgentGG, against nine other Java entries of ANAC 2019, which were written to play from a ranking.

    GENIUS_JAR=... python -m benchmarks.strength.ava WORK

WORK keeps what the entries print, and the games, so the same command resumes.
The entries make their own random numbers, so a new run differs.
"""

import contextlib
import sys
from pathlib import Path

from msgspec.structs import replace

from benchmarks.strength.strangers import Comparison, advantage, agreed
from negobus import Scenario
from negobus.scenarios.generators import additive

SEED, SCENARIOS = 20_261_231, 90
"""Nothing was tuned on this seed's scenarios."""
RANKING, FEE = 10, 0.01

_ENTRIES = "genius:agents.anac.y2019"
RIVALS = {"ava-paper": "ava-paper", "AgentGG": f"{_ENTRIES}.agentgg.AgentGG"}
_NAMES = "AgentLarry dandikAgent EAgent GaravelAgent Gravity KAgent MINF SACRA SolverAgent"
STRANGERS = {name: f"{_ENTRIES}.{name.lower()}.{name}" for name in _NAMES.split()}
"""The quick ones among those that can finish a negotiation. Neither Ava was tuned on them, or on ports of them."""


def ranked(scenario: Scenario) -> Scenario:
    """With no reservation values, an advantage is the true utility less the fees."""
    changes = {"reservation": 0.0, "ranking": RANKING, "elicitation_cost": FEE}
    return replace(scenario, profiles=tuple(replace(profile, **changes) for profile in scenario.profiles))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    work, scenarios = Path(sys.argv[1]), map(ranked, additive(SCENARIOS, SEED, issues=4))
    comparison = Comparison(work, "uncertain", "ava", RIVALS, STRANGERS, scenarios)
    with (work / "printed.log").open("a") as log, contextlib.redirect_stderr(log):
        comparison.play()
    comparison.show(advantage)
    comparison.show(agreed)
