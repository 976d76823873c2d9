"""The paper's user model (§2.1): a linear program over the worths φ of all values."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from negobus import Domain, Ranking, Utility
from negobus.preferences.domain import Floats
from negobus.preferences.estimation import Knots

NARROWEST_FIRST = 1_000
"""In the objective, the narrowest margin counts this many times as much as the mean margin."""


class _Variable(NamedTuple):
    """`gain` is its coefficient in the objective."""

    low: float
    high: float
    gain: float = 0.0


class _Constraint(NamedTuple):
    """Bounds on a sum of variables. `terms` has each one's coefficient, by its name."""

    terms: dict[str, float]
    low: float = -inf
    high: float = inf


def linear_program_utility(domain: Domain, ranking: Ranking) -> Utility:
    """The additive utility (eq. 5) that solves eq. 10 to 14, scaled to the best outcome's utility.

    A ranking has many solutions. This is the one with the widest margin between neighbours in the ranking.
    """
    rows = domain.encode(ranking.outcomes)
    knots = Knots(domain, rows[[0, -1]])
    zero = min(0.0, ranking.worst_utility)
    return knots.utility(_widest_solution(knots, rows) * (ranking.best_utility - zero), zero)


def _widest_solution(knots: Knots, rows: Floats) -> Floats:
    """Equal worths tie all outcomes and need no slack, so eq. 10's minimum is always 0.

    The solutions are therefore the worths that meet eq. 11 with every z at 0, and this chooses among them.
    """
    located, shares = knots.locate(rows)
    # Eq. 7 and 13. A value in no ranked outcome is in no constraint, and stays at its bound.
    phi = {knot: f"phi_{knot}" for knot in np.unique(located).tolist()}
    variables = dict.fromkeys(phi.values(), _Variable(0, inf))
    utilities = [
        {phi[knot]: share for knot, share in zip(own, parts, strict=True) if share}
        for own, parts in zip(located.tolist(), shares.tolist(), strict=True)
    ]
    constraints = [_Constraint(utilities[-1], low=1, high=1)]  # eq. 14
    best = located[-1].tolist()
    for knot, worth in phi.items():  # eq. 5: no outcome is worth more than 1
        if knot != (top := best[knots.issue_of[knot]]):
            constraints.append(_Constraint({worth: 1, phi[top]: -1}, high=0))
    # A ranking may force a tie, and then the narrowest margin is 0. The mean still spreads the other pairs.
    pairs = max(1, len(rows) - 1)
    variables["narrowest"] = _Variable(0, 1, gain=NARROWEST_FIRST * pairs)
    for pair, (worse, better) in enumerate(pairwise(utilities)):
        margin = f"margin_{pair}"
        variables[margin] = _Variable(-inf, 1 / pairs, gain=1)
        difference = {worth: better.get(worth, 0) - worse.get(worth, 0) for worth in better | worse}
        constraints.append(_Constraint(difference | {margin: -1}, low=0))  # eq. 9 and 11
        constraints.append(_Constraint({margin: 1, "narrowest": -1}, low=0))
    solution = _maximise(variables, constraints)
    worths = np.zeros(knots.size)
    worths[list(phi)] = [max(0.0, solution[worth]) for worth in phi.values()]
    return worths


def _maximise(variables: dict[str, _Variable], constraints: list[_Constraint]) -> dict[str, float]:
    """Each variable's value at an optimum.

    Where there are several optima, the order of the columns and rows decides which one HiGHS finds. So a change
    to the variables' names, by which the columns are sorted, or to the constraints' order changes the agent's play.
    """
    import highspy

    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    columns = {name: column for column, name in enumerate(sorted(variables))}
    for name in columns:
        low, high, gain = variables[name]
        highs.addCol(-gain, low, high, 0, [], [])  # HiGHS minimises
    for terms, low, high in constraints:
        row = {columns[name]: coefficient for name, coefficient in terms.items() if coefficient}
        highs.addRow(low, high, len(row), list(row), list(row.values()))
    # HiGHS fixes its number of workers at a thread's first solve, and fails a later one that asks for another.
    with ThreadPoolExecutor(1) as new_thread:
        new_thread.submit(highs.run).result()
    if (status := highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"HiGHS did not solve the linear program: {highs.modelStatusToString(status)}")
    return dict(zip(columns, highs.getSolution().col_value, strict=True))
