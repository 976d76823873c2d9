"""Ends a command's processes when the command ends, however it ends.

Run as a script, with a scratch folder to remove and the name of the variable that marks the command's
descendants. It reads "+PID" and "-PID" lines for the process groups that are alive. Its input closes when the
command exits, also by `kill -9`.
"""

import contextlib
import os
import shutil
import signal
import sys

import psutil


def _descendants(groups: set[int], mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid in groups:
                found += process.children(recursive=True)
            elif mark in process.environ():
                found.append(process)
    return found


if __name__ == "__main__":
    groups = set()
    for line in sys.stdin:
        if line.startswith("+"):
            groups.add(int(line[1:]))
        else:
            groups.discard(int(line[1:]))
    strays = _descendants(groups, sys.argv[2])
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    for stray in strays:
        with contextlib.suppress(psutil.Error):
            stray.kill()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
