"""The clock by which a service judges others. It does not count the time in which the service was held up."""

import time

LONGEST_GAP = 0.5


class Clock:
    """Call `advance` often. `now` begins at 0, and `lost` is what the last call left out."""

    def __init__(self) -> None:
        self.now = self.lost = 0.0
        self._read_at = time.monotonic()

    def advance(self, running: bool = True) -> float:
        before, self._read_at = self._read_at, time.monotonic()
        counted = min(self._read_at - before, LONGEST_GAP) if running else 0.0
        self.now += counted
        self.lost = self._read_at - before - counted
        return self.now
