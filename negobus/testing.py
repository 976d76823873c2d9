"""Seat an agent in a unit test: the real rules, with no broker and no other process."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from negobus.agent.base import Accept, Agent, Move, Offer, Say, WalkAway, move_from, playable_rules
from negobus.agent.conditions import same_conditions
from negobus.agent.match import Match
from negobus.agent.prediction import fixed_estimate
from negobus.agent.terms import STEPS_UNLESS_TURNS, check_seats, checked_terms
from negobus.errors import InputError
from negobus.rules.negotiation import Values
from negobus.scenarios import load_scenario
from negobus_schemas.play import Ending, Rules
from negobus_schemas.prediction import Estimate, ReservationRequest
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Outcome, Scenario

__all__ = ["Sparring"]


class Sparring:
    """Your agent in one seat, and you in the others. The agent's exceptions reach your test unchanged.

    `agent` is a class, ours or NegMAS's, or any Python AGENT of the command line, such as "boulware".
    `moves` lists what the agent has done. In seat 0 it has opened by the time that you get this object.
    `seed` and `reservation` are the agent's, and so are `ranking` (its size) and `elicitation_cost` under
    `uncertain` rules. `questions` lists the outcomes that it has asked its user about.
    `predictor` answers `ask_predictor`: a fixed (low, point, high), or `negobus.run.load_predictor()`.
    With more `seats` you move for each of the others in turn. `memory` is what the agent starts with.
    `talk`, `turns` and `end_chance` are as on the command line. The default of `steps` gives way to `turns`.

    >>> class Agreeable(Agent):
    ...     def respond(self, turn):
    ...         return Accept()
    >>> sparring = Sparring(Agreeable, "job_offer")
    >>> sparring.offer(("60k", "one", "26 days", "next week"))
    Accept()
    >>> sparring.ending.kind
    'agreement'
    """

    def __init__(
        self,
        agent: type | str | Path,
        scenario: Scenario | str | Path,
        *,
        seat: int = 1,
        rules: Rules = "private",
        steps: int = STEPS_UNLESS_TURNS,
        seed: int = 0,
        reservation: float | None = None,
        ranking: int | None = None,
        elicitation_cost: float | None = None,
        predictor: tuple[float, float, float] | Callable[[ReservationRequest], Estimate] | None = None,
        params: Mapping[str, Any] | None = None,
        seats: int = 2,
        memory: Mapping[str, Any] | None = None,
        talk: bool = False,
        turns: int | None = None,
        end_chance: float = 0.0,
    ) -> None:
        if seat not in range(seats):
            raise InputError(f"the seat must be from 0 to {seats - 1}, not {seat}")
        terms = checked_terms(rules, steps, talk, turns, end_chance)
        agent, params = _load(agent, params or {})
        if rules not in playable_rules(agent):
            raise InputError(
                f"{agent.__name__} cannot play under {rules} rules: use rules={playable_rules(agent)[0]!r}"
            )
        check_seats(agent, agent.__name__, rules, seats)
        if ranking is not None and ranking < 2:
            raise InputError(f"a ranking holds at least 2 outcomes, not {ranking}")
        scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario, seats=seats)
        table = [Seat("you")] * seats
        table[seat] = Seat(
            agent="agent",
            seed=seed,
            params=dict(params),
            reservation=reservation,
            ranking=ranking,
            elicitation_cost=elicitation_cost,
            user_seed=seed,
            memory=None if memory is None else dict(memory),
        )
        self.moves: list[Move] = []
        self._scenario, self._seat, self._predictor = scenario, seat, predictor
        self._match = Match(scenario, table, terms, {seat: agent}, predictor=self._predict, id="test")
        self._match.start()
        self.agent = self._match.sessions[seat].agent
        self._respond()

    @property
    def ending(self) -> Ending | None:
        """How the negotiation ended (`kind`, `agreement`, `steps`, `payoffs`, `fault`), once it has."""
        return self._match.game.ending

    @property
    def questions(self) -> list[Outcome]:
        return list(self._match.game.answers[self._seat])

    def offer(self, outcome: Values, text: str | None = None) -> Move | None:
        """Make an offer and get the agent's move: None if the next turn is not the agent's, or there is none."""
        return self._play(Offer(outcome, text))

    def accept(self, text: str | None = None) -> Move | None:
        return self._play(Accept(text))

    def say(self, text: str) -> Move | None:
        """Use your turn for words alone. It needs `talk=True`."""
        if not self._match.game.terms.talk:
            raise InputError("a turn may hold only words if you give Sparring talk=True")
        return self._play(Say(text))

    def walk_away(self, text: str | None = None) -> Move | None:
        """End the negotiation without a deal. In a vote this is a no, and play goes on."""
        return self._play(WalkAway(text))

    def replay(self, trace: Iterable[Mapping[str, Any]]) -> list[Move]:
        """Play the other seats' moves from the lines of `negobus trace --json`, and give `moves`.

        It stops early if the agent ends the negotiation sooner than the trace did. It raises an `InputError` if the
        trace was played with another profile or other terms: `negobus.run.Run.replay` takes those from the run.
        """
        trace = list(trace)
        with same_conditions(trace, self._scenario, self._match, self._seat, self._predict):
            for line in trace:
                if self.ending is None and line.get("seat") != self._seat and "action" in line:
                    self._play(move_from(line["action"], line.get("outcome"), line.get("text")))
        return self.moves

    def _play(self, move: Move) -> Move | None:
        self._match.move(move)
        return self._respond()

    def _respond(self) -> Move | None:
        """The agent's answer. If it votes last and proposes next, its proposal follows that in `moves`."""
        before = len(self.moves)
        while self.ending is None and self._match.game.to_move == self._seat:
            self.moves.append(self._match.respond())
        return self.moves[before] if self.moves[before:] else None

    def _predict(self, request: ReservationRequest) -> Estimate:
        if self._predictor is None:
            raise InputError("the agent asks the predictor: give Sparring predictor=(low, point, high)")
        if callable(self._predictor):
            return self._predictor(request)
        return fixed_estimate(request, *self._predictor)


def _load(agent: type | str | Path, params: Mapping[str, Any]) -> tuple[type[Agent], Mapping[str, Any]]:
    """The class, and `params` over any parameters that are written in the AGENT."""
    if isinstance(agent, type) and issubclass(agent, Agent):
        return agent, params
    from negobus_agents.loading import check_parameters  # imported here because these build on this package
    from negobus_services.analysis.in_process import load

    loaded, entrant = load(agent, params)
    check_parameters(loaded, entrant.agent, entrant.params)
    return loaded, entrant.params
