"""Pairs of profiles from one folder are one observation."""

import numpy as np
import pytest
from msgspec.structs import replace

from negobus.scenarios import load_scenario, load_scenarios
from negobus.scenarios.generators import additive
from negobus.scenarios.writing import save_scenario
from negobus_services.analysis.behaviour.tally import Tally
from negobus_services.analysis.folders import folders_of, observations, shared_folders
from negobus_services.analysis.intervals import critical_t
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import Settings
from negobus_services.runs.sweeps import variants
from tests.harness import refusal
from tests.stored_runs import JOB, exported, plan_for, printed
from tests.studies import stored

FOLDERS = ["party", "laptop (2015)", "laptop (2016)", "travel"]
SCORES = np.random.default_rng(0).uniform(0.3, 0.6, (len(FOLDERS), 4, 4))


def played(out, pairs):
    """Every pair of a folder has the folder's scores, so more pairs tell nothing more."""
    entrants = variants(Entrant("boa", params={"model": ["none", "smith"], "acceptance": ["next", "time"]}))
    copies = [
        replace(JOB, name=f"{folder} {pair}", folder=folder) for folder in FOLDERS for pair in range(pairs)
    ]
    settings = Settings.from_flat(entrants=entrants, self_play=True, seed=1)
    plan = Plan(settings, copies)
    return stored(out, plan, lambda scenario, *pair: SCORES[scenario // pairs][pair])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return [played(tmp_path_factory.mktemp("run"), pairs) for pairs in (1, 3)]


@pytest.mark.parametrize("by", ["agent", "opponent", "pair", "role", "factor", "interaction", "anova", None])
def test_copies_of_a_pair_narrow_no_interval(runs, by):
    few, many = (exported(run, *(("--by", by) if by else ("--equilibrium",))) for run in runs)
    keys = [key for key in few[0] if key.endswith(("low", "high", "mean")) or key in ("p", "scenarios")]
    assert len(keys) >= 2
    for key in keys:
        assert [line[key] for line in many] == pytest.approx([line[key] for line in few], abs=1e-6)


def test_a_note_says_so_and_one_folder_gives_no_interval(runs):
    assert "one folder" not in printed("results", runs[0]).stderr
    assert "the 12 scenarios, 3 of them from party, are 4 observations" in printed("results", runs[1]).stderr
    alone = [word for folder in FOLDERS[1:] for word in ("--without", folder)]
    assert {line["low"] for line in exported(runs[1], "--by", "agent", *alone)} == {None}
    assert "All 3 scenarios are from party" in printed("results", runs[1], *alone).stderr


@pytest.mark.parametrize(
    ("sizes", "singly", "together"),
    [([6, 6, 6, 3, 3, 1, 1, 1], 0.73, 0.93), ([28, 6, 6, 3, 1, 1, 1, 1], 0.40, 0.88)],
)
def test_with_folders_of_unequal_size_the_mean_stays_and_its_interval_covers(sizes, singly, together):
    rng, folders = np.random.default_rng(1), np.repeat(np.arange(8), sizes)
    values = rng.normal(size=(8, 4000))[folders] + rng.normal(size=(len(folders), 4000))

    def coverage(rows):
        half = critical_t(0.95, len(rows) - 1) * rows.std(axis=0, ddof=1) / np.sqrt(len(rows))
        return np.mean(np.abs(rows.mean(axis=0)) <= half)

    assert observations(values, folders).mean(axis=0) == pytest.approx(values.mean(axis=0))
    assert (coverage(values), coverage(observations(values, folders))) == pytest.approx(
        (singly, together), abs=0.02
    )


def test_behaviour_is_tallied_by_folder():
    few, many = Tally(), Tally(np.repeat(np.arange(4), 3))
    for folder, hits in enumerate([0, 1, 0, 1]):
        few.add(folder, hits)
        for pair in range(3):
            many.add(3 * folder + pair, hits)
    assert many.mean() == pytest.approx(few.mean()) and many.rate() == pytest.approx(few.rate())


def write_case(folder, *profiles, values="abc"):
    folder.mkdir(parents=True)
    sides = (f'[profiles."{name}"]\nscores.x = [{number}, 1, 9]\n' for number, name in enumerate(profiles))
    (folder / "scenario.toml").write_text(f"format = 1\n[issues]\nx = {list(values)}\n{''.join(sides)}")
    return folder


def folders_in(scenarios):
    return folders_of(Plan(plan_for("ab", 1).settings, scenarios)).tolist()


def test_the_names_of_folders_and_profiles_do_not_decide_what_is_one_observation(tmp_path):
    write_case(tmp_path / "1" / "party", "a", "b", "c")
    write_case(
        tmp_path / "2" / "party", "a", "b", "d"
    )  # only its first pair needs the folder above in its name
    write_case(tmp_path / "3", "1) one", "two :(", "x v ((y))")
    write_case(tmp_path / "job (junior v senior)", "a", "b")
    write_case(tmp_path / "job (intern v boss)", "a", "b")
    scenarios = load_scenarios(tmp_path, all_pairs=True)
    assert folders_in(scenarios) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4]
    assert shared_folders(scenarios) == [("1/party", 3), ("2/party", 3), ("3", 3)]


def test_pairs_that_a_script_loads_one_by_one_are_one_observation(tmp_path):
    first = write_case(tmp_path / "1" / "party", "a", "b", "c")
    second = write_case(tmp_path / "2" / "party", "a", "b", values="xyz")
    chosen = [(first, ["a", "b"]), (first, ["a", "c"]), (second, ["a", "b"]), (second, None)]
    assert folders_in([load_scenario(path, profiles=pair) for path, pair in chosen]) == [0, 0, 1, 2]


def test_a_run_that_stored_no_folders_has_them_in_its_names():
    def named(name, *roles):
        return replace(JOB, name=name, profiles=tuple(replace(JOB.profiles[0], name=role) for role in roles))

    pairs = named("party (a v b)", "a.xml", "b.xml"), named("party (a v c :))", "a.xml", "c :).xml")
    others = named("party (x v y)", "a", "b"), named("party", "a", "b"), named("party", "a", "b")
    assert folders_in([*pairs, *others]) == [0, 0, 1, 2, 3]


def test_stopping_early_refuses_several_pairs_from_one_folder(tmp_path):
    save_scenario(next(additive(1, 0, issues=2, values=3, seats=5)), tmp_path / "five")
    agents = "--agent=boulware", "--agent=linear", "--opponent=conceder"
    said = refusal(
        "tournament", *agents, "--scenario=five", "--all-pairs", "--stop-early", "--out=run", cwd=tmp_path
    )
    assert "--stop-early needs scenarios that are independent, and 10 are from five" in said
