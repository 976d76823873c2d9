"""Each branch on one front. Its Nash point is (0.6, 0.7)."""

import numpy as np
import pytest

from negobus_agents.renting.bidding import Belief, Bids, FinalOffer, NotFinalOffer, accepts, min_utility
from negobus_schemas.prediction import FittedCurve

POINTS = [(0.3, 0.9), (0.6, 0.7), (0.7, 0.55), (0.8, 0.4), (0.9, 0.2), (1.0, 0.0)]
BIDS = Bids(np.array(POINTS), nash=1, cap=1)


def ends_at(end, fitted=True):
    return FittedCurve(1.0, end, 0.2, fitted)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (None, 0.6),
        (ends_at(0.1, fitted=False), 0.6),
        (ends_at(0.95), 0.6),
        (ends_at(0.6), 0.6),
        (ends_at(0.3), 0.9 * 0.8),
        (ends_at(0.0), 0.9),
    ],
)
def test_the_curve_ends_at_the_nash_point_unless_the_opponents_promises_more(curve, expected):
    assert min_utility(BIDS, curve) == pytest.approx(expected)


@pytest.mark.parametrize("strategy", [FinalOffer, NotFinalOffer])
@pytest.mark.parametrize(
    ("progress", "curve", "belief", "expected"),
    [
        (0.0, None, None, (1.0, 0.0)),
        (0.6, None, None, (0.8, 0.4)),  # the target is 0.76
        (1.0, None, None, (0.6, 0.7)),
        (1.0, ends_at(0.3), None, (0.8, 0.4)),
        (1.0, None, Belief(0.1, certain=False), (0.6, 0.7)),
        (1.0, ends_at(0.3), Belief(0.5, certain=False), (0.8, 0.4)),
    ],
)
def test_without_certainty_both_seats_follow_the_curve(strategy, progress, curve, belief, expected):
    assert POINTS[strategy(BIDS, e=1).bid(progress, curve, belief)] == expected


def test_certainty_flatlines_the_opener_for_good():
    strategy = FinalOffer(BIDS, e=1)
    held = strategy.bid(0.3, None, None)
    assert POINTS[held] == (0.9, 0.2)
    assert strategy.bid(0.95, None, Belief(0.35, certain=True)) == held
    assert strategy.bid(0.97, ends_at(0.3), Belief(0.35, certain=False)) == held
    assert strategy.bid(0.99, None, None) == held
    assert POINTS[strategy.bid(1.0, None, Belief(0.5, certain=False))] == (0.7, 0.55)


@pytest.mark.parametrize(
    ("need", "expected"), [(0.1, (0.9, 0.2)), (0.35, (0.8, 0.4)), (0.75, (0.6, 0.7)), (0.99, (0.6, 0.7))]
)
def test_the_final_offer_just_meets_the_need_and_is_capped_at_the_nash_point(need, expected):
    assert POINTS[FinalOffer(BIDS, e=1).bid(1.0, ends_at(0.0), Belief(need, certain=True))] == expected


@pytest.mark.parametrize(
    ("curve", "need", "expected"),
    [
        (None, 0.1, (0.6, 0.7)),
        (ends_at(0.0), 0.1, (0.9, 0.2)),
        (ends_at(0.0), 0.5, (0.7, 0.55)),
        (ends_at(0.0), 0.85, (0.6, 0.7)),
    ],
)
def test_the_responder_overrides_its_end_only_if_the_opponent_could_not_accept_it(curve, need, expected):
    assert POINTS[NotFinalOffer(BIDS, e=1).bid(1.0, curve, Belief(need, certain=True))] == expected


@pytest.mark.parametrize(
    ("offered", "last_chance", "expected"),
    [(0.8, False, True), (0.79, False, False), (0.21, True, True), (0.2, True, False), (0.1, True, False)],
)
def test_acceptance(offered, last_chance, expected):
    assert accepts(offered, own_bid=0.8, reservation=0.2, last_chance=last_chance) is expected
