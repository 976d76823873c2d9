"""Three seats from end to end: a real run with memory, and all that reads it."""

from itertools import product

import pytest

from negobus import Accept, InputError, Offer, load_scenario, run
from negobus.scenarios.generators import additive
from negobus.scenarios.writing import FORMATS, save_scenario
from negobus.testing import Sparring
from negobus_agents.baselines.simple import Hardliner
from negobus_services.analysis.scenario.summary import Summary
from tests.harness import json_lines
from tests.stored_runs import printed, refused

(THREE,) = additive(1, 1, issues=2, values=4, seats=3)
COUNTING = """
from negobus import Accept, Agent, Offer

class Counting(Agent):
    multilateral = True

    def respond(self, turn):
        if turn.step == 3:
            return Accept()
        return Offer(self.domain.at(self.memory.get("played", 0)))

    def on_end(self, end):
        self.memory["played"] = self.memory.get("played", 0) + 1
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_scenario(THREE, tmp_path_factory.mktemp("three"))[0].parent


@pytest.fixture(scope="module")
def played(tmp_path_factory, folder):
    file = tmp_path_factory.mktemp("agent") / "counting.py"
    file.write_text(COUNTING)
    settings = {"seats": 3, "steps": 5, "repeats": 2, "carry_memory": True, "fresh_reservations": True}
    return run.tournament(
        [f"counting={file}", "micro", "tit-for-tat"], folder, progress=False, seed=1, **settings
    )


def test_the_run_verifies_and_each_seat_replays_from_its_stored_memory(played):
    rows = list(played.rows())
    assert len(rows) == 6 * 3 * 2 and played.verify() == [] and not any(row["fault"] for row in rows)
    last = next(row for row in reversed(rows) if row["agents"][0] == "counting")
    assert played.trace(last["id"])[0]["outcome"] == {"issue1": "v1", "issue2": "v2"}
    for id, seat in product((0, last["id"]), range(3)):
        assert played.replay(id, seat)["same"]
    with pytest.raises(InputError, match="ava plays only with two seats"):
        played.replay(0, 0, "ava")


def test_figures_show_each_seat_and_each_curve(played):
    assert [axes.get_title()[:8] for axes in played.plot(negotiation=0).axes] == [
        "To count",
        "To micro",
        "To tit-f",
    ]
    drawn = {line.get_label(): line.get_ydata().tolist() for line in played.plot(learning=True).axes[0].lines}
    assert drawn["micro"] == [line["mean"] for line in played.by_position() if line["agent"] == "micro"]


def test_play_seats_the_agents_on_the_profiles_in_the_order_given(folder):
    profiles = ["side3", "side1", "side2"]
    (row,) = json_lines("play", "conceder", "linear", "random", "--profiles", *profiles, "--scenario", folder)
    assert row["profiles"] == profiles and row["agents"] == ["conceder", "linear", "random"]
    scenario = load_scenario(folder, profiles=profiles)
    assert row["reservation"] == [profile.reservation for profile in scenario.profiles]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["linear", "linear", "linear", "linear"], "3 profiles, too few for 4 seats"),
        (["linear", "linear", "linear", "--profiles", "side1", "side2"], "3 seats, but --profiles names 2"),
        (["--profiles", "side1", "nobody", "linear", "linear"], "no profile 'nobody'"),
        (["linear", "linear"], "Choose two with --profiles P Q"),
    ],
)
def test_profiles_that_do_not_fit_the_seats_are_refused(arguments, advice, folder):
    assert advice in refused("play", *arguments, "--scenario", folder)


def test_a_tournament_that_lacks_seats_for_the_profiles_says_how_to_add_them(folder, tmp_path):
    agents = ["--agent", "linear", "--agent", "micro", "--agent", "random"]
    assert "--seats N" in refused("tournament", *agents, "--scenario", folder, "--out", tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_twelve_profiles_are_written_and_read_in_their_order(format, tmp_path):
    (scenario,) = additive(1, 2, issues=2, values=3, seats=12)
    save_scenario(scenario, tmp_path, format)
    was, now = Summary(scenario), Summary(load_scenario(tmp_path, seats=None))
    assert now.floor == pytest.approx(was.floor) and now.point("Nash") == pytest.approx(was.point("Nash"))


def test_a_summary_has_every_profile(folder, tmp_path):
    shown = printed("scenario", "show", folder, "--plot", tmp_path / "space.html").stdout
    assert "side3" in shown and "Nash" in shown and "side3" in (tmp_path / "space.html").read_text()


def test_in_sparring_you_move_for_every_other_seat():
    sparring = Sparring(Hardliner, THREE, seat=2, seats=3)
    best = sparring.agent.utility.best
    assert sparring.offer(sparring.agent.utility.worst) is None and sparring.accept() == Offer(best)
    assert sparring.offer(best) is None and sparring.accept() == Accept()
    assert sparring.ending.agreement == best and sparring.ending.steps == 2


@pytest.mark.parametrize("agent", ["micro", "tit-for-tat"])
def test_a_reciprocal_baseline_concedes_only_as_all_the_others_do(agent):
    def demand(conceding):
        sparring = Sparring(agent, THREE, seat=2, seats=3, reservation=0.0)
        rising = sparring.agent.utility.sorted_outcomes
        for step, seat in product(range(7), range(2)):
            sparring.offer(rising[step if seat < conceding else 0])
        return min(sparring.agent.utility(move.outcome) for move in sparring.moves)

    assert demand(0) == demand(1) > demand(2)
