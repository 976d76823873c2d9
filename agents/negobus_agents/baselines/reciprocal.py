"""Agents that concede only as the opponent does."""

from negobus import Accept, Agent, Move, Offer, Outcome, Turn, WalkAway
from negobus.preferences.utility import TOLERANCE


class TitForTat(Agent):
    """Gives up as much utility as the opponent's offers have gained it since their first.

    This is absolute tit-for-tat (Faratin, Sierra and Jennings, 1998), measured in its own utility. From its
    second step it adds `kindness`, a share of its range, so that it is never the one to refuse to begin.
    """

    def __init__(self, kindness: float = 0.01) -> None:
        self.kindness = kindness
        self._first: float | None = None

    def respond(self, turn: Turn) -> Move:
        utility = self.utility
        if utility.maximum < self.reservation:
            return WalkAway()
        if turn.offer is None:
            return Offer(utility.best)
        offered = utility(turn.offer)
        if self._first is None:
            self._first = offered
        gift = self.kindness * (utility.maximum - utility.minimum) if turn.step else 0.0
        target = max(self.reservation, utility.maximum - gift - max(0.0, offered - self._first))
        return Accept() if offered >= target - TOLERANCE else Offer(utility.at_least(target))


class Micro(Agent):
    """MiCRO (de Jonge, 2022): offers its next best outcome only when the opponent has made as many new offers.

    Otherwise it repeats an earlier offer at random. It accepts what is as good as any that it would offer.
    """

    def __init__(self) -> None:
        self._proposed = 0
        self._received: set[Outcome] = set()

    def respond(self, turn: Turn) -> Move:
        sorted_outcomes = self.utility.sorted_outcomes
        rational = len(sorted_outcomes) - sorted_outcomes.first_at_least(self.reservation)
        if not rational:
            return WalkAway()
        if turn.offer is not None:
            self._received.add(turn.offer)
        concedes = self._proposed <= len(self._received) and self._proposed < rational
        self._proposed += concedes
        lowest = sorted_outcomes[-self._proposed]
        if turn.offer is not None and self.utility(turn.offer) >= self.utility(lowest) - TOLERANCE:
            return Accept()
        return Offer(lowest if concedes else sorted_outcomes[-1 - int(self.rng.integers(self._proposed))])
