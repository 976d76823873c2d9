"""The deals that are within reach, and how likely the opponent is to take each at the deadline."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from negobus import Outcome, Utility
from negobus.preferences.domain import Floats
from negobus_agents.ava.opponent import FrequencyModel
from negobus_agents.ava.search import near_front

YIELDING = 0.05
"""The chance that an opponent takes, at the deadline, the outcome that is best for us."""

OWN_OFFER = 0.97
"""The chance that it takes what it has offered itself."""

UNTRIED = 0.9
"""The chance that it takes an outcome which only our model rates as high as its own offers."""

STEEPNESS = 3
"""Between those two, the chance rises as this power of the share of its demand that is met."""

DEMAND = 0.9
"""The opponent is taken to demand this quantile of its own offers' estimated utilities."""

OFFERS_KEPT = 50


class Prospects(NamedTuple):
    """Candidate deals as rows, with our utility, the opponent's estimated utility and its chance of agreeing."""

    rows: Floats
    own: Floats
    other: Floats
    chances: Floats
    floor: float
    """What we can be sure of: the best offer received, or the reservation value."""

    def aim(self, fallback: float) -> int:
        """The candidate to end on: the largest expected gain over what a refusal leaves."""
        return int(np.argmax(self.chances * (self.own - fallback)))


def survey(
    utility: Utility, opponent: FrequencyModel, received: Collection[Outcome], reservation: float
) -> Prospects:
    """Our best outcome, then those near the estimated front, then the best of the opponent's own offers."""
    offered = utility.domain.encode(received)
    worth = utility.of_rows(offered)
    repeatable = np.argsort(-worth, kind="stable")[: min(OFFERS_KEPT, int((worth >= reservation).sum()))]
    floor = max(reservation, float(worth.max(initial=-np.inf)))
    best = utility.domain.encode([utility.best])
    rows = np.vstack([best, near_front(utility, opponent, floor), offered[repeatable]])
    other = opponent(rows)
    demand = np.sort(opponent(offered))[int(DEMAND * len(offered))] if received else 1.0
    met = np.clip((other - other[0]) / max(demand - other[0], 0.05), 0, 1)
    chances = YIELDING + (UNTRIED - YIELDING) * met**STEEPNESS
    chances[len(rows) - len(repeatable) :] = OWN_OFFER
    return Prospects(rows, utility.of_rows(rows), other, chances, floor)
