"""Questions through a real broker, and across the death of the agent or the referee."""

import contextlib
import json

import pytest

from tests.harness import child, json_lines, refusal, running, wait_for
from tests.users import JOB, truth

FEE = 0.01

ASKER = '''
import asyncio
from pathlib import Path
from negobus import Accept, Agent, Offer

class Asker(Agent):
    """Asks in on_start and twice a turn. Its offers depend on every answer."""

    async def on_start(self):
        await self.ask_user(self.domain.at(7))

    async def respond(self, turn):
        await self.ask_user(self.domain.at(20 + 11 * turn.step))
        if turn.step == 2:
            Path("waiting").touch()
            while not Path("go").exists():
                await asyncio.sleep(0.01)
        position = await self.ask_user(self.domain.at(100 + 13 * turn.step))
        return Accept() if turn.step == 4 else Offer(self.ranking.outcomes[position + 1])
'''
OPTIONS = [
    "--scenario",
    "job_offer",
    "--rules",
    "uncertain",
    "--ranking",
    3,
    "--elicitation-cost",
    FEE,
    "--seed",
    4,
]


def events(run):
    lines = json_lines("trace", run, 0, "--all")
    kept = ("type", "step", "seat", "action", "outcome", "rank", "fee")
    return [{key: line.get(key) for key in kept} for line in lines if line["type"] in ("move", "question")]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "asker.py").write_text(ASKER)
    (folder / "go").touch()
    (row,) = json_lines("play", "a=asker.py:Asker", "hardliner", *OPTIONS, "--out", "run", cwd=folder)
    return row, events(folder / "run")


def test_questions_are_in_the_trace_and_their_fees_in_the_pay_off(undisturbed):
    row, trace = undisturbed
    asked = [event for event in trace if event["type"] == "question"]
    assert [event["fee"] for event in asked] == [FEE] * 11
    assert row["utilities"] == pytest.approx([truth(JOB)(row["agreement"]) - 11 * FEE, 1])


@pytest.mark.parametrize("victim", ["referee", "hosted agent", "remote agent"])
def test_a_negotiation_with_questions_survives_a_kill_and_pays_each_fee_once(
    victim, undisturbed, broker, tmp_path
):
    (tmp_path / "asker.py").write_text(ASKER)
    where = ["--broker", broker.url, "--topic-root", "test"]
    with contextlib.ExitStack() as processes:

        def start(*args):
            return processes.enter_context(running(*args, *where, cwd=tmp_path))

        serve = ["serve", "agent", "asker.py:Asker", "--name", "asker"]
        remote = start(*serve) if victim == "remote agent" else None
        agent = "a=remote:asker" if remote else "a=asker.py:Asker"
        play = start("play", agent, "hardliner", *OPTIONS, "--out", "run", "--grace", 120, "--json")
        wait_for((tmp_path / "waiting").exists, 120)
        (remote or child(play, "referee" if victim == "referee" else "agent-a.")).kill()
        (tmp_path / "go").touch()  # so with the referee dead, the next question is lost
        if remote:
            start(*serve)
        out, err = play.communicate()
    assert play.returncode == 0, err
    assert (json.loads(out), events(tmp_path / "run")) == undisturbed


def test_an_agent_that_needs_the_opponents_utility_is_refused():
    assert "--rules anl2024" in refusal("play", "nash-seeker", "ava", *OPTIONS)


def test_a_bad_value_for_a_parameter_is_refused():
    assert "e must be a number above 0" in refusal("play", 'ava{"e": 0}', "boulware", *OPTIONS)


def test_a_fee_past_the_limit_of_scenario_files_is_refused():
    terms = "--scenario=job_offer", "--rules=uncertain", "--elicitation-cost=1e308"
    assert "--elicitation-cost must be from 0 to 1e+15" in refusal("play", "ava", "linear", *terms)
