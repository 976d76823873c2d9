"""Lets a command handle any text, whatever the locale."""

import io
import os
import sys


def accept_any_text() -> None:
    """Call it first: it may start the program again. A letter that the terminal lacks is printed as `?`."""
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.ignore_environment:
        # Arguments and file names with accents need Python's UTF-8 mode, which can only be set at its start.
        environment = {"PYTHONIOENCODING": "ascii:replace", **os.environ, "PYTHONUTF8": "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Python's own standard error never fails
        sys.stdout.reconfigure(errors="replace")
