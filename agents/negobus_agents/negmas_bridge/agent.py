"""An agent whose moves are a NegMAS negotiator's."""

import copy
import inspect
from collections import ChainMap, Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from negmas.outcomes import ExtendedOutcome
from negmas.sao import ResponseType

from negobus.agent.base import Accept, Agent, Move, Offer, WalkAway
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus.log import get_logger
from negobus_agents.negmas_bridge import shortcuts
from negobus_agents.negmas_bridge.mirror import Data, Mirror
from negobus_agents.negmas_bridge.models import read_model
from negobus_agents.negmas_bridge.opponent_ufun import needs_opponent, own_classes
from negobus_agents.negmas_bridge.preferences import outcome_space, ufun
from negobus_agents.negmas_bridge.randomness import OwnRandomness
from negobus_schemas.limits import MAX_TEXT
from negobus_schemas.play import Action
from negobus_schemas.rule_sets import RULE_SETS, rule_sets_with
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Turn

log = get_logger(__name__)

_CLOSING_MOVES: dict[str, Action] = {"agreement": "accept", "walk_away": "walk_away"}
_CONTAINERS = (list, dict, set, deque, defaultdict, Counter)


class Bridged(Agent):
    """`bridge` makes a subclass of this for each negotiator class. Parameters go to its constructor."""

    negotiator_class: ClassVar[type]
    multilateral = True
    capacity = 64  # each open negotiation holds its own copy of the outcomes, and some hold a network

    def __init__(self, **params: Any) -> None:
        self._params = params
        self._mirror: Mirror | None = None
        self._offers_seen = 0
        self._last_action: Action | None = None  # what its last move was, unless it was an offer
        self._data: Data | None = None  # what it attached to that move

    def on_start(self) -> None:
        shortcuts.install()
        self._randomness = OwnRandomness(self.seed)
        with self._randomness:
            space = outcome_space(self.domain)
            extra = {}
            with suppress(InputError):  # the rules hide it
                extra["private_info"] = {"opponent_ufun": ufun(self.opponent_utility, 0.0, space)}
            negotiator = _construct(self.negotiator_class, self._params, extra)
            mirror = Mirror(outcome_space=space, n_steps=self.steps, time_limit=self.seconds, name="negobus")
            own = ufun(self.utility, self.reservation, space)
            mirror.start(negotiator, own, self.seat, self.seats, self.opponent_name)
            self._mirror = mirror

    def respond(self, turn: Turn) -> Move:
        assert self._mirror is not None
        theirs = [(move.action, move.outcome, move.text) for move in turn.moves]
        if not theirs and turn.offer is not None:
            theirs = [("offer", turn.offer, turn.text)]
        with self._randomness:
            self._mirror.elapsed = turn.elapsed
            self._catch_up(len(self.offers) - sum(action == "offer" for action, _, _ in theirs), theirs)
            response = self._mirror.ask()
        self._data = _data(response)
        move = _move(response, turn, _text(self._data))
        self._last_action = "walk_away" if isinstance(move, WalkAway) else "accept"
        return move

    def on_end(self, end: End) -> None:
        if self._mirror is None:
            return
        theirs = [(move.action, move.outcome, move.text) for move in end.moves]
        # With two seats, the opponent's closing move shows only in the ending.
        is_theirs = len(self.offers) > self._offers_seen or self._last_action is None
        if not theirs and is_theirs and end.ending in _CLOSING_MOVES:
            theirs = [(_CLOSING_MOVES[end.ending], None, end.text)]
        if end.fault is not None and not theirs and len(self.offers) == self._offers_seen:
            self._last_action = None  # its move may not have counted
        with self._randomness:
            self._catch_up(len(self.offers), theirs)
            self._mirror.ended(end)

    def opponent_model(self) -> Callable[[Outcome], float] | None:
        """Its `opponent_ufun`. One that raises an exception counts as none, as in NegMAS."""
        if self._mirror is None:
            return None
        with self._randomness:
            try:
                function = self._mirror.player.opponent_ufun
                return None if function is None else read_model(function, self.domain)
            except Exception:
                log.exception("a callback failed", callback="opponent_ufun")
                return None

    def _catch_up(self, offers_before: int, theirs: list[tuple[Action, Outcome | None, str | None]]) -> None:
        """Record its own last move, then the others'. `offers_before` counts the offers before theirs.

        Its own offer is read from `self.offers`, since an agent that is rebuilt may not repeat its moves.
        """
        assert self._mirror is not None
        if offers_before > self._offers_seen:
            self._mirror.record("offer", self.offers[offers_before - 1], self._data)
        elif self._last_action is not None:
            self._mirror.record(self._last_action)
        for action, outcome, text in theirs:
            self._mirror.record(action, outcome, None if text is None else {"text": text})
        self._offers_seen, self._last_action = len(self.offers), None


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


def _data(response: Any) -> Data | None:
    """What came with the response, or else with its outcome."""
    data = getattr(response, "data", None) or getattr(getattr(response, "outcome", None), "data", None)
    return data if isinstance(data, dict) else None


def _text(data: Data | None) -> str | None:
    text = (data or {}).get("text")
    return text[:MAX_TEXT] if isinstance(text, str) and text else None


def _move(response: Any, turn: Turn, text: str | None) -> Move:
    """What NegMAS treats as breaking off, such as an empty offer, is walking away."""
    kind = getattr(response, "response", None)
    if kind == ResponseType.REJECT_OFFER:
        outcome = response.outcome
        outcome = outcome.outcome if isinstance(outcome, ExtendedOutcome) else outcome
        return WalkAway(text) if outcome is None else Offer(outcome, text)
    if kind == ResponseType.ACCEPT_OFFER:
        return WalkAway(text) if turn.offer is None else Accept(text)
    if kind in (ResponseType.END_NEGOTIATION, ResponseType.LEAVE):
        return WalkAway(text)
    raise IllegalMove(
        f"the negotiator answered {getattr(kind, 'name', response)!s:.80}, but a turn takes an offer, "
        "an acceptance or an end"
    )
