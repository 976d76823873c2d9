"""The 29 bins, and the point and the range that their probabilities give."""

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Floats
from negobus_schemas import prediction
from negobus_schemas.prediction import BINS

EDGES = np.array(prediction.EDGES)

COVERAGE = 0.8
SLACK = 0.005
"""Added to each end of a calibrated range. Against opponents unlike any in training, a sharp one often just misses."""

_STARTS = np.linspace(0.02, 0.98, 17)


def bin_of(values: Floats) -> NDArray[np.intp]:
    bins: NDArray[np.intp] = np.clip(np.searchsorted(EDGES, values, "right") - 1, 0, BINS - 1)
    return bins


def probabilities_of(logits: Floats, temperature: float) -> Floats:
    weights = np.exp((logits - logits.max(axis=-1, keepdims=True)) / temperature) + 1e-12
    probabilities: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def summarise(
    probabilities: Floats, ceiling: float, mass: float, slack: float = SLACK
) -> tuple[float, float, float]:
    """Low, median and high: the range is the shortest that holds `mass` and the median, plus the slack.

    A bin's probability is spread evenly over it, but the wide last bin's only up to the `ceiling`.
    """
    edges = EDGES.copy()
    edges[-1] = min(1.0, max(ceiling, 0.725))
    below = np.zeros(BINS + 1)
    probabilities.cumsum(out=below[1:])
    starts = _STARTS * (1 - mass)
    places = np.interp(np.concatenate([starts, starts + mass, [0.5]]), below, edges)
    lows, highs = places[: len(starts)], places[len(starts) : -1]
    shortest = (highs - lows).argmin()
    return (
        max(0.0, float(lows[shortest]) - slack),
        float(places[-1]),
        min(1.0, float(highs[shortest]) + slack),
    )
