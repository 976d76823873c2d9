"""The Pareto front of two utilities, and the points and distances measured on it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from negobus import search
from negobus.domain import Floats
from negobus.utility import TOLERANCE, Utility
from negobus_schemas.scenario import Outcome


class Front:
    """The Pareto front. `points` has a row of both utilities for each, in rising order of the first.

    `exact` is false where the space was searched, not listed.
    """

    def __init__(self, first: Utility, second: Utility) -> None:
        self._domain = domain = first.domain
        self.exact = domain.listable
        if self.exact:
            xs, ys = first.listed(), second.listed()
            kept = undominated(xs, ys)
            self.rows = domain.rows_at(kept)
        else:
            ends = domain.encode([first.best, second.best])
            rows = search.spread(domain, first.of_rows, ends)
            xs, ys = first.of_rows(rows), second.of_rows(rows)
            kept = undominated(xs, ys)
            self.rows = rows[kept]
        self.points = np.column_stack([xs[kept], ys[kept]])
        self.points.flags.writeable = False

    def __len__(self) -> int:
        return len(self.points)

    def outcome(self, index: int) -> Outcome:
        return self._domain.decode(self.rows[index])

    def nash(self, reservation: Sequence[float] = (0.0, 0.0)) -> int | None:
        """The index of the largest product of gains among points rational for both, if there are any."""
        gains = self.points - reservation
        rational = np.flatnonzero((gains >= -TOLERANCE).all(axis=1))
        return int(rational[np.argmax(gains[rational].prod(axis=1))]) if len(rational) else None

    def distance(self, point: Sequence[float]) -> float:
        """The Euclidean distance to the nearest point of the front."""
        return float(np.hypot(self.points[:, 0] - point[0], self.points[:, 1] - point[1]).min())


@lru_cache(maxsize=128)
def pareto_front(first: Utility, second: Utility) -> Front:
    return Front(first, second)


def undominated(xs: Floats, ys: Floats) -> NDArray[np.intp]:
    """Indices of the distinct points that no other dominates, in rising order of `xs`."""
    order = np.argsort(-xs, kind="stable")
    tie_group = np.concatenate([[0], np.cumsum(-np.diff(xs[order]) > TOLERANCE)])
    order = order[np.lexsort((-ys[order], tie_group))]
    highest_before = np.concatenate([[-np.inf], np.maximum.accumulate(ys[order])[:-1]])
    kept: NDArray[np.intp] = order[ys[order] > highest_before + TOLERANCE][::-1]
    return kept
