"""How long a busy referee lets messages gather. A batch costs a packet for each peer, however few moves it holds."""

BUSY = 48
"""It takes about this many open negotiations to keep the agents working, so only those beyond it count.
Nothing waits if peers outnumber the negotiations, as in a class."""
ENOUGH_BYTES = 8_000
"""A few hundred moves. That many are passed on at once, so that the agents work while the referee does."""

SHARE_OF_A_ROUND = 1 / 2
"""A round is the time in which each open negotiation makes a move."""
LONGEST = 0.1


class Batching:
    def __init__(self) -> None:
        self.linger = 0.0
        """The seconds from one batch to the next."""
        self._last_at = 0.0

    def observe(self, messages: int, now: float, negotiations: int, peers: int) -> None:
        """Take note of a batch of so many messages."""
        seconds, self._last_at = now - self._last_at, now
        if negotiations < max(BUSY, peers):
            self.linger = 0.0
        elif messages:
            wanted = min(SHARE_OF_A_ROUND * seconds * (negotiations - BUSY) / messages, LONGEST)
            self.linger = 0.8 * self.linger + 0.2 * wanted
