"""The paper's user model (§2.1): a linear program over the worths φ of all values."""

from typing import Any

import numpy as np

from negobus import Domain, Ranking, Utility
from negobus.preferences.domain import Floats
from negobus.preferences.estimation import Knots


def linear_program_utility(domain: Domain, ranking: Ranking) -> Utility:
    """The additive utility (eq. 5) that solves eq. 10 to 14, scaled to the best outcome's utility.

    A ranking that some utility fits has many solutions, and this is whichever vertex the solver reaches.
    """
    rows = domain.encode(ranking.outcomes)
    knots = Knots(domain, rows[[0, -1]])
    zero = min(0.0, ranking.worst_utility)
    return knots.utility(_solve(knots, rows) * (ranking.best_utility - zero), zero)


def _solve(knots: Knots, rows: Floats) -> Floats:
    import pulp

    located, shares = knots.locate(rows)
    problem = pulp.LpProblem("user_model", pulp.LpMinimize)
    # Eq. 7 and 13. A value in no ranked outcome is in no constraint, and stays at its bound.
    phi = {knot: problem.add_variable(f"phi_{knot}", lowBound=0) for knot in np.unique(located).tolist()}
    utilities: list[Any] = [
        pulp.LpAffineExpression([(phi[k], share) for k, share in zip(own, parts, strict=True) if share])
        for own, parts in zip(located.tolist(), shares.tolist(), strict=True)
    ]
    slacks = [problem.add_variable(f"z_{pair}", lowBound=0) for pair in range(len(rows) - 1)]  # eq. 12
    problem += pulp.lpSum(slacks)  # eq. 10
    for z, worse, better in zip(slacks, utilities, utilities[1:], strict=False):
        problem += z + (better - worse) >= 0  # eq. 9 and 11
    problem += utilities[-1] == 1  # eq. 14
    problem.solve(pulp.HiGHS(msg=False, threads=1))
    worths = np.zeros(knots.size)
    worths[list(phi)] = [max(0.0, variable.value() or 0.0) for variable in phi.values()]
    return worths
