"""One negotiation as the referee holds it: its phase, its trace, and the messages that each phase sends.

    STARTING ─▶ PLAYING ─▶ ENDING ─▶ REPORTED ─▶ STORED ─▶ CLOSED
        └────────────────────▲

A message may be lost, so whatever a phase waits for is asked for again until it comes.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import TypeVar

import msgspec

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.rules import views
from negobus.rules.negotiation import FORFEITS, Negotiation
from negobus.rules.replaying import replay, replay_ending
from negobus.rules.short_moves import Rally, whole_trace
from negobus.transport import starts
from negobus.transport.payloads import fits
from negobus_schemas.limits import MAX_REASON
from negobus_schemas.play import Asked, Dismissed, Event, Moved, Report
from negobus_schemas.presence import Hello
from negobus_schemas.requests import Assign, Events, ReplyWanted, Result, WordsWanted
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import InGroup, Move, Start
from negobus_schemas.topics import NAME, NAME_RULE, Peer
from negobus_services.referee.journal import (
    Began,
    Closed,
    Ended,
    Happened,
    Offered,
    Record,
    Reported,
    Traced,
)
from negobus_services.referee.trace import EncodedTrace

log = get_logger(__name__)

M = TypeVar("M")

FIRST_RESEND = 1.0
SLOWEST_RESEND = 8.0
AT_ONCE = -1.0
"""A `resend_at` for a message that is known to have been missed."""


class Phase(Enum):
    STARTING = auto()
    """Waits for each seat's `ready` or `failed`."""
    PLAYING = auto()
    """Waits for a move."""
    ENDING = auto()
    """The ending is final. Waits a little for each seat's `done`, so that a run can then stop its agents.
    A `done` that is to hold a report has a turn's budget."""
    REPORTED = auto()
    """Waits for the requester to say that it has stored the result."""
    STORED = auto()
    """Waits for a `done` that is still missing, for as long as the grace lasts."""
    CLOSED = auto()


@dataclass(slots=True)
class Effects:
    """What follows from a message. The records must be in the journal before anything is sent."""

    records: list[Record] = field(default_factory=list)
    sends: list[tuple[Peer, object]] = field(default_factory=list)
    ended: list["OpenNegotiation"] = field(default_factory=list)
    concluded: list["OpenNegotiation"] = field(default_factory=list)
    """Those whose result has become final, reports included. One that was restored comes again."""
    closed: list["OpenNegotiation"] = field(default_factory=list)

    def changes(self) -> int:
        """How many things were recorded."""
        return sum(len(record.ids) if type(record) is Offered else 1 for record in self.records)


@dataclass(slots=True)
class ModelWait:
    """What the requester has been asked for, and the move that is held meanwhile."""

    wanted: ReplyWanted | WordsWanted
    move: Move | None
    excused_until: float


