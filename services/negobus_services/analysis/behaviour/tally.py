"""A mean or a rate with its interval, from values that come in groups: the negotiations on one scenario."""

import numpy as np

from negobus.preferences.domain import Floats
from negobus.preferences.search import Indices
from negobus_services.analysis.folders import observations
from negobus_services.analysis.intervals import LEVEL, Interval, interval


class Tally:
    """A total and a count for each scenario. An empty tally is false.

    Scenarios with the same number in `folders` are one observation.
    """

    def __init__(self, folders: Indices | None = None) -> None:
        self._folders = folders
        self._by_scenario: dict[int, tuple[float, int]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_scenario)

    def add(self, scenario: int, total: float, count: int = 1) -> None:
        if count:
            total_before, count_before = self._by_scenario.get(scenario, (0.0, 0))
            self._by_scenario[scenario] = total_before + total, count_before + count

    def mean(self) -> Interval:
        """Each scenario weighs the same, as on the leaderboard."""
        totals, counts = self._columns()
        return interval(observations(totals / counts, self._places()))

    def rate(self) -> Interval:
        """The share of all occasions on which it happened.

        Student's interval would be 0 to 0 for something that never happened. So this is Clopper and Pearson's, for
        the number of independent trials that would vary as much as the scenarios do. That number is taken to be
        no less than the scenarios, and no more than the occasions.
        """
        from scipy.special import betaincinv

        totals, counts = (np.bincount(self._places(), column) for column in self._columns())
        scenarios, occasions = len(counts), float(counts.sum())
        rate = float(totals.sum()) / occasions
        if scenarios < 2:
            return Interval(rate, None, None, scenarios)
        variance = float(np.sum((totals - rate * counts) ** 2)) / occasions**2 * scenarios / (scenarios - 1)
        trials = (
            min(max(rate * (1 - rate) / variance, scenarios), occasions) if variance > 1e-18 else scenarios
        )
        hits, misses, tail = rate * trials, (1 - rate) * trials, (1 - LEVEL) / 2
        low = float(betaincinv(hits, misses + 1, tail)) if hits else 0.0
        high = float(betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0
        return Interval(rate, low, high, scenarios)

    def _places(self) -> Indices:
        """For each scenario that has counted, the number of its observation."""
        scenarios = np.array(list(self._by_scenario))
        return np.unique(
            scenarios if self._folders is None else self._folders[scenarios], return_inverse=True
        )[1]

    def _columns(self) -> Floats:
        return np.array(list(self._by_scenario.values())).T
