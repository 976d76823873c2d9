"""Seat an agent in a unit test: the real rules, with no broker and no other process."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from inspect import isawaitable
from pathlib import Path
from typing import Any

from negobus import views
from negobus.agent import Accept, Agent, Move, Offer, WalkAway, playable_rules
from negobus.errors import InputError
from negobus.prediction import fixed_estimate
from negobus.ranking import ENDED
from negobus.rules import Negotiation, Values
from negobus.scenarios import load_scenario
from negobus.session import IllegalMove, Session
from negobus_schemas.play import Ending, Rules, Terms
from negobus_schemas.prediction import Estimate, Predict
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Outcome, Scenario

__all__ = ["Sparring"]


class Sparring:
    """Your agent in one seat, and you in the other. The agent's exceptions reach your test unchanged.

    `moves` lists what the agent has done. In seat 0 it has opened by the time that you get this object.
    `seed` and `reservation` are the agent's, and so are `ranking` (its size) and `elicitation_cost` under
    `uncertain` rules. `questions` lists the outcomes that it has asked its user about.
    `predictor` answers `ask_predictor`: a fixed (low, point, high), or `negobus.run.load_predictor()`.
    """

    def __init__(
        self,
        agent: type[Agent],
        scenario: Scenario | str | Path,
        *,
        seat: int = 1,
        rules: Rules = "private",
        steps: int = 100,
        seed: int = 0,
        reservation: float | None = None,
        ranking: int | None = None,
        elicitation_cost: float | None = None,
        predictor: tuple[float, float, float] | Callable[[Predict], Estimate] | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if seat not in (0, 1) or steps < 1:
            raise InputError(f"the seat must be 0 or 1 and steps at least 1, not {seat} and {steps}")
        if rules not in playable_rules(agent):
            raise InputError(
                f"{agent.__name__} cannot play under {rules} rules: use rules={playable_rules(agent)[0]!r}"
            )
        if ranking is not None and ranking < 2:
            raise InputError(f"a ranking holds at least 2 outcomes, not {ranking}")
        scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        seats = [Seat("you"), Seat("you")]
        seats[seat] = Seat(
            "agent", seed, dict(params or {}), None, reservation, ranking, elicitation_cost, seed
        )
        self.moves: list[Move] = []
        self._seat, self._predictor = seat, predictor
        self._game = game = Negotiation(scenario, seats, Terms(rules, steps))
        self._session = Session(
            agent, views.start("test", game, seats, seat), self._ask_user, self._ask_predictor
        )
        self.agent = self._session.agent
        _resolve(self.agent.on_start())
        game.begin()
        if seat == 0:
            self._respond()

    @property
    def ending(self) -> Ending | None:
        """How the negotiation ended (`kind`, `agreement`, `steps`, `payoffs`, `fault`), once it has."""
        return self._game.ending

    @property
    def questions(self) -> list[Outcome]:
        return list(self._game.answers[self._seat])

    def offer(self, outcome: Values) -> Move | None:
        """Make an offer and get the agent's move: None if your offer was the last turn."""
        return self._play(Offer(outcome))

    def accept(self) -> None:
        self._play(Accept())

    def walk_away(self) -> None:
        self._play(WalkAway())

    def replay(self, trace: Iterable[Mapping[str, Any]]) -> list[Move]:
        """Play the other seat's moves from the lines of `negobus trace --json`, and give `moves`.

        It stops early if the agent ends the negotiation sooner than the trace did.
        """
        for line in trace:
            if self.ending is None and line.get("seat") == 1 - self._seat:
                match line.get("action"):
                    case "offer":
                        self.offer(line["outcome"])
                    case "accept":
                        self.accept()
                    case "walk_away":
                        self.walk_away()
        return self.moves

    def _play(self, move: Move) -> Move | None:
        game = self._game
        if game.ending is not None:
            raise InputError(f"the negotiation has ended ({game.ending.kind})")
        if isinstance(move, Offer):
            game.move(1 - self._seat, game.turn, "offer", game.domain.outcome(move.outcome), 0.0)
        else:
            game.move(
                1 - self._seat, game.turn, "accept" if isinstance(move, Accept) else "walk_away", None, 0.0
            )
        if self.ending is None:
            return self._respond()
        self._tell_ending()
        return None

    def _respond(self) -> Move:
        game = self._game
        turn = views.turn("test", game, 0.0)
        reply: Move = _resolve(self._session.respond(turn))
        try:
            move = self._session.move(turn, reply, 0.0)
            game.move(self._seat, move.turn, move.action, move.outcome, 0.0)
        except IllegalMove as error:
            game.fault(self._seat, str(error), 0.0)
        self.moves.append(reply)
        if game.ending is not None:
            self._tell_ending()
        return reply

    async def _ask_user(self, outcome: Outcome) -> int:
        asked = None if self.ending else self._game.ask(self._seat, outcome, 0.0)
        if asked is None:
            fault = self.ending and self.ending.fault
            raise InputError(fault.reason if fault else ENDED)
        return asked.rank

    async def _ask_predictor(self, request: Predict) -> Estimate:
        if self._predictor is None:
            raise InputError("the agent asks the predictor: give Sparring predictor=(low, point, high)")
        return (
            self._predictor(request)
            if callable(self._predictor)
            else fixed_estimate(request, *self._predictor)
        )

    def _tell_ending(self) -> None:
        _resolve(self.agent.on_end(views.end("test", self._game, self._seat)))


def _resolve(result: Any) -> Any:
    """Await an async hook on a loop of its own, so that it works in plain and in async tests."""
    if not isawaitable(result):
        return result
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _awaited(result)).result()


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result
