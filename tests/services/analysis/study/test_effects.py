"""Results by factor, against statsmodels on the same table, and the comparisons that are asked for."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from negobus.run import open_run
from negobus_services.analysis.study.contrasts import anova
from negobus_services.playing.starting.agent_sources import run_from
from negobus_services.runs.entrants import Entrant
from tests.stored_runs import exported, printed, refused
from tests.studies import GRID, round_robin, swept


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("study") / "run")


@pytest.fixture(scope="module")
def table(study):
    """Each variant's mean on each scenario, with a column for each factor."""
    frame = pd.DataFrame(exported(study, "--by", "scenario")).dropna(subset=list(GRID))
    assert len(frame) == 27 * 5
    return frame


def assert_is_t_test(line, differences):
    described = DescrStatsW(differences)
    assert [line["effect"], line["p"]] == pytest.approx([described.mean, described.ttest_mean()[1]])
    assert (line["effect_low"], line["effect_high"]) == pytest.approx(described.tconfint_mean())


def assert_is_holm(lines, of="p"):
    tested = [line for line in lines if line[of] is not None]
    holm = multipletests([line[of] for line in tested], method="holm")[1]
    assert [line["p_adjusted"] for line in tested] == pytest.approx(holm)


def test_a_main_effect_is_the_paired_lead_over_the_first_level(study, table):
    lines = exported(study, "--by", "factor")
    assert [(line["factor"], line["level"]) for line in lines] == [(f, v) for f in GRID for v in GRID[f]]
    for line in lines:
        means = table.pivot_table("mean", "scenario", line["factor"])
        assert line["mean"] == pytest.approx(means[line["level"]].mean())
        assert (line["low"], line["high"]) == pytest.approx(DescrStatsW(means[line["level"]]).tconfint_mean())
        if line["level"] != GRID[line["factor"]][0]:
            assert_is_t_test(line, means[line["level"]] - means[line["baseline"]])
    assert_is_holm(lines)
    assert lines == open_run(study).by_factor()


def test_an_interaction_is_a_difference_of_two_leads(study, table):
    lines = exported(study, "--by", "interaction")
    assert len(lines) == 3 * 4
    for line in lines:
        means = table.pivot_table("mean", "scenario", [line["factor"], line["other_factor"]])
        leads = means[line["level"]] - means[line["baseline"]]
        assert_is_t_test(line, leads[line["other_level"]] - leads[line["other_baseline"]])
    assert_is_holm(lines)


def test_the_f_tests_are_a_repeated_measures_analysis_of_variance(study, table):
    theirs = AnovaRM(table, "mean", "scenario", list(GRID)).fit().anova_table
    lines = exported(study, "--by", "anova")
    assert len(lines) == 6
    for line in lines:
        term = ":".join(filter(None, (line["factor"], line["other_factor"])))
        assert [line[key] for key in ("f", "df", "df_error", "p")] == pytest.approx(list(theirs.loc[term]))
    assert_is_holm(lines, of="p_sphericity")


def test_the_corrected_f_test_keeps_its_level_when_two_levels_play_alike():
    scores = np.random.default_rng(0).normal(0, [1, 0.05, 0.05, 0.05], (2_000, 8, 4))
    tests = list(map(anova, scores))
    assert np.mean([test.p < 0.05 for test in tests]) > 0.09
    assert 0.035 < np.mean([test.p_sphericity < 0.05 for test in tests]) < 0.065


def test_a_missing_variant_takes_its_rivals_with_it(study, table):
    gone = "boa(bidding=micro, model=smith, acceptance=combi)"
    lines = exported(study, "--by", "factor", "--without", gone, "--compare", "acceptance")
    kept = table[(table.bidding != "micro") | (table.model != "smith")]
    assert {line["level"]: line["mean"] for line in lines} == pytest.approx(
        dict(kept.groupby("acceptance")["mean"].mean())
    )
    assert "Some combinations" in printed("results", study, "--by", "factor", "--without", gone).stderr


