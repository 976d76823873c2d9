"""Plays negotiations with the agent by the real rules, one message at a time, as referee and opponent."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

import numpy as np

from negobus import views
from negobus.bus import Bus
from negobus.rules import Negotiation
from negobus_schemas.limits import ENDING_WAIT, MAX_SEED
from negobus_schemas.play import Action, Event, Rules, Terms
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import Answer, Ask, Done, Failed, Lost, Move, Ready
from negobus_services.conformance import scenarios
from negobus_services.conformance.line import GAVE_UP, Failure, Line

STEPS = 6

M = TypeVar("M")


@dataclass
class Match:
    id: str
    game: Negotiation
    seats: list[Seat]
    seat: int
    """The agent's."""
    bus: Bus
    trace: list[Event] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    @property
    def at(self) -> float:
        return round(time.monotonic() - self.began, 6) if self.game.started else 0.0


class Examiner:
    def __init__(self, line: Line, params: dict[str, Any], turn_seconds: float, start_seconds: float) -> None:
        self.line, self.turn_seconds, self.start_seconds = line, turn_seconds, start_seconds
        self.disguise: Callable[[object], list[object]] = lambda message: [message]
        """What is sent in place of each message."""
        self._params = params
        self._rng = np.random.default_rng(0)
        self._matches: dict[str, Match] = {}
        self._says_done = True

    @property
    def rules(self) -> list[Rules]:
        """Those that the agent claims to play."""
        assert self.line.hello is not None
        return [rules for rules in get_args(Rules) if rules in self.line.hello.rules]

    @property
    def kinds(self) -> tuple[str, ...]:
        assert self.line.hello is not None
        return self.line.hello.utilities

    def match(
        self,
        seat: int = 0,
        scenario: Scenario | None = None,
        rules: Rules | None = None,
        steps: int | None = STEPS,
        referee: int = 0,
    ) -> Match:
        """A negotiation that the agent has not heard of yet. Without `steps` it has only a time limit."""
        seats = [Seat("opponent"), Seat("opponent")]
        seats[seat] = Seat("agent", MAX_SEED - len(self._matches), self._params, elicitation_cost=0.01)
        seconds = None if steps else 3600.0
        terms = Terms(rules or self.rules[0], steps, seconds, self.turn_seconds, self.start_seconds)
        game = Negotiation(scenario or scenarios.ordinary(self.kinds)[0], seats, terms)
        match = Match(secrets.token_hex(6), game, seats, seat, self.line.buses[referee])
        self._matches[match.id] = match
        return match

    def send(self, match: Match, message: object) -> None:
        for part in self.disguise(message):
            match.bus.send(self.line.agent, part)

    def send_start(self, match: Match) -> None:
        self.send(match, views.start(match.id, match.game, match.seats, match.seat, match.trace))

    def send_turn(self, match: Match) -> None:
        self.send(match, views.turn(match.id, match.game, match.at))

    def send_end(self, match: Match) -> None:
        if match.game.ending is None:
            match.game.abort(match.at)
        self.send(match, views.end(match.id, match.game, match.seat))

    async def ready(self, match: Match, what: str = "`start`") -> None:
        await self.expect(match, Ready, what, self.start_seconds)
        match.game.begin()

    async def open(self, match: Match) -> Match:
        self.send_start(match)
        await self.ready(match)
        return match

    async def move(self, match: Match) -> Move:
        """The answer to the turn that was sent last. It is not played yet."""
        return await self.expect(match, Move, f"turn {match.game.turn}")

    def apply(self, match: Match, move: Move) -> None:
        event = match.game.move(match.seat, move.turn, move.action, move.outcome, match.at)
        if event is None:
            self._fail_on_fault(match)
        else:
            match.trace.append(event)

    def oppose(self, match: Match, action: Action = "offer") -> bool:
        """Take the opponent's turn, if it is that. True if the agent's turn follows."""
        game = match.game
        if game.ending is None and game.turn % 2 != match.seat:
            # The worse of a few, so that most agents play on.
            offer = min(game.domain.sample(self._rng, 4), key=game.parties[match.seat].utility)
            if event := game.move(1 - match.seat, game.turn, action, offer, match.at):
                match.trace.append(event)
        return game.ending is None

    async def play(self, match: Match, turns: int = STEPS) -> None:
        """Up to this many of the agent's turns."""
        for _ in range(turns):
            if self.oppose(match):
                self.send_turn(match)
                self.apply(match, await self.move(match))
        self.oppose(match)

    async def close(self, *matches: Match) -> None:
        """Only the check of the ending insists on `done`, so that one mistake fails one check."""
        for match in matches:
            self.send_end(match)
        queues = [self.line.inbox[match.id] for match in matches]
        if self._says_done:
            self._says_done = await self.line.until(
                lambda: all(any(isinstance(m, Done) for _, m in queue) for queue in queues), ENDING_WAIT
            )

    def abandon(self) -> None:
        """End what a failed check left open."""
        for match in self._matches.values():
            if match.game.ending is None or match.game.ending.fault is not None:
                self.send_end(match)

    async def whole(self, match: Match) -> None:
        await self.play(await self.open(match))
        await self.close(match)

    async def expect(self, match: Match, kind: type[M], what: str, seconds: float | None = None) -> M:
        """The next message of this kind. Questions are answered on the way, and repeats are passed over."""
        seconds = seconds or self.turn_seconds
        give_up, queue = time.monotonic() + seconds, self.line.inbox[match.id]
        while await self.line.until(lambda: queue, give_up - time.monotonic()):
            bus, message = queue.popleft()
            if bus is not match.bus:
                raise Failure(f"it answered {match.bus.me.name} on the topic of {bus.me.name}")
            if isinstance(message, Failed):
                raise Failure(f"it answered {what} with `failed`: {message.reason}", GAVE_UP)
            if isinstance(message, Move) and kind is Move and message.turn != match.game.turn:
                if message.turn > match.game.turn or message.turn % 2 != match.seat:
                    raise Failure(f"it answered {what} with a move whose `turn` is {message.turn}")
            elif isinstance(message, kind):
                return message
            elif isinstance(message, Ask) and match.game.ending is None:
                self._answer(match, message)
            elif isinstance(message, Lost | Done) or kind is Lost:
                raise Failure(f"it answered {what} with `{_tag(type(message))}`, not `{_tag(kind)}`")
        strays = [id for id, messages in self.line.inbox.items() if messages and id not in self._matches]
        hint = f"; it sent the unknown id {strays[0][:40]!r}" if strays else ""
        raise Failure(f"it did not answer {what} with `{_tag(kind)}` within {seconds:g} s{hint}")

    def _answer(self, match: Match, ask: Ask) -> None:
        known = len(match.game.answers[match.seat])
        event = match.game.ask(match.seat, ask.outcome, match.at)
        if event is None:
            self._fail_on_fault(match)
            return
        if len(match.game.answers[match.seat]) > known:
            match.trace.append(event)
        self.send(match, Answer(match.id, event.outcome, event.rank, event.fee))

    def _fail_on_fault(self, match: Match) -> None:
        ending = match.game.ending
        if ending is not None and ending.fault is not None:
            raise Failure(ending.fault.reason)


def _tag(kind: Any) -> str:
    return str(kind.__struct_config__.tag)
