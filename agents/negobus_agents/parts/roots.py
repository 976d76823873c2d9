"""Finds where a function of one number is 0, by Brent's method."""

import math
from collections.abc import Callable
from typing import NamedTuple

MAX_STEPS = 100
ABSOLUTE_TOLERANCE = 2e-12


class _Point(NamedTuple):
    x: float
    y: float


def root_between(
    function: Callable[[float], float], low: float, high: float, tolerance: float
) -> float | None:
    """A root, to within `tolerance` as a share of its size.

    None if the function has the same sign at both ends, or gives NaN, or the search does not settle.
    """
    previous, best = _Point(low, function(low)), _Point(high, function(high))
    if not (previous.y <= 0 <= best.y or best.y <= 0 <= previous.y):
        return None
    # The root always lies between `best` and `across`, and `best` is the one whose y is nearer to 0.
    across = previous
    last_step = step_before = high - low
    for _ in range(MAX_STEPS):
        if abs(across.y) < abs(best.y):
            previous, best, across = best, across, best
        halfway = (across.x - best.x) / 2
        shortest = (ABSOLUTE_TOLERANCE + tolerance * abs(best.x)) / 2
        if best.y == 0 or abs(halfway) < shortest:
            return best.x
        # Interpolate only while that stays well inside the bracket and its steps keep shrinking. Else bisect.
        improving = abs(step_before) > shortest and abs(best.y) < abs(previous.y)
        step = _interpolated_step(best, previous, across) if improving else math.inf
        if 2 * abs(step) < min(abs(step_before), 3 * abs(halfway) - shortest):
            step_before, last_step = last_step, step
        else:
            step_before = last_step = step = halfway
        x = best.x + (step if abs(step) > shortest else math.copysign(shortest, halfway))
        previous, best = best, _Point(x, function(x))
        if math.isnan(best.y):
            return None
        if (best.y < 0) != (previous.y < 0):
            across = previous
            step_before = last_step = best.x - previous.x
    return None


def _interpolated_step(best: _Point, previous: _Point, across: _Point) -> float:
    """How far from `best` y is 0, if x is a parabola in y through the points, or a line if they are only two."""
    slope = (previous.x - best.x) / (previous.y - best.y)
    if across.y == previous.y:
        return -best.y * slope
    bend = ((across.x - best.x) / (across.y - best.y) - slope) / (across.y - previous.y)
    return -best.y * (slope - previous.y * bend)
