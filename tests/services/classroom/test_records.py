"""The gradebook, the export for research, and erasing a student."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from negobus import run
from negobus.errors import InputError
from negobus_services.analysis.formats.spreadsheet import Grid, Id, save_grid
from negobus_services.classroom.records.erasure import erase
from negobus_services.classroom.records.gradebook import gradebook
from negobus_services.classroom.records.research import research_table
from tests.services.classroom.desk import (
    begin,
    held,
    let_the_due_date_pass,
    play_out,
    start_round,
    student,
    write_roster,
)

ROSTER = {"00731": "Zoë Quarrington", "s2": "Bob", "s3": "Cy", "s4": "Dee", "s5": "Never"}
HOMEWORK, PAIRS = "home homework (food_truck)", "pairs round 1 (food_truck)"
LIVE = {"end_chance": 0.001, "steps": "5..500", "after": ["Happy? [1-7]", "Why?"]}
"""Its steps and hidden deadline are drawn from the students' names, which an erasure must not upset."""


@pytest.fixture
def course(tmp_path):
    """The buyer gains $33,000 less the price, and the seller the price less $26,000."""
    roster = write_roster(tmp_path / "roster.csv", ROSTER)
    with held(tmp_path / "home", "food_truck", roster=roster, homework={"attempts": 2}) as lesson:
        for id, price in [("00731", 27000), ("00731", 32000), ("s2", 30000), ("s3", 30000)]:
            play_out(lesson, begin(lesson, id), [price], "accept")
        play_out(lesson, begin(lesson, "s4"), [20000], fault=(1, "it raised an exception"))
    with held(tmp_path / "pairs", "food_truck", links_from=tmp_path / "home", **LIVE) as lesson:
        for ids, price in [(("00731", "s2"), 27000), (("s3", "s4"), 28000)]:
            (game,) = start_round(lesson, 1, *ids)
            said = {"00731": "my own secret", "s2": "Thanks, ZOË, and good luck"}
            players = [lesson.students.by_id[id].member.student_id for id in lesson.games.open[game].agents]
            play_out(lesson, game, ([price], said.get(players[0])), ("accept", said.get(players[1])))
        lesson.answer(student(lesson, "00731"), 0, "after", {"Happy?": 6, "Why?": "my own reason"})
        lesson.answer(student(lesson, "s2"), 0, "after", {"Happy?": 2, "Why?": "Quarrington was tough"})
    return [tmp_path / "home", tmp_path / "pairs"]


def lines_of(*runs):
    return {line["id"] or line["name"]: line for line in gradebook(runs).as_objects()}


def test_the_gradebook_has_everyone_with_their_best_attempt_and_their_standing_in_their_role(course):
    lines = lines_of(*course)
    assert [(line["id"], line["name"]) for line in lines.values()] == list(ROSTER.items())
    at_home = [
        [line[f"{HOMEWORK} {key}"] for key in ("points", "standing", "attempts")] for line in lines.values()
    ]
    assert at_home == [[6000, 83.3, 2], [3000, 33.3, 1], [3000, 33.3, 1], [None, None, 0], [None, None, 0]]
    in_pairs = {
        (line[f"{PAIRS} role"], line[f"{PAIRS} points"], line[f"{PAIRS} standing"]) for line in lines.values()
    }
    assert in_pairs == {
        *[("buyer", 6000, 75), ("buyer", 5000, 25), ("seller", 1000, 25), ("seller", 2000, 75)],
        (None, None, None),
    }
    zoe, dee, never = lines["00731"], lines["s4"], lines["s5"]
    assert zoe["standing"] == pytest.approx((250 / 3 + zoe[f"{PAIRS} standing"]) / 2, abs=0.05)
    assert (zoe["played"], zoe["attempts"], zoe["did not play"]) == (2, 3, "")
    assert (dee["did not play"], dee["not ranked"]) == ("", f"{HOMEWORK}: cut short by another seat")
    assert (never["standing"], never["played"], never["did not play"]) == (None, 0, f"{HOMEWORK}; {PAIRS}")


def test_a_deserted_student_is_not_ranked_and_the_deserter_did_not_play(tmp_path):
    with held(
        tmp_path / "run", "job_offer", roster=write_roster(tmp_path / "r.csv", {"1": "A", "2": "B"})
    ) as lesson:
        (game,) = start_round(lesson, 1)
        absent, waiting = (
            lesson.students.by_id[id].member.student_id for id in lesson.games.open[game].agents
        )
        assert "still playing" in lines_of(tmp_path / "run")[absent]["not ranked"]
        play_out(lesson, game, fault=(0, "silence: no answer"))
    lines = lines_of(tmp_path / "run")
    assert (lines[absent]["played"], lines[absent]["did not play"]) == (0, "run round 1 (job_offer)")
    assert (lines[waiting]["played"], lines[waiting]["standing"]) == (1, None)


