"""Agents that concede by the clock alone (Faratin, Sierra and Jennings, 1998)."""

from negobus import Turn
from negobus_agents.parts import Bid, Bidding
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

    def next_bid(self, turn: Turn) -> Bid | None:
        utility = self.utility
        if (best := utility.maximum) < self._floor:
            return None
        target = concession_curve(turn.progress, best, self._floor, self.e)
        return Bid(utility.at_least(target), target)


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
