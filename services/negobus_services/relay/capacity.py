"""How many negotiations a sandboxed team is given at once.

They share its memory, so too many could push a sound team past its limit. But play is several times faster
when hundreds of moves share a packet. So a team starts with few, and gets more while it has memory to spare.
"""

FEWEST = 32
GROWTH = 4
CROWDED = 0.5
"""The share of its memory past which a team goes back to the fewest."""


class Capacity:
    """`most` is the capacity that the team asked for."""

    def __init__(self, most: int) -> None:
        self.most, self.now = most, min(most, FEWEST)
        self._ended = self._most_open = 0

    def after_ending(self, still_open: int, memory_share: float) -> int:
        """It grows once it has been nearly full, and as many negotiations have ended, so that the use is known."""
        self._ended, self._most_open = self._ended + 1, max(self._most_open, still_open)
        if memory_share > CROWDED:
            self.most = self.now = min(self.most, FEWEST)
        elif min(self._ended, self._most_open) >= 0.75 * self.now and memory_share * GROWTH < 1:
            self.now, self._ended = min(self.most, self.now * GROWTH), 0
        return self.now
