import contextlib
import json
import os
import shutil

import pytest

from negobus import InputError, Offer, WalkAway, run
from negobus_agents.baselines.time_dependent import Boulware
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store, Writer
from tests.harness import ROOT, negobus
from tests.stored_runs import JOB, ROW, store_rows

RELEASED = ROOT / "tests/released/0.1.0/resumable"

AGENTS = """
import os
import time
from negobus import Agent, Offer

class Hasty(Agent):
    '''Its offers depend on its parameter, its seed, the clock, its folder and the order of a set.'''

    def __init__(self, fails_at=None):
        self.fails_at = fails_at

    def respond(self, turn):
        print("thinking")
        if "STOP" in os.environ and turn.step == 1:
            breakpoint()
        if turn.step == self.fails_at:
            raise KeyError("no such plan")
        order = open("letters.txt").read().index(next(iter(set("abcdefghijklmnopqrstuvwxyz"))))
        self.note(order=order)
        time.sleep(0.01)
        place = (order + int(turn.elapsed * 1e6) + int(self.rng.integers(30))) % 30
        return Offer(self.utility.sorted_outcomes[-1 - place])
"""


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A run with a time limit, in which `failing` raises in step 2. It has seat 1 of negotiation 0."""
    folder = tmp_path_factory.mktemp("timed")
    (folder / "hasty.py").write_text(AGENTS)
    (folder / "letters.txt").write_text("abcdefghijklmnopqrstuvwxyz")
    own = {"agent": "hasty.py:Hasty", "directory": str(folder)}
    agents = [own | {"label": "steady"}, own | {"label": "failing", "params": {"fails_at": 2}}, "hardliner"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONHASHSEED", raising=False)
        yield run.tournament(agents, "job_offer", seconds=2, seed=1, out=folder / "run", progress=False)


def released(name, folder):
    shutil.copy(RELEASED / name / "finished/run.sqlite", folder)
    shutil.copy(RELEASED / "own.py", folder)
    return run.open_run(folder)


def find(played, agents, **fields):
    return next(r for r in played.rows() if r["agents"] == agents and fields.items() <= r.items())


NO_LONGER_SHIPPED = {"renting": "name the run's model file with --model", "Partner": "cannot load"}
"""One asked an earlier predictor model, and the other has left the package."""


@pytest.mark.parametrize("rules", ["private", "anl2024", "uncertain"])
def test_every_seat_of_a_run_with_swapped_profiles_repeats_its_moves(rules, tmp_path):
    played = released(rules, tmp_path)
    rows = list(played.rows())
    assert len({tuple(row["profiles"]) for row in rows}) == 2
    with contextlib.chdir(tmp_path):
        for row in rows:
            seats = [move["seat"] for move in played.trace(row["id"])]
            for seat in (0, 1):
                if advice := NO_LONGER_SHIPPED.get(row["agents"][seat].rpartition(":")[2]):
                    with pytest.raises(InputError, match=advice):
                        played.replay(row["id"], seat)
                    continue
                result = played.replay(row["id"], seat)
                assert (result["difference"], result["repeated"]) == (None, seats.count(seat))


def test_a_changed_agent_is_stopped_at_its_first_different_move(tmp_path):
    played, turns = released("private", tmp_path), []
    row = max((r for r in played.rows() if r["agents"][1] == "boulware"), key=lambda r: r["steps"])

    class Changed(Boulware):
        def respond(self, turn):
            turns.append(turn.step)
            self.note(mood="sour")
            return Offer(self.utility.worst) if turn.step >= 2 else super().respond(turn)

    result = played.replay(row["id"], 1, Changed)
    difference = result["difference"]
    assert (result["same"], result["repeated"], difference["step"], turns) == (False, 2, 2, [0, 1, 2])
    assert difference["stored"]["outcome"] == played.trace(row["id"])[5]["outcome"]
    assert difference["replayed"]["outcome"] != difference["stored"]["outcome"]
    assert difference["replayed"]["notes"] == {"mood": "sour"}


@pytest.mark.parametrize("hook", ["on_start", "respond", "on_end"])
def test_an_exception_gives_its_traceback_and_is_a_difference_unless_play_was_over(hook, tmp_path):
    played = released("private", tmp_path)
    id = find(played, ["boulware", "own.py:Haggler"])["id"]
    result = played.replay(id, 0, type("Broken", (Boulware,), {hook: lambda *_: 1 / 0}))
    assert "ZeroDivisionError" in result["traceback"]
    assert result["same"] == (hook == "on_end")
    assert result["same"] or result["difference"]["replayed"]["action"] == "fault"


def test_another_agent_gets_the_stored_parameters_only_if_it_takes_them(timed):
    class Quitter(Boulware):
        def __init__(self, fails_at, e=1):
            super().__init__(e)

        def respond(self, turn):
            return WalkAway()

    assert timed.replay(0, 1, Quitter)["agent"] == 'Quitter{"fails_at":2}'
    assert timed.replay(0, 1, 'linear{"e": 3}')["agent"] == 'linear{"e":3}'


def test_the_command_gives_back_the_clock_the_folder_and_the_hash_seed(timed, tmp_path):
    row = find(timed, ["hardliner", "steady"], ending="deadline")
    done = negobus("replay", timed.folder, row["id"], "--seat=1", "--json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert result["same"] and result["repeated"] > 1
    assert "thinking" in done.stderr


def test_a_stored_fault_is_raised_again_and_a_breakpoint_stops_in_the_agent(timed):
    id, stop = find(timed, ["hardliner", "failing"])["id"], os.environ | {"STOP": "1", "PYTHONHASHSEED": "0"}
    done = negobus("replay", timed.folder, id, "--seat=1", env=stop, input="p self.fails_at * 111\nc\n")
    assert "(Pdb) 222" in done.stdout and "repeats its 2 stored moves" in done.stdout
    assert 'raise KeyError("no such plan")' in done.stderr


def test_a_mended_fault_is_a_difference_and_exits_1(timed):
    id, mended = find(timed, ["hardliner", "failing"])["id"], 'hasty.py:Hasty{"fails_at": null}'
    done = negobus("replay", "run", id, "--seat=1", "--agent", mended, cwd=timed.folder.parent, code=1)
    _, stored, replayed = done.stdout.partition("differs in step 2")[2].splitlines()
    assert "faults: raised KeyError" in stored and "offers" in replayed


def test_the_other_seat_is_told_of_a_fault(timed):
    endings = []

    class Listener(Boulware):
        def respond(self, turn):
            return Offer(self.utility.best)

        def on_end(self, end):
            endings.append(end.ending)

    assert timed.replay(find(timed, ["hardliner", "failing"])["id"], 0, Listener)["same"]
    assert endings == ["fault"]


def test_another_predictor_model_than_the_runs_is_refused(tmp_path):
    played = released("anl2024", tmp_path)
    with Store(tmp_path) as store, Writer(tmp_path, store.settings, store.scenarios) as writer:
        writer.set_meta("predictor", "1-0123456789ab")
    with pytest.raises(InputError, match=r"had the model 1-0123456789ab.* --model"):
        played.replay(find(played, ["renting", "nash-seeker"])["id"], 0)


@pytest.mark.parametrize(
    ("id", "seat", "agent", "message"),
    [
        (999, 0, None, "holds no negotiation 999"),
        (0, 2, None, "--seat must be from 0 to 1"),
        (0, -1, None, "--seat must be from 0 to 1"),
        (0, 0, None, r"no file own.py.*--agent"),
        (0, 0, "exec:node agent.js", "not a Python class"),
        (0, 0, "renting", "cannot play under private rules"),
        (0, 0, 'linear{"speed": 1}', "wrong parameters"),
        (0, 0, Boulware(), "not an object"),
    ],
)
def test_bad_input_names_its_cause(id, seat, agent, message, tmp_path):
    with pytest.raises(InputError, match=message):
        released("private", tmp_path).replay(id, seat, agent)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("submission:abc", "has no sandbox"),
        ("Mine", "given the class Mine in Python"),
        ("human", "not a Python class.*--agent"),
        ("remote:team", "not a Python class.*--agent"),
    ],
)
def test_a_stored_agent_that_cannot_be_loaded_must_be_named(stored, message, tmp_path):
    plan = Plan(Settings.from_flat(entrants=(Entrant(stored), Entrant("linear")), seed=1), [JOB])
    with pytest.raises(InputError, match=message):
        run.open_run(store_rows(tmp_path, plan, [ROW])).replay(0, 0)
