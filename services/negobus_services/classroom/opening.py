"""Opens a class's run: a new one, or a stored one that the command may add to but not contradict."""

import contextlib
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from negobus.errors import InputError
from negobus_schemas.scenario import Scenario
from negobus_services.classroom.enrolment import enrol, roster_of
from negobus_services.classroom.questions import Question
from negobus_services.classroom.roll import Roll
from negobus_services.classroom.roster_file import Listed
from negobus_services.classroom.syllabus import HomeworkTerms, Syllabus
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.tournament.resume import OtherRun, check_same_run
from negobus_services.runs.classes import is_student
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store, Writer


class HomeworkRequest(NamedTuple):
    """`seats` holds the students' seat in each scenario. What is None stays as it is stored."""

    seats: tuple[int, ...]
    attempts: int | None
    due: datetime | None


class ClassRequest(NamedTuple):
    """`settings` lists no entrant and no game: the class adds those. `setup` and `origin` are as in a `RunRequest`.

    `cases` has each round's position in `scenarios`. A roster or questions that are left out stay as they are stored.
    """

    settings: Settings
    scenarios: Sequence[Scenario]
    cases: tuple[int, ...]
    agent: Entrant
    out: Path
    most_students: int
    setup: Setup
    origin: Mapping[str, Any]
    roster: Sequence[Listed] | None = None
    links_from: Roll | None = None
    homework: HomeworkRequest | None = None
    before: tuple[Question, ...] = ()
    after: tuple[Question, ...] = ()


def open_class(request: ClassRequest, roll: Roll) -> Writer:
    """Also brings the roll up to date, but does not save it. If anything is refused, a stored class stays as it was."""
    seeded = replace(request.settings, seed=secrets.randbits(128))
    if not (request.out / FILE_NAME).exists():  # first, so that a refusal leaves no folder behind
        _check_homework(request, has_roster=False)
        _check_due(request, stored=None)
    with contextlib.ExitStack() as on_error:
        store = on_error.enter_context(Writer(request.out, seeded, request.scenarios))
        _check_kind(store, request)
        _check_due(request, Syllabus.of(store).homework)
        stored, syllabus = store.settings, _syllabus(request, Syllabus.of(store))
        if stored.listed:  # otherwise nothing has been played, and the lecturer may still change the terms
            asked = request.settings.changed(entrants=stored.entrants, games=stored.listed)
            check_same_run(store, asked, store.scenarios)
            _check_played_cases(store, syllabus, request.scenarios)
        _update_roll(roll, store, request)
        store.replan(stored if stored.listed else seeded, request.scenarios, {})
        syllabus.save(store)
        store.set_origin({**request.origin, **_options_for(syllabus, store)})
        store.confirm()
        on_error.pop_all()
    return store


def _options_for(syllabus: Syllabus, store: Store) -> dict[str, Any]:
    """What a report's command needs, besides the settings, to set the same homework. ROSTER stands for the file."""
    if (terms := syllabus.homework) is None:
        return {}
    roles = [s.profiles[seat].name for s, seat in zip(store.scenarios, terms.seats, strict=True) if seat]
    typed = ["--roster=ROSTER", "--homework", f"--attempts={terms.attempts}", *(f"--role={r}" for r in roles)]
    return {"homework": typed}


def _check_kind(store: Store, request: ClassRequest) -> None:
    settings = store.settings
    strangers = [e.typed for e in settings.entrants if e != request.agent and not is_student(e)]
    if settings.listed is None or strangers:
        advice = "choose" if settings.listed is None else "give that --opponent, or choose"
        raise InputError(
            f"{request.out} holds a run of {', '.join(strangers) or 'another kind'}: {advice} a new --out"
        )
    if settings.seats != request.settings.seats:  # the store's table of results has a column for each
        raise OtherRun(store, f"it has --seats {settings.seats}, not {request.settings.seats}")
    was_homework = Syllabus.of(store).homework is not None
    if settings.listed and was_homework != (request.homework is not None):
        raise OtherRun(store, f"it was held {'with' if was_homework else 'without'} --homework")


def _check_homework(request: ClassRequest, has_roster: bool) -> None:
    if request.homework and not (has_roster or request.roster or request.links_from):
        raise InputError("homework needs a --roster, or a student could get more attempts under another name")


def _check_due(request: ClassRequest, stored: HomeworkTerms | None) -> None:
    """A date that has passed ends every open game for good, so it is taken only if it is the stored one."""
    due = request.homework and request.homework.due
    if due and due <= datetime.now(UTC) and not (stored and stored.due == due):
        advice = ", or leave it out to keep the stored one" if stored and stored.due else ""
        raise InputError(f"the due date, {due:%Y-%m-%d %H:%M}, has passed: give a later --due{advice}")


def _syllabus(request: ClassRequest, stored: Syllabus) -> Syllabus:
    homework = None
    if (asked := request.homework) is not None:
        earlier = stored.homework or HomeworkTerms(asked.seats)
        homework = HomeworkTerms(asked.seats, asked.attempts or earlier.attempts, asked.due or earlier.due)
    before, after = request.before or stored.before, request.after or stored.after
    ever_asked = dict.fromkeys((*stored.replaced, *stored.before, *stored.after))
    replaced = tuple(question for question in ever_asked if question not in before + after)
    return Syllabus(request.cases, homework, before, after, replaced)


def _check_played_cases(store: Store, syllabus: Syllabus, scenarios: Sequence[Scenario]) -> None:
    """A round that has been played keeps its case. Later rounds may get any."""
    stored = Syllabus.of(store)
    played = {stored.round_of(game): game.scenario for game in store.settings.listed or ()}
    for round, case in sorted(played.items()):
        was, now = store.scenarios[case], scenarios[syllabus.case_of(round)]
        if (syllabus.case_of(round), now.name) != (case, was.name):
            raise OtherRun(store, f"its --scenario for round {round} was {was.name}, not {now.name}")
        if digest(was) != digest(now):
            raise OtherRun(store, f"the scenario {now.name} has changed since")
        if (
            stored.homework
            and syllabus.homework
            and stored.homework.seats[case] != syllabus.homework.seats[case]
        ):
            raise OtherRun(
                store, f"its --role in {was.name} was {was.profiles[stored.homework.seats[case]].name}"
            )


def _update_roll(roll: Roll, store: Store, request: ClassRequest) -> None:
    roll.restore_from(store)
    roster = request.roster
    if roster is None and request.links_from is not None and not roll.has_roster:
        roster = roster_of(request.links_from)
    if roster is not None:
        enrol(roll, roster, request.agent.name, request.links_from)
    _check_homework(request, roll.has_roster)
    if (member := roll.named(request.agent.name)) is not None:
        raise InputError(f"a student is called {member.name}: name the agent, as in --opponent LABEL=AGENT")
