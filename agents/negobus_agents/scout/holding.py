"""Offers for the long part of a negotiation, in which scout concedes nothing that the opponent would take."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from negobus import Outcome, Utility
from negobus.preferences.domain import Floats

POOL = 600
"""Of more outcomes than this, the best half of this number are considered, and an even spread of the rest."""

REPEATS = 3
"""So many steps pass before we answer in step, to see whether the opponent concedes unprompted."""
VARIETY = 0.01
"""Each use of a misleading outcome counts against it by this share of our range."""


class InStep:
    """Tells whether the opponent makes a new offer for each new one of ours, and only then."""

    def __init__(self) -> None:
        self._theirs: set[Outcome] = set()
        self._mine: set[Outcome] = set()
        self._steps = 0

    def record(self, mine: Sequence[Outcome], theirs: Outcome) -> bool:
        """Take note of our last offer, if there is one, and of the answer. True if a new offer is due from us."""
        self._mine.update(mine)
        self._theirs.add(theirs)
        self._steps += 1
        return self._steps > REPEATS and len(self._theirs) - len(self._mine) in (0, 1)


class HarmlessOffers:
    """Outcomes above the reservation value that the opponent is thought to like too little to accept.

    Each method takes the `most` that an outcome may be worth to the opponent, and gives our best if none fits.
    """

    def __init__(self, own: Utility, reservation: float) -> None:
        self._own = own
        self._outcomes, self._rows, self._utilities = _pool(own, reservation)
        self._uses = np.zeros(len(self._outcomes))
        self._uses[-1:] = 1  # our best is offered anyway
        self._estimates = np.ones(len(self._outcomes))

    def revise(self, opponent: Utility) -> None:
        self._estimates = opponent.of_rows(self._rows)

    def best_unused(self, most: float) -> Outcome:
        unused = np.flatnonzero((self._estimates <= most) & (self._uses == 0))
        return self._use(unused[-1]) if len(unused) else self._own.best

    def misleading(self, most: float) -> Outcome:
        """One of our worst outcomes, since a model that counts our offers takes their values to be our favourites.

        Only the lower half of our range misleads, and where the sides are opposed none of it is harmless.
        """
        lowest, span = self._own.minimum, self._own.maximum - self._own.minimum
        bad = np.flatnonzero((self._estimates <= most) & (self._utilities < lowest + span / 2))
        if not len(bad):
            return self._own.best
        return self._use(bad[(self._utilities[bad] + VARIETY * span * self._uses[bad]).argmin()])

    def _use(self, index: np.intp) -> Outcome:
        self._uses[index] += 1
        return self._outcomes[index]


@lru_cache(maxsize=32)
def _pool(own: Utility, reservation: float) -> tuple[list[Outcome], Floats, Floats]:
    """From worst to best: the outcomes, their rows and their utilities."""
    ranked = own.sorted_outcomes
    lowest, count = ranked.first_at_least(reservation), len(ranked)
    positions = np.arange(lowest, count)
    if len(positions) > POOL:
        spread = np.linspace(lowest, count - POOL // 2, POOL // 2, endpoint=False).astype(np.intp)
        positions = np.concatenate([spread, positions[-POOL // 2 :]])
    outcomes = [ranked[position] for position in positions.tolist()]
    return outcomes, own.domain.encode(outcomes), ranked.utilities[positions]
