"""The paper's equations, each on an example small enough to work out in the comments."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest

from negobus import Accept, Domain, Front, Offer, Ranking, Utility
from negobus.preferences.estimation import Knots
from negobus.testing import Sparring
from negobus_agents.ava import (
    AvaPaper,
    FrequencyModel,
    NashBidding,
    accepts,
    linear_program_utility,
    target_utility,
)
from negobus_agents.ava.acceptance import conceding_factor
from negobus_schemas.scenario import Additive, DiscreteIssue, RealIssue, Table
from tests.harness import SHARED, needs_corpus
from tests.users import JOB, genius, ranking_of, truth

MENU = Domain([DiscreteIssue("food", ("soup", "pie", "fish")), DiscreteIssue("drink", ("tea", "ale"))])


def observed(*offers, domain=MENU):
    model = FrequencyModel(domain)
    for offer in offers:
        model.observe(offer)
    return model


def slack(utility, outcomes):
    """Eq. 10 with each z as small as eq. 11 and 12 allow."""
    return np.maximum(0, -np.diff([utility(outcome) for outcome in outcomes])).sum()


def test_eq_2_to_7_weights_and_evaluations_merge_into_one_worth_for_each_value():
    # w = (0.6, 0.4), v_food = (0, 0.5, 1), v_drink = (0.25, 1), so φ = (0, 0.3, 0.6, 0.1, 0.4).
    utility = Knots(MENU, MENU.encode([])).utility(np.array([0, 0.3, 0.6, 0.1, 0.4]))
    assert utility.spec == Additive((Table(0.6, (0, 0.5, 1)), Table(0.4, (0.25, 1))))
    assert utility(("pie", "tea")) == pytest.approx(0.4)


def test_eq_8_to_14_have_one_solution_when_the_ranking_forces_every_worth():
    # With no slack, soup ≥ pie ≥ fish ≥ soup, so all three are equal and the best outcome's is 1.
    food = Domain(MENU.issues[:1])
    utility = linear_program_utility(food, Ranking((("soup",), ("fish",), ("pie",), ("soup",))))
    assert utility.listed() == pytest.approx([1, 1, 1])


def test_eq_10_to_12_remove_a_contradiction_with_a_tie():
    # The first pair says ale ≥ tea, and the last says tea ≥ ale. F is 0 only where the two are equal.
    outcomes = (("soup", "tea"), ("soup", "ale"), ("pie", "ale"), ("pie", "tea"))
    utility = linear_program_utility(MENU, Ranking(outcomes))
    assert utility(("fish", "tea")) == pytest.approx(utility(("fish", "ale")))
    assert slack(utility, outcomes) == pytest.approx(0, abs=1e-9)
    assert utility(("pie", "tea")) == pytest.approx(1)


@pytest.mark.parametrize("size", [2, 10, 180])
def test_eq_11_13_and_14_hold_at_the_solution(size):
    ranking = ranking_of(truth(JOB), size)
    utility = linear_program_utility(Domain(JOB.issues), ranking)
    assert slack(utility, ranking.outcomes) == pytest.approx(0, abs=1e-6)
    assert all(term.weight * score >= 0 for term in utility.spec.terms for score in term.scores)
    assert utility(ranking.outcomes[-1]) == pytest.approx(1)


def test_of_all_solutions_it_takes_the_one_with_the_widest_margin():
    # Three outcomes from 0 to 1 leave two margins, and the narrower is widest when both are 1/2.
    food = Domain(MENU.issues[:1])
    utility = linear_program_utility(food, Ranking((("fish",), ("soup",), ("pie",))))
    assert utility.listed() == pytest.approx([0.5, 1, 0])


def test_a_forced_tie_does_not_tie_the_other_pairs():
    outcomes = (("soup", "tea"), ("soup", "ale"), ("pie", "ale"), ("pie", "tea"), ("fish", "tea"))
    soup, _, _, pie, fish = map(linear_program_utility(MENU, Ranking(outcomes)), outcomes)
    assert min(pie - soup, fish - pie) > 0.2


@pytest.mark.parametrize("seed", range(5))
def test_eq_5_no_outcome_is_rated_above_the_best(seed):
    ranking = ranking_of(truth(JOB), 10, seed)
    assert linear_program_utility(Domain(JOB.issues), ranking).maximum == pytest.approx(1)


def test_it_solves_after_the_process_has_used_highs_with_two_threads():
    def both():
        theirs = highspy.Highs()
        theirs.setOptionValue("threads", 2)
        theirs.addCol(1, 0, 1, 0, [], [])
        assert theirs.run() == highspy.HighsStatus.kOk
        return linear_program_utility(Domain(JOB.issues), ranking_of(truth(JOB), 10))

    with ThreadPoolExecutor(1) as thread:  # so that no other test meets the two threads
        assert thread.submit(both).result().maximum == pytest.approx(1)


def test_a_failed_solve_is_an_error(monkeypatch):
    stunted = highspy.Highs()
    stunted.setOptionValue("presolve", "off")
    stunted.setOptionValue("simplex_iteration_limit", 0)
    monkeypatch.setattr(highspy, "Highs", lambda: stunted)
    with pytest.raises(RuntimeError, match="HiGHS did not solve"):
        linear_program_utility(Domain(JOB.issues), ranking_of(truth(JOB), 10))


def test_eq_15_hardheadedness():
    # Three turns after the first change 0, 1 and 2 values: h = 1 − 3 / (2 × 3).
    assert observed(("soup", "tea"), ("soup", "tea"), ("pie", "tea"), ("fish", "ale")).hardheadedness == 0.5
    assert observed(("soup", "tea")).hardheadedness == 1
    # Two values change, and ten turns later that is forgotten.
    assert observed(("soup", "tea"), *[("pie", "ale")] * 10).hardheadedness == pytest.approx(0.9)
    assert observed(("soup", "tea"), *[("pie", "ale")] * 11).hardheadedness == 1


FOUR_OFFERS = [("soup", "tea"), ("soup", "tea"), ("pie", "tea"), ("fish", "ale")]


def test_eq_16_and_17_gini_weights():
    # Food: (4 + 1 + 1) / 16 = 6/16. Drink: (9 + 1) / 16 = 10/16. They happen to sum to 1.
    assert observed(*FOUR_OFFERS).weights == pytest.approx([6 / 16, 10 / 16])
    # Food: (4 + 1) / 9. Drink: 9/9. Their sum is 14/9.
    assert observed(*FOUR_OFFERS[:3]).weights == pytest.approx([5 / 14, 9 / 14])


def test_eq_18_evaluations():
    model = observed(*FOUR_OFFERS)
    assert model.evaluations == pytest.approx([1, 1 / 2, 1 / 2, 1, 1 / 3])
    # 6/16 × 1/2 + 10/16 × 1/3 = 19/48.
    assert model(MENU.encode([("pie", "ale"), ("soup", "tea")])) == pytest.approx([19 / 48, 1])


def test_a_number_counts_for_the_knots_around_it():
    # The knots are 0, 2, 4, 6 and 8. An offer of 2.5 counts 3/4 for 2 and 1/4 for 4.
    model = observed((2.5,), (8.0,), domain=Domain([RealIssue("price", 0, 8)]))
    assert model.evaluations == pytest.approx([0, 0.75, 0.25, 0, 1])


@pytest.mark.parametrize(
    ("time_left", "h", "c"),
    [(1, 0, 13), (0.11, 1, 13), (0.1, 0.6, 10), (1 - 0.9, 0.61, 7), (0.001, 0.2, 10), (0.001, 1, 7)],
)
def test_eq_20_conceding_factor(time_left, h, c):
    assert conceding_factor(time_left, h) == c


@pytest.mark.parametrize(
    ("time_left", "h", "target"),
    [
        (1, 1, 0.9),
        (0.5, 1, 0.876844),  # 0.9 − 0.30103 / 13
        (0.1, 0.5, 0.8),  # 0.9 − 1 / 10
        (0.01, 0.5, 0.7),  # 0.9 − 2 / 10
        (0.01, 0.9, 0.614286),  # 0.9 − 2 / 7
        (0, 0.9, -math.inf),
    ],
)
def test_eq_19_target(time_left, h, target):
    assert target_utility(time_left, h) == pytest.approx(target, abs=1e-6)


def test_the_acceptance_conditions():
    assert accepts(0.85, target=0.8, next_bid=0.9, reservation=0)
    assert accepts(0.75, target=0.8, next_bid=0.7, reservation=0)
    assert not accepts(0.75, target=0.8, next_bid=0.9, reservation=0)
    assert not accepts(0.3, target=-math.inf, next_bid=0.2, reservation=0.31)


def test_it_accepts_late_what_it_refused_early():
    # Worth 0.35 × 0.6 + 0.35 × 0.8 + 0.2 + 0.1 = 0.79. With h = 1 the target is 0.9 − 0.96 / 13 = 0.826
    # with 11% of the time left, and 0.9 − 1 / 7 = 0.757 with 10%.
    game = Sparring(AvaPaper, JOB, seat=0, steps=101)
    while game.ending is None:
        game.offer(("60k", "two", "30 days", "in three months"))
    assert game.moves.index(Accept()) == 90


def test_it_offers_its_best_for_a_fifth_of_the_time_and_then_bids_above_its_target():
    utility, game = truth(JOB), Sparring(AvaPaper, JOB, seat=0, steps=101, reservation=0.1)
    while game.ending is None:
        game.offer(utility.worst)
    assert game.moves[:20] == [Offer(utility.best)] * 20
    assert game.moves[20] != Offer(utility.best)
    for step, move in enumerate(game.moves[20:100], 20):
        assert utility(move.outcome) >= 0.9 + math.log10(1 - step / 100) / (13 if step < 90 else 7)


class Scripted:
    """Stands in for the random generator: each round's 100 bids are one position in the sorted outcomes."""

    def __init__(self):
        self.position, self.place, self.draws = 0, 0, []

    def integers(self, *args):
        self.draws.append(args)
        return self.place if len(args) == 1 else np.full(args[2], self.position)


