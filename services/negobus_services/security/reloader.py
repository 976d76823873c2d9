"""Tells a running Mosquitto to read its logins again whenever they change.

Run as a script in the broker's folder, with the broker's process id. Its input closes when the broker exits.
"""

import os
import select
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    broker, seen = map(int, sys.argv[1:])
    while not select.select([sys.stdin], [], [], 0.25)[0]:
        if (changed := Path("passwords").stat().st_mtime_ns) != seen:
            seen = changed
            os.kill(broker, signal.SIGHUP)
