"""The user behind a seat under `uncertain` rules, who ranks outcomes and answers paid questions."""

from bisect import bisect_left

import numpy as np

from negobus.preferences.utility import Utility
from negobus_schemas.scenario import Outcome

DEFAULT_RANKING = 10


class User:
    """Knows the true utility. The first ranking holds the worst and the best outcome, and a uniform draw."""

    def __init__(self, utility: Utility, size: int, fee: float, seed: int) -> None:
        self.fee = fee
        self.first_ranking = _draw_ranking(utility, size, np.random.default_rng(seed))
        self._utility = utility
        self._ranking = list(self.first_ranking)
        self._ranked = set(self._ranking)

    def rank(self, outcome: Outcome) -> tuple[int, float]:
        """Put the outcome at its true place, and give that place and the fee. One already ranked is free."""
        if outcome in self._ranked:
            return self._ranking.index(outcome), 0.0
        # The ends keep their places: in a space too large to list, they are only the best that a search found.
        rank = bisect_left(
            self._ranking, self._utility(outcome), 1, len(self._ranking) - 1, key=self._utility
        )
        self._ranking.insert(rank, outcome)
        self._ranked.add(outcome)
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
