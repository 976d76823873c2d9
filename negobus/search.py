"""Search in spaces too large to list. It is seeded by a constant, so that play stays reproducible."""

from collections.abc import Callable

import numpy as np

from negobus.domain import Domain, Floats

Objective = Callable[[Floats], Floats]

CLIMBERS = 200
SAMPLES = 20_000


def spread(domain: Domain, objective: Objective, ends: Floats) -> Floats:
    """Rows that cover the objective's range: its two ends, blends of them with random rows, and samples.

    `ends` holds the worst and the best row where they are known, and is empty otherwise.
    """
    rng = np.random.default_rng(0)
    if not len(ends):
        ends = np.vstack([climb(domain, lambda rows: -objective(rows), rng), climb(domain, objective, rng)])
    samples = domain.sample_rows(rng, SAMPLES)
    keep = rng.random(samples.shape) < rng.random((SAMPLES, 1))
    blends = np.where(keep, ends[rng.integers(len(ends), size=SAMPLES)], samples)
    return np.unique(np.vstack([ends, blends]), axis=0)


def climb(domain: Domain, objective: Objective, rng: np.random.Generator) -> Floats:
    """The best row that many hill climbers reach, each redrawing a few issues at a time."""
    rows = domain.sample_rows(rng, CLIMBERS)
    scores = objective(rows)
    for _ in range(20 * len(domain.issues)):
        redrawn = rng.random(rows.shape) < 2 / len(domain.issues)
        trials = np.where(redrawn, domain.sample_rows(rng, CLIMBERS), rows)
        trial_scores = objective(trials)
        better = trial_scores >= scores
        rows[better], scores[better] = trials[better], trial_scores[better]
    return rows[[np.argmax(scores)]]
