"""Misbehaving Python agents, each in its own process."""

import json
from pathlib import Path

import pytest

from tests.harness import json_lines

ROGUES = Path(__file__).with_name("rogues.py")
CAUSES = {
    "raise": "raised KeyError: 'no such plan'",
    "exit": "raised SystemExit: 4",
    "issue": "there is no issue 'pension'",
    "value": "issue 'salary' has no value 'a million'",
    "garbage": "respond returned 'let me think'",
}


def rogue(deed, **params):
    return f"{deed}={ROGUES}:Rogue" + json.dumps({"deed": deed, **params})


def told(run):
    lines = (run / "logs/agent-witness.1.log").read_text().splitlines()
    return [line.split()[-1] for line in lines if ": step" not in line]


def play(agent, run, *options):
    arguments = ["--scenario", "job_offer", "--out", run, *options]
    (row,) = json_lines("play", agent, f"witness={ROGUES}:Witness", *arguments)
    assert row["ending"] == "fault" and row["fault"]["seat"] == 0
    assert row["utilities"] == row["reservation"]
    assert told(run)[-1] == "fault"
    return row["fault"]["reason"]


def test_each_kind_of_bad_answer_is_a_fault_that_names_its_cause(tmp_path):
    agents = [f"--agent={agent}" for agent in (f"witness={ROGUES}:Witness", *map(rogue, CAUSES))]
    json_lines("tournament", *agents, "--focus", "witness", "--scenario", "job_offer", "--out", tmp_path)
    rows = json_lines("results", tmp_path)
    assert len(rows) == 20
    for row in rows:
        assert CAUSES[row["agents"][row["fault"]["seat"]]] in row["fault"]["reason"]
    assert told(tmp_path) == ["fault"] * 20

    log = (tmp_path / "logs/agent-raise.1.log").read_text()
    first = next(row["id"] for row in rows if "raise" in row["agents"])
    wire_id = json_lines("trace", tmp_path, first, "--all")[0]["negotiation"]
    assert f"negotiation={wire_id} up to no good" in log
    assert 'raise KeyError("no such plan")' in log


def test_accepting_when_no_offer_stands_is_a_fault(tmp_path):
    assert "no offer was standing" in play(f"{ROGUES}:Eager", tmp_path)


@pytest.mark.parametrize("agent", [rogue("sleep"), f"{ROGUES}:Dreamer"], ids=["plain", "async"])
def test_an_agent_that_hangs_faults_by_silence(agent, tmp_path):
    assert "silence: no answer within the 1 s allowed for a turn" in play(
        agent, tmp_path, "--turn-seconds", 1
    )


def test_an_agent_that_ends_its_process_is_tried_again_and_then_blamed(tmp_path):
    assert play(rogue("crash"), tmp_path) == "its process exited with code 9"
    assert told(tmp_path) == ["aborted", "fault"]
