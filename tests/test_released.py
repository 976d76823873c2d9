"""What each release stored must open whole. The files under `released/` are never changed or made again."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from negobus import load_scenario, run
from negobus.preferences.utility import shared_domain, shared_utility
from negobus_schemas.prediction import Predict
from tests.harness import negobus

RELEASED = Path(__file__).with_name("released")


def as_then(now, then):
    """`now` without the keys that were added since."""
    if isinstance(then, dict):
        return {key: as_then(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("stored", sorted(RELEASED.glob("*/*/run.sqlite")), ids=lambda path: path.parent.name)
def test_a_run_keeps_its_rows_and_traces(stored, tmp_path):
    opened = run.open_run(Path(shutil.copy(stored, tmp_path)).parent)
    then = json.loads(stored.with_name("contents.json").read_text())
    rows = list(opened.rows())
    now = {"rows": rows, "traces": [opened.trace(row["id"], everything=True) for row in rows]}
    assert as_then(now, then) == then
    assert opened.verify() == []
    negobus("report", tmp_path, "--out", tmp_path / "report.html")
    assert rows[0]["agents"][0] in (tmp_path / "report.html").read_text()


def test_a_scenario_of_format_1_keeps_its_meaning():
    lease = load_scenario(RELEASED / "0.1.0/lease.toml")
    tenant, agency = lease.profiles
    outcomes = [(1100.0, 15, "cat"), (800.0, 6, "any pet"), (900.0, 10, "none")]
    for profile, worths in ((tenant, [0.58, 0.95, 0.56 + 0.7 / 9]), (agency, [1.0, 0.0, 0.3])):
        utility = shared_utility(shared_domain(lease.issues), profile.utility)
        assert list(map(utility, outcomes)) == pytest.approx(worths)
    assert (tenant.reservation, tenant.discount, tenant.ranking, tenant.elicitation_cost) == (
        0.3,
        0.9,
        5,
        0.01,
    )
    assert agency.reservation is None


@pytest.mark.parametrize("model", sorted(RELEASED.glob("*/model.onnx")), ids=lambda path: path.parent.name)
def test_a_model_gives_the_same_estimate(model):
    request, then = json.loads(model.with_name("estimate.json").read_text())
    estimate = run.load_predictor(model)(msgspec.convert(request, Predict))
    assert estimate.model == then["model"]
    assert estimate.probabilities == pytest.approx(then["probabilities"], abs=1e-3)
    assert (estimate.low, estimate.high) == pytest.approx((then["low"], then["high"]), abs=1e-3)


RESUMABLE = sorted(RELEASED.glob("*/resumable/*/arguments.json"))


def rows_and_moves(folder):
    opened = run.open_run(folder)
    rows = list(opened.rows())
    assert opened.verify() == []
    return {"rows": rows, "traces": [opened.trace(row["id"]) for row in rows]}


@pytest.mark.parametrize("arguments", RESUMABLE, ids=lambda path: path.parent.name)
def test_a_killed_run_resumes_to_the_rows_of_an_undisturbed_one(arguments, tmp_path):
    """`finished` and `killed` were played by the same command. The second met `kill -9` half-way."""
    folder = shutil.copytree(arguments.parent, tmp_path / "runs")
    shutil.copy(arguments.parents[1] / "own.py", tmp_path)
    then = json.loads((folder / "contents.json").read_text())
    assert as_then(rows_and_moves(folder / "finished"), then) == then
    assert 0 < len(list(run.open_run(folder / "killed").rows())) < len(then["rows"])
    negobus("tournament", *json.loads(arguments.read_text()), "--out", folder / "killed", cwd=tmp_path)
    assert as_then(rows_and_moves(folder / "killed"), then) == then
