import subprocess
import sys
import warnings

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as pettingzoo_test

from negobus import Agent, Domain, InputError, Offer, Utility, WalkAway, load_scenario, run
from negobus.envs import PolicyAgent, gym_env, pettingzoo_env
from negobus.scenarios.generators import additive
from negobus_agents.baselines.simple import Hardliner
from negobus_schemas.scenario import Additive, DiscreteIssue, Profile, Scenario, Table
from tests.harness import needs_negmas

JOB = load_scenario("job_offer")
MANY = [*additive(3, 1), "used_bike"]


def policy(observation):
    """Every feature counts, so that any change in one shows in the moves."""
    return 20 - int(observation[0] * 12) - int(np.abs(observation).sum() * 1000) % 4


def episode(env, act=policy, seed=None):
    """The observations, the reward and the last `info`."""
    observations, ended = [env.reset(seed=seed)[0]], False
    while not ended:
        observation, reward, ended, truncated, info = env.step(act(observations[-1]))
        assert not truncated and (ended or reward == 0) and observation in env.observation_space
        observations.append(observation)
    return observations, reward, info


@pytest.mark.parametrize("rules", ["private", "anl2024", "uncertain"])
def test_the_environments_pass_their_libraries_checks(rules):
    settings = {"steps": 6, "rules": rules, "fresh_reservations": True}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym_env(MANY, ["random", 'boulware{"e": 0.5}'], **settings), skip_render_check=True)
        pettingzoo_test.api_test(pettingzoo_env(MANY, **settings), num_cycles=20)
    pettingzoo_test.seed_test(lambda: pettingzoo_env(MANY, **settings), num_cycles=20)


def test_there_is_a_seat_for_each_profile():
    four = list(additive(2, 1, issues=2, seats=4))
    assert len(pettingzoo_env(four).possible_agents) == 4
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym_env(four, ["random", "conceder"], steps=6), skip_render_check=True)
        pettingzoo_test.api_test(pettingzoo_env(four, steps=6), num_cycles=20)
    with pytest.raises(InputError, match="job_offer has 2 profiles, but the environment has 4 seats"):
        pettingzoo_env([*four, JOB])
    with pytest.raises(InputError, match="ava plays only with two seats"):
        gym_env(four, "ava")


def test_an_acceptance_leaves_the_seats_own_last_offer_as_it_was():
    own = Profile("own", Additive((Table(1.0, (0.0, 0.5, 0.75, 1.0)),)))
    env = pettingzoo_env(Scenario("line", (DiscreteIssue("x", tuple("abcd")),), (own,) * 3), steps=9)
    env.reset(seed=1)
    for demand in (10, 15, 15, 15):  # seat 0 offers b, seat 1 offers c, and the other two accept
        last = env.last()[0]
        env.step(demand)
    assert last[-1] == 0.5 and env.rewards == dict.fromkeys(env.possible_agents, 0.75)
    env.reset(seed=1)
    for demand in (10, 10, 20):  # seat 1 accepts b, and seat 2 offers d
        env.step(demand)
    env.step(20)
    assert env.last()[0][[1, 4, 5, 8]].tolist() == [0.5, 1, 0.5, -1]


def test_a_policy_scores_in_a_tournament_what_it_scored_in_the_environment():
    class Trained(PolicyAgent):
        def act(self, observation):
            return 20 - int(observation[0] * 12) - int(np.abs(observation).sum() * 1000) % 4  # as `policy`

    played = run.tournament([Trained, "linear"], "used_bike", steps=15, progress=False)
    profiles = [profile.name for profile in load_scenario("used_bike").profiles]
    rows = list(played.rows())
    assert len(rows) == 4
    for row in rows:
        seat = row["agents"].index("Trained")
        env = gym_env("used_bike", "linear", 15, seat=seat, profile=profiles.index(row["profiles"][seat]))
        _, reward, info = episode(env)
        assert (reward, info["agreement"], info["steps"]) == (
            row["advantages"][seat],
            row["agreement"],
            row["steps"],
        )


def test_the_observation_holds_the_advantages_of_the_offers():
    values = ("a", "b", "c", "d", "e")
    own = Profile("own", Additive((Table(1.0, (0.0, 0.4, 0.6, 0.8, 1.0)),)), 0.2, 0.9)
    scenario = Scenario("line", (DiscreteIssue("x", values),), (own, own))

    class Scripted(Agent):
        def respond(self, turn):
            return Offer(("bcab"[turn.step],))

    env = gym_env(scenario, Scripted, steps=4, seat=1)
    observations, reward, info = episode(env, lambda o: 15 if o[0] < 1 else 5)
    assert observations[0] == pytest.approx([0, 1, 0.2, 0.9, 0.25, -1, 0.25, 0.25, -1])
    assert observations[2] == pytest.approx([2 / 3, 1, 0.2, 0.9, -0.25, 0.5, 0.25, 0.5, 0.75])
    assert (info["agreement"], reward) == ({"x": "b"}, pytest.approx((0.4 * 0.9 - 0.2) / 0.8))


