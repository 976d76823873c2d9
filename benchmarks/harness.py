"""The tests' ways to run the command and a broker. Importing this puts `tests` on the path."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from tests.harness import COMMAND, Broker, child, negobus, running

__all__ = ["COMMAND", "Broker", "child", "negobus", "running"]
