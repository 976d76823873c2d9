"""The deals that are within reach, and how likely the opponent is to take each at the deadline."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from negobus import Outcome, Utility
from negobus.preferences.domain import Floats
from negobus_agents.ava.opponent import FrequencyModel
from negobus_agents.ava.search import near_front

# The chance that the opponent accepts, at the deadline:
CHANCE_OF_OUR_BEST = 0.05  # the outcome that is best for us
CHANCE_OF_ITS_OFFER = 0.97  # an outcome that it has offered itself
CHANCE_AT_ITS_DEMAND = 0.9  # another outcome that our model says meets its demand
STEEPNESS = 3  # from our best to its demand, the chance rises as this power of the distance covered
DEMAND = 0.9  # its demand is this quantile of its own offers' estimated utilities
OFFERS_KEPT = 50


class Candidates(NamedTuple):
    """Candidate deals as rows, with our utility, the opponent's estimated utility and its chance of agreeing."""

    rows: Floats
    own: Floats
    other: Floats
    chances: Floats
    floor: float  # the best offer received, or the reservation value if that is more

    def best_final_offer(self, fallback: float) -> int:
        """The index of the candidate with the largest expected gain over `fallback`, which a refusal pays."""
        return int(np.argmax(self.chances * (self.own - fallback)))


def find_candidates(
    utility: Utility, opponent: FrequencyModel, received: Collection[Outcome], reservation: float
) -> Candidates:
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
    chances = CHANCE_OF_OUR_BEST + (CHANCE_AT_ITS_DEMAND - CHANCE_OF_OUR_BEST) * met**STEEPNESS
    chances[len(rows) - len(repeatable) :] = CHANCE_OF_ITS_OFFER
    return Candidates(rows, utility.of_rows(rows), other, chances, floor)
