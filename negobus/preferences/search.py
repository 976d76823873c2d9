"""Search in additive spaces of any size, by adding one issue at a time and keeping only the sums that matter.

It is seeded by a constant, so that play stays reproducible.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Floats

Indices = NDArray[np.intp]

TOLERANCE = 1e-12
"""Utilities this close are equal."""

PAIRS = 250_000
"""Sums that are tried when an issue is added."""

LEVELS = 20_000
"""The range of the sums is cut into this many slices, each keeping one sum. The last issue gets five times more."""

TOP = 1_000
"""The best sums are all kept, so the best outcomes found are the true best."""

FRONT_POINTS = 10_000
"""A larger front is thinned to about this many points."""


class Paths:
    """How each sum was reached: at each issue, the earlier sum and the value that each came from."""

    def __init__(self) -> None:
        self._stages: list[tuple[NDArray[np.int32], NDArray[np.int32], Floats]] = []

    def add(self, parents: Indices, choices: Indices, codes: Floats) -> None:
        self._stages.append((parents.astype(np.int32), choices.astype(np.int32), codes))

    def rows(self, indices: int | Indices) -> Floats:
        columns, at = [], np.asarray(indices)
        for parents, choices, codes in reversed(self._stages):
            columns.append(codes[choices[at]])
            at = parents[at]
        return np.array(columns[::-1]).T


class Frontier(NamedTuple):
    points: Floats
    paths: Paths
    thinned: bool


def levels(offset: float, codes: Sequence[Floats], worths: Sequence[Floats]) -> tuple[Floats, Paths]:
    """Utilities that cover the whole range evenly. Each issue's `codes` are worth its `worths`."""
    rng, paths, sums = np.random.default_rng(0), Paths(), np.array([offset])
    for issue, (column, worth) in enumerate(zip(codes, worths, strict=True)):
        parents, choices = _pairs(sums, worth, rng)
        tried = sums[parents] + worth[choices]
        kept = _one_per_slice(tried, LEVELS * (5 if issue == len(codes) - 1 else 1))
        kept[np.argpartition(tried, -min(TOP, len(tried)))[-TOP:]] = kept[tried.argmin()] = True
        # A slice keeps its last sum. Without a shuffle, the kept outcomes would all concede on the same issues.
        order = rng.permutation(np.flatnonzero(kept))
        sums = tried[order]
        paths.add(parents[order], choices[order], column)
    return sums, paths


