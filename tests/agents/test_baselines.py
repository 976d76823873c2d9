"""Each table is worked out from the strategy's definition. On the pie, share k is worth k / 100 to seat 0."""

from collections import Counter

import pytest

from negobus import Accept, Offer, WalkAway
from negobus.testing import Sparring
from negobus_agents.baselines.informed import NashSeeker, ReservationFitter
from negobus_agents.baselines.reciprocal import Micro, TitForTat
from negobus_agents.baselines.simple import Hardliner, Random
from negobus_agents.baselines.time_dependent import Boulware, Conceder, Linear
from tests.samples import pie

ALL = [Boulware, Linear, Conceder, Hardliner, Random, TitForTat, Micro, NashSeeker, ReservationFitter]


def seated(agent, steps=5, reservation=0.2, **options):
    return Sparring(agent, pie(100), seat=0, steps=steps, reservation=reservation, rules="anl2024", **options)


def answers(agent, offers, **options):
    game = seated(agent, **options)
    for share in offers:
        game.offer([share])
    return ["accept" if move == Accept() else move.outcome[0] for move in game.moves]


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        # 0.2 + 0.8 (1 − t^(1/e)) at t = 0, 1/4, 1/2, 3/4, 1, rounded up to a whole share
        (Boulware, [100, 100, 98, 82, 20]),  # t^5: 1, .99922, .975, .81016, .2
        (Linear, [100, 80, 60, 40, 20]),
        (Conceder, [100, 60, 44, 31, 20]),  # √t: 1, .6, .43431, .30718, .2
        (Hardliner, [100, 100, 100, 100, 100]),
        (TitForTat, [100, 99, 99, 99, 99]),
        # Nash for (0.2, 0.25) is share 47 or 48; 0.9 of either gives these, from (1 − t^5)
        (NashSeeker, [100, 100, 99, 87, pytest.approx(43.5, abs=0.5)]),
        # Nash for (0.2, 0) is share 60: 0.6 + 0.4 (1 − t^5)
        (ReservationFitter, [100, 100, 99, 91, 60]),
    ],
)
def test_offers_against_an_opponent_who_gives_nothing(agent, expected):
    assert answers(agent, [0, 0, 0, 0]) == expected


@pytest.mark.parametrize(
    ("agent", "offers", "last"),
    [
        (Linear, [80], "accept"),
        (Linear, [79], 80),
        (Boulware, [0, 98], "accept"),
        (Boulware, [0, 97], 98),
        (Conceder, [0, 44], "accept"),
        (Conceder, [0, 43], 44),
        (Hardliner, [100], "accept"),
        (Hardliner, [99, 99, 99, 99], 100),
        (NashSeeker, [0, 0, 87], "accept"),
        (NashSeeker, [0, 0, 86], 87),
    ],
)
def test_it_accepts_exactly_what_meets_its_target(agent, offers, last):
    assert answers(agent, offers)[-1] == last


def test_tit_for_tat_gives_what_it_has_gained_and_takes_it_back():
    # 100 − 1 of kindness − the gain over their first offer of 10
    assert answers(TitForTat, [10, 25, 15, 55], steps=10) == [100, 99, 84, 94, "accept"]


def test_micro_concedes_one_outcome_for_each_new_offer():
    moves = answers(Micro, [0, 1, 1, 1, 2, 96], steps=10)
    assert moves[:3] == [100, 99, 98]
    assert set(moves[3:5]) <= {100, 99, 98}
    assert moves[5:] == [97, "accept"]


def test_micro_stops_at_its_reservation_value():
    assert min(answers(Micro, range(8), steps=10, reservation=0.975)) == 98


def test_random_draws_evenly_from_what_is_rational_and_follows_its_seed():
    moves = answers(Random, [0] * 399, steps=400, reservation=0.97, seed=1)
    assert set(moves) == {97, 98, 99, 100}
    assert all(70 < count < 130 for count in Counter(moves).values())
    assert moves == answers(Random, [0] * 399, steps=400, reservation=0.97, seed=1)
    assert moves != answers(Random, [0] * 399, steps=400, reservation=0.97, seed=2)
    assert answers(Random, [100])[-1] == "accept"


def test_rv_fitter_finds_a_linear_opponents_value_and_aims_for_its_nash_point():
    game = seated(ReservationFitter, steps=21)
    for step in range(12):
        game.offer([3 * step])  # its demand falls from 1 to 0.4 over twenty steps
    assert game.agent.estimate == pytest.approx(0.4, abs=0.02)
    for step in range(12, 20):
        if game.ending is None:
            game.offer([3 * step])
    # The floor is share 40, so the targets in steps 19 and 20 are .536 and .4; step 18's offer was 54.
    assert game.ending.agreement == (54,)


@pytest.mark.parametrize("agent", ALL)
def test_it_walks_away_when_nothing_is_worth_its_reservation_value(agent):
    assert seated(agent, reservation=1.5).moves == [WalkAway()]


@pytest.mark.parametrize("agent", ALL)
def test_in_a_single_step_it_makes_a_rational_offer(agent):
    (move,) = seated(agent, steps=1).moves
    assert isinstance(move, Offer) and move.outcome[0] >= 20
