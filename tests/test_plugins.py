"""Another package adds to negobus by entry points. The package is examples/plugin."""

import os
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

from negobus import entry_points, load_scenario
from negobus.errors import InputError
from negobus_agents.kinds.registry import kind_of
from negobus_agents.loading import load_agent
from negobus_services.analysis.measures import Measure, measure_named
from negobus_services.analysis.standings import Standings
from negobus_services.bundles.making import make_bundle
from negobus_services.playing.starting.agent_sources import PickledClasses
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store
from tests.harness import ROOT, refusal
from tests.stored_runs import refused
from tests.studies import round_robin

EXAMPLE = ROOT / "examples" / "plugin"
ENTRY_POINTS = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]


def forget_packages():
    for cached in (entry_points.names, entry_points.find, kind_of):
        cached.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes the record that pip writes for a package, in a folder on this process's path."""

    def install(package, groups):
        (record := tmp_path / "site" / f"{package}-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        lines = [f"[{group}]\n{name} = {to}\n" for group in groups for name, to in groups[group].items()]
        (record / "entry_points.txt").write_text("".join(lines))
        monkeypatch.syspath_prepend(record.parent)
        forget_packages()

    monkeypatch.syspath_prepend(EXAMPLE)
    yield install
    forget_packages()


def test_the_examples_agent_kind_format_and_measure_serve_in_a_tournament(install, tmp_path, monkeypatch):
    install("haggle", ENTRY_POINTS)
    command = [sys.executable, "-m", "negobus_services.cli", "tournament", "--steps=10", "--replicas=1"]
    command += ["--agent=halfway", "--agent=schedule:firm.txt", "--scenario=bicycle.haggle"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(EXAMPLE)])}
    done = subprocess.run([*command, "--out", tmp_path / "run"], cwd=EXAMPLE, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    with Store(tmp_path / "run") as store:
        rows, lines = list(store.rows()), Standings.of(store, "gap").leaderboard()
    assert len(rows) == 4 and all(120 <= row.agreement["price"] <= 180 for row in rows)
    assert {row.scenario for row in rows} == {"bicycle"}
    assert {line.agent for line in lines} == {"halfway", "schedule:firm.txt"}
    gap = sum(abs(row.advantages[0] - row.advantages[1]) for row in rows) / 4
    assert gap > 0 and [line.mean for line in lines] == pytest.approx([gap, gap])
    make_bundle(tmp_path / "run", tmp_path / "run.zip")

    monkeypatch.undo()  # the run opens without the package
    forget_packages()
    with Store(tmp_path / "run") as store:
        assert len(Standings.of(store).leaderboard()) == 2
    assert "Not installed: haggle" in refusal("reproduce", tmp_path / "run.zip", "--out", tmp_path / "again")


def test_our_own_names_need_no_look_at_other_packages(monkeypatch):
    monkeypatch.delattr(entry_points, "names")
    kind_of.cache_clear()
    for spec in ("boulware", "human", "exec:true", "remote:a", str(ROOT / "agents/python/agent.py:Starter")):
        Entrant(spec).check()
    assert measure_named("to pareto").name == "distance_to_pareto"
    assert load_scenario("job_offer").issues


def test_a_package_cannot_take_a_name_of_ours(install):
    install("greedy", {"negobus.agents": {"linear": "nowhere:A"}, "negobus.kinds": {"exec": "nowhere:B"}})
    assert load_agent("linear").__name__ == "Linear" and kind_of("exec:true").is_program


@pytest.mark.parametrize(
    ("points_to", "cause"),
    [("nowhere:Kind", "broken adds .*No module named 'nowhere'"), ("json:loads", "is not a Kind")],
)
def test_a_kind_that_does_not_load_is_refused_only_when_it_is_to_play(install, points_to, cause):
    install("broken", {"negobus.kinds": {"odd": points_to}})
    entrant = Entrant.parse("odd:one")
    assert not entrant.uses_language
    with pytest.raises(InputError, match=cause):
        entrant.check()


def test_a_name_that_two_packages_add_is_refused(install):
    install("one", {"negobus.agents": {"twin": "one:Twin"}})
    install("two", {"negobus.agents": {"twin": "two:Twin"}})
    with pytest.raises(InputError, match=r"both (one and two|two and one) add twin"):
        Entrant("twin").check()


def test_a_mistake_is_told_the_names_that_packages_add(install):
    install("haggle", ENTRY_POINTS)
    with pytest.raises(InputError, match=r"Did you mean halfway\?.*halfway or schedule:FILE"):
        Entrant("halfwya").check()
    with pytest.raises(InputError, match="model_accuracy, gap, not 'gaps'"):
        measure_named("gaps")


@pytest.mark.parametrize("name", ["halfway", "human", "linear"])
def test_a_class_that_is_handed_over_is_not_taken_for_the_agent_of_the_same_name(install, name):
    install("haggle", ENTRY_POINTS)
    assert PickledClasses().name(type(name, (), {})) == f"{name}-1"


@pytest.mark.parametrize("given", [0.5, [0.5], [0.5] * 3])
def test_a_measure_must_give_a_value_for_each_seat(install, tmp_path, monkeypatch, given):
    install("odd", {"negobus.measures": {"odd": "odd_measure:ODD"}})
    odd = Measure("odd", "odd", lambda row: given)
    monkeypatch.setitem(sys.modules, "odd_measure", SimpleNamespace(ODD=odd))
    assert "for each of the 2 seats" in refused(
        "results", round_robin(tmp_path / "run", [[1, 0], [0, 1]]), "--measure", "odd"
    )
