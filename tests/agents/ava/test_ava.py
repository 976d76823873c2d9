"""The improved Ava and its parts, and what holds of both Avas."""

import msgspec
import numpy as np
import pytest

from negobus import Accept, Domain, Offer, Ranking, Turn, WalkAway
from negobus.errors import InputError
from negobus.preferences.analysis import undominated
from negobus.rules.turns import opponent
from negobus.scenarios.generators import additive, anl2024
from negobus.testing import Sparring
from negobus_agents.ava import Ava, AvaPaper, Belief, FrequencyModel, best_question, near_front
from negobus_agents.ava.timing import Timing
from negobus_schemas.scenario import Additive, DiscreteIssue
from tests.users import JOB, NONLINEAR, NUMERIC, ranking_of, truth

OPPOSED = next(additive(1, seed=2, conflict=0.9))
HUGE = next(additive(1, seed=2, issues=30, values=6))
ONE_ISSUE = next(scenario for scenario in anl2024(10, seed=1) if len(scenario.issues) == 1)


def with_profiles(scenario, **changes):
    profiles = tuple(msgspec.structs.replace(profile, **changes) for profile in scenario.profiles)
    return msgspec.structs.replace(scenario, profiles=profiles)


def spar(agent, scenario, seat, lowest=0.6, **options):
    """Against an opponent that comes down to `lowest` and never accepts. Gives the game and each move."""
    game = Sparring(agent, scenario, seat=seat, steps=20, **options)
    other = truth(scenario, opponent(seat))
    played = [(move, getattr(move, "outcome", None), game.agent.utility) for move in game.moves]
    for target in np.linspace(1, lowest, 20):
        if game.ending is None and (move := game.offer(offer := other.at_least(target))):
            played.append((move, getattr(move, "outcome", offer), game.agent.utility))
    return game, played


@pytest.mark.parametrize("agent", [Ava, AvaPaper])
@pytest.mark.parametrize("rules", ["private", "uncertain"])
@pytest.mark.parametrize("scenario", [JOB, OPPOSED, NUMERIC, NONLINEAR, ONE_ISSUE], ids=lambda s: s.name)
def test_neither_offers_or_accepts_below_its_reservation_value(agent, rules, scenario):
    for seat, share in ((0, 0.95), (1, 0.6), (0, 0.3)):
        reservation = share * truth(scenario, seat).maximum
        game, played = spar(agent, scenario, seat, rules=rules, reservation=reservation)
        assert game.ending.fault is None
        assert isinstance(played[0][0], Offer | Accept)
        for move, outcome, estimate in played:
            assert isinstance(move, WalkAway) or estimate(outcome) >= reservation
        assert rules == "private" or isinstance(game.agent.utility.spec, Additive)


@pytest.mark.parametrize("agent", [Ava, AvaPaper])
def test_both_walk_away_when_no_outcome_is_worth_having(agent):
    assert Sparring(agent, JOB, seat=0, rules="uncertain", reservation=1.5).moves == [WalkAway()]


@pytest.mark.parametrize("agent", [Ava, AvaPaper])
def test_both_take_a_last_offer_that_beats_their_reservation_value(agent):
    offer = ("70k", "one", "26 days", "next week")  # 0.085 + 0.0825 + 0.3 = 0.4675 to the employer
    assert Sparring(agent, JOB, steps=1, reservation=0.46).offer(offer) == Accept()
    assert Sparring(agent, JOB, steps=1, reservation=0.47).offer(offer) != Accept()


@pytest.mark.parametrize("agent", [Ava, AvaPaper])
def test_a_seed_gives_one_play(agent):
    first, second = (spar(agent, OPPOSED, 0, rules="uncertain", seed=3)[0] for _ in range(2))
    assert (first.moves, first.questions) == (second.moves, second.questions)


def test_ava_plays_a_space_too_large_to_list():
    own, other = truth(HUGE), truth(HUGE, 1)
    too_much = own(other.best) + 0.1  # so that it cannot end by accepting
    game = Sparring(Ava, HUGE, seat=0, rules="uncertain", steps=10, ranking=100, reservation=too_much)
    while game.ending is None:
        game.offer(other.best)
    last = game.moves[-1].outcome
    assert own(last) > own(other.best) + 0.1
    assert other(last) > other(own.best) + 0.1


