"""Ends a command's processes when the command ends, however it ends.

Run as a script with a scratch folder to remove. It reads "+PID" and "-PID" lines for the process groups that
are alive. Its input closes when the command exits, also by `kill -9`.
"""

import contextlib
import os
import shutil
import signal
import sys

if __name__ == "__main__":
    groups = set()
    for line in sys.stdin:
        if line.startswith("+"):
            groups.add(int(line[1:]))
        else:
            groups.discard(int(line[1:]))
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
