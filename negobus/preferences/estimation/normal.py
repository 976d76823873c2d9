"""Two functions of the standard normal distribution, for arrays."""

import math
from statistics import NormalDist

import numpy as np

from negobus.preferences.domain import Floats

_FAR_TAIL = -12.0
_FRACTION_DEPTH = 12
"""Below `_FAR_TAIL`, this many levels of the continued fraction give every digit of a float."""


def normal_scores(count: int) -> Floats:
    """The quantiles at the middles of `count` equally likely slices, in rising order."""
    middles = (np.arange(count) + 0.5) / count
    return np.fromiter(map(NormalDist().inv_cdf, middles.tolist()), np.float64, count)


def density_over_cdf(z: Floats) -> Floats:
    """φ(z) / Φ(z) for each number of a vector: the mean of a standard normal variable that is above −z."""
    x = np.maximum(z, _FAR_TAIL) / -math.sqrt(2)
    twice_cdf = np.fromiter(map(math.erfc, x.tolist()), np.float64, len(x))
    ratios: Floats = math.sqrt(2 / math.pi) * np.exp(-x * x) / twice_cdf
    # Far below 0, both φ and Φ lose digits and then vanish. Laplace's continued fraction gives their ratio.
    if (far := z < _FAR_TAIL).any():
        fraction = distance = -z[far]
        for level in range(_FRACTION_DEPTH, 0, -1):
            fraction = distance + level / fraction
        ratios[far] = fraction
    return ratios
