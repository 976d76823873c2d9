"""The gradebook: a line for each student, over any number of classes.

Points cannot be compared between roles: in most cases one role is paid more however it plays. So each result also gets
a standing among the results of the same role in the same case, and only standings are averaged.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from negobus_schemas.play import Moved
from negobus_services.analysis.formats.spreadsheet import Grid, Id
from negobus_services.classroom.records.course import Game, Person, StoredClass, open_course, people_in
from negobus_services.runs.rows import Trace, known

COLUMNS = "id", "name", "standing", "played", "attempts", "did not play", "not ranked"
ROUND_COLUMNS = "role", "points", "standing", "attempts"
_OVERDUE = "open at the due date, so run the class again to end it"


class _Pool(NamedTuple):
    """Results that can be compared. The best of several tries at an agent is no match for one game in class."""

    case: str
    seat: int
    is_homework: bool


@dataclass
class _Entry:
    """One student in one round. `points` are their best, and have a `pool` if they are ranked."""

    role: str | None = None
    points: float | None = None
    pool: _Pool | None = None
    attempts: int = 0
    why_not_ranked: str | None = None


@dataclass
class _Round:
    """A live round, or one case of homework. It has an entry for each student who was expected or who played."""

    title: str
    entries: defaultdict[str, _Entry] = field(default_factory=lambda: defaultdict(_Entry))


def standing(points: float, pool: Sequence[float]) -> float:
    """The percentage of the sorted `pool` that is below these points, with half of those that are equal."""
    return 50 * (bisect_left(pool, points) + bisect_right(pool, points)) / len(pool)


def gradebook(folders: Sequence[Path]) -> Grid:
    with open_course(folders) as classes:
        people, rounds = people_in(classes), [round for each in classes for round in _rounds_of(each)]
        expected = {student.id for each in classes for student in each.students if not student.dropped}
    pools: defaultdict[_Pool, list[float]] = defaultdict(list)
    entries: dict[Person, dict[str, _Entry]] = {person: {} for person in people.values()}
    for round in rounds:
        for student, entry in round.entries.items():
            if entry.pool is not None and entry.points is not None:
                pools[entry.pool].append(entry.points)
            if student in people:  # an erased student has no line, but still counts in the others' standings
                entries[people[student]][round.title] = entry
    for pool in pools.values():
        pool.sort()
    titles, enrolled = [round.title for round in rounds], {people[student] for student in expected}
    return Grid(
        [*COLUMNS, *(f"{title} {column}" for title in titles for column in ROUND_COLUMNS)],
        [_line(person, own, titles, pools) for person, own in entries.items() if own or person in enrolled],
    )


def _line(
    person: Person, entries: dict[str, _Entry], titles: Sequence[str], pools: dict[_Pool, list[float]]
) -> list[object]:
    standings = {
        title: standing(entry.points, pools[entry.pool])
        for title, entry in entries.items()
        if entry.pool is not None and entry.points is not None
    }
    unranked = {title: entry.why_not_ranked for title, entry in entries.items() if title not in standings}
    line: list[object] = [
        Id(person.student_id),
        person.name,
        round(fmean(standings.values()), 1) if standings else None,
        sum(entry.points is not None for entry in entries.values()),
        sum(entry.attempts for entry in entries.values()),
        "; ".join(title for title, why in unranked.items() if why is None),
        "; ".join(f"{title}: {why}" for title, why in unranked.items() if why),
    ]
    for title in titles:
        entry = entries.get(title)
        placed = round(standings[title], 1) if title in standings else None
        line += [entry.role, entry.points, placed, entry.attempts] if entry else [None] * len(ROUND_COLUMNS)
    return line


def _rounds_of(stored: StoredClass) -> list[_Round]:
    syllabus, scenarios = stored.syllabus, stored.store.scenarios
    games = list(stored.games())
    numbers = (
        range(1, len(scenarios) + 1) if syllabus.homework else {syllabus.round_of(g.seating) for g in games}
    )
    rounds = {}
    for number in sorted(numbers):
        kind = "homework" if syllabus.homework else f"round {number}"
        rounds[number] = _Round(f"{stored.title} {kind} ({scenarios[syllabus.case_of(number)].name})")
        rounds[number].entries.update({each.id: _Entry() for each in stored.students if not each.dropped})
    for game in games:
        for seat, student in enumerate(game.players):
            if student is not None:
                _count(rounds[syllabus.round_of(game.seating)].entries[student], stored, game, seat)
    return list(rounds.values())


def _count(entry: _Entry, stored: StoredClass, game: Game, seat: int) -> None:
    """Add a game to a student's entry. A game that another seat broke off says nothing of their play."""
    store, row, case = stored.store, game.row, game.seating.scenario
    homework = stored.syllabus.homework
    is_homework = homework is not None
    entry.role = store.scenarios[case].profiles[seat].name
    if row is None:
        entry.attempts += 1
        is_overdue = homework is not None and homework.is_past_due
        entry.why_not_ranked = _OVERDUE if is_overdue else "still playing"
        return
    points = round(known(row.utilities)[seat], 9)  # sums of floats leave dust, which must not break a tie
    if row.fault is not None and _was_absent(stored.store.trace(game.id), seat, row.fault.seat):
        entry.attempts += 1
    elif row.fault is not None and row.fault.seat != seat and (is_homework or row.agreement is None):
        entry.why_not_ranked = "cut short by another seat"
        if not is_homework:
            entry.points, entry.attempts = points, 1
    else:
        entry.attempts += 1
        entry.points = points if entry.points is None else max(points, entry.points)
        entry.pool = _Pool(store.plan.digests[case], seat, is_homework)


def _was_absent(trace: Trace, seat: int, at_fault: int) -> bool:
    """Whether the seat faulted before it had moved. Under votes play then goes on, with forfeits in its name."""
    moves = [event for event in trace.events if isinstance(event, Moved) and event.seat == seat]
    return (bool(moves) or seat == at_fault) and all(move.forfeit for move in moves)
