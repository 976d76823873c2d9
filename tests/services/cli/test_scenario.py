import json
import os
import re
import subprocess

import pytest

from negobus import InputError
from negobus.scenarios import load_scenario, load_scenarios
from negobus.scenarios.generators import additive
from negobus_services.analysis.scenario.summary import Summary
from negobus_services.playing.starting.request import prepare
from tests.harness import COMMAND, json_lines, negobus, refusal
from tests.scenario_files import TOML, fruit_toml, fruit_xml, write


def test_show_prints_the_analysis_as_json(tmp_path):
    write(tmp_path, {"scenario.toml": TOML})
    (shown,) = json_lines(
        "scenario", "show", tmp_path, "--outcome", '{"days": 5, "fruit": "apple"}', "--outcome", '["pear", 1]'
    )
    assert (shown["outcomes"], shown["reservation"], shown["discount"]) == (10, [0.25, 0], [1, 0.5])
    assert (shown["pareto_points"], shown["exact"], shown["nash"], shown["max_welfare"]) == (
        5,
        True,
        [0.75, 0.5],
        1.25,
    )
    assert shown["utilities"] == [[1, 0], [pytest.approx(0.15), 1]]
    assert shown["distance_to_pareto"] == [0, 0]


def test_show_says_when_it_is_approximate():
    text = negobus("scenario", "show", "used_bike").stdout
    assert "The analysis is approximate" in text and "any number from 200 to 400" in text


def test_names_stay_text_in_the_terminal_and_in_the_plot(tmp_path):
    write(tmp_path / "deal", fruit_xml("</script><img src=x>[bold]\x1b[2J"))
    done = negobus("scenario", "show", tmp_path / "deal", "--plot", tmp_path / "plot.html")
    page = (tmp_path / "plot.html").read_text("utf-8")
    assert "\x1b" not in done.stdout and "[bold]" in done.stdout
    assert "<img" not in page and "<script" not in page and "\x1b" not in page
    *outcomes, front, nash, _, _ = re.findall(r"<use [^>]*><title>([^<]*)", page)
    assert [tip.splitlines()[0] for tip in outcomes] == ["1.000, 1.000", "0.250, 0.250"]
    assert front == nash == outcomes[0] and "&lt;img src=x&gt;" in outcomes[1]


def test_a_converted_scenario_takes_the_same_outcomes(tmp_path):
    write(tmp_path / "in", {"scenario.toml": TOML.replace("[3, 0.0]", "[3, 0.0], [5, 1.0]")})
    done = negobus("scenario", "convert", tmp_path / "in", "--format", "genius", "--out", tmp_path / "out")
    assert "the numbers of issue 'days' are written as text" in done.stderr
    (shown,) = json_lines("scenario", "show", tmp_path / "out", "--outcome", '{"fruit": "apple", "days": 5}')
    assert shown["utilities"] == [[1, 0.5]]


@pytest.mark.parametrize("escaped", [False, True])
def test_an_outcome_matches_the_files_own_spelling_of_a_value(tmp_path, escaped):
    value = "cafe\u0301\xa0noir"
    scenario = load_scenario(write(tmp_path, fruit_xml(value)))
    shown = Summary(scenario, [json.dumps({"fruit": value}, ensure_ascii=escaped)]).as_json()
    assert shown["utilities"] == [[0.25, 0.25]]


def test_a_ranking_too_large_to_send_is_refused_before_play(tmp_path):
    write(tmp_path, {"scenario.toml": TOML.replace("pear", "x" * 500).replace("[1, 5]", "[1, 5000]")})
    asked = {"agents": ["ava", "boulware"], "scenarios": tmp_path, "rules": "uncertain"}
    assert prepare(asked | {"ranking": 5_000}, single=True).settings.play.ranking == 5_000
    with pytest.raises(InputError, match=r"--ranking 10000 is too large for .* bytes in a ranking"):
        prepare(asked | {"ranking": 10_000}, single=True)


def test_generate_writes_a_folder_that_a_tournament_takes(tmp_path):
    negobus("scenario", "generate", "additive", "--count", 3, "--seed", 4, "--issues", 2, "--out", tmp_path)
    assert load_scenarios([tmp_path]) == list(additive(3, 4, issues=2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "job_offer", "--outcome", "{salary}"], "it must be JSON"),
        (["show", "weekend_trip", "--outcome", '["lake", "yurt", "car"]'], "issue 'bed' has no value 'yurt'"),
        (["generate", "anl2024", "--issues", 3, "--out", "x"], "--issues applies only to additive"),
        (["generate", "items", "--no-gain", 1, "--out", "x"], "--no-gain applies only to price"),
        (["convert", "job_offer", "--format", "csv", "--out", "x"], "one of toml, negmas, genius"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, cause):
    assert cause in refusal("scenario", *arguments, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("locale", "shown"),
    [
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, b"Zo? ?"),
        ({"PYTHONIOENCODING": "latin-1"}, b"Zo\xeb ?"),
    ],
)
def test_letters_that_the_terminal_lacks_are_replaced(tmp_path, locale, shown):
    folder = write(tmp_path / "Zoë 梨", fruit_toml())
    done = subprocess.run(
        [*COMMAND, "scenario", "show", folder], env=os.environ | locale, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert shown in done.stdout


def test_show_takes_one_sides_own_file(tmp_path):
    (own := tmp_path / "mine.csv").write_text(
        "issue,option,Mill\nprice,low,1\n,high,5\nno deal,,2\n", "utf-8"
    )
    (shown,) = json_lines("scenario", "show", own, "--outcome", '["high"]')
    assert (shown["profiles"], shown["reservation"], shown["utilities"]) == (["Mill"], [2], [[5]])
    assert "nash" not in shown
    assert "only one side" in negobus("scenario", "show", own).stdout
    assert "has only one profile" in refusal("scenario", "show", own, "--plot", tmp_path / "plot.html")
