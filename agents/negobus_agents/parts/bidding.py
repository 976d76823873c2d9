"""An agent made of a bidding strategy, an opponent model and an acceptance rule (Baarslag and others, 2014)."""

from collections.abc import Awaitable
from functools import cached_property
from inspect import iscoroutinefunction
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from negobus import Accept, Agent, Move, Offer, Outcome, Turn, WalkAway
from negobus_agents.parts.acceptance import Acceptance, Target
from negobus_agents.parts.bid import Bid
from negobus_agents.parts.models import Model, estimates_of
from negobus_agents.parts.offer_discount import without_loss

CANDIDATES = 50
"""The outcomes from its bid upwards, among which a model chooses."""


class Parts(Struct, frozen=True):
    """The two parts that turn a bid into a move. With `model_chooses`, the model may exchange the bid for another."""

    acceptance: Acceptance
    model: Model | None = None
    model_chooses: bool = False

    def answer(self, agent: Agent, turn: Turn, bid: Bid | None) -> Move:
        if bid is None:
            return WalkAway()
        chosen = Bid(best_for_opponent(agent, bid.outcome), bid.target) if self.model_chooses else bid
        accepts = turn.offer is not None and self.acceptance.accepts(agent, turn, chosen)
        if agent._seat_services.offer_discount != 1:
            intended = Accept() if accepts else Offer(bid.outcome)
            if (move := without_loss(agent, turn, intended)) is not intended:
                if isinstance(move, Offer) and self.model_chooses:
                    return Offer(best_for_opponent(agent, agent.domain.outcome(move.outcome)))
                return move
        return Accept() if accepts else Offer(chosen.outcome)


class Bidding(Agent):
    """Subclass this and write `next_bid`, which may be `async`. It is an agent too, with parts of its own."""

    own_acceptance: ClassVar[type[Acceptance]] = Target
    """Its rule, unless `boa` gives it another."""
    own_model: ClassVar[type[Model] | None] = None
    uses_model: ClassVar[bool] = False
    """Whether `next_bid` consults the model itself, through `opponent_model`. Its bids are then left as they are."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # A host must know beforehand whether `respond` is async.
        is_async = iscoroutinefunction(cls.next_bid)
        if cls.respond in PLAIN_ANSWERS and iscoroutinefunction(cls.respond) != is_async:
            cls.respond = Bidding._respond_later if is_async else Bidding.respond  # type: ignore[method-assign]

    def next_bid(self, turn: Turn) -> Bid | Awaitable[Bid | None] | None:
        """What to offer if `turn.offer` is not accepted, or None to walk away. It is called once in each turn."""
        raise NotImplementedError(f"{type(self).__name__} needs a next_bid(self, turn) method")

    def respond(self, turn: Turn) -> Any:
        bid: Any = self.next_bid(turn)
        return self._other_parts.answer(self, turn, bid)

    async def _respond_later(self, turn: Turn) -> Move:
        bid: Any = self.next_bid(turn)
        return self._other_parts.answer(self, turn, await bid)

    @cached_property
    def _other_parts(self) -> Parts:
        return Parts(self.own_acceptance(), self.own_model() if self.own_model else None)


PLAIN_ANSWERS: set[object] = {Bidding.respond, Bidding._respond_later}
"""Each `respond` that moves just as its class's parts say, so that `boa` may exchange them."""


def best_for_opponent(agent: Agent, bid: Outcome) -> Outcome:
    """What the agent's model rates highest, of the outcomes that are worth as much as the bid or a little more."""
    estimate, ranked = type(agent).opponent_model(agent), agent.utility.sorted_outcomes
    if estimate is None:
        return bid
    first = min(ranked.first_at_least(agent.utility(bid)), len(ranked) - 1)
    candidates = [ranked[position] for position in range(first, min(first + CANDIDATES, len(ranked)))]
    return candidates[np.argmax(estimates_of(estimate, agent, agent.domain.encode(candidates)))]
