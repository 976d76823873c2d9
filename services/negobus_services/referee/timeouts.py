"""The referee's clock, and its judgement of when an agent has been silent for too long."""

import time

from negobus_schemas.play import Dismissed
from negobus_schemas.topics import Peer
from negobus_services.referee.negotiation import Table

SLACK = 1.0
"""Seconds added to each budget, for the way there and back."""

LONGEST_GAP = 1.0


class Clock:
    """Stands still while the referee is cut off or held up, because that time is no agent's."""

    def __init__(self) -> None:
        self.now = 0.0
        self._read_at = time.monotonic()

    def advance(self, running: bool) -> float:
        previous, self._read_at = self._read_at, time.monotonic()
        if running:
            self.now += min(self._read_at - previous, LONGEST_GAP)
        return self.now


class Attendance:
    """What the referee has lately heard from one agent."""

    __slots__ = ("heard", "left", "peak", "peer", "seats")

    def __init__(self, peer: Peer, now: float, present: bool) -> None:
        self.peer = peer
        self.heard = now
        self.left: float | None = None if present else now
        self.seats = 0
        self.peak = 0

    def overdue(self, table: Table, seat: int, now: float) -> str | None:
        """The fault's reason, if the agent has kept this table waiting for too long."""
        terms, grace = table.game.terms, table.assign.grace
        budget, what = (
            (terms.turn_seconds, "a turn") if table.game.started else (terms.start_seconds, "start-up")
        )
        if self.left is not None:
            if now - max(self.left, table.since) <= grace:
                return None
            return f"silence: not connected, and not back within the {grace:g} s of grace"
        # While the agent answers other negotiations this one may be in its queue, which is not charged. But
        # no queue holds more than one turn for each seat that the agent has.
        quiet = now - max(self.heard, table.since)
        if quiet <= budget + SLACK and now - table.since <= budget * self.peak + grace + SLACK:
            return None
        reason = f"silence: no answer within the {budget:g} s allowed for {what}"
        last = table.trace[-1] if table.trace else None
        if isinstance(last, Dismissed) and last.seat == seat:
            reason += f"; its last message was rejected: {last.reason}"
        return reason
