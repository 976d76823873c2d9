"""How well a model of the opponent orders the outcomes (Kendall's tau-b), and the score of ANL 2026."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from negobus.errors import InputError
from negobus.preferences.domain import Domain, Floats
from negobus.preferences.utility import Utility
from negobus.preferences.validation import check_profile
from negobus_schemas.play import OpponentModel
from negobus_schemas.scenario import Outcome, Profile

Ranks = NDArray[np.int64]

MAX_SCORED = 100_000
"""A larger space is scored on a sample of this many outcomes, which is the same for every opponent model."""

MIN_SPREAD = 1e-10
"""An opponent model whose values all lie this close together counts as constant."""

FEW = 700
"""Up to this many outcomes, comparing every pair is about as quick as scipy, which is slow to import."""

# Park and Miller's generator, which any language can repeat exactly in doubles.
_MULTIPLIER, _MODULUS = 48_271, 2**31 - 1


def scored_outcomes(domain: Domain) -> Floats:
    """The outcomes to score, as rows (see `Domain`): the whole space in its listed order, or else a sample.

    The sample's values are drawn outcome by outcome, and issue by issue. Starting from x = 1, each draw sets
    x to 48271 x mod (2^31 - 1), and takes the issue's value at position floor(x / (2^31 - 1) * its count).
    """
    if domain.size <= MAX_SCORED:
        return domain.rows_at(np.arange(domain.size))
    states = np.ones(1, dtype=np.int64)  # x before each outcome's first draw
    while len(states) < MAX_SCORED:
        jump = pow(_MULTIPLIER, len(states) * len(domain.shape), _MODULUS)
        states = np.concatenate([states, states * jump % _MODULUS])[:MAX_SCORED]
    columns = []
    for issue, count in enumerate(domain.shape):
        states = states * _MULTIPLIER % _MODULUS
        columns.append(domain.column(issue, (states / _MODULUS * count).astype(np.int64)))
    return np.stack(columns, axis=1)


def each_scored(domain: Domain) -> Iterable[Outcome]:
    """The scored outcomes, one at a time."""
    if domain.size <= MAX_SCORED:
        return itertools.product(*domain.axes)
    return map(domain.decode, scored_outcomes(domain))


def as_sent(opponent_model: Callable[[Outcome], float] | None, domain: Domain) -> OpponentModel | None:
    """A `Utility` travels as its spec. Any other function travels as its rank for each scored outcome."""
    if opponent_model is None:
        return None
    if isinstance(opponent_model, Utility):
        return opponent_model.spec
    values = np.array([opponent_model(outcome) for outcome in each_scored(domain)], dtype=np.float64)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError("the opponent model must give a finite number for every outcome")
    return tuple(_ranks(values).tolist())


def accuracy(opponent_model: OpponentModel | None, truth: Utility) -> float | None:
    """Kendall's tau-b between the model and the truth, from -1 to 1.

    None if the opponent model is missing, does not fit the domain, or orders nothing.
    """
    if opponent_model is None:
        return None
    true_ranks = _true_ranks(truth)
    if isinstance(opponent_model, tuple):
        values = np.array(opponent_model, dtype=np.float64)
    else:
        try:
            check_profile(Profile("model", opponent_model), truth.domain.issues)
        except InputError:
            return None
        values = _scored_values(Utility(truth.domain, opponent_model))
    return _tau_b(_ranks(values), true_ranks) if len(values) == len(true_ranks) else None


def kendall_tau(first: Floats, second: Floats) -> float | None:
    """Tau-b between two lists of values for the same outcomes. None if either orders nothing."""
    return _tau_b(_ranks(first), _ranks(second))


def league_scores(advantages: Sequence[float], accuracies: Sequence[float | None]) -> tuple[float, ...]:
    """Each seat's advantage, plus its share of one point that is split in proportion to 1 + tau.

    A seat with no opponent model gets no share, and the point goes to nobody if neither has one.
    """
    merits = [0.0 if tau is None else 1 + tau for tau in accuracies]
    total = sum(merits) or 1.0
    return tuple(advantage + merit / total for advantage, merit in zip(advantages, merits, strict=True))


@lru_cache(maxsize=16)
def _true_ranks(truth: Utility) -> Ranks:
    return _ranks(_scored_values(truth))


def _scored_values(utility: Utility) -> Floats:
    domain = utility.domain
    return utility.listed() if domain.size <= MAX_SCORED else utility.of_rows(scored_outcomes(domain))


def _ranks(values: Floats) -> Ranks:
    """Each value's rank, counted from 0. Equal values have the same rank.

    NegMAS first scales the values to run from 0 to 1, which makes ties of some that differ in their last bits.
    The same is done here, so that both find the same tau.
    """
    low = float(values.min())
    spread = float(values.max()) - low
    if not MIN_SPREAD < spread < math.inf:
        return np.zeros(len(values), dtype=np.int64)
    return np.unique((values - low) / spread, return_inverse=True)[1].astype(np.int64)


def _tau_b(first: Ranks, second: Ranks) -> float | None:
    """Kendall's tau-b, which allows for ties. None if either side ties all outcomes."""
    scale = math.sqrt(_untied_pairs(first) * _untied_pairs(second))
    if not scale:
        return None
    if len(first) <= FEW:
        x, y = first.astype(np.int16), second.astype(np.int16)
        higher, column = x[:, None] > x, y[:, None]
        return int(np.count_nonzero(higher & (column > y)) - np.count_nonzero(higher & (column < y))) / scale
    from scipy.stats import kendalltau

    # Tau is a whole number of pairs over `scale`. Rounding to that number makes a perfect order exactly 1 and its
    # reverse exactly -1, which `league_scores` relies on.
    return round(float(kendalltau(first, second).statistic) * scale) / scale


def _untied_pairs(ranks: Ranks) -> int:
    return (len(ranks) ** 2 - int((np.bincount(ranks) ** 2).sum())) // 2
