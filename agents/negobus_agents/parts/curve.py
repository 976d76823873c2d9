"""The opponent's concession curve (AgentRenting's eq. 1 and 2), fitted to its demands by least squares.

The predictor's models and closer's judge were trained on these fits, so a change here changes their input.
"""

import math
from typing import NamedTuple

import numpy as np

from negobus.preferences.domain import Floats
from negobus_agents.parts.roots import root_between
from negobus_schemas.prediction import FittedCurve

LEAST_E, MOST_E = 0.01, 20.0
_POWERS = np.geomspace(1 / MOST_E, 1 / LEAST_E, 32)[:, None]
_LOG_STEP = float(np.log(_POWERS[1, 0] / _POWERS[0, 0]))
_BRACKET = math.exp(1.5 * _LOG_STEP)
_FLAT = 1e-9


class PowerFit(NamedTuple):
    """A curve that falls by `drop` × progress^`power`, and the root mean square of what it misses by."""

    drop: float
    power: float
    error: float


def quick_fit(progress: Floats, conceded: Floats) -> PowerFit:
    """A quick fit. For a given power the best drop has a closed form, so only the power is searched."""
    logs = np.log(np.maximum(progress, 1e-30))
    power = _best_power(logs, conceded)
    shape = np.exp(np.maximum(power * logs, -60.0))
    drop = float(shape.dot(conceded) / shape.dot(shape))
    missed = conceded - drop * shape
    return PowerFit(drop, power, math.sqrt(missed.dot(missed) / len(missed)))


def fit_curve(progress: Floats, demands: Floats, start: float, floor: float) -> FittedCurve:
    """Eq. 1's MinUtility (`end`, at least `floor`) and eq. 2's `e`, for a curve that begins at `start`.

    The fit fails with under three offers, with demands that never change, and where the best curve does not
    fall or its `e` runs out of bounds. The answer is then the lowest demand.
    """
    lowest = float(demands.min())
    failed = FittedCurve(start, lowest, 1.0, fitted=False)
    span = start - floor
    if len(demands) < 3 or span <= 0 or float(demands.max()) - lowest <= _FLAT * span:
        return failed
    conceded = (start - demands) / span
    logs = np.log(np.maximum(progress, 1e-300))
    latest = float(logs[-1])
    logs -= latest  # so that no power makes the whole shape vanish
    weighted = logs * conceded

    def slope(power: float) -> float:
        """Of the squared error against the power, up to a factor, when each power has its best drop."""
        shape = np.exp(power * logs)
        squares = shape * shape
        return float(shape.dot(weighted) * shape.dot(shape) - shape.dot(conceded) * squares.dot(logs))

    near = _best_power(np.log(np.maximum(progress, 1e-30)), conceded)
    power = root_between(slope, near / _BRACKET, near * _BRACKET, tolerance=1e-5)
    if power is None:  # the error has no minimum there
        return failed
    shape = np.exp(power * logs)
    drop = float(shape.dot(conceded) / shape.dot(shape)) * math.exp(min(60.0, -power * latest))
    if not (drop > 0 and LEAST_E <= 1 / power <= MOST_E):
        return failed
    return FittedCurve(start, max(floor, start - drop * span), 1 / power, fitted=True)


def _best_power(logs: Floats, conceded: Floats) -> float:
    """The best on a grid, moved to the top of the parabola through it and its neighbours."""
    shapes = np.exp(np.maximum(_POWERS * logs, -60.0))
    scores = shapes.dot(conceded) ** 2 / np.einsum("ij,ij->i", shapes, shapes)
    best = int(scores.argmax())
    power: float = _POWERS.item(best)
    if 0 < best < len(scores) - 1:
        before, at, after = scores[best - 1 : best + 2].tolist()
        if (bend := before - 2 * at + after) < 0:
            power *= math.exp(_LOG_STEP * (before - after) / (2 * bend))
    return power
