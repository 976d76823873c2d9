"""The arithmetic of a factorial design in which every variant plays every scenario.

A term is one factor, or two for their interaction. Its scores have an axis for the observations, and then one for each
of its factors.
"""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from negobus.preferences.domain import Floats
from negobus.preferences.search import Indices
from negobus.preferences.utility import TOLERANCE
from negobus_services.analysis.factors import Family
from negobus_services.analysis.folders import observations

Levels = tuple[str, ...]


class Anova(NamedTuple):
    """The F test of a repeated-measures analysis of variance. `f` is None if the term varies in no scenario.

    `p` assumes that all differences between levels vary alike. `p_sphericity` does not: its degrees of freedom are
    multiplied by Greenhouse and Geisser's `epsilon`.
    """

    df: int
    df_error: int
    f: float | None = None
    p: float | None = None
    epsilon: float | None = None
    p_sphericity: float | None = None


def term_scores(family: Family, factors: tuple[str, ...], means: Floats, folders: Indices) -> Floats | None:
    """`means` has a row for each scenario and a column for each entrant of the run.

    A cell's score is its mean over the settings of the other factors. Only those settings count in which every cell
    was entered, and only those scenarios on which all of them have a value. Else a level could owe its lead to its
    company. None says that nothing is left.
    """
    axes = [list(family.levels).index(factor) for factor in factors]
    blocks: dict[Levels, dict[Levels, list[int]]] = defaultdict(lambda: defaultdict(list))
    for entrant, levels in family.members.items():
        others = tuple(level for axis, level in enumerate(levels) if axis not in axes)
        blocks[others][tuple(levels[axis] for axis in axes)].append(entrant)
    cells = list(product(*(family.levels[factor] for factor in factors)))
    whole = [block for block in blocks.values() if len(block) == len(cells)]
    if not whole:
        return None
    scores = np.mean([[means[:, block[cell]].mean(axis=1) for cell in cells] for block in whole], axis=0).T
    is_whole = ~np.isnan(scores).any(axis=1)
    scores = observations(scores[is_whole], folders[is_whole])
    return scores.reshape(-1, *(len(family.levels[factor]) for factor in factors)) if len(scores) else None


def against_baselines(scores: Floats, baselines: tuple[int, ...]) -> Floats:
    """Each level less the baseline. With two factors that is a difference of two such differences."""
    for axis, baseline in enumerate(baselines, start=1):
        scores = scores - scores.take([baseline], axis=axis)
    return scores


def anova(scores: Floats) -> Anova:
    from scipy.special import fdtrc

    count = len(scores)
    contrasts = scores
    for levels in scores.shape[1:]:  # each turns the first factor's axis into a last one of contrasts
        contrasts = np.tensordot(contrasts, _orthonormal_contrasts(levels), (1, 0))
    contrasts = contrasts.reshape(count, -1)
    df, centre = contrasts.shape[1], contrasts.mean(axis=0)
    untested = Anova(df, df * (count - 1))
    if count < 2:
        return untested
    covariance = (contrasts - centre).T @ (contrasts - centre) / (count - 1)
    error = float(np.trace(covariance))
    if error <= TOLERANCE**2:  # the effect is the same in every scenario, which the t-test treats alike
        p = float(np.abs(centre).max() <= TOLERANCE)
        return untested._replace(p=p, p_sphericity=p)
    f, epsilon = count * float(centre @ centre) / error, error**2 / (df * float((covariance**2).sum()))
    p, corrected = (float(fdtrc(share * df, share * untested.df_error, f)) for share in (1, epsilon))
    return Anova(df, untested.df_error, f, p, epsilon, corrected)


def _orthonormal_contrasts(levels: int) -> Floats:
    """Columns of length 1 that sum to 0, each at a right angle to the others."""
    basis: Floats = np.linalg.qr(np.ones((levels, 1)), mode="complete")[0]
    return basis[:, 1:]