def test_roles_with_very_different_payoffs_get_the_same_spread_of_standings(tmp_path):
    """Every buyer is paid more than any seller, and the buyers' pay-offs are skewed the other way."""
    roster = write_roster(tmp_path / "roster.csv", {f"s{n}": f"Student {n}" for n in range(80)})
    prices = 26000 + np.random.default_rng(0).choice(np.arange(40) ** 2, 40, replace=False)
    with held(tmp_path / "run", "food_truck", roster=roster) as lesson:
        for game, price in zip(start_round(lesson, 1), prices.tolist(), strict=True):
            play_out(lesson, game, [price], "accept")
    title, lines = "run round 1 (food_truck)", lines_of(tmp_path / "run").values()
    buyers, sellers = (
        sorted((line[f"{title} points"], line["standing"]) for line in lines if line[f"{title} role"] == role)
        for role in ("buyer", "seller")
    )
    assert buyers[0][0] > 3 * sellers[-1][0]
    evenly_spread = pytest.approx([100 * (place + 0.5) / 40 for place in range(40)], abs=0.06)
    assert [standing for _, standing in buyers] == evenly_spread == [standing for _, standing in sellers]


def test_a_class_of_an_earlier_release_and_one_without_a_roster_join_the_gradebook_by_name(tmp_path):
    old = shutil.copytree(Path(__file__).parents[2] / "released/0.2.0/class", tmp_path / "old")
    with held(tmp_path / "new", "job_offer", roster=write_roster(tmp_path / "r.csv", {"7": "ada"})) as lesson:
        play_out(lesson, *start_round(lesson, 1), "walk_away")
    rows, lines = list(run.open_run(old).rows()), lines_of(old, tmp_path / "new", old)
    played = {name: sum(name in row["agents"] for row in rows) for name in ("Ada", "Bo", "Cy")}
    assert {key: line["attempts"] for key, line in lines.items()} == {
        "7": played["Ada"] + 1,
        "Bo": played["Bo"],
        "Cy": played["Cy"],
    }


def test_a_spreadsheet_keeps_ids_to_the_letter_and_runs_no_name(tmp_path):
    ids = ["00731", "202310230001", "1E5", "12-03", "MAR1", "20231023", "s01", '=1+1"']
    table = Grid(["id", "name"], [[Id(id), "=Zoë"] for id in ids])
    for name in ("grades.csv", "grades.xlsx"):
        save_grid(tmp_path / name, table)
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        in_csv = [(line["id"], line["name"]) for line in csv.DictReader(file)]
    assert in_csv == [(id, "'=Zoë") for id in [*(f'="{id}"' for id in ids[:5]), *ids[5:7], f"'{ids[7]}"]]
    _, *cells = load_workbook(tmp_path / "grades.xlsx").active.rows
    assert [[(cell.value, cell.data_type) for cell in row] for row in cells] == [
        [(id, "s"), ("=Zoë", "s")] for id in ids
    ]


def test_the_export_for_research_follows_a_student_through_the_course_and_names_nobody(course):
    lines = research_table(course).as_objects()
    (zoe,) = [line["participant"] for line in lines if line["after: Happy?"] == 6]
    own = [(line["class"], line["attempt"], line["points"]) for line in lines if line["participant"] == zoe]
    assert sorted(own)[:2] == [(1, 1, 6000), (1, 2, 1000)] and len(own) == 3 and len(lines) == 9
    text = str(lines).lower()
    assert not [
        word
        for word in ("00731", "zoë", "quarr", "bob", "s2", "student-", "secret", "reason")
        if word in text
    ]


def test_an_erased_student_is_in_no_file_and_everyone_else_keeps_their_grade(course):
    home, pairs = course
    roster, before = home.with_name("roster.csv"), lines_of(*course)
    with held(pairs, "food_truck", roster=roster, **LIVE) as lesson:
        member = student(lesson, "00731").member
        with pytest.raises(InputError, match="stop the class first"):
            erase("00731", course)
    erase("00731", course, dry_run=True)
    assert lines_of(*course) == before
    assert erase("quarrington, zoë", course).games == {home: 2, pairs: 1}
    with held(pairs, "food_truck", roster=roster, **LIVE) as lesson:  # the roster still lists her
        assert lesson.debrief.of_case(0)[0]["answers"].count(
            {"after": {"Happy?": 2, "Why?": "[erased] was tough"}}
        )
        assert {move["text"] for move in lesson.debrief.replay(0)} == {
            "[erased]",
            "Thanks, [erased], and good luck",
        }
    files = b"".join(path.read_bytes() for folder in course for path in folder.rglob("*") if path.is_file())
    assert b"Dee" in files
    assert not [m for m in ("00731", "Zoë", "Quarr", "my own", member.key, member.id) if m.encode() in files]
    del before["00731"]
    assert lines_of(*course) == before
    assert [run.open_run(folder).verify() for folder in course] == [[], []]


