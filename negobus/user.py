"""The user behind a seat under `uncertain` rules, who ranks outcomes and answers paid questions."""

from bisect import bisect_left, bisect_right

import numpy as np

from negobus.utility import Utility
from negobus_schemas.scenario import Outcome

DEFAULT_RANKING = 10


class User:
    """Knows the true utility. The first ranking holds the worst and the best outcome, and a uniform draw."""

    def __init__(self, utility: Utility, size: int, fee: float, seed: int) -> None:
        self.fee = fee
        self.first_ranking = _draw_ranking(utility, size, np.random.default_rng(seed))
        self._utility = utility
        self._ranking = list(self.first_ranking)
        self._utilities = [utility(outcome) for outcome in self._ranking]

    def rank(self, outcome: Outcome) -> tuple[int, float]:
        """Put the outcome at its true place, and give that place and the fee. One already ranked is free."""
        utility = self._utility(outcome)
        low, high = bisect_left(self._utilities, utility), bisect_right(self._utilities, utility)
        if outcome in self._ranking[low:high]:
            return self._ranking.index(outcome, low), 0.0
        rank = min(max(low, 1), len(self._ranking) - 1)  # the two ends keep their places
        self._ranking.insert(rank, outcome)
        self._utilities.insert(rank, utility)
        return rank, self.fee


def _draw_ranking(utility: Utility, size: int, rng: np.random.Generator) -> tuple[Outcome, ...]:
    domain = utility.domain
    if domain.listable:
        # Enough draws to fill the ranking although the ends, or a value listed twice, may come up.
        indices = rng.choice(domain.size, min(domain.size, 4 * size), replace=False)
        drawn = [domain.at(index) for index in indices.tolist()]
    else:
        drawn = domain.sample(rng, 2 * size)
    ends = (utility.worst, utility.best)
    middle = [outcome for outcome in dict.fromkeys(drawn) if outcome not in ends][: size - 2]
    return (ends[0], *sorted(middle, key=utility), ends[1])