def test_episodes_draw_every_scenario_opponent_and_seat_and_follow_the_seed():
    def draws(seed):
        env = gym_env(MANY, ["linear", "random"], steps=3)
        episodes = [episode(env, seed=None if number else seed) for number in range(100)]
        return [(info["scenario"], info["opponent"], seen[0][1]) for seen, _, info in episodes]

    assert len(set(draws(1))) == 4 * 2 * 2
    assert draws(1) == draws(1) != draws(2)


def test_an_opponent_that_ends_it_in_the_opening_turn_ends_the_first_step():
    quitter = type("Quitter", (Agent,), {"respond": lambda *_: WalkAway()})
    env = gym_env(JOB, quitter, seat=1)
    observations, reward, info = episode(env)
    assert (len(observations), reward, info["ending"]) == (2, 0, "walk_away")
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("seat", [0, 1])
def test_the_opponent_is_told_of_the_ending_once_whoever_moves_last(seat):
    endings = []
    told = type("Told", (Hardliner,), {"on_end": lambda _, end: endings.append(end.ending)})
    episode(gym_env(JOB, told, steps=2, seat=seat), lambda _: 20)
    assert endings == ["deadline"]


def test_an_opponents_exception_ends_the_episode_with_a_warning():
    broken = type("Broken", (Agent,), {"respond": lambda *_: 1 / 0})
    with pytest.warns(UserWarning, match="Broken faulted.*ZeroDivisionError"):
        assert episode(gym_env(JOB, broken, seat=0))[2]["ending"] == "fault"


def test_a_learner_may_bring_its_own_observations_and_actions():
    class Own(PolicyAgent):
        observation_space = classmethod(lambda cls: Box(0, 100, (1,)))
        action_space = classmethod(lambda cls: Box(0, 1, (1,)))

        def observe(self, turn):
            return np.array([len(self.offers)], np.float32)

        def move_for(self, action, turn):
            return Offer(self.utility.at_least(action[0]))

    env = gym_env(JOB, "hardliner", steps=3, seat=1, learner=Own, render_mode="ansi")
    observations, _, _ = episode(env, lambda _: np.ones(1))
    assert [o[0] for o in observations] == [1, 3, 5, 5]
    assert env.action_space == Box(0, 1, (1,)) and env.render().count("offer") == 6


def test_an_opponent_that_asks_the_predictor_gets_one():
    assert episode(gym_env(JOB, "renting", steps=5, rules="anl2024"), lambda _: 20)[2]["ending"] != "fault"


def test_a_negmas_negotiator_is_an_opponent():
    needs_negmas()
    from negmas.sao import AspirationNegotiator

    assert episode(gym_env(JOB, AspirationNegotiator, steps=10))[2]["ending"] == "agreement"


def test_each_seat_of_pettingzoo_is_paid_its_own_advantage():
    env, paid = pettingzoo_env(JOB, steps=1, profile=0), {}
    env.reset(seed=0)
    for name in env.agent_iter():
        _, paid[name], ended, _, info = env.last()
        env.step(None if ended else {"seat_0": 10, "seat_1": 0}[name])
    assert info["ending"] == "agreement"
    domain = Domain(JOB.issues)
    for name, profile in zip(env.possible_agents, JOB.profiles, strict=True):
        utility, floor = Utility(domain, profile.utility), profile.reservation
        gain = utility(info["agreement"]) * profile.discount - floor
        assert paid[name] == pytest.approx(gain / (utility.maximum - floor))


@pytest.mark.parametrize("action", [-1, 21, 0.5])
def test_an_action_outside_the_space_is_refused(action):
    env = gym_env(JOB, "linear")
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 20"):
        env.step(action)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scenario": "nowhere"}, "there is no folder nowhere"),
        ({"scenario": []}, "at least one scenario"),
        ({"scenario": [3]}, "3 is not a scenario"),
        ({"opponent": []}, "at least one opponent"),
        ({"opponent": "boulwar"}, "Did you mean boulware"),
        ({"opponent": "renting"}, "only under anl2024"),
        ({"opponent": 'linear{"x": 1}'}, "wrong parameters"),
        ({"steps": 0}, "steps must be"),
        ({"seat": 2}, "seat must be 0, 1 or None"),
        ({"rules": "open"}, "rules must be one of"),
        ({"learner": Agent}, "subclass of PolicyAgent"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        gym_env(**{"scenario": JOB, "opponent": "linear"} | change)


def test_a_policy_agent_needs_neither_library():
    code = "import sys, negobus.envs; sys.exit(bool({'gymnasium', 'pettingzoo'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
