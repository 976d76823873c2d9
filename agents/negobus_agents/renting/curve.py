"""The opponent's concession curve (eq. 1 and 2), fitted to its demands by least squares."""

from typing import NamedTuple

import numpy as np

from negobus.domain import Floats
from negobus_schemas.prediction import FittedCurve

LEAST_E, MOST_E = 0.01, 20.0
_POWERS = np.geomspace(1 / MOST_E, 1 / LEAST_E, 32)[:, None]
_LOG_STEP = float(np.log(_POWERS[1, 0] / _POWERS[0, 0]))
_FLAT = 1e-9


class Sketch(NamedTuple):
    """A curve that falls by `drop` × progress^`power`, and the root mean square of what it misses by."""

    drop: float
    power: float
    error: float


def sketch(progress: Floats, conceded: Floats) -> Sketch:
    """A quick fit. For a given power the best drop has a closed form, so only the power is searched."""
    logs = np.log(np.maximum(progress, 1e-30))
    shapes = np.exp(np.maximum(_POWERS * logs, -60.0))
    scores = (shapes @ conceded) ** 2 / np.einsum("ij,ij->i", shapes, shapes)
    best = int(scores.argmax())
    power = _POWERS.item(best)
    if 0 < best < len(scores) - 1:
        before, at, after = scores[best - 1 : best + 2].tolist()
        if (bend := before - 2 * at + after) < 0:  # the top of the parabola through the three
            power *= float(np.exp(_LOG_STEP * (before - after) / (2 * bend)))
    shape = np.exp(np.maximum(power * logs, -60.0))
    drop = float(shape @ conceded) / float(shape @ shape)
    missed = conceded - drop * shape
    return Sketch(drop, power, (float(missed @ missed) / len(missed)) ** 0.5)


def fit_curve(progress: Floats, demands: Floats, start: float, floor: float) -> FittedCurve:
    """Eq. 1's MinUtility (`end`, at least `floor`) and eq. 2's `e`, for a curve that begins at `start`.

    The fit fails with under three offers, with demands that never change, and where the best curve does not
    fall or its `e` runs out of bounds. The answer is then the lowest demand.
    """
    from scipy.optimize import leastsq

    lowest = float(demands.min())
    failed = FittedCurve(start, lowest, 1.0, fitted=False)
    span = start - floor
    if len(demands) < 3 or span <= 0 or float(demands.max()) - lowest <= _FLAT * span:
        return failed
    conceded = (start - demands) / span
    logs = np.log(np.maximum(progress, 1e-300))

    def misses(guess: Floats) -> Floats:
        missed: Floats = guess[0] * np.exp(guess[1] * logs) - conceded
        return missed

    def slopes(guess: Floats) -> Floats:
        shape = np.exp(guess[1] * logs)
        return np.array([shape, guess[0] * shape * logs])

    first = sketch(progress, conceded)
    with np.errstate(all="ignore"):
        found, *_, status = leastsq(
            misses, first[:2], Dfun=slopes, col_deriv=True, full_output=True, ftol=1e-4, xtol=1e-5, maxfev=12
        )
    drop, power = found.tolist()
    if status not in (1, 2, 3, 4) or not (drop > 0 and 1 / MOST_E <= power <= 1 / LEAST_E):
        return failed
    return FittedCurve(start, max(floor, start - drop * span), 1 / power, fitted=True)
