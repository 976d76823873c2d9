"""What a seat has seen, as a request to the predictor. Play and training both build their requests here."""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from negobus.agent.utility_prediction import checked_utility, fits_payload, stand_in_utility
from negobus.errors import InputError
from negobus.preferences.analysis import pareto_front
from negobus.preferences.domain import Floats
from negobus.preferences.opponent.limit import limit_of, utilities_at
from negobus.preferences.utility import Utility, shared_domain
from negobus.rules.protocol import Protocol
from negobus.rules.turns import opponent as other_seat
from negobus_schemas.play import MAX_CHANCES
from negobus_schemas.prediction import (
    EDGES,
    MAX_OFFERS,
    MAX_PRIOR,
    Estimate,
    FittedCurve,
    Made,
    Predict,
    PredictReservation,
    ReservationRequest,
    Seen,
)
from negobus_schemas.scenario import Additive, Outcome

SPREAD, RECENT = 128, 32


def kept(steps: Floats, demands: Floats) -> NDArray[np.bool_] | slice:
    """Which of a side's offers count: the latest, an even spread, and the lowest for the opponent.

    Thinning what was thinned changes nothing, so an asker that sends every offer gets the same estimate.
    """
    last = int(steps[-1])
    if last < SPREAD:
        return slice(None)
    keep: NDArray[np.bool_] = (steps % (last // SPREAD + 1) == 0) | (steps > last - RECENT)
    keep[demands.argmin()] = True
    return keep


class Query(NamedTuple):
    """What an agent adds to the history when it asks: the offers whose chances it wants, and its own prior."""

    offers: tuple[Outcome, ...] = ()
    prior: tuple[float, ...] = ()
    limit_prior: tuple[float, ...] = ()

    @classmethod
    def checked(
        cls, offers: Sequence[Outcome], prior: Iterable[float], limit_prior: Iterable[float]
    ) -> "Query":
        if len(offers) > MAX_OFFERS:
            raise InputError(f"the predictor takes {MAX_OFFERS:,} offers at most, not {len(offers):,}")
        query = cls(tuple(offers), checked_prior(prior, "prior"), checked_prior(limit_prior, "limit_prior"))
        if query.prior and query.limit_prior:
            raise InputError("give `prior` or `limit_prior`, not both")
        return query


def checked_prior(prior: Iterable[float], name: str) -> tuple[float, ...]:
    values = list(prior) if isinstance(prior, Iterable) else [prior]
    finite = all(isinstance(value, Real) and math.isfinite(value) for value in values)
    if not finite or len(values) == 1 or len(values) > MAX_PRIOR:
        raise InputError(
            f"`{name}` takes from 2 to {MAX_PRIOR:,} numbers, such as the lowest and the highest value that you "
            f"expect, not {prior!r:.80}"
        )
    return tuple(map(float, values))


_PLAIN = Query()


class _Offer(NamedTuple):
    step: int
    outcome: Outcome
    seconds: float


class _Side:
    """One side's offers. What each is worth is worked out when it is first needed, and then kept."""

    def __init__(self) -> None:
        self.offers: list[_Offer] = []
        self._steps, self._demands = array("d"), array("d")

    def thinned(self, demand: Callable[[Outcome], float]) -> list[_Offer]:
        if len(self.offers) <= SPREAD:
            return list(self.offers)
        for offer in self.offers[len(self._steps) :]:
            self._steps.append(offer.step)
            self._demands.append(demand(offer.outcome))
        places = np.arange(len(self.offers))[kept(np.array(self._steps), np.array(self._demands))]
        return [self.offers[place] for place in places.tolist()]


class OfferHistory:
    """One seat's record of the offers. It holds no more than the seat was sent: `opponent` is the opponent's
    utility, or None where the rules hide it."""

    def __init__(self, seat: int, steps: int | None, opponent: Utility | None) -> None:
        self._seat, self._steps, self._opponent = seat, steps, opponent
        self._sent, self._received = _Side(), _Side()
        self._idle_from = 0.0
        self._late_starts = 0, 0
        """What is added to the steps of its own offers, and of the opponent's."""

    @classmethod
    def under(cls, protocol: Protocol, seat: int, opponent: Utility | None) -> "OfferHistory":
        """The predictor knows only play in which both seats move in the last step, and seat 1 has the last word.

        Other play, as with an odd number of turns, is told to it as the play of that kind which ends alike.
        """
        mine, theirs = protocol.steps_of(seat), protocol.steps_of(other_seat(seat))
        steps = max(mine, theirs)
        history = cls(int(protocol.has_last_word(seat)), protocol.terms.steps and steps, opponent)
        history._late_starts = steps - mine, steps - theirs
        return history

    def sent(self, offer: Outcome, think: float, step: int | None = None) -> None:
        """`step` is needed only if the seat may have had turns without an offer."""
        self._idle_from += think
        self._note(0, offer, think, step)

    def received(self, offer: Outcome, at: float, step: int | None = None) -> None:
        """The opponent's response time is the seat's wait for it, which is all that the seat can tell."""
        self._note(1, offer, max(0.0, at - self._idle_from), step)
        self._idle_from = at

    def request(
        self, id: str, own: Utility, reservation: float, progress: float, step: int = 0, query: Query = _PLAIN
    ) -> ReservationRequest | None:
        """The request for an estimate, or None until the opponent has made an offer.

        `own`, `reservation` and `step` are the seat's.
        """
        if not self._received.offers:
            return None
        # Where its utility is hidden, the opponent's lowest demand is taken to be its best offer for us.
        demand = self._opponent or (lambda outcome: -own(outcome))
        sides = sent, received = self._sent.thinned(demand), self._received.thinned(demand)
        # The predictor reads the time from the latest offer. An opponent that has only talked since has kept to it.
        if received[-1].step < (latest := step + self._late_starts[0] - 1 + self._seat):
            received.append(received[-1]._replace(step=latest))
        if self._opponent is not None:
            return self._with_utility_shown(id, own, self._opponent, progress, sides, query)
        request = PredictReservation(
            id=id,
            seat=self._seat,
            progress=progress,
            issues=own.domain.issues,
            utility=own.spec,
            sent=tuple(Made(offer.step, offer.outcome) for offer in sent),
            received=tuple(Made(offer.step, offer.outcome) for offer in received),
            steps=self._steps,
            reservation=reservation,
            **query._asdict(),
        )
        if not fits_payload(request):
            raise InputError("the scenario and its offers are too large for a request to the predictor")
        return request

    def with_limit(self, estimate: Estimate) -> Estimate:
        """A `predict` names no issues, so its reply has no limit. The seat knows the utility, and works it out."""
        if self._opponent is None:
            return estimate
        return replace(estimate, limit=limit_of(self._opponent, estimate.low, estimate.point, estimate.high))

    def _with_utility_shown(
        self,
        id: str,
        own: Utility,
        opponent: Utility,
        progress: float,
        sides: Iterable[list[_Offer]],
        query: Query,
    ) -> Predict:
        front = pareto_front(own, opponent)
        nash = front.points[front.nash((min(0.0, own.minimum), min(0.0, opponent.minimum))) or 0].tolist()
        sent, received = (
            tuple(Seen(step, own(outcome), opponent(outcome), seconds) for step, outcome, seconds in side)
            for side in sides
        )
        return Predict(
            id=id,
            seat=self._seat,
            progress=progress,
            own_range=(own.minimum, own.maximum),
            opponent_range=(opponent.minimum, opponent.maximum),
            nash=(nash[0], nash[1]),
            sent=sent,
            received=received,
            steps=self._steps,
            offers=tuple(map(opponent, query.offers)),
            prior=utilities_at(opponent, query.limit_prior) if query.limit_prior else query.prior,
        )

    def _note(self, whose: int, offer: Outcome, seconds: float, step: int | None) -> None:
        offers = (self._sent, self._received)[whose].offers
        step = len(offers) if step is None else step + self._late_starts[whose]
        offers.append(_Offer(step, offer, round(seconds, 6)))


def fixed_estimate(request: ReservationRequest, low: float, point: float, high: float) -> Estimate:
    """A stand-in for a predictor's reply, with its probability spread evenly over the range.

    An offer's chance, now and at the last turn, is that of its being above the reservation value.
    """
    if isinstance(request, Predict):
        (worst, best), offers, spec, limit = request.opponent_range, request.offers, None, None
        lowest = min(seen.opponent for seen in request.received)
    else:
        received, sent = ([made.outcome for made in side] for side in (request.received, request.sent))
        utility, is_a_number = stand_in_utility(
            checked_utility(request.issues, request.utility), received, sent
        )
        assert isinstance(utility.spec, Additive)
        worst, best, offers, spec = 0.0, 1.0, tuple(map(utility, request.offers)), utility.spec
        lowest = min(map(utility, received))
        limit = limit_of(utility, low, point, high) if is_a_number else None
    edges = min(0.0, worst) + (best - min(0.0, worst)) * np.array(EDGES)
    below = np.interp(edges, [low, high], [0.0, 1.0])
    below[0], below[-1] = 0.0, 1.0
    curve = FittedCurve(best, lowest, 1.0, fitted=False)
    bins = tuple(np.diff(below).tolist()), tuple(edges.tolist())
    chances = tuple(np.interp(offers, [low, high], [0.0, 1.0]).tolist())
    return Estimate(request.id, point, low, high, *bins, curve, "fixed", chances, chances, None, limit, spec)


def for_trace(request: ReservationRequest, estimate: Estimate) -> dict[str, object]:
    """The fields of a `move` that keep the estimate. Its chances are an even spread of those that were asked for,
    from the opponent's worst offer to its best."""
    fields: dict[str, object] = {
        "estimate": (estimate.low, estimate.point, estimate.high),
        "information": estimate.information,
        "limit": estimate.limit and astuple(estimate.limit),
    }
    worths: Iterable[float] = ()
    if isinstance(request, Predict):
        worths = request.offers
    elif estimate.utility is not None:
        worths = map(Utility(shared_domain(request.issues), estimate.utility), request.offers)
    if rows := sorted(set(zip(worths, estimate.accept_now, estimate.accept_last, strict=False))):
        places = np.linspace(0, len(rows) - 1, min(len(rows), MAX_CHANCES))
        fields["chances"] = tuple(rows[round(place)] for place in places)
    return fields
