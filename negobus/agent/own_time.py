"""A clock for an agent's budgets. It leaves out the time in which the machine did not let the process run."""

import contextlib
import os
import threading
from time import perf_counter, process_time
from typing import Self

BEAT = 0.1
BEATS_IN_A_BUDGET = 20


class OwnTime:
    """Use it as a context, on the thread that runs the agent. Two kinds of time are left out.

    One is waiting for a free core, which Linux counts. The other is being stopped or suspended: a thread then
    wakes late although the process has used no CPU.
    """

    def __init__(self) -> None:
        self._statistics: int | None = None
        self._pause = BEAT
        self._beat = perf_counter(), process_time(), 0.0, BEAT
        """When the thread last woke, the CPU time used and the seconds stopped by then, and how long it now sleeps."""
        self._latest = 0.0
        self._done = threading.Event()

    def __enter__(self) -> Self:
        if hasattr(os, "pread"):
            with contextlib.suppress(OSError):
                self._statistics = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        threading.Thread(target=self._keep_time, name="negobus clock", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._statistics is not None:
            os.close(self._statistics)
            self._statistics = None

    def suit(self, budget: float) -> None:
        """Wake only as often as a budget of so many seconds needs. A contest has a hundred such threads."""
        self._pause = min(max(BEAT, budget / BEATS_IN_A_BUDGET), 1.0)

    def held_up(self) -> float:
        """The seconds left out so far."""
        queued = 0 if self._statistics is None else int(os.pread(self._statistics, 128, 0).split()[1])
        return queued / 1e9 + self._stopped()

    def now(self) -> float:
        """Seconds from an arbitrary origin. It never goes back."""
        self._latest = max(self._latest, perf_counter() - self.held_up())
        return self._latest

    def _stopped(self) -> float:
        woke, cpu, stopped, pause = self._beat
        if perf_counter() - woke <= pause + BEAT:  # the usual case, and reading the CPU time is slow
            return stopped
        late = perf_counter() - woke - (process_time() - cpu) - pause
        return stopped + (late + pause if late > BEAT else 0.0)

    def _keep_time(self) -> None:
        while not self._done.wait(self._beat[-1]):
            self._beat = perf_counter(), process_time(), self._stopped(), self._pause
