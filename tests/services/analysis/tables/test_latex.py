import re
import shutil
import subprocess

import numpy as np
import pytest

from negobus_services.analysis.reading import Reading
from negobus_services.analysis.tables.choice import BY, FLAGGED
from negobus_services.analysis.tables.latex.table import latex_table
from negobus_services.analysis.tables.latex.text import escape
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store
from tests.harness import needs
from tests.recordings import of_every_kind, record
from tests.stored_runs import plan_for, printed, refused, row, store_rows
from tests.studies import round_robin, swept

NAMES = [
    "[1] #$%&_{}~^\\input{x}",
    '*<a|b> "q" `t` --- two\n\nlines\x00',
    "".join(map(chr, [*range(0xA0, 0x250), *range(0x391, 0x3CA), *range(0x2010, 0x2028)])) + "中😀≠",
]
LONG = (
    "negmas:negmas_genius_agents.negotiators.Atlas3",
    "W" * 40,
    "a.B",
    "negmas:one.Same",
    "negmas:other.Same",
)
PLAIN = ["agent", "opponent", "scenario", "role", "position", "pair"]
OF_SWEEPS = ["factor", "interaction", "anova"]


def named(folder, names):
    plan = plan_for(names, 2, focus=tuple(names[:2]))
    return store_rows(folder, plan, (row(id, advantages=(id / 50, -0.1)) for id in range(plan.size)))


def tables(run, chosen, notes=(), wide=False):
    """Each with its first rows only, which is quicker to set."""
    with Store(run) as store:
        reading = Reading(store)
        found = (BY.get(name) or FLAGGED[name] for name in chosen)
        return [latex_table(it, it.lines(reading)[:40], reading, notes, wide) for it in found]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("study") / "run", scenarios=2, opponents=LONG)


@pytest.fixture(scope="module")
def every_table(tmp_path_factory, study):
    folder = tmp_path_factory.mktemp("runs")
    wordy = {
        f"{word}_of_the_agent": [f"{word}.py:VeryLongNameOfAPart{n}" * 2 for n in (1, 2)] for word in "abcd"
    }
    game = np.random.default_rng(0).uniform(-1, 1, (13, 13))
    return [
        *tables(named(folder / "named", NAMES), PLAIN, NAMES),
        *tables(study, PLAIN + OF_SWEEPS),
        *tables(swept(folder / "wordy", wordy, 2, others=[Entrant("boulware")]), PLAIN + OF_SWEEPS),
        *tables(
            round_robin(folder / "game", game, 1, names=[*LONG, *"abcdefgh"]), ["equilibrium", "payoffs"]
        ),
    ]


@needs(shutil.which("pdflatex"), "pdflatex")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_every_table_fits_one_column_whatever_the_agents_are_called(tmp_path, every_table, study, size):
    body = "".join(f"\\begin{{center}}{table}\\end{{center}}\\clearpage\n" for table in every_table)
    body += "\\onecolumn\\noindent\n" + tables(study, ["agent"], wide=True)[0]
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass[twocolumn,{size}]{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall(r"Missing character.*|Overfull \\hbox.*\n.*", log) == []


def test_names_stay_text_and_numbers_are_mathematics(tmp_path):
    assert escape("my_agent(λ=5%) é 中") == r"my\_agent($\lambda$=5\%) \'{e} {[}U+4E2D]"
    lines = tables(named(tmp_path, ["a", "b", "c"]), ["agent"], wide=True)[0].splitlines()
    assert lines[-4].startswith(r"c & $0.105$ & $[-0.100, 0.867]$ & $0.000$ & $0\%$ & ")
    assert "Opponents" in lines[-5]


def test_factors_are_columns_and_the_best_of_the_agents_is_bold(study):
    rows = [line for line in printed("results", study, "--latex").stdout.splitlines() if "&" in line]
    assert rows[0].startswith("Bidding & Model & Acceptance & ")
    assert [number for number, line in enumerate(rows) if "mathbf" in line] == [1]
    assert "{Atlas3}" in "".join(rows) and "other" in "".join(rows)
    assert printed("results", study, "--by", "factor", "--latex").stdout.count("mathbf") == 3


def test_the_baselines_of_interactions_are_set_under_the_table(study):
    asked = "results", study, "--by", "interaction", "--against", "model=smith"
    (sentence,) = re.findall(r"The baselines are .*model=smith.*", printed(*asked).stdout)
    foot = printed(*asked, "--latex").stdout.rpartition(r"\hline")[2]
    assert escape(sentence) in foot.replace(r"\allowbreak{}", "")


def test_the_best_of_a_cost_is_the_lowest(tmp_path):
    plan = plan_for("abc", 2)
    store_rows(
        tmp_path,
        plan,
        (
            row(id, steps=3 + 4 * (0 in plan.entrants_of(id)) + (1 in plan.entrants_of(id)))
            for id in range(plan.size)
        ),
    )
    assert re.findall(
        r"^(\w) & .*mathbf", printed("results", tmp_path, "--measure", "steps", "--latex").stdout, re.M
    ) == ["c"]


def test_a_run_with_no_rows_yet_and_a_recording_have_tables_too(tmp_path, study):
    with Store(study) as store:
        empty = store_rows(tmp_path / "empty", store.plan, [])
    record(tmp_path / "recorded", *of_every_kind())
    for table in (*tables(empty, PLAIN + OF_SWEEPS), *tables(tmp_path / "recorded", PLAIN[:4])):
        assert table.count(r"\begin{tabular}") == table.count(r"\end{tabular}") > 0
    assert "needs a tournament" in refused("results", tmp_path / "recorded", "--equilibrium")
