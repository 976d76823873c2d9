"""A request in which the opponent's utility is hidden, as the network's inputs.

The utility is estimated from the offers, and they are then read as if it were known. The network is told that it is
only an estimate, and what makes such an estimate good or bad, so it has learned how far to trust it.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from negobus.agent.prediction import SPREAD, kept
from negobus.agent.utility_prediction import checked_utility, legal_outcomes, stand_in_utility
from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.opponent.limit import utilities_at
from negobus.preferences.utility import Utility
from negobus_schemas.prediction import Made, Predict, PredictReservation, ReservationRequest, Seen
from negobus_schemas.scenario import Additive, Outcome
from negobus_services.predictor import priors
from negobus_services.predictor.features import Features, Hidden, features_of

SAMPLE = 1_500
"""Outcomes among which the Nash point is looked for, beside the offers."""

_UNIT = (0.0, 1.0)


def features_for(request: ReservationRequest) -> Features:
    """The features of either kind of request. Raises `InputError` for one that contradicts itself."""
    return features_of(request) if isinstance(request, Predict) else _hidden_features(request)


class _Worths(NamedTuple):
    """What some outcomes are worth: to the asker, as a share of its range, and by estimate to the opponent."""

    own: Floats
    shares: Floats
    theirs: Floats


def _hidden_features(request: PredictReservation) -> Features:
    own = checked_utility(request.issues, request.utility)
    domain = own.domain
    sent_steps, sent = _thinned(own, request.sent, "sent")
    received_steps, received = _thinned(own, request.received, "received")
    estimated, is_a_number = stand_in_utility(own, received, sent)

    # Offers repeat, so each different one is scored once. Those that were received come first.
    places = {outcome: place for place, outcome in enumerate(dict.fromkeys([*received, *sent]))}
    worths = _worths(own, estimated, domain.encode(places))
    shares, theirs = worths.shares[: len(places)].tolist(), worths.theirs[: len(places)].tolist()

    def seen(steps: list[int], outcomes: list[Outcome]) -> tuple[Seen, ...]:
        return tuple(
            Seen(step, shares[at], theirs[at])
            for step, at in zip(steps, map(places.__getitem__, outcomes), strict=True)
        )

    nash = (worths.shares * worths.theirs).argmax()
    asked = domain.encode(legal_outcomes(domain, request.offers, "offers"))
    as_if_shown = Predict(
        id=request.id,
        seat=request.seat,
        progress=request.progress,
        own_range=_UNIT,
        opponent_range=_UNIT,
        nash=(worths.shares.item(nash), worths.theirs.item(nash)),
        sent=seen(sent_steps, sent),
        received=seen(received_steps, received),
        steps=request.steps,
        offers=tuple(estimated.of_rows(asked).clip(0, 1).tolist()) if request.offers else (),
    )
    different, sampled = len(set(received)), worths.theirs[len(places) :]
    hidden = Hidden(
        is_hidden=1.0,
        is_a_number=float(is_a_number),
        log_issues=math.log(min(len(domain.issues), 6)),
        log_outcomes=math.log(len(sampled)),
        log_different=math.log(different),
        offered_share=math.sqrt(different / len(sampled)),
        above_lowest=np.count_nonzero(sampled >= min(theirs[:different])) / len(sampled),
        agreement=_correlation(worths.shares[len(places) :], sampled),
    )
    prior = _prior(request, estimated if is_a_number else None, worths)
    return features_of(as_if_shown, hidden)._replace(prior=prior, estimated=estimated)


def _worths(own: Utility, estimated: Utility, offered: Floats) -> _Worths:
    """The worths of the offered rows, and then of the sample."""
    sample, of_sample = _sample(own)
    mine = np.concatenate([own.of_rows(offered), of_sample])
    # Finding the ends of a nonlinear utility can take seconds, so those of these outcomes stand in.
    worst, best = (own.minimum, own.maximum) if isinstance(own.spec, Additive) else (mine.min(), mine.max())
    shares = ((mine - worst) / (best - worst or 1.0)).clip(0, 1)
    return _Worths(mine, shares, estimated.of_rows(np.concatenate([offered, sample])).clip(0, 1))


def _correlation(first: Floats, second: Floats) -> float:
    """Pearson's correlation, or 0 where either is flat."""
    first, second = first - first.sum() / len(first), second - second.sum() / len(second)
    return float(first @ second) / (math.sqrt((first @ first) * (second @ second)) + 1e-6)


def _prior(request: PredictReservation, line: Utility | None, worths: _Worths) -> Floats:
    if request.prior and request.limit_prior:
        raise InputError("give `prior` or `limit_prior`, not both")
    if request.prior or request.limit_prior:
        return priors.given(request.prior or utilities_at(line, request.limit_prior))
    if line is None:
        return priors.with_utility_hidden()
    rational = worths.own >= (-math.inf if request.reservation is None else request.reservation)
    return priors.on_a_number(worths.theirs[rational].max(initial=0))


def _thinned(own: Utility, offers: Sequence[Made], field: str) -> tuple[list[int], list[Outcome]]:
    """The steps and the outcomes of those offers that an asker of ours would have sent."""
    outcomes = legal_outcomes(own.domain, [made.outcome for made in offers], field)
    steps = [made.step for made in offers]
    if steps != sorted(set(steps)):
        raise InputError(f"the steps in `{field}` must rise")
    if not steps or steps[-1] < SPREAD:
        return steps, outcomes
    keep = kept(np.array(steps, np.float64), -np.array([own(outcome) for outcome in outcomes]))
    places = np.arange(len(steps))[keep].tolist()
    return [steps[place] for place in places], [outcomes[place] for place in places]


@lru_cache(maxsize=16)
def _sample(own: Utility) -> tuple[Floats, Floats]:
    """Some outcomes' rows, always the same ones, and their worth to the asker."""
    rows = own.domain.rows_up_to(SAMPLE)
    return rows, own.of_rows(rows)
