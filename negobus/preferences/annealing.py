"""Search in nonlinear spaces too large to list. It is seeded by a constant, so that play stays reproducible."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Domain, Floats
from negobus_schemas.scenario import Bound, DiscreteIssue, IntegerIssue, Issue, Nonlinear

MAX_CELLS = 128
"""Values of one issue that the climbers choose among."""

SWEEPS = (8, 60)
"""The fewest and the most times that each issue is drawn again."""

EFFORT = 40_000_000
"""Bounds times climbers times sweeps, where the limits on sweeps allow."""

BLENDS = 10_000


class _Axis(NamedTuple):
    """The `boxes` that bound an issue, and for each box and each of its `cells` whether a bound `fails`."""

    cells: Floats
    boxes: NDArray[np.intp]
    fails: NDArray[np.int8]


def cells(domain: Domain, specs: Sequence[Nonlinear]) -> list[Floats]:
    """For each issue, a code in every stretch that lies wholly inside or outside each bound."""
    rng, ends = np.random.default_rng(0), [set[float]() for _ in domain.issues]
    for bound in (bound for spec in specs for box in spec.boxes for bound in box.bounds):
        ends[bound.issue] |= {bound.low, bound.high}
    found = map(_cells, domain.issues, ends)
    return [
        codes if len(codes) <= MAX_CELLS else rng.choice(codes, MAX_CELLS, replace=False) for codes in found
    ]


def climb(
    specs: Sequence[Nonlinear], shares: Floats, codes: Sequence[Floats], extra: Sequence[Floats] = ()
) -> Floats:
    """Simulated annealing: the rows visited by many climbers. Each maximises its row of `shares` times the utilities.

    In turn, each issue is drawn again among its `codes`, with odds that favour the better ones ever more.
    `extra` holds, for each issue, what its codes are worth to each climber apart from the boxes.
    """
    rng, climbers = np.random.default_rng(0), len(shares)
    boxes = [(side, spec.divisor, box) for side, spec in enumerate(specs) for box in spec.boxes]
    # A box that pays outside its bounds is, but for a constant, one that costs as much inside them.
    signed = np.array([box.utility / divisor * (1 if box.inside else -1) for _, divisor, box in boxes])
    payoffs = shares.T[np.array([side for side, *_ in boxes], dtype=np.intp)] * signed[:, None]
    axes = _axes(codes, [box.bounds for *_, box in boxes])
    chosen = np.array([rng.integers(len(axis.cells), size=climbers) for axis in axes])
    failures = np.zeros(payoffs.shape, dtype=np.int16)
    for axis, choice in zip(axes, chosen, strict=True):
        failures[axis.boxes] += axis.fails[:, choice]
    unit = np.abs(payoffs).mean(axis=0) if boxes else np.zeros(climbers)
    sweeps = np.clip(EFFORT // (climbers * sum(len(axis.boxes) + 20 for axis in axes)), *SWEEPS)
    passed = []
    for temperature in [*np.geomspace(0.8, 0.04, sweeps), 1e-9, 1e-9]:
        for issue, axis in enumerate(axes):
            others = failures[axis.boxes] - axis.fails[:, chosen[issue]]
            gains = -(payoffs[axis.boxes] * (others == 0)).T @ axis.fails
            gains += extra[issue] if extra else 0
            gains -= temperature * unit[:, None] * np.log(rng.standard_exponential(gains.shape) + 1e-300)
            chosen[issue] = gains.argmax(axis=1)
            failures[axis.boxes] = others + axis.fails[:, chosen[issue]]
        passed.append(np.array([axis.cells[choice] for axis, choice in zip(axes, chosen, strict=True)]).T)
    return np.vstack(passed)


def spread(domain: Domain, spec: Nonlinear) -> Floats:
    """Distinct rows that cover the utility's range: climbs to both ends, and blends of them with random rows."""
    rng = np.random.default_rng(0)
    climbed = climb([spec], np.repeat([[1.0], [-1.0]], [96, 32], axis=0), cells(domain, [spec]))
    samples = domain.sample_rows(rng, BLENDS)
    kept = rng.random(samples.shape) < np.sqrt(rng.random((BLENDS, 1)))
    return distinct_rows(np.vstack([climbed, np.where(kept, rng.choice(climbed, BLENDS), samples)]))


def neighbours(rows: Floats, codes: Sequence[Floats], most: int, rng: np.random.Generator) -> Floats:
    """The rows with one issue changed, in every way or in `most` of the ways."""
    issues = np.repeat(np.arange(len(codes)), list(map(len, codes)))
    count = len(rows) * len(issues)
    tried = np.arange(count) if count <= most else rng.integers(count, size=most)
    which, change = np.divmod(tried, len(issues))
    changed: Floats = rows[which]
    changed[np.arange(len(changed)), issues[change]] = np.concatenate(codes)[change]
    return changed


def distinct_rows(rows: Floats) -> Floats:
    first = {row.tobytes(): index for index, row in enumerate(np.ascontiguousarray(rows))}
    return rows[list(first.values())]


def _cells(issue: Issue, ends: set[float]) -> Floats:
    if isinstance(issue, DiscreteIssue):
        return np.arange(len(issue.values), dtype=np.float64)
    if isinstance(issue, IntegerIssue):
        ends = {whole for end in ends for whole in range(math.floor(end) - 1, math.ceil(end) + 2)}
    cuts = np.unique(np.array([issue.low, issue.high, *ends], dtype=np.float64).clip(issue.low, issue.high))
    return cuts if isinstance(issue, IntegerIssue) else np.union1d(cuts, (cuts[:-1] + cuts[1:]) / 2)


def _axes(codes: Sequence[Floats], boxes: Sequence[Sequence[Bound]]) -> list[_Axis]:
    fails: list[dict[int, NDArray[np.bool_]]] = [{} for _ in codes]
    for box, bounds in enumerate(boxes):
        for bound in bounds:
            column, known = codes[bound.issue], fails[bound.issue]
            known[box] = (column < bound.low) | (column > bound.high) | known.get(box, False)
    return [
        _Axis(
            column,
            np.array(list(known), dtype=np.intp),
            np.array(list(known.values()), dtype=np.int8).reshape(len(known), len(column)),
        )
        for column, known in zip(codes, fails, strict=True)
    ]
