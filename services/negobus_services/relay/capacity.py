"""How many negotiations an agent is given at once, when each has a process of its own.

Play is several times faster when the moves of several negotiations share a packet. But each process takes memory,
and those of an agent that thinks only get in each other's way. So an agent starts with one, and gets more for as
long as it is quick and small.
"""

MOST_AT_ONCE = 24
GROWTH = 4
SLOW_SECONDS = 2.0
"""An answer that takes this long puts the agent back to one negotiation at a time."""


class Capacity:
    """`asked` is the capacity in the agent's own hello."""

    def __init__(self, asked: int) -> None:
        self.now, self._most = 1, min(asked, MOST_AT_ONCE)

    def slow(self) -> None:
        self.now = 1

    def ended(self, was_slow: bool, memory_share: float) -> None:
        """`memory_share` is how much of the agent's limit the negotiation used. Together they should fit in it."""
        if memory_share * self._most > 1:
            self._most = max(1, int(1 / memory_share))
        self.now = 1 if was_slow else min(self._most, GROWTH * self.now)