def test_only_the_comparisons_that_are_asked_for_are_corrected_for(study):
    asked = ["--compare", "acceptance=patient.py", "--against", "acceptance=combi"]
    levels = exported(study, "--by", "factor", *asked)
    assert [(line["baseline"], line["p"] is not None) for line in levels] == [
        ("combi", it) for it in (False, False, True)
    ]
    assert levels[-1]["p_adjusted"] == levels[-1]["p"]
    pairs = exported(study, "--by", "pair", *asked)
    assert len(pairs) == 9
    assert all(line["agent"].split("acceptance")[0] == line["other"].split("acceptance")[0] for line in pairs)
    assert_is_holm(pairs)
    with_one = exported(study, "--by", "pair", "--against", pairs[0]["agent"])
    assert len(with_one) == 26
    assert_is_holm(with_one)
    assert printed("results", study, *asked).stdout.count("acceptance=patient.py)") == 9


def test_a_factor_is_a_column_in_the_terminal_and_in_csv(study):
    assert printed("results", study).stdout.split()[:5] == ["agent", *GRID, "advantage"]
    best, *_, last = csv.DictReader(io.StringIO(printed("results", study, "--by", "agent", "--csv").stdout))
    assert best["agent"] == "boa({})".format(", ".join(f"{factor}={best[factor]}" for factor in GRID))
    assert last["bidding"] == ""
    assert "bidding × acceptance" in printed("results", study, "--by", "factor").stdout


def test_numbers_stay_numbers_and_entrants_that_were_named_one_by_one_have_factors_too(tmp_path):
    others = [Entrant("linear"), Entrant("linear", "soft", {"e": 3})]
    run = swept(tmp_path, {"mean": [0.5, 2]}, scenarios=1, others=others)
    lines = exported(run, "--by", "factor")
    assert [(line["agent"], line["level"], line["p"]) for line in lines] == [
        ("boa", 0.5, None), ("boa", 2, None), ("linear", "default", None), ("linear", 3, None)
    ]  # fmt: skip
    assert exported(run, "--by", "factor", "--against", "mean=2.0")[0]["baseline"] == 2
    assert {line["param_mean"] for line in exported(run, "--by", "agent")} == {0.5, 2, None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by factor --against acceptance", "as acceptance=LEVEL"),
        ("--by factor --against rule=next", "one of bidding, model, acceptance"),
        ("--by factor --compare model=smyth", "they are none, smith, hardheaded"),
        ("--by pair --compare nobody", "is no entrant"),
        ("--by pair --against x", "an opponent never is"),
        ("--by opponent --against x", "this table has none"),
        ("--equilibrium --by pair", "each is a table of its own"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(study, options, message):
    assert message in refused("results", study, *options.split())


def test_a_run_without_a_sweep_has_no_factors(tmp_path):
    assert "enter one with --sweep" in refused("results", round_robin(tmp_path, np.eye(2)), "--by", "factor")


def test_the_plot_shows_the_tables_effects(study):
    axes = open_run(study).plot(by="factor", against="acceptance=combi").axes[0]
    drawn = [list(line.get_xdata()) for line in axes.lines[1:]]
    first, _, last = open_run(study).by_factor(against="acceptance=combi")
    assert drawn == [
        part for it in (first, last) for part in ([it["effect_low"], it["effect_high"]], [it["effect"]])
    ]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["next", "patient.py"]


def test_a_built_in_part_and_a_users_part_are_levels_of_one_factor(tmp_path):
    """A settings file gives its folder only to the entrants that need one."""
    entered = [Entrant("boa", params={"acceptance": rule}) for rule in ("next", "patient.py")]
    others = [run_from(entrant, tmp_path) for entrant in entered]
    run = open_run(swept(tmp_path / "run", {"model": ["none"]}, others=others))
    assert [line["level"] for line in run.by_factor()] == ["next", "patient.py"]
    assert len(run.plot(sweep="acceptance").axes[0].containers) == 1


def test_files_of_one_name_in_two_folders_are_different_agents(tmp_path):
    others = [Entrant("mine.py", params={"e": e}, directory=folder) for e, folder in ((1, "old"), (2, None))]
    run = swept(tmp_path / "run", {"model": ["none"]}, others=others)
    assert "has no factors" in refused("results", run, "--by", "factor")
