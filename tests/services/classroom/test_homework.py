"""Attempts, the due date, questions and feedback, without a broker."""

import json

import msgspec
import pytest

from negobus.errors import InputError
from negobus_schemas.presence import Hello
from negobus_services.analysis.wording import outcome_text
from negobus_services.classroom import homework
from negobus_services.classroom.questions import Question
from negobus_services.classroom.syllabus import parse_due
from negobus_services.web.server import Refused
from tests.services.classroom.desk import (
    begin,
    held,
    let_the_due_date_pass,
    page_of,
    play_out,
    start_round,
    student,
    write_roster,
)

WASTEFUL = ["$86,000", "four a month", "in six weeks", "split evenly", "Harbour"]
GENEROUS = ["$94,000", "none", "in two weeks", "paid by the clinic", "Hillside"]
BOTH_SIDES = {"better", "more_feedback"}


@pytest.fixture
def course(tmp_path):
    roster = write_roster(tmp_path / "roster.csv", {"1": "Ada", "2": "Bob"})
    return lambda *scenarios, **options: held(tmp_path / "run", *scenarios, roster=roster, **options)


def test_no_attempt_is_gained_by_asking_twice_or_by_a_restart(course):
    with course("job_offer", "food_truck", homework={"attempts": 2}) as lesson:
        ada = student(lesson, "1")
        for case in (0, 0, 1):  # two tabs, and a third on the other case
            lesson.begin(ada, case, 0)
        lesson.keep_time()
        lesson.begin(ada, 0, 1)
        lesson.keep_time()
        assert list(lesson.games.open) == [0]
        play_out(lesson, 0, "walk_away")
        with pytest.raises(Refused, match="played already"):  # a tab that has not heard of the first game
            lesson.begin(ada, 0, 0)
        assert begin(lesson, "1") == 1
    with course("job_offer", "food_truck", homework={}) as lesson:
        assert begin(lesson, "1") == 1
        play_out(lesson, 1, "walk_away")
        with pytest.raises(Refused, match="no attempts left"):
            begin(lesson, "1")
        assert [case["left"] for case in page_of(lesson, "1")["homework"]["cases"]] == [0, 2]


def test_only_a_student_in_a_game_has_a_connection(course):
    with course("job_offer", homework={}) as lesson, student(lesson, "2").page_open(hidden=False):
        assert lesson.needs_connection() == set()
        game = begin(lesson, "1")
        assert lesson.needs_connection() == {student(lesson, "1")}
        play_out(lesson, game, "walk_away")
        assert lesson.needs_connection() == set()


def test_a_game_that_the_agent_broke_off_costs_no_attempt_but_the_students_own_fault_does(course):
    with course("nurse_salary", homework={}) as lesson:
        play_out(lesson, begin(lesson, "1"), GENEROUS, fault=(1, "it raised an exception"))
        play_out(lesson, begin(lesson, "2"), fault=(0, "silence: no answer"))
    with course("nurse_salary", homework={}) as lesson:
        assert [page_of(lesson, id)["homework"]["cases"][0]["left"] for id in "12"] == [1, 0]


def test_a_mistyped_due_date_that_has_passed_is_refused_and_ends_no_game(course):
    with course("job_offer", homework={"due": "2999-01-01"}) as lesson:
        game = begin(lesson, "1")
    with pytest.raises(InputError, match=r"1999-01-01 23:59, has passed.*keep the stored one"):
        course("job_offer", homework={"due": "1999-01-01"}).__enter__()
    with course("job_offer", homework={}) as lesson:
        lesson.keep_time()
        assert lesson.syllabus.homework.due.year == 2999 and lesson.games.open[game].cancel is None


def test_the_due_date_ends_open_games_and_opens_the_feedback(course):
    with course(
        "nurse_salary", homework={"attempts": 3, "due": "2999-01-01", "roles": ["director"]}
    ) as lesson:
        play_out(lesson, begin(lesson, "1"), WASTEFUL, "accept")
        game = begin(lesson, "2")
        assert not BOTH_SIDES & page_of(lesson, "1")["results"][0].keys()
        let_the_due_date_pass(lesson, "2001-01-01")
    with course("nurse_salary", homework={"due": "2001-01-01", "roles": ["director"]}) as lesson:
        lesson.keep_time()
        assert msgspec.structs.astuple(lesson.games.open[game].cancel.fault) == (1, homework.PAST_DUE)
        with pytest.raises(Refused, match="due date has passed"):
            begin(lesson, "1")
        assert page_of(lesson, "1")["results"][0].keys() >= BOTH_SIDES


def test_a_game_that_is_left_gives_way_only_when_another_needs_its_place_at_the_agent(course, monkeypatch):
    monkeypatch.setattr(homework, "PATIENCE_SECONDS", -1)
    monkeypatch.setattr(homework, "LOOK_SECONDS", 0)
    with course("job_offer", homework={}) as lesson:
        for id, is_ended in [("1", False), ("2", True)]:
            begin(lesson, id)
            lesson.games.prompt(Hello(1, capacity=1))
            lesson.keep_time()
            assert (lesson.games.open[0].cancel is not None) == is_ended
        assert lesson.games.open[1].cancel is None


def test_feedback_writes_a_large_price_in_full():
    assert outcome_text({"price": 1_234_567.891, "share": 1 / 3}) == "price: 1234567.89; share: 0.333333"


