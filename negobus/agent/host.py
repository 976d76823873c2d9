"""Hosts an agent on the bus: many negotiations in one process, with a fresh agent object for each."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from time import perf_counter
from typing import Any, TypeVar

from negobus.agent import short_turns
from negobus.agent.base import Agent, has_model, has_on_end, names_in, playable_rules
from negobus.agent.garbage import GarbageCollection
from negobus.agent.group import Groups
from negobus.agent.mistakes import END_FAILED, explain
from negobus.agent.open_seat import OpenSeat, current_seat
from negobus.agent.own_time import OwnTime
from negobus.agent.predictors import Predictors
from negobus.agent.private import OwnProfile, agent_bus
from negobus.agent.seating import Seating
from negobus.agent.session import AgentFactory, IllegalMove, Question, Session
from negobus.errors import InputError
from negobus.log import get_logger
from negobus.preferences.ranking import ENDED
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus.transport.lines import LineBus
from negobus.transport.payloads import Malformed
from negobus.transport.starts import FromReferee, PackedStart, ReceivedStarts
from negobus_schemas import PROTOCOL
from negobus_schemas.limits import MAX_REASON
from negobus_schemas.prediction import PredictorToAgent
from negobus_schemas.presence import (
    GROUPS,
    MULTILATERAL,
    OPPONENT_MODEL,
    PREDICT_RESERVATION,
    SHORT_MOVES,
    SHORT_START,
    TALK,
    UTILITY_PREDICTOR,
    Hello,
)
from negobus_schemas.seat import (
    Answer,
    Ask,
    AskModel,
    Done,
    End,
    Failed,
    Lost,
    ModelAnswer,
    Ready,
    Rejected,
    ShortOffer,
    ShortStart,
    ShortTurn,
    Turn,
)
from negobus_schemas.topics import Peer

log = get_logger(__name__)
T = TypeVar("T")

FLUSH_SECONDS = 0.1
"""Answers wait no longer than this behind other turns, so the referee can tell a queue from a stall."""


def hello_for(agent: type[Agent], version: str = "") -> Hello:
    has = {
        MULTILATERAL: agent.multilateral,
        OPPONENT_MODEL: has_model(agent),
        PREDICT_RESERVATION: agent.predictor,
        UTILITY_PREDICTOR: agent.utility_predictor,
        SHORT_START: True,
        SHORT_MOVES: True,
        TALK: True,
        GROUPS: True,
    }
    features = tuple(feature for feature in has if has[feature])
    rules, utilities = playable_rules(agent), names_in(agent.utilities)
    asks = agent.predictor or agent.utility_predictor
    return Hello(PROTOCOL, rules, utilities, asks, agent.capacity, version, features)


def bus_for(
    hello: Hello,
    connection: Connection,
    name: str,
    connect_seconds: float = 0.0,
    own: OwnProfile | None = None,
) -> Bus:
    predictors = {"predictor": PredictorToAgent} if hello.predictor else {}
    return agent_bus(connection, name, {"referee": FromReferee} | predictors, hello, own, connect_seconds)


class Host:
    """Plain hooks run on the loop, one at a time; async ones run as tasks. Only an agent's own time counts."""

    def __init__(self, factory: AgentFactory, bus: Bus | LineBus) -> None:
        self._factory, self._bus = factory, bus
        self._predictors = Predictors(self._bus)
        self._seating: Seating[OpenSeat] = Seating(bus.send)
        self._seats = self._seating.open
        self._starts, self._groups = ReceivedStarts(), Groups()
        self._tasks: set[asyncio.Task[None]] = set()
        self._spawned = False
        self._offers: list[ShortOffer] = []
        """Short offers that wait to be encoded in one call."""
        self._clock, self._garbage = OwnTime(), GarbageCollection()
        self._held_up = 0.0
        """The clock's `held_up()`, as read at most FLUSH_SECONDS before the present turn."""

    async def run(self) -> None:
        """Serve until cancelled."""
        async with self._bus as bus:
            try:
                with self._clock:
                    while True:
                        batch = await bus.receive()
                        with bus.holding():
                            await self._work_through(batch)
                            if isinstance(bus, LineBus):
                                await self._work_through(bus.turns(self._offers))
            finally:
                for task in self._tasks:
                    task.cancel()

    async def _work_through(self, batch: Sequence[tuple[Peer, Iterable[Any]]]) -> None:
        flush_at, self._held_up = perf_counter() + FLUSH_SECONDS, self._clock.held_up()
        for sender, messages in batch:
            for message in short_turns.answer(self._seats, messages, self._offers):
                if type(message) is Turn:
                    self._on_turn(sender, message)
                elif message is not None:
                    self._on_other(sender, message)
                if self._spawned:
                    self._spawned = False
                    await asyncio.sleep(0)  # the task takes its first step in its place in the queue
                if perf_counter() > flush_at:
                    self._send_offers(sender)
                    await self._bus.flush()
                    flush_at, self._held_up = perf_counter() + FLUSH_SECONDS, self._clock.held_up()
            self._send_offers(sender)
        current_seat.set(None)

    def _send_offers(self, referee: Peer) -> None:
        if self._offers:
            self._bus.send_many(referee, self._offers)
            self._offers.clear()

    def _on_other(self, sender: Peer, message: Any) -> None:
        match message:
            case _ if sender.role == "predictor":
                self._predictors.hear(message)
            case short_turns.Answered():
                self._answer(*message)
            case short_turns.Raised():
                self._fail(*message)
            case (str(id), int(), int(), int()):
                self._on_short_turn(sender, id, message)
            case PackedStart() | ShortStart():
                self._on_start(sender, message)
            case End():
                self._on_end(sender, message)
            case Answer() if (seat := self._seats.get(message.id)) is not None:
                seat.questions.answer(message.outcome, message.rank)
            case ModelAnswer() if (seat := self._seats.get(message.id)) is not None:
                seat.questions.answer(message.number, message.reply)
            case Rejected():  # usual after a resend, whose second answer is a duplicate
                log.debug("rejected", negotiation=message.id, reason=message.reason)
            case Malformed():
                log.debug("ignored a message", negotiation=message.id, reason=message.reason)

    def _on_start(self, referee: Peer, start: PackedStart | ShortStart) -> None:
        if not self._seating.is_new_start(referee, start.id):
            return
        if isinstance(start, ShortStart) and not self._starts.knows(start):
            self._bus.send(referee, Lost(start.id))
            return
        seat = self._seats[start.id] = OpenSeat(start.id, referee, self._clock)
        seat.rebuilding = isinstance(start, PackedStart) and bool(start.history)
        if isinstance(self._bus, LineBus):  # it plays only this negotiation
            self._clock.suit(min(start.terms.turn_seconds, start.terms.start_seconds))
        self._start(seat, start)

    def _start(self, seat: OpenSeat, start: PackedStart | ShortStart) -> None:
        current_seat.set(seat)
        try:
            began = perf_counter()
            whole = self._starts.read(start)
            session = seat.session = Session(self._factory, whole, partial(self._ask, seat))
            if whole.group is not None:
                self._groups.join(session, whole.group)
            seat.is_async = iscoroutinefunction(session.agent.respond)
            result = session.agent.on_start()
            spent = self._charged(perf_counter() - began, start.terms.start_seconds, "start-up")
            if result is None and not seat.rebuilding:
                self._be_ready(seat, session)
            else:
                seat.task = self._spawn(seat, self._finish_start(seat, session, result, spent))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            self._fail(seat, error)

    async def _finish_start(self, seat: OpenSeat, session: Session, result: object, spent: float) -> None:
        """Await what `on_start` returned, and play any past turns again."""
        clock, terms = seat.questions.clock, session.terms
        try:
            await _within(seat, terms.start_seconds, clock() - spent, result, "start-up")
            last_played = seat.turn
            for turn in session.past_turns():
                await _within(seat, terms.turn_seconds, clock(), session.respond(turn), "a turn")
                last_played = turn.turn
            seat.turn = last_played  # only now, or a repeated start would be told that it is ready
            self._be_ready(seat, session)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            _raise_if_cancelled_by_host(error)
            self._fail(seat, error)

    def _be_ready(self, seat: OpenSeat, session: Session) -> None:
        seat.short, seat.rebuilding = short_turns.short_play_for(seat, session), False
        self._seating.reply(seat, Ready(seat.id))

    def _on_short_turn(self, referee: Peer, id: str, short: ShortTurn) -> None:
        """One that `short_turns` did not answer."""
        seat = self._seats.get(id)
        if seat is None or seat.session is None:  # it is unknown or has failed, and `is_new_turn` says so
            self._seating.is_new_turn(referee, id, short[1])
            return
        with contextlib.suppress(InputError):  # the turn will come again in full
            self._on_turn(referee, short_turns.in_full(seat.session, short))

    def _on_turn(self, referee: Peer, turn: Turn) -> None:
        seat = self._seats.get(turn.id)
        if not self._seating.is_new_turn(referee, turn.id, turn.turn):
            if seat is not None and seat.asking is not None:  # a referee that has the prompt repeats no turn
                self._bus.send(referee, seat.asking)
            return
        assert seat is not None and seat.session is not None
        seat.step = turn.step
        if seat.is_async:
            seat.task = self._spawn(seat, self._async_turn(seat, seat.session, turn))
            return
        current_seat.set(seat)
        try:
            began = perf_counter()
            reply = seat.session.respond(turn)
        except (Exception, SystemExit) as error:
            self._fail(seat, error)
        else:
            self._answer(seat, turn, reply, perf_counter() - began)

    def _answer(self, seat: OpenSeat, turn: Turn, reply: object, think: float) -> None:
        """Send what a plain `respond` returned."""
        session = seat.session
        assert session is not None
        try:
            think = self._charged(think, session.terms.turn_seconds, "a turn")
            self._seating.reply(seat, session.move(turn, reply, int(think * 1e6) / 1e6))
        except (Exception, SystemExit) as error:
            self._fail(seat, error)

    def _charged(self, seconds: float, budget: float, what: str) -> float:
        """The time of a plain hook. Past the budget, it leaves out the time in which the process was held up."""
        if seconds > budget:
            seconds = max(0.0, seconds - (self._clock.held_up() - self._held_up))
            if seconds > budget:
                raise _over_budget(what, budget)
        return seconds

    async def _async_turn(self, seat: OpenSeat, session: Session, turn: Turn) -> None:
        try:
            began, budget = seat.questions.clock(), session.terms.turn_seconds
            reply = await _within(seat, budget, began, session.respond(turn), "a turn")
            self._seating.reply(seat, session.move(turn, reply, round(seat.questions.clock() - began, 6)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            _raise_if_cancelled_by_host(error)
            self._fail(seat, error)

    async def _ask(self, seat: OpenSeat, question: Question) -> Any:
        if isinstance(question, Ask):
            return await seat.questions.ask(
                tuple(question.outcome), partial(self._send_to_user, seat, question)
            )
        if not isinstance(question, AskModel):
            return await self._predictors.ask(seat.questions, question)
        # A prompt is large and its wait may be long, so it is sent again only if the turn is repeated.
        seat.asking = question
        self._bus.send(seat.referee, question)
        reply = await seat.questions.ask(question.number, lambda: None)
        seat.asking = None
        return reply

    def _send_to_user(self, seat: OpenSeat, question: Ask) -> None:
        if seat.ending:
            raise InputError(ENDED)
        self._bus.send(seat.referee, question)

    def _on_end(self, referee: Peer, end: End) -> None:
        seat = self._seats.get(end.id)
        if end.report and seat is not None and seat.rebuilding:
            return  # the referee will ask again once the agent is ready
        if not self._seating.is_new_end(referee, end.id, end.report):
            return
        assert seat is not None
        seat.step, seat.short, seat.asking = end.steps, None, None
        self._groups.leave(seat.id, end.ending == "agreement")
        if seat.task is None and seat.session is not None and not has_on_end(seat.session.agent):
            current_seat.set(seat)
            self._close(seat, end)
        else:
            self._spawn(seat, self._end(seat, end))

    async def _end(self, seat: OpenSeat, end: End) -> None:
        try:
            if seat.task is not None and seat.task.cancel():
                await asyncio.wait([seat.task], timeout=1)
            if seat.session is not None:
                budget = seat.session.terms.turn_seconds
                await _within(seat, budget, seat.questions.clock(), seat.session.agent.on_end(end), "on_end")
        except (Exception, SystemExit):  # the ending stands
            log.exception(END_FAILED, negotiation=seat.id)
        self._close(seat, end)

    def _close(self, seat: OpenSeat, end: End) -> None:
        done, session = Done(seat.id), seat.session
        if session is not None:
            if end.report and not seat.failed:
                done = Done(seat.id, _or_none(session.model, seat.id), _or_none(session.memory, seat.id))
            session.close()
        self._seating.leave(seat, done)
        seat.session = seat.task = None
        self._garbage.ended(len(self._seats))

    def _spawn(self, seat: OpenSeat, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        current_seat.set(seat)
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self._spawned = True
        return task

    def _fail(self, seat: OpenSeat, error: BaseException) -> None:
        if isinstance(error, IllegalMove):
            reason = str(error)
            log.error("fault", negotiation=seat.id, reason=reason)
        else:
            reason = explain(error)
            log.error("fault", negotiation=seat.id, exc_info=error)
        seat.short, seat.rebuilding = None, False
        failure = Failed(seat.id, reason[:MAX_REASON].encode(errors="replace").decode())
        self._seating.reply(seat, failure, failed=True)


async def _within(
    seat: OpenSeat, budget: float, began: float, result: Awaitable[Any] | Any, what: str
) -> Any:
    """A hook's result, awaited if need be, unless it takes longer than the budget."""
    in_time = True
    if isawaitable(result):
        in_time, result = await seat.questions.within(budget, result)
    if not in_time or seat.questions.clock() - began > budget:
        raise _over_budget(what, budget)
    return result


def _or_none(read: Callable[[], T], id: str) -> T | None:
    """A model or a memory that cannot be read is left out. The ending stands."""
    try:
        return read()
    except (Exception, SystemExit):
        log.exception(f"{END_FAILED} to give the {read.__name__}", negotiation=id)
        return None


def _raise_if_cancelled_by_host(error: BaseException) -> None:
    """A `CancelledError` may also come from a task of the agent's own, and is then an exception like any other."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
        raise error


def _over_budget(what: str, budget: float) -> IllegalMove:
    return IllegalMove(f"silence: no answer within the {budget:g} s allowed for {what}")