def test_a_vote_that_passes_without_an_absent_student_ranks_the_others(tmp_path):
    roster = write_roster(tmp_path / "roster.csv", {f"s{number}": f"Student {number}" for number in range(5)})
    with held(tmp_path / "run", "village_hall", roster=roster, seats=5) as lesson:
        (game,) = start_round(lesson, 1)
        *present, absent = (
            lesson.students.by_id[id].member.student_id for id in lesson.games.open[game].agents
        )
        plan = ["add a wing", "11 pm", "20 spaces", "low", "the donor's"]
        play_out(lesson, game, plan, *["accept"] * 3, fault=(4, "silence: no answer"))
    lines = lines_of(tmp_path / "run")
    assert [lines[id]["standing"] for id in present] == [50] * 4
    assert (lines[absent]["played"], lines[absent]["did not play"]) == (0, "run round 1 (village_hall)")
    for id in (absent, present[0]):
        erase(id, [tmp_path / "run"])
    assert run.open_run(tmp_path / "run").verify() == []


@pytest.mark.parametrize(
    ("earlier", "later", "id"),
    [
        ("SIS User ID,ID,Name\n,5002,Chi\n", "SIS User ID,ID,Name\n00900,5002,Chi\n", "00900"),
        ("ID,Name\n00731,Chi\n", "ID,Name\n731,Chi\n", "00731"),
    ],
    ids=["the platform filled in a number", "Excel dropped the zeros"],
)
def test_a_student_whose_id_changes_between_classes_has_one_line_and_is_erased_from_both(
    tmp_path, earlier, later, id
):
    runs, file = [tmp_path / "first", tmp_path / "second"], tmp_path / "roster.csv"
    for folder, text, links_from in [(runs[0], earlier, None), (runs[1], later, runs[0])]:
        file.write_text(text)
        with held(folder, "job_offer", roster=file, links_from=links_from) as lesson:
            play_out(lesson, *start_round(lesson, 1), "walk_away")
    for order in (runs, runs[::-1]):
        assert [(line["id"], line["played"]) for line in gradebook(order).as_objects()] == [(id, 2)]
    assert erase(id, runs).games == dict.fromkeys(runs, 1)


def test_a_name_is_erased_without_its_accents_too_and_so_is_a_username(tmp_path):
    (file := tmp_path / "r.csv").write_text("ID,Username,Name\n1,zm42,Zoë Müller\n2,bo,Bo\n", "utf-8")
    with held(tmp_path / "run", "food_truck", roster=file) as lesson:
        (game,) = start_round(lesson, 1)
        said = "Zoe, Zoe\u0308, MULLER, Mueller or zm42: no zoology at the café"
        play_out(lesson, game, ([30000], said), ("accept", said))
    erase("1", [tmp_path / "run"])
    with held(tmp_path / "run", "food_truck") as lesson:
        assert {move["text"] for move in lesson.debrief.replay(game)} == {
            "[erased]",
            "[erased], [erased], [erased], [erased] or [erased]: no zoology at the café",
        }


def test_answers_to_a_question_that_is_no_longer_asked_stay_in_the_export(tmp_path):
    roster = write_roster(tmp_path / "r.csv", {"1": "A"})
    asked = [
        (["Fair? [yes/no]", "Why?"], {"Fair?": "yes", "Why?": "A says so"}),
        (["Glad? [1-7]"], {"Glad?": 3}),
    ]
    for round, (questions, answers) in enumerate(asked, 1):
        with held(tmp_path / "run", "job_offer", roster=roster, after=questions) as lesson:
            (game,) = start_round(lesson, round)
            play_out(lesson, game, fault=(0, "silence: no answer"))
            lesson.answer(student(lesson, "1"), game, "after", answers)
    lines = research_table([tmp_path / "run"]).as_objects()
    given = {key: value for line in lines for key, value in line.items() if "after:" in key and value}
    assert given == {"after: Fair?": "yes", "after: Glad?": 3}


def test_homework_that_was_stopped_before_it_could_end_its_games_says_so(tmp_path):
    roster = write_roster(tmp_path / "r.csv", {"1": "A"})
    with held(tmp_path / "run", "job_offer", roster=roster, homework={}) as lesson:
        begin(lesson, "1")
        let_the_due_date_pass(lesson, "2001-01-01")
    assert lines_of(tmp_path / "run")["1"]["not ranked"].endswith("run the class again to end it")
