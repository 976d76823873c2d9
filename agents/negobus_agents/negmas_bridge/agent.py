"""An agent whose moves are a NegMAS negotiator's."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from negobus.agent.base import Agent, Move, Offer, names_in
from negobus.errors import InputError
from negobus.log import get_logger
from negobus_agents.negmas_bridge.mirror import Data, Mirror
from negobus_agents.negmas_bridge.models import read_model
from negobus_agents.negmas_bridge.opponent_ufun import needs_opponent
from negobus_agents.negmas_bridge.own_state import OwnState
from negobus_agents.negmas_bridge.preferences import discounted, outcome_space, ufun
from negobus_agents.negmas_bridge.randomness import OwnRandomness
from negobus_agents.negmas_bridge.responses import attached_data, move_for, offer_in
from negobus_agents.parts.deadline import own_steps
from negobus_agents.parts.told_moves import Followed, MoveFollower
from negobus_schemas.rule_sets import RULE_SETS, rule_sets_with
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Turn

log = get_logger(__name__)


class Bridged(Agent):
    """`bridge` makes a subclass of this for each negotiator class. Parameters go to its constructor."""

    negotiator_class: ClassVar[type]
    has_own_process: ClassVar[bool] = False
    """Set by a host that runs no other code, so that nothing else draws random numbers."""
    capacity = 64  # each open negotiation holds its own copy of the outcomes, and some hold a network

    def __init__(self, **params: Any) -> None:
        self._params = params
        self._mirror: Mirror | None = None
        self._data: Data | None = None  # what it attached to its last move

    def on_start(self) -> None:
        self._state = OwnState(self.negotiator_class, self.seed)
        self._randomness = OwnRandomness(self.seed, restores=not self.has_own_process)
        self._moves = MoveFollower(self)
        with self._state, self._randomness:
            space = outcome_space(self.domain)
            extra = {}
            with suppress(InputError):  # the rules hide it
                extra["private_info"] = {"opponent_ufun": ufun(self.opponent_utility, 0.0, space)}
            negotiator = _construct(self.negotiator_class, self._params, extra)
            mirror = Mirror(
                outcome_space=space, n_steps=own_steps(self), time_limit=self.seconds, name="negobus"
            )
            own = discounted(ufun(self.utility, self.reservation, space), self.discount)
            mirror.start(negotiator, own, self.seat, self.seats, self.opponent_name)
            self._mirror = mirror

    def respond(self, turn: Turn) -> Move:
        assert self._mirror is not None
        with self._state, self._randomness:
            self._mirror.elapsed = turn.elapsed
            self._record(self._moves.before_turn(turn))
            response = self._mirror.ask(turn.step)
        self._data = attached_data(response)
        move = move_for(response, self._mirror.player, turn, self._seat_services.protocol)
        self._moves.answered(move)
        return move

    def bid_instead(self, turn: Turn) -> Offer | None:
        """For `boa`: what it would offer in the turn in which it has just accepted."""
        assert self._mirror is not None
        with self._state, self._randomness:
            return offer_in(self._mirror.ask_for_offer())

    def on_end(self, end: End) -> None:
        if self._mirror is None:
            return
        with self._state, self._randomness:
            self._record(self._moves.before_end(end))
            self._mirror.ended(end)

    def opponent_model(self) -> Callable[[Outcome], float] | None:
        """Its `opponent_ufun`. One that raises an exception counts as none, as in NegMAS."""
        if self._mirror is None:
            return None
        with self._state, self._randomness:
            try:
                function = self._mirror.player.opponent_ufun
                return None if function is None else read_model(function, self.domain)
            except Exception:
                log.exception("a callback failed", callback="opponent_ufun")
                return None

    def _record(self, moves: list[Followed]) -> None:
        assert self._mirror is not None
        for followed in moves:
            move = followed.move
            said = None if move.text is None else {"text": move.text}
            self._mirror.record(followed, self._data if move.seat == self.seat else said)


def bridge(negotiator: type) -> type[Bridged]:
    """The agent class that plays this negotiator, under the rules in its `negobus_rules` if it has that."""
    default = rule_sets_with(shows_opponent=True) if needs_opponent(negotiator) else tuple(RULE_SETS)
    rules = getattr(negotiator, "negobus_rules", default)
    two_seats_only = set(names_in(rules)) <= set(rule_sets_with(needs_two_seats=True))
    fields = {"negotiator_class": negotiator, "rules": rules, "multilateral": not two_seats_only}
    return type(negotiator.__name__, (Bridged,), fields)


def _construct(negotiator: Any, params: dict[str, Any], extra: dict[str, Any]) -> Any:
    parameters = inspect.signature(negotiator).parameters
    if "private_info" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        params = extra | params
    made = negotiator(**params)
    for key, value in extra.get("private_info", {}).items():
        made.private_info.setdefault(key, value)
    return made