def frontier(
    offsets: Sequence[float], codes: Sequence[Floats], worths: Sequence[Floats], whole: bool
) -> Frontier:
    """The Pareto front of two additive utilities, whose `worths` have a column for each. `whole` forbids thinning.

    Part of an undominated outcome is undominated among the parts, so dominated sums can go as they come up.
    """
    paths, points, thinned = Paths(), np.array([offsets], dtype=np.float64), False
    for column, worth in zip(codes, worths, strict=True):
        useful = undominated(*worth.T)
        if whole or len(points) * len(useful) <= PAIRS:
            parents, choices = _product(np.arange(len(points)), useful)
        else:
            # Too many pairs: try all of each part's front with a few points of the other's.
            few_points = _thinned(points, PAIRS // 2 // len(useful))
            few_values = useful[_thinned(worth[useful], PAIRS // 2 // len(points))]
            both = _product(few_points, useful), _product(np.arange(len(points)), few_values)
            parents, choices = np.concatenate(both, axis=1)
            thinned = True
        tried = points[parents] + worth[choices]
        kept = undominated(*tried.T)
        if not whole and len(kept) > FRONT_POINTS:
            kept, thinned = kept[_thinned(tried[kept], FRONT_POINTS)], True
        points = tried[kept]
        paths.add(parents[kept], choices[kept], column)
    return Frontier(points, paths, thinned)


def undominated(xs: Floats, ys: Floats) -> Indices:
    """Indices of the distinct points that no other dominates, in rising order of `xs`."""
    order = _prefiltered(xs, ys)
    order = order[np.argsort(-xs[order], kind="stable")]
    tie_group = np.concatenate([[0], np.cumsum(-np.diff(xs[order]) > TOLERANCE)])
    order = order[np.lexsort((-ys[order], tie_group))]
    highest_before = np.concatenate([[-np.inf], np.maximum.accumulate(ys[order])[:-1]])
    kept: Indices = order[ys[order] > highest_before + TOLERANCE][::-1]
    return kept


def rising_order(values: Floats) -> Indices:
    """A stable argsort. A radix sort by slice comes first, which leaves the full sort only near neighbours."""
    rough = np.argsort(_slices(values, 2**16 - 1).astype(np.uint16), kind="stable")
    return rough[np.argsort(values[rough], kind="stable")]


def _prefiltered(xs: Floats, ys: Floats) -> Indices:
    """Drops, without sorting, each point that lies under one in a slice further to the right."""
    count = len(xs) // 16
    if count < 100:
        return np.arange(len(xs))
    slices, tops = _slices(xs, count), np.full(count + 2, -np.inf)
    np.maximum.at(tops, slices, ys)
    return np.flatnonzero(ys >= np.maximum.accumulate(tops[::-1])[::-1][slices + 1])


def _slices(values: Floats, count: int) -> Indices:
    """Each value's place, from 0 to `count`, among even slices of their range."""
    low = values.min()
    places: Indices = ((values - low) * (count / max(values.max() - low, TOLERANCE))).astype(np.intp)
    return places


def _one_per_slice(values: Floats, count: int) -> NDArray[np.bool_]:
    last, kept = np.full(count + 1, -1), np.zeros(len(values), dtype=bool)
    last[_slices(values, count)] = np.arange(len(values))
    kept[last[last >= 0]] = True
    return kept


def _product(first: Indices, second: Indices) -> tuple[Indices, Indices]:
    return np.repeat(first, len(second)), np.tile(second, len(first))


def _pairs(sums: Floats, worth: Floats, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Every earlier sum with every value or, where those are too many, a sample that holds the best and the worst."""
    if len(sums) * len(worth) <= PAIRS:
        return _product(np.arange(len(sums)), np.arange(len(worth)))
    by_sum, by_worth = np.argsort(-sums, kind="stable"), np.argsort(-worth, kind="stable")
    # The i-th best sum with the j-th best value is among the TOP only if i × j is at most TOP.
    widths = np.minimum(TOP // np.arange(1, min(TOP, len(sums)) + 1), len(worth))
    i = np.repeat(np.arange(len(widths)), widths)
    j = np.arange(len(i)) - np.repeat(widths.cumsum() - widths, widths)
    drawn = rng.integers(len(sums), size=PAIRS // 2), rng.integers(len(worth), size=PAIRS // 2)
    edges = _product(by_sum, by_worth[[0, -1]]), _product(by_sum[[0, -1]], by_worth)
    parents, choices = np.concatenate([drawn, (by_sum[i], by_worth[j]), *edges], axis=1)
    pairs = np.sort(parents * len(worth) + choices)  # np.unique is many times slower
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(worth))


def _thinned(front: Floats, count: int) -> Indices:
    """About `count` points of a front: its ends, its corners, its largest welfare, and others at even distances."""
    spans = np.maximum(np.ptp(front, axis=0), TOLERANCE)
    shares = np.linspace(0, 1, min(max(count // 2, 3), 129))
    directions = np.vstack([np.column_stack([shares, 1 - shares]) / spans, [1, 1]])
    kept = _one_per_slice(front[:, 0] / spans[0] - front[:, 1] / spans[1], max(count - len(directions), 1))
    for x, y in directions:
        kept[np.argmax(x * front[:, 0] + y * front[:, 1])] = True
    return np.flatnonzero(kept)
