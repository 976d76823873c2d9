"""A predictor's outage is ours. An agent that may be waiting for one is not charged for the time."""

from collections.abc import Iterable

from negobus.transport.bus import Bus
from negobus_schemas.prediction import KEEPALIVE
from negobus_services.referee.negotiation import Table

UNNOTICED = 3.0 * KEEPALIVE
"""A predictor that hangs still seems present for up to this long."""


class Outages:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._checked = 0.0

    def pause(self, tables: Iterable[Table], now: float) -> None:
        """With no predictor present, stop the clock of each table that waits for an agent that uses one."""
        before, self._checked = self._checked, now
        if self._bus.present("predictor") or not any(hello.predictor for hello in self._bus.peers.values()):
            return
        for table in tables:
            game = table.game
            if game.started and game.ending is None and self._asks(table, game.turn % 2):
                table.began += now - max(before, table.since)
                table.since = now

    def may_explain(self, table: Table, seat: int, now: float) -> bool:
        """Whether the seat's silence could still be a hung predictor's."""
        return self._asks(table, seat) and now - table.since <= table.game.terms.turn_seconds + UNNOTICED

    def _asks(self, table: Table, seat: int) -> bool:
        hello = self._bus.peers.get(table.agents[seat])
        return hello is not None and hello.predictor and table.game.rule_set.shows_opponent
