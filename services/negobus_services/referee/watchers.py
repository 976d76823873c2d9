"""The referee's dealings with onlookers. Play never calls in here for a move: the gallery reads the traces."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from negobus.rules.negotiation import positions
from negobus.transport.bus import Bus, TooLarge
from negobus_schemas.play import Ending, Moved
from negobus_schemas.scenario import Scenario
from negobus_schemas.topics import Peer, is_replica
from negobus_schemas.watch import (
    LEASE_SECONDS,
    MAX_ONLOOKERS,
    MAX_SURVEYED,
    Disclosed,
    Glance,
    Seated,
    Shown,
    Survey,
    Surveyed,
    Traced,
    Verdict,
    Watch,
    Watching,
)
from negobus_services.referee.negotiation import Table

ONLOOKERS = ("watcher", "spectator")
STREAM_SECONDS = 0.02
"""Moves within this time of one another share a message."""
ANSWER_SECONDS = 0.1
"""However often onlookers ask, they are answered no more often than this."""
SCENARIOS_KEPT = 128


@dataclass(slots=True)
class _Cursor:
    events: int = 0
    moves: int = 0


@dataclass
class _Onlooker:
    peer: Peer
    watch: Watch
    until: float = 0.0
    cursors: dict[str, _Cursor | None] = field(default_factory=dict)
    """How much of each table it has had. None where it wants no more."""
    scenarios: dict[Scenario, int] = field(default_factory=dict)


class Gallery:
    def __init__(self, bus: Bus, tables: Mapping[str, Table]) -> None:
        self._bus, self._tables = bus, tables
        self._onlookers: dict[Peer, _Onlooker] = {}
        self._watches: dict[Peer, Watch] = {}
        self._surveys: set[Peer] = set()
        self._stream_at = self._answer_at = 0.0
        self._ended_steps = 0

    def hear(self, sender: Peer, messages: Iterable[object]) -> None:
        for message in messages:
            if isinstance(message, Watch):
                self._watches[sender] = message
            elif isinstance(message, Survey):
                self._surveys.add(sender)

    def serve(self, now: float) -> None:
        if self._onlookers and now >= self._stream_at:
            self._stream_at = now + STREAM_SECONDS
            self._onlookers = {peer: o for peer, o in self._onlookers.items() if now < o.until}
            for onlooker in self._onlookers.values():
                self._catch_up(onlooker)
        if (self._watches or self._surveys) and now >= self._answer_at:
            self._answer_at = now + ANSWER_SECONDS
            while self._watches:
                self._admit(*self._watches.popitem(), now)
            if self._surveys:
                survey = self._survey()
                while self._surveys:
                    self._bus.send(self._surveys.pop(), survey)

    def ended(self, table: Table) -> None:
        """At once, because the table may be closed, and the run stopped, before the next round."""
        self._ended_steps += _steps(table)
        for onlooker in self._onlookers.values():
            self._show(onlooker, table)

    def _admit(self, peer: Peer, watch: Watch, now: float) -> None:
        onlooker = self._onlookers.get(peer)
        if onlooker is None and sum(other.role == peer.role for other in self._onlookers) >= MAX_ONLOOKERS:
            return
        fresh = onlooker is None or onlooker.watch != watch
        if onlooker is None or fresh:
            onlooker = self._onlookers[peer] = _Onlooker(peer, watch)
            self._catch_up(onlooker)
        onlooker.until = now + LEASE_SECONDS
        onlooker.cursors = {id: cursor for id, cursor in onlooker.cursors.items() if id in self._tables}
        self._bus.send(peer, Watching(watch.session, fresh))

    def _catch_up(self, onlooker: _Onlooker) -> None:
        cursors = onlooker.cursors
        for id, table in self._tables.items():
            if cursors.get(id, True):
                self._show(onlooker, table)

    def _show(self, onlooker: _Onlooker, table: Table) -> None:
        cursors, ending = onlooker.cursors, table.game.ending
        if table.id not in cursors:
            cursors[table.id] = None
            if _matches(onlooker.watch, table):
                with contextlib.suppress(TooLarge):  # an onlooker must never bring the referee down
                    self._introduce(onlooker, table)
                    cursors[table.id] = _Cursor()
        cursor = cursors[table.id]
        if cursor is None:
            return
        if onlooker.watch.events and cursor.events < len(table.trace):
            for part in table.parts(cursor.events):
                if onlooker.peer.role == "watcher":
                    self._bus.send(onlooker.peer, Traced(table.id, part.first, part.events, None))
                # Positions count moves only, or they would give away how many questions were asked.
                elif moves := [event for event in part.events if type(event) is Moved]:
                    self._bus.send(onlooker.peer, Shown(table.id, cursor.moves, moves, None))
                    cursor.moves += len(moves)
            cursor.events = len(table.trace)
        if ending is not None:
            cursors[table.id] = None
            if onlooker.peer.role == "watcher":
                self._bus.send(onlooker.peer, Traced(table.id, cursor.events, [], ending))
            else:
                self._bus.send(onlooker.peer, Shown(table.id, cursor.moves, [], _verdict(ending)))

    def _introduce(self, onlooker: _Onlooker, table: Table) -> None:
        scenario, assign = table.scenario, table.assign
        seats = tuple(
            msgspec.structs.replace(seat, profile=index if seat.profile is None else seat.profile)
            for index, seat in enumerate(assign.seats)
        )
        if onlooker.peer.role == "watcher":
            if len(onlooker.scenarios) >= SCENARIOS_KEPT:
                onlooker.scenarios.clear()
            known = scenario in onlooker.scenarios
            number = onlooker.scenarios.get(scenario, len(onlooker.scenarios))
            self._bus.send(onlooker.peer, Disclosed(table.id, seats, number, None if known else scenario))
            onlooker.scenarios[scenario] = number
        profiles = tuple(scenario.profiles[position].name for position in positions(seats))
        agents = tuple(seat.agent for seat in seats)
        self._bus.send(
            onlooker.peer,
            Seated(table.id, assign.key, scenario.name, scenario.issues, profiles, agents, assign.terms),
        )

    def _survey(self) -> Surveyed:
        playing = [table for table in self._tables.values() if table.game.ending is None]
        glances = [
            Glance(
                table.id,
                table.assign.key,
                table.scenario.name[:200],
                tuple(agent.name for agent in table.agents),
                _steps(table),
                table.game.terms.steps,
            )
            for table in playing[:MAX_SURVEYED]
        ]
        return Surveyed(len(playing), self._ended_steps + sum(map(_steps, playing)), glances)


def _matches(watch: Watch, table: Table) -> bool:
    key = table.assign.key
    if watch.negotiations and {table.id, key, key.rpartition("-")[2]}.isdisjoint(watch.negotiations):
        return False
    return not watch.agents or any(is_replica(a.name, name) for a in table.agents for name in watch.agents)


def _steps(table: Table) -> int:
    return table.game.turn // 2 + table.game.started


def _verdict(ending: Ending) -> Verdict:
    faulted = None if ending.fault is None else ending.fault.seat
    return Verdict(ending.kind, ending.agreement, ending.steps, ending.at, faulted)
