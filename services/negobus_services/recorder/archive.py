"""Writes a recording. It asks the file what is stored already, so its memory does not grow with the run."""

import hashlib
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from negobus.errors import RunError
from negobus.log import get_logger
from negobus.rules.negotiation import positions
from negobus.rules.protocol import terms_under
from negobus_schemas.limits import MAX_SEATS
from negobus_schemas.recording import Concluded
from negobus_schemas.requests import Result, Seat
from negobus_schemas.scenario import Scenario
from negobus_services.playing.tournament.recorder import row_and_trace
from negobus_services.runs.designs import OneNegotiation, Recorded
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import MAX_PLANNED, Plan, PlannedNegotiation
from negobus_services.runs.recordings import Entry
from negobus_services.runs.rows import Row, Trace
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Writer

log = get_logger(__name__)

SCENARIOS_KEPT = 64
"""The latest scenarios stay in memory with their Pareto fronts, which take long to find."""

_encode = msgspec.json.Encoder().encode


class Archive(Writer):
    """`enter` is tentative, and `add` commits it together with the rows."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Settings(entrants=(), design=Recorded(), seats=MAX_SEATS, seed=0), ())
        # A referee forgets what is confirmed, and nothing can play it again. So it must survive a power cut.
        self._db.execute("PRAGMA synchronous = FULL")
        self.size = self._next("id", "entries")
        self._scenario = lru_cache(SCENARIOS_KEPT)(self._position_and_plan)

    def enter(self, concluded: Concluded, root: str, referee: str) -> tuple[Row, Trace] | None:
        """Give a negotiation the next id, and make what is stored of it. None if the recording has it already."""
        assign = concluded.assign
        names = assign.key, assign.attempt, concluded.requester, concluded.id
        known = "SELECT 1 FROM entries WHERE key = ? AND attempt = ? AND requester = ? AND wire_id = ?"
        if self._db.execute(known, _storable(names)).fetchone():
            return None
        if self.size >= MAX_PLANNED:
            raise RunError(f"{self.folder} is full, with {self.size:,} negotiations: choose another --out")
        assert assign.scenario is not None
        scenario, seats = _as_played(assign.scenario, assign.seats)
        position, plan = self._scenario(scenario)
        terms = terms_under(scenario, positions(seats), assign.terms)
        group = assign.group.key if assign.group else None
        entry = Entry(concluded.requester, assign.key, assign.attempt, group, concluded.time, terms, seats)
        agents = [seat.agent for seat in seats]
        self._db.execute(
            "INSERT INTO entries (id, key, attempt, requester, wire_id, group_key, scenario, agents, entry) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self.size, *_storable(names), group, position, " ".join(agents), _encode(entry).decode()),
        )
        planned = PlannedNegotiation(self.size, 0, plan.pairings[0], 0, terms, seats)
        result = Result(
            assign.key,
            assign.attempt,
            concluded.id,
            concluded.ending,
            0,
            [],
            concluded.silent,
            concluded.reports,
        )
        played = planned, result, concluded.events, (root, referee, *agents)
        try:
            row, trace = row_and_trace(plan, *played)
        except Exception:  # it would be sent again for ever, and keep all later ones from being recorded
            log.exception("cannot score it, so it is kept with only its pay-offs", negotiation=concluded.id)
            unknown = tuple(replace(profile, utility=None) for profile in scenario.profiles)
            row, trace = row_and_trace(_plan_for(replace(scenario, profiles=unknown)), *played)
        self.size += 1
        return entry.completed(row), trace

    def _position_and_plan(self, scenario: Scenario) -> tuple[int, Plan]:
        """The scenario's position in the store, where it is added if it is new, and a plan that scores it."""
        text = _encode(scenario)
        digest = hashlib.sha256(text).digest()
        found = self._db.execute("SELECT scenario FROM digests WHERE digest = ?", (digest,)).fetchone()
        position = found[0] if found else self._next("position", "scenarios")
        if not found:
            self._db.execute("INSERT INTO scenarios VALUES (?, ?)", (position, text.decode()))
            self._db.execute("INSERT INTO digests VALUES (?, ?)", (digest, position))
        return position, _plan_for(scenario)

    def _next(self, column: str, table: str) -> int:
        return next(self._read(int, f"SELECT coalesce(max({column}) + 1, 0) FROM {table}"))


def _plan_for(scenario: Scenario) -> Plan:
    seats = len(scenario.profiles)
    anyone = (Entrant("remote:anyone"),) * seats
    return Plan(Settings(entrants=anyone, design=OneNegotiation(), seats=seats, seed=0), [scenario])


def _storable(names: tuple[str, int, str, str]) -> tuple[str, ...]:
    """An attempt may be any whole number, and SQLite's have 64 bits."""
    return tuple(map(str, names))


def _as_played(scenario: Scenario, seats: tuple[Seat, ...]) -> tuple[Scenario, tuple[Seat, ...]]:
    """The scenario with one profile for each seat, in the order that they had, and the seats that take these.

    A requester may seat any of a scenario's profiles, even one twice, while scoring expects that each plays once.
    """
    taken = positions(seats)
    if sorted(taken) == list(range(len(scenario.profiles))):
        return scenario, seats
    order = sorted(range(len(seats)), key=taken.__getitem__)
    profiles = tuple(scenario.profiles[taken[seat]] for seat in order)
    moved = tuple(replace(seat, profile=order.index(index)) for index, seat in enumerate(seats))
    return replace(scenario, profiles=profiles), moved
