"""Child processes that are restarted when they die, and that never outlive the command."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from negobus.transport.connection import LOGIN_VARIABLES

# A child waits at this gate until the reaper knows of it. If we die first, its input closes and it exits.
_GATE = ["/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "negobus"]


@dataclass
class Child:
    name: str
    command: Sequence[str]
    log: Path
    env: dict[str, str] = field(default_factory=dict)
    directory: str | None = None
    process: "subprocess.Popen[bytes] | None" = None


class Processes:
    """Each child leads its own process group, so Ctrl-C reaches only the command, which then stops them."""

    def __enter__(self) -> Self:
        self.scratch = Path(tempfile.mkdtemp(prefix="negobus-"))
        self._children: list[Child] = []
        self._reaper = subprocess.Popen(
            [sys.executable, "-IS", str(Path(__file__).with_name("reaper.py")), str(self.scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for child in reversed(self._children):
                self.stop(child)
        finally:
            self._reaper.communicate()

    def start(self, child: Child) -> None:
        if not any(known is child for known in self._children):
            self._children.append(child)
        with child.log.open("ab") as log:
            child.process = process = subprocess.Popen(
                [*_GATE, *child.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                cwd=child.directory,
                env={k: v for k, v in os.environ.items() if k not in LOGIN_VARIABLES} | child.env,
                start_new_session=True,
            )
        self._tell_reaper(f"+{process.pid}")
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(b"\n")

    def stop(self, child: Child) -> None:
        """Kill the child and all that it started. Every service is built to be killed."""
        process, child.process = child.process, None
        if process is not None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self._tell_reaper(f"-{process.pid}")

    def dead(self) -> list[tuple[Child, int]]:
        """The children that have exited since the last call, with their exit codes."""
        found = []
        for child in self._children:
            if child.process is not None and (code := child.process.poll()) is not None:
                self.stop(child)
                found.append((child, code))
        return found

    def _tell_reaper(self, line: str) -> None:
        assert self._reaper.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._reaper.stdin.write(f"{line}\n".encode())
