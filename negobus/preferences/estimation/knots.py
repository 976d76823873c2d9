"""An additive utility as one vector: a worth for each discrete value, and for some points of each range."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Domain, Floats
from negobus.preferences.utility import Utility
from negobus_schemas.scenario import Additive, Curve, DiscreteIssue, IntegerIssue, Issue, Table

RANGE_KNOTS = 5


class Knots:
    """Lays out the vector. A numeric issue's worth runs straight between its knots.

    The values in `rows` become knots too: a worth may peak there.
    """

    def __init__(self, domain: Domain, rows: Floats) -> None:
        self.domain = domain
        self.points = [_points(issue, column) for issue, column in zip(domain.issues, rows.T, strict=True)]
        lengths = [len(points) for points in self.points]
        self.starts = np.cumsum([0, *lengths[:-1]])
        self.issue_of = np.repeat(np.arange(len(lengths)), lengths)
        self.size = sum(lengths)
        self.numeric = np.array([not isinstance(issue, DiscreteIssue) for issue in domain.issues])

    def locate(self, rows: Floats) -> tuple[NDArray[np.intp], Floats]:
        """For each row, some knots and a share of each: its utility is the sum of share × worth."""
        knots, shares = [rows.astype(np.intp) + self.starts], [np.ones(rows.shape)]
        for issue in np.flatnonzero(self.numeric):
            points, start = self.points[issue], self.starts[issue]
            position = np.interp(rows[:, issue], points, np.arange(len(points)))
            below = position.astype(np.intp)
            knots[0][:, issue], shares[0][:, issue] = start + below, 1 - (position - below)
            knots.append(start + np.minimum(below + 1, len(points) - 1)[:, None])
            shares.append((position - below)[:, None])
        return np.hstack(knots), np.hstack(shares)

    def evaluate(self, rows: Floats, worths: Floats) -> Floats:
        """The rows' utilities. `worths` may have further axes, for many utilities at once."""
        knots, shares = self.locate(rows)
        utilities: Floats = np.einsum("rk,rk...->r...", shares, worths[knots])
        return utilities

    def utility(self, worths: Floats, offset: float = 0.0) -> Utility:
        return Utility(self.domain, Additive(tuple(self._terms(worths)), offset))

    def _terms(self, worths: Floats) -> Iterator[Table | Curve]:
        for numeric, points, start in zip(self.numeric, self.points, self.starts, strict=True):
            own = worths[start : start + len(points)]
            weight = float(own.max())
            scores = (own / weight if weight > 0 else own).tolist()
            if numeric:
                yield Curve(weight, tuple(zip(points.tolist(), scores, strict=True)))
            else:
                yield Table(weight, tuple(scores))


def _points(issue: Issue, column: Floats) -> Floats:
    if isinstance(issue, DiscreteIssue):
        return np.arange(len(issue.values), dtype=np.float64)
    even = np.linspace(issue.low, issue.high, RANGE_KNOTS)
    return np.union1d(even.round() if isinstance(issue, IntegerIssue) else even, column)
