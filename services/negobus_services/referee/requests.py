"""The referee's dealings with requesters: assignments, cancellations, followers and acknowledgements."""

import secrets
from collections import OrderedDict
from typing import TypeVar

from negobus.errors import InputError
from negobus.preferences.validation import check_scenario
from negobus.transport.bus import Bus
from negobus.transport.payloads import Malformed
from negobus_schemas.limits import MAX_KEY, MAX_OPEN
from negobus_schemas.requests import Assign, Cancel, Follow, Opened, Recall, Recalled, Refused, Stored
from negobus_schemas.scenario import Scenario
from negobus_schemas.topics import Peer
from negobus_services.referee.agents import Floor
from negobus_services.referee.journal import Journal
from negobus_services.referee.negotiation import Table

SCENARIOS_KEPT = 128
FINISHED_KEPT = 10_000
"""An acknowledged key is refused until this many more have finished."""

Name = tuple[Peer, str, int]
K = TypeVar("K")
V = TypeVar("V")


class Desk:
    def __init__(self, bus: Bus, journal: Journal) -> None:
        self.floor = Floor(bus, journal, self._closed)
        self._bus, self._journal = bus, journal
        self._tables: dict[Name, Table] = {}
        self._followed: dict[str, Table] = {}
        self._finished: OrderedDict[Name, None] = OrderedDict()
        self._scenarios: OrderedDict[tuple[Peer, str], Scenario] = OrderedDict()

    def seat(self, table: Table, now: float) -> None:
        self._tables[table.name] = table
        self.floor.open(table, now)

    def hear(self, sender: Peer, message: object, now: float) -> None:
        match message:
            case Assign():
                self._bus.send(sender, self._assign(sender, message, now))
            case Stored() | Cancel() | Follow():
                table = self._tables.get((sender, message.key, message.attempt))
                if table is not None:
                    self._act(table, message, now)
                elif not isinstance(message, Stored):
                    reason = f"no negotiation is open under the key {message.key!r}"
                    self._bus.send(sender, Refused("unknown_key", reason, message.key, message.attempt))
            case Recall():
                self._recall(sender, message.prefix, now)
            case Malformed():
                self._bus.send(
                    sender, Refused("invalid", message.reason, message.key and message.key[:MAX_KEY])
                )

    def stream(self) -> None:
        """Send followers the events that they have not had."""
        for table in self._followed.values():
            if table.streamed < len(table.trace):
                for part in table.parts(table.streamed):
                    self._bus.send(table.requester, part)
                table.streamed = len(table.trace)

    def _assign(self, sender: Peer, assign: Assign, now: float) -> Opened | Refused:
        key, attempt = assign.key, assign.attempt
        if (table := self._tables.get((sender, key, attempt))) is not None:
            return Opened(key, attempt, table.id)
        if (sender, key, attempt) in self._finished:
            return Refused("finished", f"the result of {key!r} has been sent and acknowledged", key, attempt)
        if len(self._tables) >= MAX_OPEN:
            return Refused("full", f"{MAX_OPEN:,} negotiations are open, which is the limit", key, attempt)
        scenario = assign.scenario or self._scenarios.get((sender, assign.scenario_id or ""))
        if scenario is None:
            return Refused("unknown_scenario", "send the assignment with its `scenario`", key, attempt)
        try:
            if assign.scenario is not None:
                check_scenario(scenario)
            # The id is random so that it tells an agent nothing about its opponent.
            table = Table(secrets.token_hex(6), sender, assign, scenario, now)
        except InputError as error:
            return Refused("invalid", str(error), key, attempt)
        if assign.scenario_id:
            _remember(self._scenarios, (sender, assign.scenario_id), scenario, SCENARIOS_KEPT)
        records = table.records(self._journal)
        self._journal.pending += records
        self.seat(table, now)
        return Opened(key, attempt, table.id)

    def _act(self, table: Table, request: Stored | Cancel | Follow, now: float) -> None:
        game = table.game
        if isinstance(request, Follow):
            table.streamed = request.first
            self._followed[table.id] = table
        elif isinstance(request, Stored):
            if game.ending is not None:
                self.floor.acknowledge(table)
        elif request.fault is not None and request.fault.seat not in (0, 1):
            self._bus.send(
                table.requester, Refused("invalid", "a seat is 0 or 1", request.key, request.attempt)
            )
        elif game.ending is None:
            if request.fault is None:
                game.abort(table.at(now))
            else:
                game.fault(request.fault.seat, request.fault.reason, table.at(now))
            self.floor.finish(table, now)

    def _recall(self, sender: Peer, prefix: str, now: float) -> None:
        tables = [
            table
            for (requester, key, _), table in self._tables.items()
            if requester == sender and key.startswith(prefix) and not table.stored
        ]
        for table in tables:
            self._act(table, Cancel(table.assign.key), now)
            table.reported, table.resend_at = True, now
        self._bus.send(sender, Recalled(prefix, len(tables)))

    def _closed(self, table: Table) -> None:
        del self._tables[table.name]
        self._followed.pop(table.id, None)
        _remember(self._finished, table.name, None, FINISHED_KEPT)


def _remember(recent: OrderedDict[K, V], key: K, value: V, limit: int) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > limit:
        recent.popitem(last=False)
