"""`Sparring.replay` gives the stored moves, or says why it cannot."""

import pytest

from negobus import InputError, load_scenario, run
from negobus.testing import Sparring
from negobus_agents.baselines.simple import Hardliner, Random
from negobus_agents.baselines.time_dependent import Boulware

JOB = load_scenario("job_offer")
STEPS = 12


@pytest.fixture(scope="module")
def played():
    """Negotiations 0 and 1 have `random` in seat 0 and `boulware` in seat 1. In 1 the profiles are swapped."""
    agents = ["random", 'boulware{"e": 0.9}']
    return run.tournament(agents, JOB, steps=STEPS, seed=5, progress=False)


def sparring(scenario=JOB, **changes):
    return Sparring(Boulware, scenario, **{"steps": STEPS, "params": {"e": 0.9}} | changes)


def own_moves(trace):
    return sum("action" in line and line["seat"] == 1 for line in trace)


def as_in_0_1(trace):
    return [{key: value for key, value in line.items() if key != "conditions"} for line in trace]


FORMS = {
    "all": lambda played, id: played.trace(id, everything=True),
    "moves only": lambda played, id: played.trace(id),
    "saved by 0.1": lambda played, id: as_in_0_1(played.trace(id, everything=True)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_only_swapped_profiles_are_refused(played, form):
    trace = form(played, 0)
    assert len(sparring().replay(iter(trace))) == own_moves(trace) > 1
    with pytest.raises(InputError, match=r"another profile.*negobus replay"):
        sparring().replay(form(played, 1))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_another_agent_may_answer_the_same_offers(played, form):
    trace = form(played, 0)
    seed = played.trace(0, everything=True)[0]["seeds"][1]
    assert sparring(params={"e": 5}).replay(trace) != sparring().replay(trace)
    assert Sparring(Hardliner, JOB, steps=STEPS, seed=seed).replay(trace)


def test_a_scenario_that_is_swapped_too_replays(played):
    swapped = load_scenario("job_offer", profiles=[profile.name for profile in reversed(JOB.profiles)])
    trace = played.trace(1, everything=True)
    assert len(sparring(swapped).replay(trace)) == own_moves(trace)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 100}, "steps=12, not 100"),
        ({"reservation": 0.01}, "reservation=.*, not 0.01"),
        ({"rules": "anl2024"}, "rules='private', not 'anl2024'"),
        ({"params": None}, "params={'e': 0.9}, not {}"),
    ],
)
def test_other_conditions_are_named(played, change, message):
    with pytest.raises(InputError, match=message):
        sparring(**change).replay(played.trace(0, everything=True))


def test_another_seed_is_refused_for_an_agent_that_draws_from_it(played):
    trace = played.trace(0, everything=True)
    assert Sparring(Random, JOB, seat=0, steps=STEPS, seed=trace[0]["seeds"][0]).replay(trace)
    with pytest.raises(InputError, match=f"seed={trace[0]['seeds'][0]}, not 0"):
        Sparring(Random, JOB, seat=0, steps=STEPS).replay(trace)
