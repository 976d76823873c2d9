import asyncio
import gc
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from negobus import Accept, Agent, InputError, Offer, run
from tests.harness import json_lines, wait_for


def holding_out_for(least):
    def enough(utility):
        return utility >= least

    class Stubborn(Agent):
        def respond(self, turn):
            if turn.offer is not None and enough(self.utility(turn.offer)):
                return Accept()
            return Offer(self.utility.best)

    return Stubborn


def test_python_and_the_command_give_the_same_rows_and_trace(tmp_path):
    played = run.tournament(["random", "micro"], "job_offer", steps=(5, 20), seed=3, out=tmp_path / "python")
    flags = "--agent random --agent micro --scenario job_offer --steps 5..20 --seed 3"
    assert list(played.rows()) == json_lines("tournament", *flags.split(), "--out", tmp_path / "command")
    assert played.trace(1) == json_lines("trace", tmp_path / "command", 1)


async def test_it_works_in_a_running_loop_with_classes_that_share_a_name():
    easy, hard = holding_out_for(0.0), holding_out_for(2.0)
    played = run.tournament([easy, hard], ["job_offer"], focus=hard, steps=5, progress=False)
    best = played.leaderboard()[0]
    assert (best["agent"], best["advantage"]) == ("Stubborn-2", pytest.approx(1))
    folder = played.folder
    del played
    await asyncio.sleep(0)
    gc.collect()
    assert not folder.exists()


def test_a_class_resumes_its_run_unless_a_value_that_it_uses_has_changed(tmp_path):
    row = run.play(holding_out_for(0.7), "conceder", "job_offer", out=tmp_path)
    assert 0.7 <= row["utilities"][0] < 1
    assert run.play(holding_out_for(0.7), "conceder", "job_offer", out=tmp_path) == row
    with pytest.raises(InputError, match="Stubborn has changed"):
        run.play(holding_out_for(0.8), "conceder", "job_offer", out=tmp_path)


def test_an_interrupt_stops_the_processes_and_the_script_goes_on(tmp_path):
    (tmp_path / "script.py").write_text(
        "import pathlib, time\n"
        "from negobus import Agent, run\n"
        "class Sleeper(Agent):\n"
        "    def respond(self, turn):\n"
        "        pathlib.Path('playing').touch()\n"
        "        time.sleep(100)\n"
        "try:\n"
        "    run.play(Sleeper, 'linear', 'job_offer', turn_seconds=100)\n"
        "except KeyboardInterrupt:\n"
        "    print('interrupted', flush=True)\n"
        "    input()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, preexec_fn=restore, **pipes) as script:
        wait_for((tmp_path / "playing").exists)
        script.send_signal(signal.SIGINT)
        assert script.stdout.readline() == "interrupted\n"
        assert psutil.Process(script.pid).children() == []
        script.communicate("\n")
    assert script.returncode == 0


def test_mistakes_are_named(tmp_path):
    locked = holding_out_for(threading.Lock())
    for agent, settings, words in [
        ("linear", {"stepz": 5}, "Did you mean steps"),
        ("linear", {"repeats": 5}, "'repeats' is not a setting"),
        (holding_out_for(1)(), {}, "not an object of it"),
        (locked, {}, "cannot be sent to its own process"),
        ({"agent": "linear", "params": {"e": object()}}, {}, "params can hold only what JSON can"),
    ]:
        with pytest.raises(InputError, match=words):
            run.play(agent, "linear", "job_offer", **settings)
    with pytest.raises(InputError, match="is not a run"):
        run.open_run(tmp_path)