def test_feedback_tells_of_the_other_side_only_once_the_case_is_closed(course):
    with course("nurse_salary", homework={"attempts": 2}) as lesson:
        play_out(lesson, begin(lesson, "1"), WASTEFUL, GENEROUS, WASTEFUL, "accept")
        (result,) = page_of(lesson, "1")["results"]
        assert result["feedback"] == [
            "You agreed to less than you would have had without a deal, which was worth 450 points.",
            "You were made an offer worth 530 points more than your result (salary: $94,000; night shifts: none; "
            "start: in two weeks; course fees: paid by the clinic; branch: Hillside).",
            "Your first offer was worth 390 points to you, of a possible 1,000 points.",
        ]
        last = begin(lesson, "1")
        lesson.open_debrief()
        assert not BOTH_SIDES & page_of(lesson, "1")["results"][0].keys()
        play_out(lesson, last, "walk_away")
        first, second = page_of(lesson, "1")["results"]
        # The director's 475 points are kept by $94,000, no nights, two weeks, fees paid and Hillside: 920 to the nurse.
        assert first["more_feedback"] == [
            "Within the others' limits you could have gained up to 470 points over no deal. You got none of that.",
            "Your first offer already asked for 530 points less than they could have agreed to.",
            "You could have had 530 points more at no cost to anyone else.",
        ]
        assert second["more_feedback"][0].startswith("You missed a deal")


def test_a_case_that_is_set_for_a_later_round_stays_secret_after_its_debrief(course):
    def told():
        return ["better" in result for result in page_of(lesson, "1")["results"]]

    with course("job_offer", "food_truck", "job_offer") as lesson:
        for round, secrets_told in [(1, [False]), (2, [False, True]), (3, [True] * 3)]:
            play_out(lesson, *start_round(lesson, round), "walk_away")
            lesson.open_debrief()
            assert told() == secrets_told
        start_round(lesson, 4)
        assert told() == [False, True, False]
        games = [(row.scenario, row.agents) for row in lesson.store.rows()]
    assert [name for name, _ in games] == ["job_offer", "food_truck", "job_offer"]
    assert games[2][1] == games[0][1][::-1]


def test_later_rounds_may_get_other_cases_but_played_ones_keep_theirs(course):
    with course("job_offer", "food_truck") as lesson:
        play_out(lesson, *start_round(lesson, 1), "walk_away")
    for scenarios, options, cause in [
        (["food_truck"], {}, "for round 1 was job_offer, not food_truck"),
        (["job_offer"], {"homework": {}}, "held without --homework"),
        (["village_hall"], {"seats": 5}, "--seats 2, not 5"),
    ]:
        with pytest.raises(InputError, match=cause):
            course(*scenarios, **options).__enter__()
    with course("job_offer", "nurse_salary") as lesson:
        play_out(lesson, *start_round(lesson, 2), "walk_away")
        assert [row.scenario for row in lesson.store.rows()] == ["job_offer", "nurse_salary"]


def test_answers_are_given_once_for_ones_own_game_and_reach_only_the_lecturer(course):
    asked = {"before": ["Target? [number]"], "after": ["Happy? [1-7]", "Why?"]}
    with course("job_offer", homework={}, **asked) as lesson:
        ada, bob, game = student(lesson, "1"), student(lesson, "2"), begin(lesson, "1")
        with pytest.raises(Refused, match="not over"):
            lesson.answer(ada, game, "after", {})
        play_out(lesson, game, "walk_away")
        with pytest.raises(Refused, match="before your first move"):
            lesson.answer(ada, game, "before", {"Target?": 0.5})
        with pytest.raises(Refused, match="no such game"):
            lesson.answer(bob, game, "after", {"Happy?": 1})
        with pytest.raises(InputError, match="not an answer to: Happy"):
            lesson.answer(ada, game, "after", {"Happy?": 8})
        for given in ({"Happy?": 6, "Why?": "a secret", "Unasked": 1}, {"Happy?": 2}):
            lesson.answer(ada, game, "after", given)
    with course("job_offer", homework={}) as lesson:
        assert lesson.debrief.of_case(0)[0]["answers"] == [{"after": {"Happy?": 6, "Why?": "a secret"}}, {}]
        assert "secret" not in json.dumps(msgspec.to_builtins([page_of(lesson, "2"), lesson.overview()]))


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        ("Your  target? [Number]", Question("Your target?", (), True)),
        ("Happy? [1 – 3]", Question("Happy?", (1, 2, 3), True)),
        ("Again? [yes / no]", Question("Again?", ("yes", "no"))),
        ("Why [if at all]?", Question("Why [if at all]?")),
    ],
)
def test_a_question_ends_in_the_form_of_its_answer(typed, question):
    assert Question.parse(typed) == question


@pytest.mark.parametrize("typed", ["[number]", "Happy? [1-100]", "Target? [nubmer]", "Happy? [7-1]"])
def test_a_question_that_cannot_be_answered_is_refused(typed):
    with pytest.raises(InputError):
        Question.parse(typed)


def test_a_due_day_lasts_until_its_end_and_an_ambiguous_date_is_refused():
    assert parse_due("2030-01-31").isoformat().startswith("2030-01-31T23:59:59")
    assert parse_due("2030-01-31 17:00+01:00") == parse_due("2030-01-31T16:00Z")
    with pytest.raises(InputError, match="--due must be"):
        parse_due("01/02/2030")
