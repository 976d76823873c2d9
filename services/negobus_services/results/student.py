"""Student's t distribution: two-sided p-values, and the critical values of intervals.

With d degrees of freedom, write s² for log(1 + t² / d). The density of s is then in proportion to
exp(−d s² / 2) × s / √(1 − exp(−s²)). That is smooth and falls like a bell curve whatever d is, so one
Gauss-Legendre rule integrates any tail of it, and a tiny p-value keeps its digits.
"""

import math
from functools import cache, lru_cache

import numpy as np

from negobus.preferences.domain import Floats

_NODES = 48
_FALL = 40.0
"""An integral stops where the bell curve has fallen by a factor of exp(40), which is past a float's digits."""


def two_sided_p(t: float, freedom: int) -> float:
    """The chance of a value that is further from 0 than `t`."""
    start = math.log1p(t * t / freedom)
    if start == math.inf:
        return 0.0
    return min(_area_beyond(start, freedom) / _whole_area(freedom), 1.0)


@lru_cache(maxsize=1024)
def critical_value(level: float, freedom: int) -> float:
    """The t for which a share `level` of the distribution lies between −t and t. It is found by bisection."""
    low, high = 0.0, 1.0
    while two_sided_p(high, freedom) > 1 - level:
        low, high = high, 2 * high
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if two_sided_p(middle, freedom) > 1 - level else (low, middle)
    return high


def _area_beyond(start: float, freedom: int) -> float:
    """The area under the density of s, from where s² is `start`."""
    nodes, weights = _rule()
    first, growth = math.sqrt(start), 2 * _FALL / freedom
    width = growth / (math.sqrt(start + growth) + first)  # over which s² grows by `growth`
    s = first + width * nodes
    squares = s * s
    return width * float(weights @ (np.exp(-freedom / 2 * squares) * s / np.sqrt(-np.expm1(-squares))))


@lru_cache(maxsize=1024)
def _whole_area(freedom: int) -> float:
    return _area_beyond(0.0, freedom)


@cache
def _rule() -> tuple[Floats, Floats]:
    """Nodes and weights for an integral from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (nodes + 1) / 2, weights / 2
