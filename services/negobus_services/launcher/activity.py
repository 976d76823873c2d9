"""Samples what a launched process and its descendants are doing: working, idle, stopped or kept waiting."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable

import psutil

_STOPPED = psutil.STATUS_STOPPED
_WANTS_TO_RUN = {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP, _STOPPED}


class Activity:
    def __init__(self, pid: int) -> None:
        self.family = [psutil.Process(pid)]
        """The process, then its descendants as `find_descendants` last saw them."""
        self.stopped_for = self.idle_for = 0.0
        """For how many seconds it has been stopped, and has used no CPU."""
        self._cpu: dict[int, float] = {}
        self._sampled_at = time.monotonic()

    def sample(self) -> float:
        """The seconds since the last sample in which it could have run, and the machine did not let it."""
        before, self._sampled_at = self._sampled_at, time.monotonic()
        passed, used, states = self._sampled_at - before, 0.0, set()
        for process in self.family:
            with contextlib.suppress(psutil.Error), process.oneshot():
                cpu = sum(process.cpu_times()[:2])
                worked, self._cpu[process.pid] = cpu - self._cpu.get(process.pid, 0.0), cpu
                used += worked
                states.add(status := process.status())
                if worked and status not in _WANTS_TO_RUN:  # as in Java, whose main thread only waits
                    states.update(psutil.Process(thread.id).status() for thread in process.threads())
        self.stopped_for = self.stopped_for + passed if _STOPPED in states else 0.0
        self.idle_for = 0.0 if used else self.idle_for + passed
        return max(0.0, passed - used) if states & _WANTS_TO_RUN else 0.0


def find_descendants(activities: Iterable[Activity]) -> None:
    """One pass over the machine's processes serves all, where asking for each one's children would take many."""
    children: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    for activity in activities:
        del activity.family[1:]
        for process in activity.family:  # which grows as it is read
            activity.family += children.pop(process.pid, [])
