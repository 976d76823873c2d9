"""A class without a broker or a server, whose games a test plays out by listing their moves."""

import contextlib

from msgspec.structs import replace

from negobus.rules.negotiation import Negotiation
from negobus_schemas.requests import Result
from negobus_services.classroom import asking
from negobus_services.classroom.games import REFEREE
from negobus_services.classroom.homework import Homework
from negobus_services.classroom.live import LiveLesson
from negobus_services.classroom.opening import open_class
from negobus_services.classroom.roll import Roll
from negobus_services.classroom.syllabus import parse_due


def write_roster(path, students):
    """`students` maps each id to a name."""
    path.write_text(
        "Student ID,Name\n" + "".join(f'{id},"{name}"\n' for id, name in students.items()), "utf-8"
    )
    return path


@contextlib.contextmanager
def held(out, *scenarios, roster=None, links_from=None, homework=None, before=(), after=(), **settings):
    """The lesson that `negobus classroom` would hold. `homework` has its attempts, due date and roles."""
    is_homework = homework is not None
    request = asking.class_request(scenarios, "boulware", 300, settings | {"out": out}, is_homework)
    request = asking.with_roster(request, roster, None, links_from)
    terms = {"attempts": None, "due": None, "roles": []} | (homework or {})
    request = asking.with_questions(asking.with_homework(request, is_homework, **terms), before, after)
    with open_class(request, roll := Roll.load(out)) as store:
        roll.save_with(store)
        yield (Homework if is_homework else LiveLesson)(
            store, roll, request.agent, 300, "root", lambda *_: None
        )


def let_the_due_date_pass(lesson, day):
    """Store it as if it had been set before that day. A class that is opened again goes by it."""
    syllabus = lesson.syllabus
    replace(syllabus, homework=replace(syllabus.homework, due=parse_due(day))).save(lesson.store)


def student(lesson, id):
    return next(each for each in lesson.students if id in (each.member.student_id, each.member.name))


def page_of(lesson, id):
    return dict(student(lesson, id).events())["class"]


def start_round(lesson, round, *ids, with_agent=False):
    """With these students present, or else all. Gives the games' ids."""
    with contextlib.ExitStack() as pages:
        for each in lesson.students:
            each._present_until = 0.0  # a page that closed a moment ago would still count
            if not ids or each.member.student_id in ids:
                pages.enter_context(each.page_open(hidden=False))
        lesson.start(round, with_agent, keep_pairs=False)
    return list(lesson.games.open)


def begin(lesson, id, case=0):
    """Have a student start their next attempt. Gives the game's id."""
    lesson.begin(student(lesson, id), case, page_of(lesson, id)["homework"]["cases"][case]["next"])
    lesson.keep_time()
    return lesson.games.of_student[student(lesson, id).name].planned.id


def play_out(lesson, id, *moves, fault=None):
    """A move is an action or an outcome to offer, which may be paired with a text. `fault` is a seat and a reason."""
    attempt = lesson.games.open[id]
    scenario, assign = lesson.store.scenarios[attempt.planned.scenario], attempt.assign
    game, events = Negotiation(scenario, assign.seats, assign.terms), []
    game.begin()
    for move in moves:
        what, text = move if isinstance(move, tuple) else (move, None)
        action, offer = (what, None) if isinstance(what, str) else ("offer", tuple(what))
        events.append(game.move(game.to_move, game.turn, action, offer, 0.0, text=text))
    if fault is not None:
        events += game.fail(*fault, 0.0)
    lesson.games.handle(
        REFEREE, Result(assign.key, assign.attempt, f"wire-{id}", game.ending, 0, events, None)
    )
