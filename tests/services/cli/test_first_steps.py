"""What a newcomer is told after the usual slips."""

import os
import shutil

import pytest

from negobus_services.predictor.model import SHIPPED
from tests.harness import negobus, refusal

MINE = """\
from negobus import Agent, Offer

class Late(Agent):
    def respond(self, turn):
        return Offer(self.utility.at_least(1 / (2 - turn.step)))

class Forgetful(Agent):
    def respond(self, turn):
        return Offer(self.utility.best)

    def on_end(self, end):
        print(end.utility)
"""
TERMS = "--scenario=job_offer", "--steps=4"


@pytest.fixture(autouse=True)
def workshop(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)


def test_a_file_without_a_class_name_gets_its_classes_listed():
    assert "as in mine.py:Late or mine.py:Forgetful" in refusal("play", "mine.py", "linear", *TERMS)
    assert "there is no file yours.py" in refusal("play", "yours.py", "linear", *TERMS)


def test_check_points_a_class_at_its_error_and_not_at_the_wire():
    said = negobus("check", "mine.py:Late", "--turn-seconds=60", code=1).stdout
    assert "(mine.py, line 5)" in said and "To fix it: Mend the cause that it gives" in said
    assert said.count("it needs an agent that passes both-seats") == 1


def test_a_failing_on_end_is_told_by_play_and_fails_the_check():
    assert "on_end failed" in negobus("play", "mine.py:Forgetful", "linear", *TERMS, "--out=run").stderr
    said = negobus("check", "mine.py:Forgetful", "--only=ending", "--turn-seconds=60", code=1).stdout
    assert "ending: its on_end failed" in said and "no attribute 'utility'" in said


def test_a_tournament_names_its_faults_fits_the_terminal_and_says_where_to_look():
    done = negobus("tournament", "--agent=mine.py:Late", "--agent=hardliner", *TERMS, "--out=my run")
    assert "mine.py:Late, in 4 from #0 on: raised ZeroDivisionError" in done.stdout
    assert "think ms" in done.stdout
    assert done.stderr.splitlines()[-1] == "To see each negotiation: negobus monitor 'my run'"
    narrow = negobus("results", "my run", env=os.environ | {"FORCE_COLOR": "1", "COLUMNS": "80"}).stdout
    assert "think ms" not in narrow and "faults" in narrow.splitlines()[0]
    assert len(narrow.splitlines()[1]) <= 80
    assert "needs two scenarios" in negobus("results", "my run", "--by=pair").stdout


def test_a_models_folder_will_do_and_a_model_that_nobody_asks_is_pointed_out(tmp_path):
    (tmp_path / "model").mkdir()
    shutil.copy(SHIPPED, tmp_path / "model")
    for agent, unused in (("closer", True), ("renting", False)):
        said = negobus("play", agent, "linear", *TERMS, "--rules=anl2024", "--model=model").stderr
        assert ("--model changed nothing" in said) == unused
