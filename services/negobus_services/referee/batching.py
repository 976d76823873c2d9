"""How long a busy referee lets messages gather. A batch costs a packet for each peer, however few moves it holds.

Waiting saves CPU time and may leave an agent idle. So the wait grows while the cores are full, and shrinks otherwise.
"""

from collections.abc import Callable

BUSY = 32
"""It takes about this many open negotiations to keep the agents working, so only those beyond it count.
Nothing waits if peers outnumber the negotiations, as in a class."""
ENOUGH_BYTES = 8_000
"""A few hundred moves. That many are passed on at once, so that the agents work while the referee does."""

LEAST_SHARE, MOST_SHARE = 1 / 4, 1.0
"""Of the time in which each negotiation that counts makes a move."""
LONGEST = 0.2
FULL_PERCENT = 97.0
LOOK_SECONDS = 0.25


class Batching:
    """`cpu_percent` says how busy the cores have been since it was last called."""

    def __init__(self, cpu_percent: Callable[[], float]) -> None:
        self.linger = 0.0
        """The seconds from one batch to the next."""
        self._cpu_percent, self._share = cpu_percent, LEAST_SHARE
        self._last_at = self._look_at = 0.0

    def observe(self, messages: int, now: float, negotiations: int, peers: int) -> None:
        """Take note of a batch of so many messages."""
        seconds, self._last_at = now - self._last_at, now
        if negotiations <= max(BUSY, peers):
            self.linger = 0.0
            return
        if now >= self._look_at:
            change = 1.15 if self._cpu_percent() >= FULL_PERCENT else 0.7
            self._share = min(max(change * self._share, LEAST_SHARE), MOST_SHARE)
            self._look_at = now + LOOK_SECONDS
        if messages:
            wanted = min(self._share * seconds * (negotiations - BUSY) / messages, LONGEST)
            self.linger = 0.8 * self.linger + 0.2 * wanted
