"""The Pareto front of one's own utility and a model of the opponent's, quickly enough for a turn near the deadline."""

import numpy as np

from negobus import Utility
from negobus.preferences.analysis import Front
from negobus.preferences.domain import Floats
from negobus.preferences.search import undominated
from negobus_schemas.scenario import Additive

ROUNDS, CHILDREN = 8, 500


def front_rows(own: Utility, opponent: Utility, known: Floats) -> Floats:
    """The front's outcomes as rows, from our worst to our best. `known` holds rows that a search may start from.

    `Front` can take seconds on a nonlinear utility or a space too large to list. There, outcomes of the front so
    far are mixed with each other and with random values, for a fixed number of rounds.
    """
    domain, rng = own.domain, np.random.default_rng(0)
    if domain.listable and isinstance(own.spec, Additive):
        return Front(own, opponent).rows
    rows = np.vstack([domain.encode([own.best, opponent.best]), known])
    for _ in range(ROUNDS):
        first, second = rows[rng.integers(len(rows), size=(2, CHILDREN))]
        children = np.where(rng.random(first.shape) < rng.random((CHILDREN, 1)), first, second)
        changed = rng.random(first.shape) < 0.7 / len(domain.issues)
        rows = np.vstack([rows, np.where(changed, domain.sample_rows(rng, CHILDREN), children)])
        rows = rows[undominated(own.of_rows(rows), opponent.of_rows(rows))]
    return rows
