"""`renting` beside the original AgentRenting2024, in the negotiations of closer.py.

    python -m benchmarks.strength.renting WORK

WORK keeps the games. In the folder of closer.py, the original need not play again. It needs `make peers`.
"""

import sys
from pathlib import Path

from benchmarks.peers import WINNERS
from benchmarks.strength.closer import compare

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare("renting", {"AgentRenting2024": WINNERS["AgentRenting2024"]}, Path(sys.argv[1]))
