"""Finds the scenarios that dominate an entrant's mean, as one on another scale does."""

import math
from typing import NamedTuple

import numpy as np

from negobus.preferences.domain import Floats
from negobus_services.analysis.measures import Measure

MOST_AT_ONCE = 3
"""Outliers hide each other, so up to this many scenarios are tried together, but never over a fifth of the run's."""
DEVIATIONS = 4


class Dominated(NamedTuple):
    """The scenarios are positions in the run, and `rest` is the entrant's mean without them."""

    entrant: int
    scenarios: list[int]
    mean: float
    rest: float


def dominated(means: Floats, measure: Measure) -> list[Dominated]:
    """`means` has a row for each scenario and a column for each entrant. The mean that moves most comes first.

    Scenarios dominate if they move the mean by more than its standard error without them, and each lies far from
    the rest: by four of their standard deviations, and by the measure's whole scale. Half that scale is enough if
    they change the mean by half its size. The scale is the usual range, or twice a usual value if that is more.
    """
    if np.isnan(means).all():
        return []
    usual_range = measure.high - measure.low
    scale = max(2 * float(np.nanmedian(np.abs(means))), usual_range if math.isfinite(usual_range) else 0.0)
    found = (_of_entrant(entrant, column, scale) for entrant, column in enumerate(means.T))
    return sorted(filter(None, found), key=lambda one: -abs(one.mean - one.rest))


def _of_entrant(entrant: int, column: Floats, scale: float) -> Dominated | None:
    played = np.flatnonzero(~np.isnan(column))
    if len(played) < 3:
        return None
    order = played[np.argsort(-np.abs(column[played] - np.median(column[played])), kind="stable")]
    mean = float(column[played].mean())
    for count in range(min(MOST_AT_ONCE, max(1, len(played) // 5)), 0, -1):
        far, rest = column[order[:count]], column[order[count:]]
        centre, spread = float(rest.mean()), float(rest.std(ddof=1))
        moves_it = abs(mean - centre) > spread / math.sqrt(len(rest))
        least_gap = scale / 2 if abs(mean - centre) > abs(centre) / 2 else scale
        if moves_it and (np.abs(far - centre) > max(DEVIATIONS * spread, least_gap)).all():
            return Dominated(entrant, order[:count].tolist(), mean, centre)
    return None