def test_ava_ends_on_a_sure_deal_where_a_better_one_is_unlikely():
    offer = ("70k", "one", "26 days", "next week")
    game = Sparring(Ava, JOB, seat=0, steps=10, reservation=0)
    while game.ending is None:
        game.offer(offer)
    assert game.ending.agreement == offer


@pytest.mark.parametrize(
    ("agent", "name", "value"),
    [(Ava, "e", 0), (Ava, "e", "1"), (Ava, "questions", -1), (Ava, "questions", 1.5), (AvaPaper, "ka", 90)],
)
def test_a_bad_parameter_is_named(agent, name, value):
    with pytest.raises(InputError, match=f"{name} must be .*, not {value!r}"):
        agent(**{name: value})


def test_ava_asks_only_when_a_question_is_worth_its_fee():
    def questions(**options):
        return len(spar(Ava, OPPOSED, 0, rules="uncertain", **options)[0].questions)

    assert questions(elicitation_cost=0.001) > questions(elicitation_cost=0.01)
    assert questions(elicitation_cost=0.3) == 0
    assert questions(elicitation_cost=0.001, ranking=1_000) == 0
    assert questions(elicitation_cost=0, params={"questions": 2}) == 2


def test_ava_leaves_early_when_waiting_can_only_shrink_its_reservation_value():
    game, _ = spar(Ava, with_profiles(OPPOSED, discount=0.3), 0, lowest=1, reservation=0.8)
    assert game.ending.kind == "walk_away"
    assert game.ending.steps <= 5


def test_against_a_clock_the_last_offer_comes_in_time():
    agent = Sparring(Ava, JOB).agent
    agent.steps, agent.seconds = None, 10.0
    timing = Timing(agent)
    moments = [timing.at(Turn("id", 0, step, step / 20, step / 2, None)) for step in range(20)]
    assert [moment.last_offer for moment in moments].index(True) == 17
    assert [moment.too_late for moment in moments].index(True) == 19


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_whole_estimated_front(seed):
    scenario = next(additive(1, seed, issues=6))
    utility = truth(scenario)
    domain, model = utility.domain, FrequencyModel(utility.domain)
    for offer in truth(scenario, 1).near(0.8, 30):
        model.observe(offer)
    rows = domain.rows_at(np.flatnonzero(utility.listed() >= 0.6))
    front = rows[undominated(utility.of_rows(rows), model(rows))]
    found = near_front(utility, model, 0.6)
    assert len(found) <= 200 < len(rows)
    assert utility.of_rows(found).min() >= 0.6
    assert set(map(tuple, front)) <= set(map(tuple, found))


def test_a_question_is_worth_what_knowing_the_better_of_two_equal_deals_would_gain():
    # Nothing tells the two deals apart, so knowing which is better gains half of their mean absolute difference.
    domain = Domain([DiscreteIssue("only", ("worst", "best", "one", "other"))])
    belief = Belief(domain, Ranking((("worst",), ("one",), ("best",))))
    rows, rng = domain.encode([("one",), ("other",)]), np.random.default_rng(0)
    drawn = belief.draw(rng, rows, 20_000)
    expected = drawn.max(axis=0).mean() - drawn.mean(axis=1).max()
    question, gain = best_question(belief, rows, np.ones(2), 0.0, rng)
    assert question == ("other",)
    assert gain == pytest.approx(expected, rel=0.3)
    assert best_question(belief, rows, np.array([1, 0.001]), 0.0, rng)[1] < gain / 20
    assert best_question(belief, rows[:1], np.ones(1), 0.0, rng) is None


def test_answers_to_the_chosen_questions_lead_to_a_better_deal():
    gains = []
    for scenario in additive(15, seed=5):
        utility, rng = truth(scenario), np.random.default_rng(0)
        rows, ranking = utility.domain.sample_rows(rng, 50), ranking_of(utility, 6)
        chosen = []
        for _ in range(7):
            belief = Belief(utility.domain, ranking)
            chosen.append(utility.of_rows(rows)[belief.utility.of_rows(rows).argmax()])
            question, _ = best_question(belief, rows, np.ones(50), 0.0, rng)
            ranking = Ranking(tuple(sorted([*ranking.outcomes, question], key=utility)))
        gains.append(chosen[-1] - chosen[0])
    assert np.mean(gains) > 0.02
