"""Scores by series. Where memory is carried, a series is one observation, as its negotiations affect each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Floats
from negobus.preferences.search import Indices
from negobus_services.analysis.intervals import Moments
from negobus_services.runs.plan import Plan
from negobus_services.runs.series import Series


class _Observations(NamedTuple):
    """For each series and cell of a table that have a value: the mean of those values."""

    series: Indices
    cells: Indices
    means: Floats


class SeriesScores:
    """`scores` holds some kinds of score, each with a row for each seat and a column for each of the `ids`.

    NaN marks a missing value. The last kind is the measure, by which entrants are compared.
    """

    def __init__(self, plan: Plan, ids: NDArray[np.int32], scores: Floats) -> None:
        self._plan, self._scores, self._count = plan, scores, len(plan.settings.entrants)
        series = Series(plan)
        self._firsts, self._series = np.unique([series.of(id) for id in ids.tolist()], return_inverse=True)
        self._positions = np.array([series.position(id) for id in ids.tolist()], dtype=np.intp)
        pairings = np.array(plan.pairings, dtype=np.intp).reshape(-1, plan.settings.seats)
        self._entrants = pairings[plan.pairing_of(ids)].T
        self.length = int(self._positions.max(initial=-1)) + 1
        """The negotiations in the longest series, as far as it is stored."""

    def overall(self) -> Moments:
        """The means over series, indexed by entrant and kind of score."""
        return self._moments(self._entrants, (self._count,), self._scores)

    def against(self) -> Moments:
        """The means over series, indexed by entrant, opponent and kind of score."""
        others = [np.roll(self._entrants, -offset, axis=0) for offset in range(1, len(self._entrants))]
        cells = np.concatenate([self._entrants * self._count + other for other in others])
        return self._moments(cells, (self._count, self._count), np.tile(self._scores, (1, len(others), 1)))

    def curve(self, width: int = 1) -> Moments:
        """The measure's means over series, indexed by entrant and by block of `width` positions in the series."""
        stretches = -(-self.length // width)
        cells = self._entrants * stretches + self._positions // width
        return self._moments(cells, (self._count, stretches), self._scores[-1:])

    def leads(self) -> Moments:
        """Each entrant's mean of the measure less each other's.

        The standard error is clustered on series that share their draws. Where each of one entrant's series has
        a twin among the other's, as with --opponent, that is the paired t-test.
        """
        series, entrants, values = self._observed(self._entrants, self._count, self._scores[-1])
        each = Moments.of(entrants, values, (self._count,))
        sizes, clusters = each.counts[entrants], self._clusters()
        influence = np.zeros((clusters.max(initial=-1) + 1, self._count))
        shares = (values - each.means[entrants]) / np.sqrt(np.maximum(sizes * (sizes - 1), 1))
        np.add.at(influence, (clusters[series], entrants), shares)
        variances = np.array([((influence - column[:, None]) ** 2).sum(axis=0) for column in influence.T])
        counts = np.minimum.outer(each.counts, each.counts)
        return Moments.summarised(counts, np.subtract.outer(each.means, each.means), variances)

    def _clusters(self) -> Indices:
        """A cluster number for each series. Series that share their random draws get the same number."""
        plan, numbers = self._plan, dict[object, int]()
        found = []
        for game in map(plan.numbering.seating, self._firsts.tolist()):
            key = plan.sharing_draws(game.entrants), game.order
            found.append(numbers.setdefault(key, len(numbers)))
        return np.array(found, dtype=np.intp)

    def _moments(self, cells: Indices, shape: tuple[int, ...], scores: Floats) -> Moments:
        """`cells` places each value in a table of this shape. The kinds of score are the last axis."""
        kinds = len(scores)
        places = cells * kinds + np.arange(kinds).reshape(-1, 1, 1)
        observed = self._observed(places, int(np.prod(shape)) * kinds, scores)
        return Moments.of(observed.cells, observed.means, (*shape, kinds))

    def _observed(self, cells: Indices, size: int, values: Floats) -> _Observations:
        known = ~np.isnan(values)
        keys, groups = np.unique((self._series * size + cells)[known], return_inverse=True)
        means = np.bincount(groups, values[known]) / np.bincount(groups)
        return _Observations(keys // max(size, 1), keys % max(size, 1), means)
