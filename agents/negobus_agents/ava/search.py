"""Searches the outcome space for the outcomes that serve both sides best."""

import numpy as np
from numpy.typing import NDArray

from negobus import Utility
from negobus.preferences.domain import Floats
from negobus_agents.ava.opponent import FrequencyModel
from negobus_schemas.scenario import Additive

WIDTH = 200
AXIS_POINTS = 21
SAMPLED = 4_000


def near_front(utility: Utility, opponent: FrequencyModel, floor: float, width: int = WIDTH) -> Floats:
    """Up to `width` rows worth at least `floor`, on the estimated Pareto front or nearest to it.

    Part of an outcome on the front is on the front of its own issues. So an additive utility is searched one
    issue at a time, and the cost does not grow with the number of outcomes.
    """
    if isinstance(utility.spec, Additive):
        rows = _build(utility, opponent, floor - utility.spec.offset, width)
    else:
        sorted_outcomes = utility.sorted_outcomes
        positions = np.arange(sorted_outcomes.first_at_least(floor), len(sorted_outcomes))[::-1]
        positions = positions[:: 1 + len(positions) // SAMPLED]
        rows = sorted_rows(utility, positions)
        rows = rows[_nearest(sorted_outcomes.utilities[positions], opponent(rows), width)]
    return rows[utility.of_rows(rows) >= floor]


def sorted_rows(utility: Utility, positions: NDArray[np.int64]) -> Floats:
    """The rows at these positions of `utility.sorted_outcomes`."""
    domain, sorted_outcomes = utility.domain, utility.sorted_outcomes
    if domain.listable:
        return domain.rows_at(sorted_outcomes.order[positions])
    return domain.encode(sorted_outcomes[position] for position in positions.tolist())


def _build(utility: Utility, opponent: FrequencyModel, floor: float, width: int) -> Floats:
    knots, domain = opponent.knots, utility.domain
    axes = list(knots.points)
    for issue in np.flatnonzero(knots.numeric).tolist():
        even = np.linspace(0, domain.shape[issue] - 1, AXIS_POINTS).round().astype(np.int64)
        axes[issue] = np.union1d(domain.column(issue, even), [float(utility.best[issue])])
    worths = [utility.worth(issue, axis) for issue, axis in enumerate(axes)]
    to_come = sum(float(worth.max()) for worth in worths)
    rows, own, other = np.empty((1, 0)), np.zeros(1), np.zeros(1)
    for axis, worth, points, start in zip(axes, worths, knots.points, knots.starts, strict=True):
        to_come -= float(worth.max())
        theirs = np.interp(axis, points, opponent.worths[start : start + len(points)])
        own, other = np.add.outer(own, worth).ravel(), np.add.outer(other, theirs).ravel()
        kept = np.flatnonzero(own >= floor - to_come - 1e-9)
        kept = kept[_nearest(own[kept], other[kept], width)]
        earlier, value = np.divmod(kept, len(axis))
        rows, own, other = np.column_stack([rows[earlier], axis[value]]), own[kept], other[kept]
    return rows


def _nearest(own: Floats, other: Floats, width: int) -> NDArray[np.intp]:
    """The indices of `width` points on the front, or else of those that fall least short of it for the opponent."""
    if len(own) <= width:
        return np.arange(len(own))
    order = np.argsort(-own, kind="stable")
    shortfall = np.maximum.accumulate(other[order]) - other[order]
    front = np.flatnonzero(shortfall == 0)
    if len(front) > width:
        return order[front[np.linspace(0, len(front) - 1, width).astype(np.intp)]]
    cut = np.partition(shortfall, width - 1)[width - 1]
    return np.concatenate([order[shortfall < cut], order[shortfall == cut]])[:width]