@pytest.fixture
def line():
    """Outcome n of 200 is worth n / 199, and the opponent has offered each once."""
    domain = Domain([DiscreteIssue("n", tuple(range(200)))])
    utility = Utility(domain, Additive((Table(1.0, tuple(n / 199 for n in range(200))),)))
    opponent, script = observed(*((n,) for n in range(200)), domain=domain), Scripted()
    return NashBidding(utility, opponent, script), opponent, script


def test_a_round_draws_100_bids_from_above_the_target_and_one_of_the_top_five(line):
    bidding, _, script = line
    for script.position in (150, 190, 160, 180, 170, 155):
        bidding.bid(0.75)
    assert script.draws[-2:] == [(150, 200, 100), (5,)]  # 149 / 199 < 0.75 < 150 / 199
    assert [bidding.bid(0.75) for script.place in range(5)] == [(190,), (180,), (170,), (160,), (155,)]


def test_a_round_keeps_the_bid_with_the_best_nash_product():
    # The opponent's utility is 1/2 for each of soup and tea. Products: soup and tea 0.3 × 1, pie and tea 0.5 × 1/2,
    # soup and ale 0.7 × 1/2, and 0 or less than those for the rest but fish and tea, 0.6 × 1/2.
    utility = Utility(MENU, Additive((Table(1, (0.2, 0.4, 0.5)), Table(1, (0.1, 0.5)))))
    bidding = NashBidding(utility, observed(("soup", "tea")), np.random.default_rng(0))
    assert bidding.bid(0) == ("soup", "ale")
    assert bidding.kept == pytest.approx({("soup", "ale"): 0.35})


