"""One negotiation as the referee holds it: the rules' state, its trace, and whom it is waiting for."""

from collections.abc import Iterator

import msgspec

from negobus.errors import InputError
from negobus.rules.negotiation import Negotiation, replay
from negobus_schemas.play import Asked, Dismissed, Event, Moved
from negobus_schemas.requests import Assign, Events, Result
from negobus_schemas.scenario import Scenario
from negobus_schemas.topics import NAME, NAME_RULE, Peer
from negobus_services.referee.journal import Began, Closed, Ended, Happened, Journal, Known, Record

CHUNK_BYTES = 2**20
FIRST_RESEND = 1.0
SLOWEST_RESEND = 8.0


class Table:
    def __init__(self, id: str, requester: Peer, assign: Assign, scenario: Scenario, now: float) -> None:
        self.id, self.requester, self.scenario = id, requester, scenario
        self.assign = msgspec.structs.replace(assign, scenario=None)
        self.game = Negotiation(scenario, assign.seats, assign.terms)
        self.agents = [Peer("agent", seat.agent) for seat in assign.seats]
        if self.agents[0] == self.agents[1]:
            raise InputError(
                "the two seats need different connections, so that neither sees the other's view"
            )
        for agent in self.agents:
            if not NAME.fullmatch(agent.name):
                raise InputError(f"the agent's name {agent.name[:80]!r} must be {NAME_RULE}")
        self.seats = {agent.name: seat for seat, agent in enumerate(self.agents)}
        self.timed = assign.terms.seconds is not None
        self.trace: list[Event] = []
        self.streamed = 0
        """How much of the trace the requester has been sent, if it follows."""
        self.began = now
        """When the first turn began, on the referee's clock."""
        self.since = now
        """When the present wait began: for the seats to get ready, for a move, or for the ending to arrive."""
        self.resend_at = now + FIRST_RESEND
        self.told = [False, False]
        self.silent: int | None = None
        self.reported = self.stored = False
        self.rejections = 0

    @property
    def name(self) -> tuple[Peer, str, int]:
        return self.requester, self.assign.key, self.assign.attempt

    def at(self, now: float) -> float:
        return int((now - self.began) * 1e6) / 1e6 if self.game.started else 0.0

    def awaited(self) -> list[int]:
        """The seats that owe the referee a message."""
        game = self.game
        if game.ending is not None:
            return [seat for seat in (0, 1) if not self.told[seat]]
        return [game.turn % 2] if game.started else [seat for seat in (0, 1) if not game.ready[seat]]

    def back_off(self, now: float) -> None:
        self.resend_at = now + min(max(now - self.since, FIRST_RESEND), SLOWEST_RESEND)

    def parts(self, first: int = 0) -> Iterator[Events]:
        """The trace from `first`, in parts that each fit a payload."""
        count = len(self.trace)
        sample = self.trace[first :: max(1, (count - first) // 4)]
        per_part = max(1, CHUNK_BYTES * len(sample) // len(msgspec.json.encode(sample)))
        for start in range(first, count, per_part):
            yield Events(self.assign.key, self.assign.attempt, start, self.trace[start : start + per_part])

    def report(self) -> list[Events | Result]:
        assert self.game.ending is not None
        key, attempt = self.assign.key, self.assign.attempt
        *early, last = list(self.parts()) or [Events(key, attempt, 0, [])]
        return [*early, Result(key, attempt, self.id, self.game.ending, last.first, last.events, self.silent)]

    def records(self, journal: Journal) -> list[Record]:
        records: list[Record] = [
            Began(self.id, self.requester.name, self.assign, journal.number(self.scenario))
        ]
        records += [Happened(self.id, event) for event in self.trace]
        if self.game.ending is not None:
            records.append(Ended(self.id, self.game.ending, self.silent))
        return records


def restore(journal: Journal) -> dict[str, Table]:
    """The negotiations that the journal holds open, each played again up to its last record, at time 0."""
    scenarios: dict[int, Scenario] = {}
    kept: dict[str, list[Record]] = {}
    for record in journal.read():
        if isinstance(record, Known):
            scenarios[record.number] = record.scenario
        elif isinstance(record, Closed):
            kept.pop(record.id, None)
        else:
            kept.setdefault(record.id, []).append(record)
    return {id: _rebuild(records, scenarios) for id, records in kept.items()}


def _rebuild(records: list[Record], scenarios: dict[int, Scenario]) -> Table:
    began = records[0]
    assert isinstance(began, Began)
    table = Table(began.id, Peer("requester", began.requester), began.assign, scenarios[began.scenario], 0.0)
    for record in records[1:]:
        if isinstance(record, Happened):
            table.trace.append(record.event)
            table.began = -record.event.at  # the time that the referee was down is nobody's
            table.rejections += isinstance(record.event, Dismissed)
            if isinstance(record.event, Moved | Asked):
                replay(table.game, record.event)
        elif isinstance(record, Ended):
            table.game.ending, table.silent = record.ending, record.silent
    return table
