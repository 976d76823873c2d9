"""An agent whose moves are a NegMAS negotiator's."""

import copy
import inspect
import random
from collections import ChainMap, Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import numpy as np
from negmas.outcomes import ExtendedOutcome
from negmas.sao import ResponseType

from negobus.agent.base import Accept, Agent, Move, Offer, WalkAway
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus_agents.negmas_bridge.mirror import Mirror
from negobus_agents.negmas_bridge.opponent_ufun import needs_opponent, own_classes
from negobus_agents.negmas_bridge.preferences import outcome_space, ufun
from negobus_schemas.rule_sets import RULE_SETS, rule_sets_with
from negobus_schemas.seat import End, Turn

_CONTAINERS = (list, dict, set, deque, defaultdict, Counter)


class Bridged(Agent):
    """`bridge` makes a subclass of this for each negotiator class. Parameters go to its constructor."""

    negotiator_class: ClassVar[type]
    capacity = 32  # each open negotiation holds its own copy of the outcomes, and some hold a network

    def __init__(self, **params: Any) -> None:
        self._params = params
        self._mirror: Mirror | None = None

    def on_start(self) -> None:
        self._random = random.Random(self.seed).getstate()
        self._numpy_random = np.random.RandomState(divmod(self.seed, 2**32)).get_state()
        with self._own_randomness():
            space = outcome_space(self.domain)
            extra = {}
            with suppress(InputError):  # the rules hide it
                extra["private_info"] = {"opponent_ufun": ufun(self.opponent_utility, 0.0, space)}
            negotiator = _construct(self.negotiator_class, self._params, extra)
            mirror = Mirror(outcome_space=space, n_steps=self.steps, time_limit=self.seconds, name="negobus")
            own = ufun(self.utility, self.reservation, space)
            mirror.start(negotiator, own, self.seat, self.opponent_name)
            self._mirror = mirror

    def respond(self, turn: Turn) -> Move:
        assert self._mirror is not None
        with self._own_randomness():
            self._mirror.elapsed = turn.elapsed
            self._mirror.catch_up(self.offers)
            return _move(self._mirror.ask(), turn)

    def on_end(self, end: End) -> None:
        if self._mirror is not None:
            with self._own_randomness():
                self._mirror.catch_up(self.offers)
                self._mirror.ended(end)

    @contextmanager
    def _own_randomness(self) -> Iterator[None]:
        """Give this negotiation its own state of the global generators, which negotiators draw from."""
        callers = random.getstate(), np.random.get_state()
        random.setstate(self._random)
        np.random.set_state(self._numpy_random)
        try:
            yield
        finally:
            self._random, self._numpy_random = random.getstate(), np.random.get_state()
            random.setstate(callers[0])
            np.random.set_state(callers[1])


def bridge(negotiator: type) -> type[Bridged]:
    """The agent class that plays this negotiator, under the rules in its `negobus_rules` if it has that."""
    default = rule_sets_with(shows_opponent=True) if needs_opponent(negotiator) else tuple(RULE_SETS)
    fields = {"negotiator_class": negotiator, "rules": getattr(negotiator, "negobus_rules", default)}
    return type(negotiator.__name__, (Bridged,), fields)


def _construct(negotiator: Any, params: dict[str, Any], extra: dict[str, Any]) -> Any:
    parameters = inspect.signature(negotiator).parameters
    if "private_info" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        params = extra | params
    made = negotiator.__new__(negotiator, **params)
    # Some keep their history in a list on the class. One process plays many games, so each gets a copy.
    shared = ChainMap(*map(dict, map(vars, own_classes(negotiator))))
    for name, value in shared.items():
        if type(value) in _CONTAINERS and not name.startswith("__"):
            vars(made)[name] = _copied(value)
    made.__init__(**params)
    for key, value in extra.get("private_info", {}).items():
        made.private_info.setdefault(key, value)
    return made


def _copied(value: Any) -> Any:
    """New containers around the same contents, which may be networks or modules."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_copied, value))
    return copy.copy(value) if type(value) in _CONTAINERS else value


def _move(response: Any, turn: Turn) -> Move:
    """What NegMAS treats as breaking off, such as an empty offer, is walking away."""
    kind = getattr(response, "response", None)
    if kind == ResponseType.REJECT_OFFER:
        outcome = response.outcome
        outcome = outcome.outcome if isinstance(outcome, ExtendedOutcome) else outcome
        return WalkAway() if outcome is None else Offer(outcome)
    if kind == ResponseType.ACCEPT_OFFER:
        return WalkAway() if turn.offer is None else Accept()
    if kind in (ResponseType.END_NEGOTIATION, ResponseType.LEAVE):
        return WalkAway()
    raise IllegalMove(
        f"the negotiator answered {getattr(kind, 'name', response)!s:.80}, but a turn takes an offer, "
        "an acceptance or an end"
    )
