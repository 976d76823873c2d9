import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from negobus import Domain, Ranking
from negobus.preferences.estimation import Belief, estimate_utility
from negobus.preferences.estimation.truncation import truncate
from negobus.scenarios.generators import additive
from negobus_schemas.scenario import Additive, DiscreteIssue
from tests.harness import needs_corpus
from tests.users import JOB, NONLINEAR, NUMERIC, genius, ranking_of, truth

UTILITY = truth(JOB)


def agreement(utility, ranking):
    rows = utility.domain.sample_rows(np.random.default_rng(0), 2_000)
    return spearmanr(utility.of_rows(rows), estimate_utility(utility.domain, ranking).of_rows(rows)).statistic


def test_one_inequality_gives_the_moments_of_a_half_normal():
    mean, covariance = truncate(np.array([[1.0, 0.0]]), np.zeros(1), 1e-6)
    assert mean == pytest.approx([math.sqrt(2 / math.pi), 0], abs=0.01)
    assert covariance == pytest.approx(np.diag([1 - 2 / math.pi, 1]), abs=0.01)


def test_several_inequalities_give_the_moments_of_the_samples_that_meet_them():
    rng = np.random.default_rng(1)
    slopes, offsets = rng.normal(size=(5, 3)), rng.random(5)
    samples = rng.normal(size=(200_000, 3))
    kept = samples[(samples @ slopes.T + offsets >= 0).all(axis=1)]
    mean, covariance = truncate(slopes, offsets, 1e-6)
    assert mean == pytest.approx(kept.mean(axis=0), abs=0.05)
    assert covariance == pytest.approx(np.cov(kept.T), abs=0.08)


@needs_corpus
@pytest.mark.parametrize("profile", [0, 1])
@pytest.mark.parametrize(
    ("files", "least"),
    [
        (("party", "party_domain.xml", "party1_utility.xml", "party2_utility.xml"), 0.85),
        (
            (
                "energy_small",
                "EnergySmall-A-domain.xml",
                "EnergySmall-A-prof1.xml",
                "EnergySmall-A-prof2.xml",
            ),
            0.75,
        ),
    ],
)
def test_ten_ranked_outcomes_order_the_papers_domains(files, least, profile):
    utility = truth(genius(*files), profile)
    estimates = (estimate_utility(utility.domain, ranking_of(utility, 10, seed)) for seed in range(20))
    assert np.mean([spearmanr(utility.listed(), e.listed()).statistic for e in estimates]) >= least


@pytest.mark.parametrize("size", [100, 1_000])
def test_a_long_ranking_pins_the_utility_down(size):
    utility = truth(next(additive(1, seed=3)))
    belief = Belief(utility.domain, ranking_of(utility, size))
    assert belief.fitted
    assert np.abs(belief.utility.listed() - utility.listed()).max() < 0.03


def test_two_outcomes_are_enough_to_play():
    assert agreement(UTILITY, ranking_of(UTILITY, 2)) > 0.8


def test_ties_are_no_contradiction():
    ranking = ranking_of(UTILITY, 180)
    assert len({round(UTILITY(outcome), 9) for outcome in ranking.outcomes}) < 170
    belief = Belief(UTILITY.domain, ranking)
    assert belief.fitted
    assert belief.utility.listed() == pytest.approx(UTILITY.listed(), abs=0.01)


def test_a_ranking_with_contradictions_still_gives_the_order():
    outcomes = list(ranking_of(UTILITY, 40).outcomes)
    outcomes[5], outcomes[30] = outcomes[30], outcomes[5]
    outcomes.insert(25, outcomes[12])
    ranking = Ranking(tuple(outcomes))
    assert not Belief(UTILITY.domain, ranking).fitted
    assert agreement(UTILITY, ranking) > 0.8


def test_numeric_issues_are_estimated_with_a_peak_at_the_best_outcome():
    utility = truth(NUMERIC)
    ranking = ranking_of(utility, 20)
    assert agreement(utility, ranking) > 0.97
    assert estimate_utility(utility.domain, ranking).best == (1_000_000, 1.33, "blue")


def test_a_nonlinear_profile_gets_an_additive_estimate():
    utility = truth(NONLINEAR)
    ranking = ranking_of(utility, 200)
    assert isinstance(estimate_utility(utility.domain, ranking).spec, Additive)
    assert agreement(utility, ranking) > 0.4


def test_one_issue_with_thousands_of_ranked_values_keeps_their_order():
    domain = Domain([DiscreteIssue("only", tuple(range(5_000)))])
    order = np.random.default_rng(0).permutation(5_000)
    estimate = estimate_utility(domain, Ranking(tuple((value,) for value in order.tolist())))
    assert (np.diff(estimate.listed()[order]) > 0).all()


def test_the_draws_cover_the_truth_and_narrow_with_more_ranked_outcomes():
    rng, spreads = np.random.default_rng(0), {10: [], 50: []}
    for size, spread in spreads.items():
        covered = []
        for scenario in additive(20, seed=1):
            utility = truth(scenario)
            rows = utility.domain.sample_rows(rng, 50)
            drawn = Belief(utility.domain, ranking_of(utility, size)).draw(rng, rows, 200)
            covered.append(np.abs(drawn.mean(axis=1) - utility.of_rows(rows)) < 2 * drawn.std(axis=1))
            spread.append(drawn.std(axis=1))
        assert np.mean(covered) > 0.85
    assert np.mean(spreads[50]) < np.mean(spreads[10]) / 3


@settings(max_examples=60)
@given(st.lists(st.integers(0, 179), min_size=2, max_size=30), st.floats(-5, 5), st.floats(0, 100))
def test_any_list_of_outcomes_gives_an_estimate_between_its_ends(indices, worst, room):
    outcomes = tuple(map(UTILITY.domain.at, indices))
    room *= outcomes[0] != outcomes[-1]
    estimate = estimate_utility(UTILITY.domain, Ranking(outcomes, worst, worst + room))
    assert [estimate(outcomes[0]), estimate.minimum] == pytest.approx([worst] * 2, abs=1e-9)
    assert [estimate(outcomes[-1]), estimate.maximum] == pytest.approx([worst + room] * 2, abs=1e-9)
