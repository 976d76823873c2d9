"""Asking the predictor for the opponent's utility: a seat's request, and the answer that any predictor gives."""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache

import msgspec
import numpy as np
from msgspec.structs import replace

from negobus.errors import InputError, place
from negobus.preferences.domain import Domain
from negobus.preferences.opponent.learned import WEIGHTS, estimate_opponent
from negobus.preferences.opponent.limit import straight_line
from negobus.preferences.utility import Utility, shared_domain
from negobus.preferences.validation import check_issues, check_profile
from negobus_schemas.limits import MAX_AGENT_PAYLOAD
from negobus_schemas.prediction import MAX_OUTCOMES, PredictorRequest, PredictUtility, UtilityEstimate
from negobus_schemas.scenario import Additive, Issue, Outcome, Profile, Table, UtilitySpec

DIGITS = 6
"""Of each number in an answer. The network computes no more, and a trace may hold an answer for every turn."""


def utility_request(
    id: str, own: Utility, sent: Sequence[Outcome], received: Sequence[Outcome]
) -> PredictUtility:
    request = PredictUtility(id, own.domain.issues, own.spec, _thinned(sent), _thinned(received))
    if not fits_payload(request):
        raise InputError(
            "the scenario and its offers are too large for a request to the predictor: "
            "call negobus.preferences.opponent.learned.estimate_opponent yourself"
        )
    return request


def fits_payload(request: PredictorRequest) -> bool:
    return len(msgspec.json.encode(request)) <= MAX_AGENT_PAYLOAD // 2


def answer_utility(request: PredictUtility) -> UtilityEstimate:
    """An `InputError` says what is wrong with the request."""
    own = checked_utility(request.issues, request.utility)
    received = legal_outcomes(own.domain, request.received, "received")
    spec = _rounded(estimate_opponent(own, received, legal_outcomes(own.domain, request.sent, "sent"))).spec
    assert isinstance(spec, Additive)
    return UtilityEstimate(request.id, spec, model_version())


@lru_cache(maxsize=16)
def checked_utility(issues: tuple[Issue, ...], spec: UtilitySpec) -> Utility:
    """The asker's own utility. Every request of a negotiation repeats it, so the latest few are kept."""
    check_issues(issues)
    with place("`utility`"):
        check_profile(Profile("own", spec), issues)
    return Utility(shared_domain(issues), spec)


def legal_outcomes(domain: Domain, offers: Sequence[Outcome], field: str) -> list[Outcome]:
    with place(f"`{field}`"):
        return list(map(domain.outcome, offers))


def stand_in_utility(
    own: Utility, received: Sequence[Outcome], sent: Sequence[Outcome]
) -> tuple[Utility, bool]:
    """The estimate on whose scale a hidden reservation value is given, and whether it is a line along a number."""
    line = straight_line(own, received)
    return (_rounded(estimate_opponent(own, received, sent)), False) if line is None else (line, True)


def _rounded(estimate: Utility) -> Utility:
    spec = estimate.spec
    assert isinstance(spec, Additive)
    terms = tuple(
        Table(round(term.weight, DIGITS), tuple(np.round(term.scores, DIGITS).tolist()))
        if isinstance(term, Table)
        else term
        for term in spec.terms
    )
    return Utility(estimate.domain, replace(spec, terms=terms))


@cache
def model_version() -> str:
    return hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:8]


def _thinned(offers: Sequence[Outcome]) -> tuple[Outcome, ...]:
    """All the offers or, if there are too many, an even spread from the first to the last."""
    if len(offers) <= MAX_OUTCOMES:
        return tuple(offers)
    return tuple(offers[round(at)] for at in np.linspace(0, len(offers) - 1, MAX_OUTCOMES).tolist())
