"""Measures a running sandbox from outside, and says which limit it has passed."""

import ctypes
import math
import os
import re
import time
from collections.abc import Sequence
from typing import Self

from negobus_services.processes.sandbox.bubblewrap import MAX_TASKS, SCRATCH, SCRATCH_MB

MAX_SCRATCH_FILES = 10_000
SHARED_MB = 20
"""About so much of a forked Python stays shared with its template, and more if that has imported libraries."""
MEASURED = ("/proc", *SCRATCH)

_SIZE = re.compile(rb"\n(VmHWM|RssAnon|RssFile|RssShmem|Threads|Shared_Dirty):\s+(\d+)")


def memory_passed(memory_mb: int) -> str:
    return f"it passed the limit of {memory_mb:,} MB of memory"


_PIDFD_SEND_SIGNAL = 424
"""The system call's number, on every architecture. conda's Python lacks `signal.pidfd_send_signal`."""


class Usage:
    """Make it before the program starts. It holds the sandbox's folders open, so the program cannot hide them."""

    def __init__(self, folders: Sequence[int], memory_mb: int) -> None:
        """`folders` holds a descriptor for each of MEASURED."""
        self._memory_mb = memory_mb
        self._proc, *self._scratch = folders
        self._used_mb = 0.0
        self.measured_at = -math.inf

    @classmethod
    def of_sandbox(cls, first_pid: int, memory_mb: int) -> Self:
        return cls(
            [os.open(f"/proc/{first_pid}/root{folder}", os.O_RDONLY) for folder in MEASURED], memory_mb
        )

    def close(self) -> None:
        for descriptor in (self._proc, *self._scratch):
            os.close(descriptor)

    def signal_program(self, number: int) -> None:
        """In a sandbox of its own, process 1 is bubblewrap's, and process 2 is the program."""
        program = os.open("2", os.O_RDONLY, dir_fd=self._proc)
        try:
            ctypes.CDLL(None).syscall(_PIDFD_SEND_SIGNAL, program, int(number), None, 0)
        finally:
            os.close(program)

    def limit_passed(self) -> str | None:
        self.measured_at = time.monotonic()
        for stats in map(os.statvfs, self._scratch):
            if stats.f_bfree == 0 or stats.f_files - stats.f_ffree > MAX_SCRATCH_FILES:
                return f"it passed the limit of {SCRATCH_MB} MB or {MAX_SCRATCH_FILES:,} files on disk"
        pids = filter(str.isdigit, os.listdir(self._proc))  # noqa: PTH208
        processes = [self._sizes(f"{pid}/status") for pid in pids]
        if sum(status.get(b"Threads", 0) for status in processes) >= MAX_TASKS:
            return f"it passed the limit of {MAX_TASKS} processes and threads"
        # Libraries are shared by all teams, so they do not count. A process's peak shows what it has freed since.
        held = sum(status.get(b"RssAnon", 0) + status.get(b"RssShmem", 0) for status in processes)
        peaks = (status.get(b"VmHWM", 0) - status.get(b"RssFile", 0) for status in processes)
        self._used_mb = max(held, *peaks, 0) / 1024
        return memory_passed(self._memory_mb) if self._used_mb > self._memory_mb else None

    def memory_share(self) -> float:
        """How much of its limit it had to itself when it was last measured."""
        shared_mb: float = SHARED_MB
        if self._used_mb > 2 * SHARED_MB:  # only then is it worth having the kernel look at every page
            shared_mb = max(shared_mb, self._sizes("1/smaps_rollup").get(b"Shared_Dirty", 0) / 1024)
        return max(0.0, self._used_mb - shared_mb) / self._memory_mb

    def _sizes(self, file: str) -> dict[bytes, int]:
        """What a file in /proc lists, in kB. It is empty if the process has ended meanwhile."""
        try:
            descriptor = os.open(file, os.O_RDONLY, dir_fd=self._proc)
            try:
                text = b"".join(iter(lambda: os.read(descriptor, 4096), b""))
            finally:
                os.close(descriptor)
        except OSError:
            return {}
        return {name: int(number) for name, number in _SIZE.findall(text)}
