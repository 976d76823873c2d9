"""One run with memory and files of its own, played on one machine, on Dask and in shards."""

import json

import pytest

from negobus import InputError, run
from negobus_services.playing.cluster import environment, worker
from negobus_services.system import extras
from tests.harness import needs, negobus, wait_for
from tests.stored_runs import printed

pytestmark = needs(not extras.missing("cluster"), "the cluster extra")

AGENT = """
import json, pathlib
from negobus import Accept, Agent, Offer
from steps import STEP

class Mine(Agent):
    def __init__(self, start):
        self.start = float(pathlib.Path(start).read_text())

    def respond(self, turn):
        print("thinking")
        floor = float((pathlib.Path(__file__).parent / "nosj.roolf"[::-1]).read_text())
        target = max(floor, self.start - STEP * self.memory.get("played", 0))
        if turn.offer is not None and self.utility(turn.offer) >= target:
            return Accept()
        return Offer(self.utility.at_least(target))

    def on_end(self, end):
        self.memory["played"] = self.memory.get("played", 0) + 1
"""
TIMES = ("at", "think", "negotiation")


def contents(played):
    rows = list(played.rows())
    events = [event for row in rows for event in played.trace(row["id"], everything=True, logs=True)]
    events = [event for event in events if event["type"] != "rejection"]  # of a move that was sent twice
    return rows, [{key: value for key, value in event.items() if key not in TIMES} for event in events]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """No string in the agent names floor.json, and its spec and parameter are absolute paths."""
    folder, far = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("far") / "start.txt"
    for name, text in {"mine.py": AGENT, "steps.py": "STEP = 0.1", "floor.json": "0.3", far: "0.95"}.items():
        (folder / name).write_text(text)
    mine = {"agent": str(folder / "mine.py"), "params": {"start": str(far)}, "directory": str(folder)}
    settings = {"agents": [mine, "conceder"], "scenarios": "job_offer", "steps": 6, "seed": 1}
    settings |= {"carry_memory": True, "repeats": 6, "progress": False}
    return settings, contents(run.tournament(**settings))


@pytest.fixture(scope="module")
def client():
    import distributed  # slow, so not in every worker

    options = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "processes": False,
        "dashboard_address": "127.0.0.1:0",
    }
    options |= {"scheduler_kwargs": {"dashboard": False}, "worker_dashboard_address": "127.0.0.1:0"}
    options |= {"protocol": "tcp://", "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_dask_gives_one_machines_rows_traces_and_logs(project, client, tmp_path):
    settings, expected = project
    assert len({str(row["agreement"]) for row in expected[0]}) > 4  # so memory has mattered
    assert contents(run.tournament(**settings, dask=client, out=tmp_path)) == expected
    wait_for(lambda: not worker._runs)


def test_a_worker_with_other_packages_is_refused_by_name(project, client, tmp_path, monkeypatch):
    versions = environment.versions
    monkeypatch.setattr(worker, "differences_from", lambda _: environment.differences_from({"numpy": "1.0"}))
    with pytest.raises(
        InputError, match=rf"worker 0 \(tcp.*numpy is {versions(['numpy'])['numpy']}, not 1.0"
    ):
        run.tournament(**project[0], dask=client, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_merged_shards_give_one_machines_rows_traces_and_logs(project, tmp_path):
    settings, expected = project
    run.tournament(**settings, shard="1/2", out=tmp_path / "1")
    mine = settings["agents"][0]
    agents = f"--agent={mine['agent']}{json.dumps(mine['params'])}", "--agent=conceder"
    flags = "--scenario=job_offer", "--steps=6", "--seed=1", "--carry-memory", "--repeats=6", "--shard=2/2"
    done = negobus("tournament", *agents, *flags, "--out", tmp_path / "2", cwd=mine["directory"])
    assert "Shard 2/2 has 12 of the 24 negotiations" in done.stderr
    printed("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "whole")
    assert contents(run.open_run(tmp_path / "whole")) == expected
