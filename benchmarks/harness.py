"""The tests' ways to run the command, a broker and a browser."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from tests.browser import address, chromium
from tests.harness import COMMAND, Broker, child, negobus, running

__all__ = ["COMMAND", "Broker", "address", "child", "chromium", "negobus", "running"]
