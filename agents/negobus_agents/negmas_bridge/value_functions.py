"""One issue's scores as a NegMAS value function.

A seat is told a table or a curve, and not the class that a scenario's file named. The class follows from the shape.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from negmas.preferences import value_fun as negmas

from negobus.preferences.domain import Floats
from negobus_schemas.scenario import Curve, DiscreteIssue, IntegerIssue, Issue, Table


class TableFun(negmas.TableFun):  # type: ignore[misc]
    """Scores of listed numbers that lie on a line. NegMAS may have had a table or a line, so it reads as both."""

    @property
    def slope(self) -> float:
        low, high = min(self.mapping), max(self.mapping)
        return float((self(high) - self(low)) / (high - low))

    @property
    def bias(self) -> float:
        low = min(self.mapping)
        return float(self(low) - self.slope * low)


def value_function(issue: Issue, term: Table | Curve) -> Any:
    if isinstance(issue, DiscreteIssue):
        assert isinstance(term, Table)
        return _table(dict(zip(issue.values, term.scores, strict=True)))
    assert isinstance(term, Curve)
    xs = sorted({issue.low, issue.high, *(x for x, _ in term.points if issue.low < x < issue.high)})
    ys = _scores(term, xs).tolist()
    if len(xs) <= 2:
        slope = (ys[-1] - ys[0]) / ((xs[-1] - xs[0]) or 1)
        return negmas.AffineFun(slope, ys[0] - slope * xs[0])
    if isinstance(issue, IntegerIssue) and len(xs) > issue.high - issue.low:
        values = list(range(issue.low, issue.high + 1))
        return _table(dict(zip(values, _scores(term, values).tolist(), strict=True)))
    checked = np.union1d(xs, np.add(xs[1:], xs[:-1]) / 2)
    for function in _single_peaks(xs, ys):
        if _same([function(x) for x in checked], _scores(term, checked)):
            return function
    # Any curve is a sum of triangles, each peaking at one corner with its feet on the corners beside it.
    feet = [xs[0] - 1, *xs, xs[-1] + 1]
    return negmas.AggregatingFun(tuple(map(negmas.TriangularFun, feet, feet[1:], feet[2:])), tuple(ys))


def _table(scores: dict[Any, float]) -> Any:
    if len(scores) > 1 and not any(isinstance(value, str) for value in scores):
        line = TableFun(scores)
        if _same(line.slope * np.array(list(scores), dtype=float) + line.bias, list(scores.values())):
            return line
    return negmas.TableFun(scores)


def _single_peaks(xs: list[float], ys: list[float]) -> Iterator[Any]:
    """The triangles or trapezoids that have the curve's top and the slopes beside it."""
    top = max(ys)
    first, last = ys.index(top), len(ys) - 1 - ys[::-1].index(top)
    if first == 0 or last == len(ys) - 1:
        return
    # Ends of unequal height mean that the issue's range cuts off a foot, which is most often at 0.
    for bias in (min(ys),) if ys[0] == ys[-1] else (min(0.0, *ys), min(ys)):
        start = xs[first] - (xs[first] - xs[first - 1]) * (top - bias) / (top - ys[first - 1])
        end = xs[last] + (xs[last + 1] - xs[last]) * (top - bias) / (top - ys[last + 1])
        if first == last:
            yield negmas.TriangularFun(start, xs[first], end, bias, top - bias)
        else:
            yield negmas.TrapezoidalFun(start, xs[first], xs[last], end, bias, top - bias)


def _scores(curve: Curve, xs: Any) -> Floats:
    return np.asarray(np.interp(xs, *np.array(curve.points).T))


def _same(scores: Any, others: Any) -> bool:
    return np.allclose(scores, others, rtol=0, atol=1e-12)
