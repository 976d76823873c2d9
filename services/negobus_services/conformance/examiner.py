"""Plays negotiations with the agent by the real rules, one message at a time, as referee and opponent."""

import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from negobus.agent.match import Match
from negobus.rules.turns import step_and_seat
from negobus.transport.bus import Bus
from negobus_schemas.limits import ENDING_WAIT, MAX_SEED
from negobus_schemas.play import Action, Rules, Terms
from negobus_schemas.requests import Seat
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import Answer, Ask, Done, Failed, Lost, Move, Ready, Turn
from negobus_services.conformance import scenarios
from negobus_services.conformance.link import GAVE_UP, AgentLink, Failure

STEPS = 6

M = TypeVar("M")


class CheckedMatch(Match):
    """A match whose `seat` is taken by the agent being checked, which is reached over `bus`."""

    def __init__(self, scenario: Scenario, seats: list[Seat], terms: Terms, seat: int, bus: Bus) -> None:
        super().__init__(scenario, seats, terms, {}, id=secrets.token_hex(6))
        self.seat, self.bus = seat, bus
        self._began = time.monotonic()

    def turn_message(self) -> Turn:
        self.at = round(time.monotonic() - self._began, 6)
        return super().turn_message()


class Examiner:
    def __init__(
        self, link: AgentLink, params: dict[str, Any], turn_seconds: float, start_seconds: float
    ) -> None:
        self.link, self.turn_seconds, self.start_seconds = link, turn_seconds, start_seconds
        self.disguise: Callable[[object], list[object]] = lambda message: [message]
        """What is sent in place of each message."""
        self._params = params
        self._rng = np.random.default_rng(0)
        self._matches: dict[str, CheckedMatch] = {}
        self._says_done = True

    @property
    def rules(self) -> list[Rules]:
        """Those that the agent claims to play."""
        assert self.link.hello is not None
        return [rules for rules in RULE_SETS if rules in self.link.hello.rules]

    @property
    def kinds(self) -> tuple[str, ...]:
        assert self.link.hello is not None
        return self.link.hello.utilities

    def match(
        self,
        seat: int = 0,
        scenario: Scenario | None = None,
        rules: Rules | None = None,
        steps: int | None = STEPS,
        referee: int = 0,
    ) -> CheckedMatch:
        """A negotiation that the agent has not heard of yet. Without `steps` it has only a time limit."""
        seats = [Seat("opponent"), Seat("opponent")]
        seats[seat] = Seat("agent", MAX_SEED - len(self._matches), self._params, elicitation_cost=0.01)
        seconds = None if steps else 3600.0
        terms = Terms(rules or self.rules[0], steps, seconds, self.turn_seconds, self.start_seconds)
        scenario = scenario or scenarios.ordinary(self.kinds)[0]
        match = CheckedMatch(scenario, seats, terms, seat, self.link.buses[referee])
        self._matches[match.id] = match
        return match

    def send(self, match: CheckedMatch, message: object) -> None:
        for part in self.disguise(message):
            match.bus.send(self.link.agent, part)

    def send_start(self, match: CheckedMatch) -> None:
        self.send(match, match.start_message(match.seat))

    def send_turn(self, match: CheckedMatch) -> None:
        self.send(match, match.turn_message())

    def send_end(self, match: CheckedMatch) -> None:
        if match.game.ending is None:
            match.game.abort(match.at)
        self.send(match, match.end_message(match.seat))

    async def ready(self, match: CheckedMatch, what: str = "`start`") -> None:
        await self.expect(match, Ready, what, self.start_seconds)
        match.start()

    async def open(self, match: CheckedMatch) -> CheckedMatch:
        self.send_start(match)
        await self.ready(match)
        return match

    async def move(self, match: CheckedMatch) -> Move:
        """The answer to the turn that was sent last. It is not played yet."""
        return await self.expect(match, Move, f"turn {match.game.turn}")

    def apply(self, match: CheckedMatch, move: Move) -> None:
        match.apply(match.seat, move)
        self._fail_on_fault(match)

    def oppose(self, match: CheckedMatch, action: Action = "offer") -> bool:
        """Take the opponent's turn, if it is that. True if the agent's turn follows."""
        game = match.game
        if game.ending is None and game.to_move != match.seat:
            # The worse of a few, so that most agents play on.
            offer = min(game.domain.sample(self._rng, 4), key=game.parties[match.seat].utility)
            match.apply(game.to_move, Move(match.id, game.turn, action, offer))
        return game.ending is None

    async def play(self, match: CheckedMatch, turns: int = STEPS) -> None:
        """Up to this many of the agent's turns."""
        for _ in range(turns):
            if self.oppose(match):
                self.send_turn(match)
                self.apply(match, await self.move(match))
        self.oppose(match)

    async def close(self, *matches: CheckedMatch) -> None:
        """Only the check of the ending insists on `done`, so that one mistake fails one check."""
        for match in matches:
            self.send_end(match)
        queues = [self.link.inbox[match.id] for match in matches]
        if self._says_done:
            self._says_done = await self.link.until(
                lambda: all(any(isinstance(m, Done) for _, m in queue) for queue in queues), ENDING_WAIT
            )

    def abandon(self) -> None:
        """End what a failed check left open."""
        for match in self._matches.values():
            if match.game.ending is None or match.game.ending.fault is not None:
                self.send_end(match)

    async def whole(self, match: CheckedMatch) -> None:
        await self.play(await self.open(match))
        await self.close(match)

    async def expect(self, match: CheckedMatch, kind: type[M], what: str, seconds: float | None = None) -> M:
        """The next message of this kind. Questions are answered on the way, and repeats are passed over."""
        seconds = seconds or self.turn_seconds
        give_up, queue = time.monotonic() + seconds, self.link.inbox[match.id]
        while await self.link.until(lambda: queue, give_up - time.monotonic()):
            bus, message = queue.popleft()
            if bus is not match.bus:
                raise Failure(f"it answered {match.bus.me.name} on the topic of {bus.me.name}")
            if isinstance(message, Failed):
                raise Failure(f"it answered {what} with `failed`: {message.reason}", GAVE_UP)
            if isinstance(message, Move) and kind is Move and message.turn != match.game.turn:
                if message.turn > match.game.turn or step_and_seat(message.turn)[1] != match.seat:
                    raise Failure(f"it answered {what} with a move whose `turn` is {message.turn}")
            elif isinstance(message, kind):
                return message
            elif isinstance(message, Ask) and match.game.ending is None:
                self._answer(match, message)
            elif isinstance(message, Lost | Done) or kind is Lost:
                raise Failure(f"it answered {what} with `{_tag(type(message))}`, not `{_tag(kind)}`")
        strays = [id for id, messages in self.link.inbox.items() if messages and id not in self._matches]
        hint = f"; it sent the unknown id {strays[0][:40]!r}" if strays else ""
        raise Failure(f"it did not answer {what} with `{_tag(kind)}` within {seconds:g} s{hint}")

    def _answer(self, match: CheckedMatch, ask: Ask) -> None:
        event = match.ask(match.seat, ask.outcome)
        self._fail_on_fault(match)
        if event is not None:
            self.send(match, Answer(match.id, event.outcome, event.rank, event.fee))

    def _fail_on_fault(self, match: CheckedMatch) -> None:
        ending = match.game.ending
        if ending is not None and ending.fault is not None:
            raise Failure(ending.fault.reason)


def _tag(kind: Any) -> str:
    return str(kind.__struct_config__.tag)
