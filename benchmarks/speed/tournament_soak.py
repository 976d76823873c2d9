"""The soak test's tournaments: kills and stops their processes, and compares what is stored with an undisturbed run."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from itertools import zip_longest
from pathlib import Path

import psutil
from msgspec.structs import replace

from benchmarks.harness import COMMAND
from benchmarks.speed.blows import Tally, stay_stopped
from negobus.errors import InputError
from negobus.scenarios.generators import additive
from negobus.scenarios.writing import save_scenario
from negobus_schemas.scenario import Agreement
from negobus_services.analysis.traces.lines import trace_lines
from negobus_services.runs.store import Store

VICTIMS = {
    "broker": ("mosquitto.conf", "amqtt_broker"),
    "referee": ("referee.",),
    "agent": ("agent-",),
    "predictor": ("predictor.",),
}
LONGEST_STOP = 14.0
"""Long enough for the run to restart the process."""
STALL_SECONDS = 150
SLEEP_SECONDS = 0.06
SHARDS = 3

ALWAYS = ["--steps=5..20", "--fresh-reservations", "--seed=1", "--referees=2", "--turn-seconds=2"]
SLEEPER = [f"--agent=sleeper={Path(__file__).with_name('sleeper.py')}", "--focus=sleeper"]
"""It is in every negotiation, so all the other agents have work until the run ends."""
TWO = [*SLEEPER, "--agent=random", "--scenario=job_offer", "--repeats=12"]
THREE = [*SLEEPER, "--agent=random", "--agent=conceder", "--seats=3"]
TALK = ["--talk", "--end-chance=0.03"]
KINDS = {
    "predictor": [*TWO, "--agent=renting", "--rules=anl2024"],
    "models": [*TWO, "--agent=scout", "--rules=anl2026"],
    "memory": [*THREE, "--agent=adaptive", "--scenario=three", "--carry-memory", "--repeats=3"],
    "talk": [*TWO, *TALK, "--agent=micro", "--turns=23"],
    "votes": [*THREE, *TALK, "--scenario=committee", "--turns=32", "--repeats=6"],
    "shards": [*TWO, "--agent=micro", "--agent=adaptive", "--carry-memory"],
    # Nobody sleeps here, so thousands of negotiations are open, and their moves share packets.
    "crowd": [
        "--agent=boulware",
        "--agent=linear",
        "--agent=random",
        "--scenario=job_offer",
        "--repeats=500",
    ],
}


def write_scenarios(folder):
    scenario = next(additive(1, 1, issues=3, seats=3))
    save_scenario(scenario, folder / "three", "toml")
    profiles = tuple(replace(profile, offer_discount=0.95) for profile in scenario.profiles)
    committee = replace(scenario, profiles=profiles, agreement=Agreement(2, (profiles[0].name,)))
    save_scenario(committee, folder / "committee", "toml")


class Run:
    """A command that writes to the folder `out`, with its output in a log beside that."""

    def __init__(self, out, words, sleep=0.0):
        self.out, self._log, self._words = out, out.with_suffix(".log"), [*words, f"--out={out}"]
        self._environment = os.environ | {"SOAK_SLEEP_SECONDS": str(sleep)}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.command.kill()
        self.command.wait()

    def start(self):
        with self._log.open("a") as log:
            self.command = subprocess.Popen(
                [*COMMAND, *self._words], stdout=log, stderr=log, cwd=self.out.parent, env=self._environment
            )

    def stored(self):
        with contextlib.suppress(InputError, sqlite3.OperationalError), Store(self.out) as store:
            return store.count()
        return 0

    def await_progress(self):
        before, give_up = self.stored(), time.monotonic() + STALL_SECONDS
        while self.command.poll() is None and self.stored() <= before:
            if time.monotonic() > give_up:
                raise TimeoutError(f"{self.out} stored nothing for {STALL_SECONDS} s")
            time.sleep(0.1)

    def finish(self):
        while self.command.poll() is None:
            self.await_progress()
        if self.command.returncode:
            raise RuntimeError(
                f"{self.out} ended with {self.command.returncode}: {self._log.read_text()[-3000:]}"
            )

    def victim(self, kind, rng):
        """The command, or one of its own children of this kind. None if none is up."""
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self.command.pid)
            if kind == "command":
                return parent
            words = VICTIMS[kind]
            matching = [c for c in parent.children() if any(word in " ".join(c.cmdline()) for word in words)]
            return rng.choice(matching) if matching else None
        return None


def disturb(out, words, tally, wanted, rng):
    """Play one run to its end, killing and stopping until the tally has as many blows in play as are wanted."""
    kinds = [kind for kind in (*VICTIMS, "command") if kind != "predictor" or "--rules=anl2024" in words]
    deeds = [(deed, kind) for deed in ("kill", "stop") for kind in kinds]
    in_play = []
    """Each blow that followed a new result, with the number of results that were stored when it had fallen."""
    with Run(out, words, SLEEP_SECONDS) as run:
        while tally.in_play.total() + len(in_play) < wanted:
            if playing := rng.random() < 0.8:
                run.await_progress()
            time.sleep(rng.uniform(0, 0.3))
            if run.command.poll() is not None:
                break
            dealt = tally.in_play + Counter(blow for blow, _ in in_play)
            deed, kind = (
                min(rng.sample(deeds, len(deeds)), key=dealt.__getitem__) if playing else rng.choice(deeds)
            )
            if (process := run.victim(kind, rng)) is None:
                continue
            try:
                process.send_signal(signal.SIGKILL if deed == "kill" else signal.SIGSTOP)
            except psutil.NoSuchProcess:
                continue
            if playing:
                in_play.append(((deed, kind), run.stored()))
            else:
                tally.others += 1
            if deed == "stop":
                stay_stopped(process, rng, LONGEST_STOP)
            elif kind == "command":
                run.command.wait()
                run.start()
        run.finish()
        size = run.stored()
    tally.in_play.update(blow for blow, stored in in_play if stored < size)
    tally.others += sum(stored == size for _, stored in in_play)


def disturb_shards(out, words, tally, wanted, rng):
    parts = {number: out.with_name(f"{out.name}-shard-{number}") for number in range(1, SHARDS + 1)}
    for number, part in parts.items():
        disturb(part, [*words, f"--shard={number}/{SHARDS}"], tally, wanted, rng)
    with Run(out, ["merge", *parts.values()]) as merging:
        merging.finish()


def contents(out):
    with Store(out) as store:
        return [
            (row, list(trace_lines(store, row.id)), store.trace(row.id).reports) for row in list(store.rows())
        ]


def soak(kind, folder, wanted, rng):
    """Play this kind of run again and again, until it has taken the blows that are wanted."""
    write_scenarios(folder)
    words, tally = ["tournament", *KINDS[kind], *ALWAYS], Tally()
    with Run(folder / "calm", words) as calm:
        calm.finish()
    expected = contents(calm.out)
    if faults := [row for row, _, _ in expected if row.fault]:
        raise RuntimeError(f"the undisturbed run has a fault: {faults[0]}")
    while tally.in_play.total() < wanted:
        out = folder / f"shaken-{tally.compared // len(expected) + 1}"
        (disturb_shards if kind == "shards" else disturb)(out, words, tally, wanted, rng)
        tally.compared += len(expected)
        for found, right in zip_longest(contents(out), expected):
            if found != right:
                tally.differences.append(f"{out} holds\n{found}\nin place of\n{right}")
    return tally
