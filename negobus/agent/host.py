"""Hosts an agent on the bus: many negotiations in one process, with a fresh agent object for each."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from time import perf_counter
from typing import Any, TypeVar

from negobus.agent import short_turns
from negobus.agent.base import Agent, has_model, has_on_end, names_in, playable_rules
from negobus.agent.garbage import GarbageCollection
from negobus.agent.mistakes import END_FAILED, explain
from negobus.agent.open_seat import OpenSeat, current_seat
from negobus.agent.own_time import OwnTime
from negobus.agent.predictors import Predictors
from negobus.agent.session import AgentFactory, IllegalMove, Session
from negobus.errors import InputError
from negobus.log import get_logger
from negobus.preferences.ranking import ENDED
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus.transport.lines import LineBus
from negobus.transport.payloads import Malformed
from negobus.transport.starts import FromReferee, PackedStart, ReceivedStarts
from negobus_schemas import PROTOCOL
from negobus_schemas.language import Prompt, Reply
from negobus_schemas.limits import MAX_REASON
from negobus_schemas.prediction import PredictorToAgent
from negobus_schemas.presence import (
    MULTILATERAL,
    OPPONENT_MODEL,
    SHORT_MOVES,
    SHORT_START,
    UTILITY_PREDICTOR,
    Hello,
)
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import (
    Answer,
    Ask,
    AskModel,
    Done,
    End,
    Failed,
    Lost,
    ModelAnswer,
    Move,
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
        UTILITY_PREDICTOR: agent.utility_predictor,
        SHORT_START: True,
        SHORT_MOVES: True,
    }
    features = tuple(feature for feature in has if has[feature])
    rules, utilities = playable_rules(agent), names_in(agent.utilities)
    asks = agent.predictor or agent.utility_predictor
    return Hello(PROTOCOL, rules, utilities, asks, agent.capacity, version, features)


def bus_for(hello: Hello, connection: Connection, name: str, connect_seconds: float = 0.0) -> Bus:
    predictors = {"predictor": PredictorToAgent} if hello.predictor else {}
    hears, me = {"referee": FromReferee} | predictors, Peer("agent", name)
    return Bus(connection, me, hears, hello=hello, watches=predictors, connect_seconds=connect_seconds)


class Host:
    """Plain hooks run on the loop, one at a time; async ones run as tasks. Only an agent's own time counts."""

    def __init__(self, factory: AgentFactory, bus: Bus | LineBus) -> None:
        self._factory, self._bus = factory, bus
        self._predictors = Predictors(self._bus)
        self._games: dict[str, OpenSeat] = {}
        self._starts = ReceivedStarts()
        self._ending: set[str] = set()
        """The negotiations whose `done` is being prepared."""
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
            finally:
                for task in self._tasks:
                    task.cancel()

    async def _work_through(self, batch: list[tuple[Peer, list[Any]]]) -> None:
        flush_at, self._held_up = perf_counter() + FLUSH_SECONDS, self._clock.held_up()
        for sender, messages in batch:
            for message in short_turns.answer(self._games, messages, self._offers):
                if type(message) is Turn:
                    self._on_turn(sender, message)
                else:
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
            case Answer() if (game := self._games.get(message.id)) is not None:
                game.questions.answer(message.outcome, message.rank)
            case ModelAnswer() if (game := self._games.get(message.id)) is not None:
                game.questions.answer(message.number, message.reply)
            case Rejected():  # usual after a resend, whose second answer is a duplicate
                log.debug("rejected", negotiation=message.id, reason=message.reason)
            case Malformed():
                log.debug("ignored a message", negotiation=message.id, reason=message.reason)

    def _on_start(self, referee: Peer, start: PackedStart | ShortStart) -> None:
        game = self._games.get(start.id)
        if game is None and isinstance(start, ShortStart) and not self._starts.knows(start):
            self._bus.send(referee, Lost(start.id))
        elif game is None:
            game = self._games[start.id] = OpenSeat(start.id, referee, self._clock)
            game.rebuilding = isinstance(start, PackedStart) and bool(start.history)
            self._start(game, start)
        elif game.reply is not None:
            self._bus.send(referee, game.reply if isinstance(game.reply, Failed) else Ready(start.id))

    def _start(self, game: OpenSeat, start: PackedStart | ShortStart) -> None:
        current_seat.set(game)
        try:
            began = perf_counter()
            askers = partial(self._ask_user, game), partial(self._predictors.ask, game.questions)
            session = game.session = Session(
                self._factory, self._starts.read(start), *askers, partial(self._ask_model, game)
            )
            game.is_async = iscoroutinefunction(session.agent.respond)
            result = session.agent.on_start()
            spent = self._charged(perf_counter() - began, start.terms.start_seconds, "start-up")
            if result is None and not game.rebuilding:
                self._be_ready(game, session)
            else:
                game.task = self._spawn(game, self._finish_start(game, session, result, spent))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            self._fail(game, error)

    async def _finish_start(self, game: OpenSeat, session: Session, result: object, spent: float) -> None:
        """Await what `on_start` returned, and play any past turns again."""
        clock, terms = game.questions.clock, session.terms
        try:
            await _within(game, terms.start_seconds, clock() - spent, result, "start-up")
            for turn in session.past_turns():
                game.turn = turn.turn
                await _within(game, terms.turn_seconds, clock(), session.respond(turn), "a turn")
            self._be_ready(game, session)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            _raise_if_cancelled_by_host(error)
            self._fail(game, error)

    def _be_ready(self, game: OpenSeat, session: Session) -> None:
        asks = game.is_async or session.agent.predictor or session.agent.utility_predictor
        game.is_plain = session.last_step > 0 and not asks
        self._reply(game, Ready(game.id))

    def _on_short_turn(self, referee: Peer, id: str, short: ShortTurn) -> None:
        """One that `short_turns` did not answer."""
        game = self._games.get(id)
        if game is not None and game.session is not None:
            # If no outcome has that number, the turn will come again in full.
            with contextlib.suppress(InputError):
                self._on_turn(referee, game.session.in_full(short))
        else:
            self._bus.send(referee, Lost(id) if game is None else game.reply)

    def _on_turn(self, referee: Peer, turn: Turn) -> None:
        game = self._games.get(turn.id)
        if game is None:
            self._bus.send(referee, Lost(turn.id))
            return
        if game.reply is None:
            if game.asking is not None:  # a referee that waits for the model repeats no turn
                self._bus.send(referee, game.asking)
            return  # still thinking
        if turn.turn <= game.turn or type(game.reply) is Failed:
            self._bus.send(referee, game.reply)
            return
        session = game.session
        assert session is not None
        game.turn, game.step, game.reply = turn.turn, turn.step, None
        if game.is_async:
            game.task = self._spawn(game, self._async_turn(game, session, turn))
            return
        current_seat.set(game)
        try:
            began = perf_counter()
            reply = session.respond(turn)
        except (Exception, SystemExit) as error:
            self._fail(game, error)
        else:
            self._answer(game, turn, reply, perf_counter() - began)

    def _answer(self, game: OpenSeat, turn: Turn, reply: object, think: float) -> None:
        """Send what a plain `respond` returned."""
        session = game.session
        assert session is not None
        try:
            think = self._charged(think, session.terms.turn_seconds, "a turn")
            self._reply(game, session.move(turn, reply, int(think * 1e6) / 1e6))
        except (Exception, SystemExit) as error:
            self._fail(game, error)

    def _charged(self, seconds: float, budget: float, what: str) -> float:
        """The time of a plain hook. Past the budget, it leaves out the time in which the process was held up."""
        if seconds > budget:
            seconds = max(0.0, seconds - (self._clock.held_up() - self._held_up))
            if seconds > budget:
                raise _over_budget(what, budget)
        return seconds

    async def _async_turn(self, game: OpenSeat, session: Session, turn: Turn) -> None:
        try:
            began, budget = game.questions.clock(), session.terms.turn_seconds
            reply = await _within(game, budget, began, session.respond(turn), "a turn")
            self._reply(game, session.move(turn, reply, round(game.questions.clock() - began, 6)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            _raise_if_cancelled_by_host(error)
            self._fail(game, error)

    async def _ask_user(self, game: OpenSeat, outcome: Outcome) -> int:
        def send() -> None:
            if self._games.get(game.id) is not game:
                raise InputError(ENDED)
            self._bus.send(game.referee, Ask(game.id, outcome))

        rank: int = await game.questions.ask(outcome, send)
        return rank

    async def _ask_model(self, game: OpenSeat, number: int, prompt: Prompt) -> Reply:
        """A prompt is large and its wait may be long, so it is sent again only if the turn is repeated."""
        game.asking = AskModel(game.id, number, prompt)
        self._bus.send(game.referee, game.asking)
        reply: Reply = await game.questions.ask(number, lambda: None)
        game.asking = None
        return reply

    def _on_end(self, referee: Peer, end: End) -> None:
        game = self._games.get(end.id)
        if end.report and (end.id in self._ending or (game is not None and game.rebuilding)):
            return  # the report is on its way, or the referee will ask again once the agent is ready
        if game is None:
            self._bus.send(referee, Lost(end.id) if end.report else Done(end.id))
        else:
            self._ending.add(self._games.pop(end.id).id)
            game.step = end.steps
            if game.task is None and game.session is not None and not has_on_end(game.session.agent):
                current_seat.set(game)
                self._close(game, end)
            else:
                self._spawn(game, self._end(game, end))

    async def _end(self, game: OpenSeat, end: End) -> None:
        try:
            if game.task is not None and game.task.cancel():
                await asyncio.wait([game.task], timeout=1)
            if game.session is not None:
                budget = game.session.terms.turn_seconds
                await _within(game, budget, game.questions.clock(), game.session.agent.on_end(end), "on_end")
        except (Exception, SystemExit):  # the ending stands
            log.exception(END_FAILED, negotiation=game.id)
        self._close(game, end)

    def _close(self, game: OpenSeat, end: End) -> None:
        done, session = Done(game.id), game.session
        if session is not None:
            if end.report and not isinstance(game.reply, Failed):
                done = Done(game.id, _or_none(session.model, game.id), _or_none(session.memory, game.id))
            session.close()
        self._bus.send(game.referee, done)
        self._ending.remove(game.id)
        game.session = game.task = None
        self._garbage.ended(len(self._games))

    def _spawn(self, game: OpenSeat, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        current_seat.set(game)
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self._spawned = True
        return task

    def _reply(self, game: OpenSeat, reply: Ready | Move | Failed) -> None:
        self._bus.send(game.referee, reply)
        game.reply, game.rebuilding = reply, False

    def _fail(self, game: OpenSeat, error: BaseException) -> None:
        if isinstance(error, IllegalMove):
            reason = str(error)
            log.error("fault", negotiation=game.id, reason=reason)
        else:
            reason = explain(error)
            log.error("fault", negotiation=game.id, exc_info=error)
        game.is_plain = False
        self._reply(game, Failed(game.id, reason[:MAX_REASON].encode(errors="replace").decode()))


async def _within(
    game: OpenSeat, budget: float, began: float, result: Awaitable[Any] | Any, what: str
) -> Any:
    """A hook's result, awaited if need be, unless it takes longer than the budget."""
    in_time = True
    if isawaitable(result):
        in_time, result = await game.questions.within(budget, result)
    if not in_time or game.questions.clock() - began > budget:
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