def test_a_full_list_gives_up_its_worst_bid_only_for_a_better_one(line):
    bidding, _, script = line
    for script.position in (*range(50, 150), 10, 199):
        bidding.bid(0)
    assert sorted(bidding.kept) == [(n,) for n in (*range(51, 150), 199)]


def test_kept_bids_are_scored_again_every_tenth_round(line):
    bidding, opponent, script = line
    script.position = 199
    bidding.bid(0)
    opponent.observe((0,))  # which halves every other value's evaluation
    script.position, scores = 100, []
    for _ in range(9):
        bidding.bid(0)
        scores.append(bidding.kept[199,])
    assert scores == [1] * 8 + [0.5]


@needs_corpus
def test_our_distances_are_the_twenty_of_table_3():
    table = json.loads((SHARED / "appendix_a.json").read_text())
    scenario = genius("party", table["domain"], *table["profiles"])
    utilities = truth(scenario, 0), truth(scenario, 1)
    front = Front(*utilities)
    points = [[utility(row["outcome"]) for utility in utilities] for row in table["rows"]]
    ours = [d for p in points for d in (front.distance(p), math.dist(p, front.points[front.nash()]))]
    assert len(ours) == 20
    assert ours == pytest.approx(
        [row["paper"][k] for row in table["rows"] for k in ("pareto", "nash")], abs=1e-5
    )
    exact = [row[key] for row in table["rows"] for key in ("distance_to_pareto", "distance_to_nash")]
    assert ours == pytest.approx(exact, abs=1e-9)
