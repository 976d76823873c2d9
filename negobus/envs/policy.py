"""The agent between a policy and a negotiation: it makes the observations, and turns actions into moves."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from negobus.agent.base import Accept, Agent, Move, Offer, WalkAway
from negobus.errors import InputError
from negobus.preferences.utility import TOLERANCE
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import Turn

if TYPE_CHECKING:
    from gymnasium.spaces import Space

DEMANDS = 21
"""The actions: demands from an advantage of 0 to one of 1, in equal steps."""

FEATURES = ("progress", "seat", "reservation", "discount", "offer", "previous", "first", "best", "own")


class PolicyAgent(Agent):
    """Subclass this and write `act`, and a policy plays in tournaments as it did in the environments.

    The environments seat this same class, so a policy sees only what the rules tell a seat. To learn from other
    observations or actions, override `observe` and `observation_space`, or `move_for` and `action_space`, and
    pass the subclass to an environment as `learner`.

    >>> from negobus.testing import Sparring
    >>> class Firm(PolicyAgent):
    ...     def act(self, observation):
    ...         return 20
    >>> Sparring(Firm, "job_offer", seat=0).moves
    [Offer(outcome=('70k', 'three', '30 days', 'in three months'))]
    """

    multilateral = True

    _offer = _previous = _first = _best = _own = -1.0
    """Advantages of offers, as of the latest observation."""
    _answered = False

    def act(self, observation: Any) -> Any:
        """The policy's action. The environments never call this."""
        raise NotImplementedError(f"{type(self).__name__} needs an act(self, observation) method")

    def respond(self, turn: Turn) -> Move:
        return self.move_for(self.act(self.observe(turn)), turn)

    @classmethod
    def observation_space(cls) -> "Space[Any]":
        from gymnasium.spaces import Box

        return Box(-1.0, 1.0, (len(FEATURES),), np.float32)

    def observe(self, turn: Turn) -> Any:
        """`FEATURES`, which mean the same in every scenario. Call it once in each turn.

        The last five are advantages: of the opponent's standing, previous, first and best offers, and of the
        seat's own last offer. One that is below -1, or of an offer that has not been made, is -1. With more
        than two seats they are of the offers that stood in this seat's turns, and `seat` runs from 0 to 1.
        Turns of words change none of them.
        """
        if (
            turn.offer is not None
            and not turn.said
            and (not turn.moves or "offer" in [move.action for move in turn.moves])
        ):
            offer = self._advantage(turn.offer)
            self._previous, self._offer = self._offer, offer
            if not self._answered:
                self._first, self._answered = offer, True
            if offer > self._best:
                self._best = offer
        if own_offers := self.offers_by(self.seat):
            self._own = self._advantage(own_offers[-1])
        offers = self._offer, self._previous, self._first, self._best, self._own
        return np.array(
            (turn.progress, self._place, self._reservation, self.discount, *offers),
            np.float32,
        )

    @classmethod
    def action_space(cls) -> "Space[Any]":
        from gymnasium.spaces import Discrete

        return Discrete(DEMANDS)

    def move_for(self, action: Any, turn: Turn) -> Move:
        return self.demand(_whole_number(action) / (DEMANDS - 1), turn)

    def demand(self, advantage: float, turn: Turn) -> Move:
        """Accept an offer with this advantage, and otherwise offer the worst outcome that has it."""
        utility, reservation = self.utility, self.reservation
        if utility.maximum < reservation:
            return WalkAway()
        target = reservation + (utility.maximum - reservation) * advantage
        if turn.offer is not None and utility(turn.offer) >= target - TOLERANCE:
            return Accept()
        return Offer(utility.at_least(target))

    @cached_property
    def _place(self) -> float:
        """The seat as a number from 0 to 1.

        With two seats it is 1 for the one that has the last word, which an odd number of turns gives to seat 0.
        """
        if self.seats == 2:
            return float(self._seat_services.protocol.has_last_word(self.seat))
        return self.seat / (self.seats - 1)

    @cached_property
    def _reservation(self) -> float:
        """On a scale from 0 at the worst outcome to 1 at the best."""
        worst, best = self.utility.minimum, self.utility.maximum
        return min(1.0, max(-1.0, (self.reservation - worst) / (best - worst or 1.0)))

    def _advantage(self, outcome: Outcome) -> float:
        utility, reservation = self.utility, self.reservation
        room = utility.maximum - reservation
        gain = (utility(outcome) - reservation) / (room if room > TOLERANCE else 1.0)
        return -1.0 if gain < -1.0 else 1.0 if gain > 1.0 else gain


def _whole_number(action: Any) -> int:
    """A model gives the action for a batch of one as an array, a tensor or a list of one."""
    number = action
    if not isinstance(action, int | np.integer):
        with suppress(ValueError, RuntimeError):  # it holds several
            number = (action if hasattr(action, "item") else np.asarray(action)).item()
    if not isinstance(number, int | np.integer | float) or not 0 <= number < DEMANDS or number % 1:
        raise InputError(f"an action is a whole number from 0 to {DEMANDS - 1}, not {action!r:.80}")
    return int(number)
