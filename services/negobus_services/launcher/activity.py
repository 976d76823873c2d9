"""Samples what a launched process and its descendants are doing: working, idle, stopped or kept waiting."""

import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import psutil


class Reading(NamedTuple):
    cpu: float
    stopped: bool
    wants_to_run: bool
    parent: int = 0


class Activity:
    def __init__(self, pid: int) -> None:
        self.family = [psutil.Process(pid)]
        """The process, then its descendants as `find_descendants` last saw them."""
        self.stopped_for = self.idle_for = 0.0
        """For how many seconds it has been stopped, and has used no CPU."""
        self.busy = 0.0
        """The seconds in which it has run, or was kept from running."""
        self._cpu: dict[int, float] = {}
        self._sampled_at = time.monotonic()

    def sample(self) -> float:
        """The seconds since the last sample in which it could have run, and the machine did not let it."""
        before, self._sampled_at = self._sampled_at, time.monotonic()
        passed, used, stopped, wants_to_run = self._sampled_at - before, 0.0, False, False
        for process in self.family:
            if (reading := read(process.pid)) is not None:
                worked, self._cpu[process.pid] = reading.cpu - self._cpu.get(process.pid, 0.0), reading.cpu
                used, stopped = used + worked, stopped or reading.stopped
                wants_to_run = wants_to_run or reading.wants_to_run
                if worked and not wants_to_run:  # as in Java, whose main thread only waits
                    wants_to_run = _a_thread_wants_to_run(process.pid)
        self.stopped_for = self.stopped_for + passed if stopped else 0.0
        self.idle_for = 0.0 if used else self.idle_for + passed
        held_up = max(0.0, passed - used) if wants_to_run else 0.0
        self.busy += used + held_up
        return held_up


def find_descendants(activities: Iterable[Activity]) -> None:
    """One pass over the machine's processes serves all, where asking for each one's children would take many."""
    children: defaultdict[int, list[int]] = defaultdict(list)
    for pid, parent in _parents():
        children[parent].append(pid)
    for activity in activities:
        known = {process.pid: process for process in activity.family}
        del activity.family[1:]
        for process in activity.family:  # which grows as it is read
            for pid in children.pop(process.pid, []):
                with contextlib.suppress(psutil.Error):
                    activity.family.append(known.get(pid) or psutil.Process(pid))


if sys.platform == "linux":
    _TICKS = os.sysconf("SC_CLK_TCK")

    def read(pid: int | str) -> Reading | None:
        """None if it has ended. A contest has hundreds of processes, and psutil takes five times as long."""
        try:
            file = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
            try:
                state, parent, *rest = os.read(file, 1024).rpartition(b")")[2].split(None, 13)
            finally:
                os.close(file)
        except (OSError, ValueError):
            return None
        return Reading((int(rest[9]) + int(rest[10])) / _TICKS, state == b"T", state in b"RDT", int(parent))

    def _a_thread_wants_to_run(pid: int) -> bool:
        with contextlib.suppress(OSError):
            threads = (read(f"{pid}/task/{id}") for id in os.listdir(f"/proc/{pid}/task"))  # noqa: PTH208
            return any(thread and thread.wants_to_run for thread in threads)
        return False

    def _parents() -> Iterable[tuple[int, int]]:
        return ((pid, reading.parent) for pid in psutil.pids() if (reading := read(pid)))

else:

    def read(pid: int) -> Reading | None:
        """These systems call a sleeping process "running" too, so only one that is stopped counts as held up."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            stopped = process.status() == psutil.STATUS_STOPPED
            return Reading(sum(process.cpu_times()[:2]), stopped, stopped)
        return None

    def _a_thread_wants_to_run(pid: int) -> bool:
        return False

    def _parents() -> Iterable[tuple[int, int]]:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                yield process.pid, process.ppid()
