"""Processes that hang, are stopped, or take too much. A failure of ours is never an agent's."""

import json
import shutil
import subprocess
import time

import psutil
import pytest

from negobus_services.playing.tournament.waits import Waits
from negobus_services.processes.launcher import logs
from negobus_services.processes.launcher.activity import Activity
from tests.harness import child, json_lines, needs_mosquitto, negobus, refusal, running, wait_for

AGENTS = """
import pathlib, psutil, subprocess, time, weakref
from negobus import *

class Loop(Agent):
    def respond(self, turn):
        while True: pass

class Steady(Agent):
    def respond(self, turn):
        pathlib.Path("playing").touch()
        time.sleep(0.05)
        return Accept() if turn.step == 12 else Offer(self.utility.best)

class Stopper(Steady):
    "Stops each of the command's processes that `words` name, once. A test could be too late for a game so short."
    def __init__(self, words):
        self.words = words
    def on_start(self):
        family = psutil.Process().parent().children()
        lines = {p: " ".join(p.as_dict(["cmdline"])["cmdline"] or ()) for p in family}
        self.due = {3 * n: (word, p) for n, word in enumerate(self.words, 1) for p in lines if word in lines[p]}
    def respond(self, turn):
        word, process = self.due.get(turn.step, (None, None))
        if word and not pathlib.Path(f"{word} stopped").exists():
            pathlib.Path(f"{word} stopped").touch()
            process.suspend()
        return super().respond(turn)

class Heavy(Agent):
    capacity, alive = 8, weakref.WeakSet()
    def respond(self, turn):
        self.cycle = self
        self.alive.add(self)
        print(len(self.alive))
        return WalkAway()

class Parent(Agent):
    def respond(self, turn):
        for command, env in [("echo $$; exec sleep 600", {}), ("sleep 600 & echo $!", None)]:
            started = subprocess.Popen(command, shell=True, env=env, start_new_session=True, stdout=subprocess.PIPE)
            print(int(started.stdout.readline()))
        return WalkAway()
"""
JOB = ["--scenario", "job_offer"]


@pytest.fixture
def here(tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)
    return tmp_path


def stopper(*words):
    return "mine.py:Stopper" + json.dumps({"words": words})


def printed(run):
    (log,) = run.glob("logs/agent-mine*")
    return [int(line.split()[-1]) for line in log.read_text().splitlines() if ": step" not in line]


@needs_mosquitto
@pytest.mark.parametrize("limit", [["--turn-seconds", 0.5], ["--seconds", 2.5]])
def test_a_stop_of_any_process_changes_no_result(limit, here):
    words = "mosquitto.conf", "referee.", "agent-mine"
    with running("play", stopper(*words), "hardliner", *JOB, *limit, "--json", cwd=here) as command:
        for word in words:
            wait_for((here / f"{word} stopped").exists)
            process = child(command, word)
            wait_for(lambda process=process: process.status() == "stopped")
            time.sleep(2.6)  # longer than either limit allows
            process.resume()
        row = json.loads(command.stdout.read())
    assert (row["ending"], row["steps"]) == ("agreement", 13)


@needs_mosquitto
def test_a_stalled_service_is_named_and_restarted(here):
    done = negobus("play", stopper("referee."), "hardliner", *JOB, "--json", cwd=here)
    assert json.loads(done.stdout)["ending"] == "agreement" and "referee.1" in done.stderr


def test_a_turn_that_never_ends_under_a_time_limit_is_a_fault_at_a_named_line(here):
    done = negobus(
        "play", "mine.py:Loop", "linear", *JOB, "--seconds", 0.5, "--out", "run", "--json", cwd=here
    )
    assert json.loads(done.stdout)["fault"] == {
        "seat": 0,
        "reason": "silence: no answer within the time limit of 0.5 s",
    }
    assert "mine.py, line 7" in done.stderr
    assert 'mine.py", line 7 in respond' in next(here.glob("run/logs/agent-mine*")).read_text()
    negobus("verify", here / "run")


def test_an_import_that_never_ends_is_refused_with_its_line(here):
    (here / "stuck.py").write_text("import time\nwhile True: time.sleep(1)\nclass A: pass\n")
    message = refusal("play", "stuck.py:A", "linear", *JOB, "--start-seconds", 5, cwd=here)
    assert "within 5 s" in message and "stuck.py, line 2" in message


def test_ended_agents_are_freed_although_they_hold_cycles_and_a_second_run_says_that_it_plays_nothing(here):
    command = ["tournament", "--agent=mine.py:Heavy", "--agent=linear", *JOB, "--repeats=30", "--out=run"]
    negobus(*command, cwd=here)
    alive = printed(here / "run")
    assert len(alive) == 120 and max(alive) <= 12
    assert "Nothing is played" in negobus(*command, cwd=here).stderr


def test_what_an_agent_starts_in_another_session_does_not_outlive_the_run(here):
    json_lines("play", "mine.py:Parent", "linear", *JOB, "--out", "run", cwd=here)
    pids = printed(here / "run")
    assert len(pids) == 2
    wait_for(
        lambda: (
            not any(p.pid in pids and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
        )
    )


def test_a_run_whose_folder_is_deleted_stops_with_one_message(here):
    with running(
        "play", "mine.py:Steady", "hardliner", *JOB, "--pace", 1, "--out", "run", cwd=here
    ) as command:
        wait_for((here / "playing").exists)
        shutil.rmtree(here / "run")
        err = command.communicate()[1]
    assert command.returncode == 1 and "was deleted" in err and "Traceback" not in err


def test_the_second_process_of_one_name_stops_and_says_why(broker):
    where = ["--name", "twin", "--broker", broker.url]
    with (
        running("serve", "agent", "linear", *where) as first,
        running("serve", "agent", "micro", *where) as second,
    ):
        (stopped,) = wait_for(lambda: [process for process in (first, second) if process.poll() is not None])
        assert f'another process is connected to {broker.url} as "twin"' in stopped.stderr.read()


def test_a_log_keeps_its_start_and_its_end(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"first\n")
    for last in (b"early\n", b"last\n"):
        with log.open("ab") as file:
            file.write(b"noise\n" * 2_000_000 + last)
        logs.trim(log)
    kept = log.read_bytes()
    assert kept.startswith(b"first\n") and kept.endswith(b"last\n") and kept.count(logs.CUT) == 1
    assert len(kept) <= logs.MAX_LOG + len(logs.CUT) + logs.KEPT_END


def test_a_stopped_process_is_held_up_and_a_sleeping_one_is_not():
    with subprocess.Popen(["sleep", "600"]) as sleeper:
        activity = Activity(sleeper.pid)
        (process,) = activity.family
        wait_for(lambda: process.status() == "sleeping")
        asleep = activity.sample()
        process.suspend()
        wait_for(lambda: process.status() == "stopped")
        stopped = activity.sample()
        sleeper.kill()
    assert asleep == 0 < stopped == activity.stopped_for


def test_a_wait_is_overdue_after_ten_seconds_and_is_told_once_a_minute():
    waits = Waits()
    assert waits.overdue({"a": 0, "b": 4}, 100) == []
    assert waits.overdue({"a": 0, "b": 0}, 106) == ["b"]
    assert waits.overdue({"a": 0}, 110) == ["a"] and waits.overdue({"b": 0}, 111) == []
    assert [waits.news(["a"], now) for now in (110, 169, 170)] == [["a"], [], ["a"]]
