from collections import Counter

import pytest

from negobus.rules.user import User
from tests.users import JOB, NUMERIC, truth

UTILITY = truth(JOB)


@pytest.mark.parametrize("scenario", [JOB, NUMERIC])
@pytest.mark.parametrize("size", [2, 3, 50])
def test_a_ranking_runs_from_the_worst_outcome_to_the_best(scenario, size):
    utility = truth(scenario)
    ranking = User(utility, size, 0, 1).first_ranking
    assert len(set(ranking)) == len(ranking) == size
    assert (ranking[0], ranking[-1]) == (utility.worst, utility.best)
    assert list(ranking) == sorted(ranking, key=utility)


def test_a_ranking_holds_no_more_than_all_outcomes():
    ranking = User(UTILITY, 1_000, 0, 1).first_ranking
    assert len(set(ranking)) == len(ranking) == 180


def test_the_seed_decides_the_draw_and_every_outcome_is_as_likely():
    assert User(UTILITY, 10, 0, 5).first_ranking == User(UTILITY, 10, 0, 5).first_ranking
    drawn = Counter(o for seed in range(400) for o in User(UTILITY, 22, 0, seed).first_ranking[1:-1])
    expected = 400 * 20 / 178
    assert len(drawn) == 178
    assert sum((count - expected) ** 2 / expected for count in drawn.values()) < 240  # chi-square, p = 0.001


def test_answers_put_each_outcome_at_its_true_place_and_cost_once():
    user = User(UTILITY, 5, 0.25, 1)
    ranking = list(user.first_ranking)
    for outcome in map(UTILITY.domain.at, range(180)):
        rank, fee = user.rank(outcome)
        assert fee == (0 if outcome in ranking else 0.25)
        if fee:
            ranking.insert(rank, outcome)
        assert ranking[rank] == outcome
        assert user.rank(outcome) == (rank, 0)
    assert ranking == sorted(ranking, key=UTILITY)
    assert (ranking[0], ranking[-1]) == (UTILITY.worst, UTILITY.best)
