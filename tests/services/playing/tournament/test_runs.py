"""Whole tournaments, with real processes on a real broker."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt
import pytest

from negobus.errors import InputError, RunError
from negobus.scenarios import EXAMPLES
from negobus_services.analysis.traces.lines import trace_lines
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.processes.launcher.broker import find_mosquitto
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store, Writer
from tests.harness import child, json_lines, negobus, refusal, running, wait_for
from tests.samples import pie

ROGUES = Path(__file__).parents[2] / "rogues.py"
OPTIONS = ["--scenario", "job_offer", "--steps", "4..12", "--repeats", 5, "--seed", 1, "--fresh-reservations"]


def rows(run, *arguments, **kwargs):
    negobus("tournament", *arguments, "--out", run, **kwargs)
    return json_lines("results", run)


def field(**rogue):
    return ["--agent", f"rogue={ROGUES}:Rogue" + json.dumps(rogue), "--agent", "random", *OPTIONS]


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    run = tmp_path_factory.mktemp("calm")
    return run, rows(run, *field(deed=None))


def test_replicas_and_referees_change_no_row(calm, tmp_path):
    assert rows(tmp_path, *field(deed=None), "--replicas", 2, "--referees", 2) == calm[1]
    assert len(calm[1]) == 20 and len({row["steps"] for row in calm[1]}) > 1


def test_a_run_with_short_moves_stores_what_one_without_them_does(broker, tmp_path):
    arguments = ["--agent=boulware", "--agent=random", *OPTIONS[:4], "--seed=1", "--repeats=30"]
    arguments.append(f"--broker={broker.url}")
    heard, tap = [], mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    tap.on_message = lambda _, __, message: heard.append(message.payload)
    tap.connect("127.0.0.1", broker.port)
    tap.subscribe("#")
    tap.loop_start()
    stored = {}
    try:
        for name, more in {"full": ["--pace=0.0001"], "short": []}.items():
            played = rows(tmp_path / name, *arguments, *more)
            assert any(payload.startswith(b'[["') for payload in heard) == (name == "short")
            with Store(tmp_path / name) as store:
                stored[name] = [(row, list(trace_lines(store, row["id"]))) for row in played]
    finally:
        tap.disconnect()
        tap.loop_stop()
    assert stored["short"] == stored["full"]


def test_services_started_elsewhere_give_the_same_rows(calm, broker, tmp_path):
    where = ["--broker", broker.url]
    arguments = field(deed=None)
    arguments[3] = "random=remote:far"
    with (
        running("serve", "referee", *where, cwd=tmp_path),
        running("serve", "agent", "random", "--name", "far.1", *where),
    ):
        assert rows(tmp_path / "run", *arguments, *where, "--referees", 0) == calm[1]


@pytest.mark.parametrize(
    ("deed", "cause"), [("crash", "exited with code 9"), ("spin", "silence"), ("sleep", "silence")]
)
def test_an_agent_that_fails_in_one_negotiation_is_blamed_for_that_one_only(deed, cause, calm, tmp_path):
    run, expected = calm
    target = next(row["id"] for row in expected[4:] if row["agents"][0] == "rogue" and row["steps"] > 1)
    with Store(run) as store:
        seed = store.plan[target].seats[0].seed
    played = rows(tmp_path, *field(deed=deed, only=seed), "--turn-seconds", 2)
    assert played[target]["fault"]["seat"] == 0 and cause in played[target]["fault"]["reason"]
    others = [[row | {"params": 0} for row in both if row["id"] != target] for both in (played, expected)]
    assert others[0] == others[1]


def test_time_in_a_hosts_queue_is_not_charged(tmp_path):
    arguments = [
        "--agent",
        f"{ROGUES}:Plodder",
        "--agent",
        "hardliner",
        "--scenario",
        "job_offer",
        "--repeats",
        4,
    ]
    played = rows(tmp_path, *arguments, "--steps", 1, "--turn-seconds", 1.5)  # sixteen turns queue for 4.8 s
    assert [row["ending"] for row in played] == ["deadline"] * 16


def test_in_self_play_the_seats_are_different_processes(tmp_path):
    (tmp_path / "me.py").write_text(
        "import os, negobus\n"
        "class Me(negobus.Agent):\n"
        "    def on_start(self): print(os.getpid())\n"
        "    def respond(self, turn): return negobus.WalkAway()\n"
    )
    assert len(rows(tmp_path / "run", "--agent", "me.py:Me", "--self-play", *OPTIONS, cwd=tmp_path)) == 10
    lines = [
        line.split() for log in tmp_path.glob("run/logs/agent-*") for line in log.read_text().splitlines()
    ]
    assert len({tuple(line) for line in lines}) == 20 and len({id for id, _ in lines}) == 10


def test_another_command_on_the_same_folder_is_refused_with_the_difference(tmp_path):
    shutil.copytree(EXAMPLES / "job_offer", tmp_path / "job")
    agent = tmp_path / "mine.py"
    agent.write_text("from negobus import *\nclass A(Agent):\n def respond(self, t): return WalkAway()\n")
    command = ["tournament", "--agent", "mine.py:A", "--agent", "linear", "--scenario", "job", "--out", "run"]
    negobus(*command, cwd=tmp_path)
    before = json_lines("results", tmp_path / "run")
    assert "4 are stored" in negobus(*command, cwd=tmp_path).stderr
    assert "--repeats 1, not 2" in refusal(*command, "--repeats", 2, cwd=tmp_path)
    assert "not mine.py:A, linear, micro" in refusal(*command, "--agent", "micro", cwd=tmp_path)
    agent.write_text(agent.read_text().replace("WalkAway", "Accept"))
    assert "the agent mine.py:A has changed" in refusal(*command, cwd=tmp_path)
    (file,) = (tmp_path / "job").iterdir()
    file.write_text(file.read_text().replace("0.35", "0.36"))
    assert "has changed since" in refusal(*command, cwd=tmp_path).partition("the scenario ")[2]
    assert json_lines("results", tmp_path / "run") == before


async def test_a_run_that_stores_less_than_it_planned_fails(tmp_path, monkeypatch):
    add = Writer.add
    monkeypatch.setattr(Writer, "add", lambda self, results: add(self, [r for r in results if r[0].id != 2]))
    settings = Settings.from_flat(entrants=(Entrant("linear"), Entrant("conceder")), steps=3)
    with pytest.raises(RunError, match="planned 4 negotiations, but its store holds 3"):
        await RunRequest(settings=settings, scenarios=[pie()], setup=Setup()).play(tmp_path, Observer())


def test_killing_each_kind_of_process_changes_no_row(calm, tmp_path):
    def stored():
        with contextlib.suppress(InputError, sqlite3.OperationalError), Store(tmp_path) as store:
            return store.count()
        return 0

    with running("tournament", *field(deed=None), "--pace", 0.2, "--out", tmp_path) as command:
        wait_for(stored)
        for word in ("mosquitto.conf" if find_mosquitto() else "amqtt", "referee.", "agent-"):
            wait_for(lambda word=word: child(command, word)).kill()
        before = stored()
        wait_for(lambda: stored() > before)
    assert stored() < len(calm[1])
    assert rows(tmp_path, *field(deed=None)) == calm[1]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("no right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_run_and_it_resumes(small_disk, tmp_path):
    arguments = [
        "--agent",
        "random",
        "--agent",
        "micro",
        "--scenario",
        "job_offer",
        "--steps",
        "4..12",
        "--repeats",
        80,
        "--seed",
        1,
    ]
    (small_disk / "ballast").write_bytes(bytes(8 * 2**20 - 600_000))
    stopped = negobus("tournament", *arguments, "--out", small_disk / "run", code=1)
    assert "is full" in stopped.stderr and "Traceback" not in stopped.stderr
    (small_disk / "ballast").unlink()
    assert rows(small_disk / "run", *arguments) == rows(tmp_path / "roomy", *arguments)
