"""closer beside the three winners of ANL 2024, against four of that year's entries that it never met.

    python -m benchmarks.strength.closer WORK

WORK keeps the games, so the same command resumes. It needs `make peers`.
"""

import sys
from pathlib import Path

from benchmarks.peers import STRANGERS, WINNERS
from benchmarks.strength.strangers import Comparison, advantage, agreed
from negobus.scenarios.generators import anl2024

SEED, SCENARIOS = 20_261_231, 48
"""Nothing was trained or tuned on this seed's scenarios."""


def compare(agent: str, rivals: dict[str, str], work: Path) -> None:
    comparison = Comparison(work, "anl2024", agent, rivals, STRANGERS, anl2024(SCENARIOS, SEED))
    comparison.play()
    comparison.show(advantage)
    comparison.show(agreed)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare("closer", WINNERS, Path(sys.argv[1]))