class OpenNegotiation:
    # Thousands are open at once, so the fast path mostly waits for memory. Slots keep each in one place.
    __slots__ = (
        "_concluded", "_game", "agents", "assign", "began", "failed_to_start", "group_deals", "id", "model_wait",
        "not_done", "on_ending", "overrunning", "phase", "present", "rally", "rebuilds", "rejections_recorded",
        "reports", "requester", "resend_at", "scenario", "seats", "sent_starts", "silent", "since", "timed", "trace",
        "uses_model",
    )  # fmt: skip

    def __init__(self, id: str, requester: Peer, assign: Assign, scenario: Scenario, now: float) -> None:
        self.id, self.requester, self.scenario = id, requester, scenario
        self.assign = msgspec.structs.replace(assign, scenario=None)
        self.agents, self.seats = _line_up(tuple(seat.agent for seat in assign.seats))
        self._game = Negotiation(scenario, assign.seats, assign.terms, assign.drop_text)
        self.rally: Rally | None = None
        self.timed = assign.terms.seconds is not None
        self.phase = Phase.STARTING
        self.trace = EncodedTrace(self.game.domain)
        self.began = now
        """When the first turn began, on the referee's clock."""
        self.since = now
        """When the present wait began: for the seats to get ready, for a move, or for the ending to arrive."""
        self.resend_at = now + FIRST_RESEND
        self.not_done = list(range(len(self.agents)))
        """The seats that have not acknowledged the ending."""
        self.failed_to_start: dict[int, str] = {}
        """The reason of each seat that could not get ready. It becomes a fault in `answer_start`, or at its turn."""
        self.silent: int | None = None
        """The seat whose silence ended it."""
        self.overrunning: int | None = None
        """The seat that was to move when the time ran out, until it shows that it is not hung."""
        self.reports: dict[int, Report | None] = {}
        """What each seat that was asked for a report has handed in."""
        self.rebuilds = 0
        """How often a seat has been started again, after the ending, to get its report."""
        self.rejections_recorded = 0
        self._concluded = False
        self.group_deals = 0
        """How many deals its group has made."""
        self.on_ending: Callable[[OpenNegotiation, float, Effects], None] | None = None
        self.uses_model = any(seat.asks_model or seat.voiced for seat in assign.seats)
        self.model_wait: ModelWait | None = None
        self.sent_starts: Mapping[Peer, starts.SentStarts] = {}
        """For each agent that takes short starts. The referee shares this among its negotiations."""
        self.present: Mapping[Peer, Hello] = {}
        """The hello of each peer that is connected. The referee shares this too."""

    @property
    def game(self) -> Negotiation:
        """Reading it ends any rally, so the rules are up to date for whoever looks at them or changes them."""
        if self.rally is not None:
            self.rally.tell(self._game)
            self.rally = None
        return self._game

    @classmethod
    def restored(cls, began: Began, records: list[Record]) -> "OpenNegotiation":
        """Played again up to its last record, at time 0 on the referee's clock."""
        assert isinstance(began.scenario, Scenario)
        self = cls(began.id, Peer("requester", began.requester), began.assign, began.scenario, 0.0)
        for record in records:
            if isinstance(record, Traced):
                for event in whole_trace(record.events, record.short, self.game.domain):
                    self._restore(event)
            elif isinstance(record, Ended):
                replay_ending(self.game, record.ending)
                self.silent = record.silent
            elif isinstance(record, Reported):
                self.reports[record.seat] = record.report
        game = self.game
        self.phase = Phase.ENDING if game.ending else Phase.PLAYING if game.started else Phase.STARTING
        return self

    def _restore(self, event: Event) -> None:
        self.trace.append(event)
        self.began = -event.at  # the time that the referee was down is not counted
        self.rejections_recorded += isinstance(event, Dismissed)
        if isinstance(event, Dismissed) and event.reason.startswith(FORFEITS):
            self.game.failed[event.seat] = event.reason.removeprefix(FORFEITS)
        if isinstance(event, Moved | Asked):
            replay(self.game, event)

    def records(self) -> list[Record]:
        """All that the journal must hold of it."""
        began = Began(self.id, self.requester.name, self.assign, self.scenario)
        traced = [Traced(self.id, *self.trace.unmerged())] if self.trace else []
        ended = [Ended(self.id, self.game.ending, self.silent)] if self.game.ending else []
        reported = [Reported(self.id, seat, report) for seat, report in self.reports.items()]
        return [began, *traced, *ended, *reported]

    @property
    def request_key(self) -> tuple[Peer, str, int]:
        """What its requester calls it."""
        return self.requester, self.assign.key, self.assign.attempt

    def at(self, now: float) -> float:
        """The seconds since the first turn."""
        return int((now - self.began) * 1e6) / 1e6 if self.game.started else 0.0

    def awaited(self) -> list[int]:
        """The seats that owe the referee a message."""
        if self.phase is Phase.STARTING:
            return [
                s for s, ready in enumerate(self.game.ready) if not ready and s not in self.failed_to_start
            ]
        return [self.game.to_move] if self.phase is Phase.PLAYING else self.not_done

    def answer_start(self, seat: int, failure: str | None, now: float, out: Effects) -> None:
        """A failure waits for the other seats' answers, so that the result does not depend on who was quicker."""
        game, failed = self.game, self.failed_to_start
        if failure is None:
            game.get_ready(seat)
        else:
            failed.setdefault(seat, failure[:MAX_REASON])
        if self.awaited():
            return
        self.began = now
        first = min(failed, default=None)
        if first is not None and (first == 0 or not self.fails_in_turn(first)):
            game.fault(first, failed[first], 0.0)
            self.finish(now, out)
        else:
            game.failed |= failed
            game.begin()
            self.enter(Phase.PLAYING, now, out)

    def fails_in_turn(self, seat: int) -> bool:
        """Whether the seat's failure to start becomes a fault only in its first turn."""
        return self.assign.seats[seat].fails_in_turn or self.game.protocol.outlasts_faults

    def fail(self, seat: int, reason: str, now: float, out: Effects) -> None:
        """Take a seat's own fault. Under votes the others may play on."""
        if self.phase is Phase.STARTING and self.game.protocol.outlasts_faults:
            self.answer_start(seat, reason, now, out)
            return
        events = [] if self.game.ending else self.game.fail(seat, reason, self.at(now))
        for event in events:
            self.record(event, out)
        if self.game.ending is not None:
            self.finish(now, out)
        elif events:
            self.model_wait = None
            self.enter(Phase.PLAYING, now, out)

    def owes_report(self, seat: int) -> bool:
        """Whether the result is waiting for the seat's opponent model or its memory."""
        asked = self.assign.seats[seat].model or self.assign.seats[seat].memory is not None
        return (
            asked and self.phase is Phase.ENDING and seat not in self.reports and self.game.may_report(seat)
        )

    def owing_reports(self) -> list[int]:
        return [seat for seat in self.not_done if self.owes_report(seat)]

    def reseat(self, seat: int, name: str) -> None:
        """Give a seat to another connection. The journal keeps the first name."""
        names = [agent.name for agent in self.agents]
        names[seat] = name
        self.agents, self.seats = _line_up(tuple(names))
        self.resend_at = AT_ONCE

    def keep_report(self, seat: int, report: Report | None, out: Effects) -> None:
        self.reports[seat] = report
        out.records.append(Reported(self.id, seat, report))

    def send_result_if_complete(self, now: float, out: Effects) -> None:
        """Send the result once each seat has answered the ending, or is not worth waiting for."""
        if not self.not_done or (self.silent is not None and not self.owing_reports()):
            self.send_result(now, out)

    def excuse(self, seconds: float, now: float) -> None:
        """Take some seconds off the present wait, and off the time that the negotiation has used."""
        seconds = max(0.0, min(seconds, now - self.since))
        self.since += seconds
        self.began += seconds

    def excuse_model_wait(self, now: float) -> None:
        """The time that a language model takes is charged to nobody."""
        if self.model_wait is not None:
            self.excuse(now - self.model_wait.excused_until, now)
            self.model_wait.excused_until = now

    def record(self, event: Event, out: Effects) -> None:
        self.trace.append(event)
        out.records.append(Happened(self.id, event))

    def enter(self, phase: Phase, now: float, out: Effects) -> None:
        """Begin to wait for the seats in a new phase."""
        self.phase, self.since, self.resend_at = phase, now, now + FIRST_RESEND
        self.prompt(now, out)

    def prompt(self, now: float, out: Effects) -> None:
        """Send each awaited seat the message that it has to answer, or else the requester what it has to supply."""
        if self.model_wait is not None:
            out.sends.append((self.requester, self.model_wait.wanted))
            return
        game = self.game
        for seat in self.awaited():
            if game.ending is not None:
                end = views.end_of(self.id, game, seat, self.owes_report(seat))
                out.sends.append((self.agents[seat], self.for_seat(seat, end)))
            elif game.started:
                turn = views.turn(self.id, game, self.at(now))
                out.sends.append((self.agents[seat], self.for_seat(seat, turn)))
            else:
                self.send_start(seat, now, out)

    def for_seat(self, seat: int, message: M) -> M:
        """A `start`, `turn` or `end` as the seat's agent can read it."""
        game = self.game
        if not (game.terms.talk or game.failed or (game.ending and game.ending.kind == "withdrawn")):
            return message
        return views.readable_by(self.present.get(self.agents[seat]), message)

    def send_first_starts(self, now: float, out: Effects) -> None:
        """Only these may be short. A seat that does not answer, or answers `lost`, is sent the whole."""
        for seat, agent in enumerate(self.agents):
            if (
                self.game.ending is not None
            ):  # it came too late for its group, or an earlier seat's was too large
                return
            sent = self.sent_starts.get(agent)
            if sent is not None and (short := sent.shorten(self._start(seat))):
                out.sends.append((agent, short))
            else:
                self.send_start(seat, now, out)

    def _start(self, seat: int) -> Start:
        start = views.start(self.id, self.game, self.assign.seats, seat, self.trace.events())
        if (group := self.assign.group) is not None and group.seat == seat:
            in_group = InGroup(self.requester.name, group.key, group.max_deals, self.group_deals)
            start = msgspec.structs.replace(start, group=in_group)
        return self.for_seat(seat, start)

    def send_start(self, seat: int, now: float, out: Effects) -> None:
        packed = starts.pack(start := self._start(seat))
        if fits(packed):
            out.sends.append((self.agents[seat], packed))
            if (sent := self.sent_starts.get(self.agents[seat])) is not None:
                sent.add(start, packed)
            return
        log.error("the start is too large to send", negotiation=self.id)
        if self.game.ending is None:
            self.game.abort(self.at(now))
            self.finish(now, out)

    def finish(self, now: float, out: Effects) -> None:
        """Record and announce the ending that the rules have just reached."""
        ending = self.game.ending
        assert ending is not None
        out.records.append(Ended(self.id, ending, self.silent))
        out.ended.append(self)
        self.model_wait = None
        self.enter(Phase.ENDING, now, out)
        if ending.fault is not None:
            log.warning("fault", negotiation=self.id, seat=ending.fault.seat, reason=ending.fault.reason)
        self.send_result_if_complete(now, out)
        if self.on_ending is not None:
            self.on_ending(self, now, out)

    def withdraw(self, now: float, out: Effects) -> None:
        self.game.withdraw(self.at(now))
        self.finish(now, out)

    def send_result(self, now: float, out: Effects) -> None:
        """Send the requester the result. A long trace goes ahead of it in parts."""
        assert self.game.ending is not None
        self.phase = Phase.REPORTED
        self._conclude(out)
        self.back_off(now)
        key, attempt = self.assign.key, self.assign.attempt
        early: list[Events] = []
        if self.trace.numbering is not None and self.trace.is_short():
            first, (events, short) = 0, self.trace.unmerged()
        else:
            *early, last = list(self.parts()) or [Events(key, attempt, 0, [])]
            first, events, short = last.first, last.events, None
        reports = tuple(map(self.reports.get, range(len(self.agents)))) if any(self.reports.values()) else ()
        result = Result(key, attempt, self.id, self.game.ending, first, events, self.silent, reports, short)
        out.sends += [(self.requester, message) for message in (*early, result)]

    def _conclude(self, out: Effects) -> None:
        if not self._concluded:
            self._concluded = True
            out.concluded.append(self)

    def close(self, out: Effects) -> None:
        self._conclude(out)
        self.phase = Phase.CLOSED
        out.records.append(Closed(self.id))
        out.closed.append(self)

    def back_off(self, now: float) -> None:
        """The longer a wait has lasted, the longer until the next resend."""
        waited = SLOWEST_RESEND if self.model_wait else now - self.since
        self.resend_at = now + min(max(waited, FIRST_RESEND), SLOWEST_RESEND)

    def parts(self, first: int = 0) -> Iterator[Events]:
        """The trace from `first`, in messages that each fit a payload."""
        for part in self.trace.parts(first):
            yield Events(self.assign.key, self.assign.attempt, part.start, self.trace.for_sending(part))


@lru_cache(maxsize=1024)
def _line_up(names: tuple[str, ...]) -> tuple[tuple[Peer, ...], Mapping[str, int]]:
    """Each seat's agent, and each agent's seat. Negotiations share these, so that fewer objects are in use."""
    if len(set(names)) < len(names):
        raise InputError("the seats need different connections, so that none sees another's view")
    for name in names:
        if not NAME.fullmatch(name):
            raise InputError(f"the agent's name {name[:80]!r} must be {NAME_RULE}")
    return tuple(Peer("agent", name) for name in names), {name: seat for seat, name in enumerate(names)}
