"""Symmetric equilibria and replicator dynamics of a table of pay-offs.

`payoffs[i, j]` is what i gets against j. A mixture x is a symmetric equilibrium if no agent gets more against x
than x does. An agent's regret is how much less it gets.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from negobus.errors import RunError
from negobus.preferences.domain import Floats

TIE = 1e-8
"""Pay-offs are equal if they differ by less than this share of the table's range."""
LEAST_WEIGHT = 1e-5
"""After the first equilibrium, the search passes over those that give an agent a weight between 0 and this."""


def equilibria(payoffs: Floats) -> Iterator[Floats]:
    """One equilibrium for each set of agents that has one, from the one that pays most down.

    Agents that get and give the same pay-offs are one strategy, and share its weight equally. What they do
    against an agent that nobody would choose does not tell them apart.
    """
    scaled = (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1.0)
    kept = _undominated(scaled, np.arange(len(scaled)))
    table = scaled[np.ix_(kept, kept)]
    both = np.hstack([table, table.T])
    first_copy = (np.abs(both[:, None] - both).max(axis=2) <= TIE).argmax(axis=1)
    distinct, strategy, copies = np.unique(first_copy, return_inverse=True, return_counts=True)
    for mixture in _solutions(table[np.ix_(distinct, distinct)]):
        weights = np.zeros(len(payoffs))
        weights[kept] = (mixture / copies)[strategy]
        yield weights


def regrets(payoffs: Floats, mixture: Floats) -> Floats:
    against = payoffs @ mixture
    gaps = against.max() - against
    return np.where(gaps > TIE * np.ptp(payoffs), gaps, 0.0)


def replicator(payoffs: Floats, times: Floats) -> Floats:
    """The shares at these times, from equal ones at 0, if each grows by its lead: dx/dt = x (Mx − xᵀMx).

    `payoffs` is a stack of tables. The result is indexed by table, agent and time.
    """
    from scipy.integrate import solve_ivp
    from scipy.special import softmax

    # The shares are the softmax of each agent's pay-offs so far. Integrating those keeps tiny shares exact.
    def earning(_: float, earned: Floats) -> Any:
        shares = softmax(earned.reshape(payoffs.shape[:2]), axis=1)
        against = np.einsum("tij,tj->ti", payoffs, shares)
        return (against - (against * shares).sum(axis=1, keepdims=True)).ravel()

    start = np.zeros(payoffs[..., 0].size)
    earned = solve_ivp(earning, (0, times[-1]), start, t_eval=times, rtol=1e-7, atol=1e-7).y
    shares: Floats = softmax(earned.reshape(*payoffs.shape[:2], -1), axis=1)
    return shares


def _undominated(payoffs: Floats, kept: Any) -> Any:
    """The agents that survive the repeated removal of each that always gets less than some other."""
    while True:
        table = payoffs[np.ix_(kept, kept)]
        beaten = (table[:, None] + TIE < table).all(axis=2).any(axis=1)
        if not beaten.any():
            return kept
        kept = kept[~beaten]


def _solutions(payoffs: Floats) -> Iterator[Floats]:
    """By Sandholm, Gilpin and Conitzer's integer program (2005), for pay-offs from 0 to 1.

    Its variables are the weights, whether each agent is in play, and the equilibrium's pay-off, which it maximises.
    """
    size = len(payoffs)
    if size == 1:
        yield np.ones(1)
        return
    import highspy

    solver = highspy.Highs()
    for option, value in _OPTIONS.items():
        solver.setOptionValue(option, value)
    solver.addVars(2 * size + 1, np.zeros(2 * size + 1), np.ones(2 * size + 1))
    solver.changeColCost(2 * size, -1.0)
    for agent in range(size):
        solver.changeColIntegrality(size + agent, highspy.HighsVarType.kInteger)

    def require(most: Any, weights: Any = 0, in_play: Any = 0, payoff: Any = 0) -> None:
        """Add a row for each of `most`, which is the most that the sum with these coefficients may be."""
        rows = np.zeros((np.size(most), 2 * size + 1))
        rows[:, :size], rows[:, size:-1], rows[:, -1] = weights, in_play, payoff
        for row, bound in zip(rows, np.ravel(most), strict=True):
            columns = np.flatnonzero(row)
            solver.addRow(-highspy.kHighsInf, bound, len(columns), columns, row[columns])

    each, zeros, worst_regret = np.eye(size), np.zeros(size), (payoffs.max(axis=0) - payoffs).max(axis=1)
    require([1.0, -1.0], weights=[[1], [-1]])  # the weights sum to 1
    require(zeros, weights=payoffs, payoff=-1)  # no agent gets more than the pay-off
    require(worst_regret, -payoffs, np.diag(worst_regret), payoff=1)  # one in play gets that much
    require(zeros, weights=each, in_play=-each)  # and any other has no weight
    for found in count():
        solver.run()
        if (status := solver.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            if found and status == highspy.HighsModelStatus.kInfeasible:
                return
            raise RunError(f"HiGHS found no equilibrium: {solver.modelStatusToString(status)}")
        weights = np.array(solver.getSolution().col_value[:size])
        plays = weights > TIE
        yield np.where(plays, weights, 0) / weights[plays].sum()
        if not found:
            require(zeros, weights=-each, in_play=LEAST_WEIGHT * each)
        require(plays.sum() - 1, in_play=np.where(plays, 1, -1))  # the next has other agents in play


_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": TIE,
    "mip_feasibility_tolerance": TIE / 10,
    # These programs are small, so what helps with large ones only costs time. Older releases ignore these.
    "presolve": "off",
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}
