"""What one seat did in one stored negotiation, and where it lost value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from negobus.preferences.scoring import advantage
from negobus.preferences.surplus import dust
from negobus.preferences.utility import Utility, shared_domain, shared_utility
from negobus.rules.negotiation import positions
from negobus_schemas.play import Event, Moved, Prompted
from negobus_schemas.scenario import Outcome, Profile, Value
from negobus_services.analysis.behaviour.disclosure import words_with_limit
from negobus_services.analysis.behaviour.moves import count_kinds
from negobus_services.analysis.traces.moves import is_proposal, last_offer, protocol_of
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Row, Trace, known

ROUNDING = 1e-9


class Alternative(Struct, frozen=True):
    """An outcome that would have paid the seat `gain` more than it got."""

    outcome: dict[str, Value]
    gain: float


class Conduct(Struct, frozen=True, kw_only=True):
    """Amounts are in the seat's own utility, which the scenario's `unit` names.

    The fields from `deal_possible` on are worked out from the other seats' preferences, and so give some of those
    away. They keep their defaults if another seat is private.
    """

    id: int
    seat: int
    role: str
    payoff: float
    reservation: float
    best: float
    """What its best outcome is worth."""
    deal: bool
    below_reservation: bool
    """The deal paid it less than no deal would have at that moment."""
    outvoted: bool
    """The deal passed against its vote."""
    faulted: bool
    cut_short: bool
    """Play ended for a reason that was not its doing: another seat's fault, or an abort."""
    demands: tuple[float, ...]
    """What each of its offers was worth to it, in order."""
    passed_up: Alternative | None
    """The best offer that it was made, if that was worth more than the result."""
    limit_told: str | None
    """The first words of its own that hold its limit."""
    spoke: bool
    replies: int
    """How many replies its language model gave."""
    illegal_replies: int
    deal_possible: bool | None = None
    """Whether some deal would have left nobody that it needs worse off than none, and somebody better off."""
    surplus: float | None = None
    """The most that it could have gained over its reservation value in such a deal, if anything."""
    surplus_share: float | None = None
    better_deal: Alternative | None = None
    """Its best outcome among those that are no worse than the deal for any other seat."""
    moves: dict[str, int] = {}
    """How many of its changes from one offer to the next were of each kind."""

    @property
    def missed_deal(self) -> bool:
        """There was no deal, though one could have paid it."""
        return self.surplus is not None and not self.deal and not self.cut_short

    @property
    def needless_deal(self) -> bool:
        """There was a deal where none should be."""
        return self.deal and self.deal_possible is False

    @property
    def first_demand(self) -> float | None:
        """Its first offer, from 0 at its reservation value to 1 at its best outcome."""
        return advantage(self.demands[0], self.reservation, self.best) if self.demands else None

    @property
    def conceded(self) -> float | None:
        """How far it came down from its first offer to its last, on the same scale. It needs two offers."""
        if len(self.demands) < 2:
            return None
        first, last = (advantage(self.demands[i], self.reservation, self.best) for i in (0, -1))
        return first - last


def conduct(plan: Plan, row: Row, trace: Trace, seat: int) -> Conduct | None:
    """None for a private seat, whose preferences the run does not know. The row must have its `surplus_shares`."""
    payoff, reservation = row.utilities[seat], row.reservation[seat]
    if payoff is None or reservation is None:
        return None
    planned, agreement = plan[row.id], trace.ending.agreement
    scenario = plan.scenarios[planned.scenario]
    profile = scenario.profiles[positions(planned.seats)[seat]]
    utility = shared_utility(shared_domain(scenario.issues), profile.known_utility)
    protocol = protocol_of(planned)
    moves = [event for event in trace.events if isinstance(event, Moved)]
    offers = [_Offer(m.seat, m.outcome) for m in moves if m.outcome and is_proposal(protocol, m)]
    own = [offer.outcome for offer in offers if offer.seat == seat]
    worths = [utility(offer.outcome) * _kept(profile, earlier) for earlier, offer in enumerate(offers)]
    result = reservation if agreement is None else worths[-1]
    faulted = row.fault is not None and row.fault.seat == seat
    replies, illegal = _count_replies(trace.events, seat, faulted)
    alone = Conduct(
        id=row.id,
        seat=seat,
        role=row.profiles[seat],
        payoff=payoff,
        reservation=reservation,
        best=utility.maximum,
        deal=agreement is not None,
        below_reservation=_exceeds(reservation, result),
        outvoted=agreement is not None and seat in last_offer(planned, moves).objectors,
        faulted=faulted,
        cut_short=row.ending not in ("agreement", "deadline", "walk_away") and not faulted,
        demands=tuple(map(utility, own)),
        passed_up=_passed_up(offers, worths, seat, result, utility),
        limit_told=words_with_limit(moves, seat, utility, reservation),
        spoke=any(move.text for move in moves if move.seat == seat),
        replies=replies,
        illegal_replies=illegal,
    )
    if None in row.utilities:
        return alone
    taken, others = positions(planned.seats), plan.utilities(planned)
    del others[seat]
    gains = plan.surplus(planned.scenario).gains(taken, known(row.reservation))
    return replace(
        alone,
        deal_possible=any(gains),
        surplus=gains[seat],
        surplus_share=row.surplus_shares[seat],
        better_deal=None
        if agreement is None
        else _better_deal(plan, planned.scenario, taken[seat], agreement),
        moves=count_kinds(own, utility, others),
    )


class _Offer(NamedTuple):
    seat: int
    outcome: Outcome


def _better_deal(plan: Plan, scenario: int, profile: int, deal: Outcome) -> Alternative | None:
    scorer = plan.scorers[scenario]
    utilities, points = scorer.utilities, scorer.front.points
    got = np.array([utility(deal) for utility in utilities])
    worths = np.where((points >= got - ROUNDING).all(axis=1), points[:, profile], -np.inf)
    if not _exceeds(best := float(worths.max()), got[profile]):
        return None
    outcome = scorer.front.outcome(int(worths.argmax()))
    return Alternative(utilities[profile].domain.named(outcome), best - float(got[profile]))


def _passed_up(
    offers: Sequence[_Offer], worths: Sequence[float], seat: int, result: float, utility: Utility
) -> Alternative | None:
    received = [number for number, offer in enumerate(offers) if offer.seat != seat]
    best = max(received, key=worths.__getitem__, default=None)
    if best is None or not _exceeds(worths[best], result):
        return None
    return Alternative(utility.domain.named(offers[best].outcome), worths[best] - result)


def _kept(profile: Profile, earlier_offers: int) -> float:
    """The share of a deal's worth that the offer discount leaves.

    The discount for time is left out, since it shrinks a deal and the reservation value by the same factor.
    """
    return (profile.offer_discount or 1.0) ** earlier_offers


def _count_replies(events: Sequence[Event], seat: int, faulted: bool) -> tuple[int, int]:
    """All of a seat's replies, and the illegal ones: those that were asked for again, and one that led to a fault."""
    own = [event for event in events if isinstance(event, Prompted | Moved) and event.seat == seat]
    prompts = [event.prompt for event in own if isinstance(event, Prompted)]
    was_fatal = faulted and bool(own) and isinstance(own[-1], Prompted)
    return len(prompts), sum(prompt.retry is not None for prompt in prompts) + was_fatal


def _exceeds(amount: float, other: float) -> bool:
    """By more than rounding could explain."""
    return bool(amount - other > dust(other))
