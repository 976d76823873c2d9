"""Agents that concede by the clock alone (Faratin, Sierra and Jennings, 1998)."""

from typing import Any

from negobus import Accept, Offer, Turn
from negobus.preferences.utility import TOLERANCE
from negobus_agents.parts import Bid, Bidding
from negobus_agents.parts.acceptance import Target
from negobus_agents.parts.bidding import PLAIN_ANSWERS
from negobus_agents.parts.concession import concession_curve


class TimeDependent(Bidding):
    """Its target falls from its best utility to its reservation value, which it reaches in the last step.

    It accepts what meets the target, and otherwise offers the worst outcome that does.
    """

    multilateral = True
    capacity = 4096  # it keeps next to nothing for a negotiation

    def __init__(self, e: float) -> None:
        self.e = e

    def on_start(self) -> None:
        self._floor = max(self.reservation, self.utility.minimum)
        parts = self._other_parts
        self._goes_by_curve = (
            type(self).next_bid is TimeDependent.next_bid
            and type(parts.acceptance) is Target
            and not parts.model_chooses
            and self.offer_discount == 1
        )

    def next_bid(self, turn: Turn) -> Bid | None:
        utility = self.utility
        if (best := utility.maximum) < self._floor:
            return None
        target = concession_curve(turn.progress, best, self._floor, self.e)
        return Bid(utility.at_least(target), target)

    def respond(self, turn: Turn) -> Any:
        """What its parts would answer, in fewer calls. Most tournaments have these agents as opponents."""
        utility = self.utility
        if not self._goes_by_curve or (best := utility.maximum) < self._floor:
            return super().respond(turn)
        target = concession_curve(turn.progress, best, self._floor, self.e)
        if turn.offer is not None and utility(turn.offer) >= target - TOLERANCE:
            return Accept()
        return Offer(utility.at_least(target))


PLAIN_ANSWERS.add(TimeDependent.respond)


class Boulware(TimeDependent):
    """Holds out, and concedes near the deadline."""

    def __init__(self, e: float = 0.2) -> None:
        super().__init__(e)


class Linear(TimeDependent):
    """Concedes at a steady rate."""

    def __init__(self, e: float = 1.0) -> None:
        super().__init__(e)


class Conceder(TimeDependent):
    """Concedes early."""

    def __init__(self, e: float = 2.0) -> None:
        super().__init__(e)
