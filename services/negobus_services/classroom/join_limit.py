"""Limits how fast one address may try to join."""

BURST = 60
"""A whole room may share one address, behind a campus's router."""
PER_SECOND = 5
ADDRESSES_KEPT = 10_000


class JoinLimit:
    def __init__(self) -> None:
        self._clear_at: dict[str, float] = {}
        """When each address will have its whole burst again."""

    def allows(self, address: str, now: float) -> bool:
        clear_at = max(now, self._clear_at.pop(address, now))
        allowed = clear_at - now < (BURST - 0.5) / PER_SECOND
        self._clear_at[address] = clear_at + allowed / PER_SECOND
        if len(self._clear_at) > ADDRESSES_KEPT:
            del self._clear_at[next(iter(self._clear_at))]
        return allowed
