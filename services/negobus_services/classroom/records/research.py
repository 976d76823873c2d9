"""The export for research: a line for each student in each game, with nothing that says who they are.

Students and games get numbers that are drawn afresh for each export, since the roster's order would give names away.
Whatever a student typed in words is left out, since it may name anyone.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from negobus_services.analysis.behaviour.conduct import conduct
from negobus_services.analysis.formats.spreadsheet import Grid
from negobus_services.classroom.questions import Answers
from negobus_services.classroom.records.course import Game, StoredClass, open_course, people_in

COLUMNS = (
    *("game", "participant", "class", "homework", "round", "attempt", "case", "role", "seats", "agents"),
    *("ending", "at_fault", "steps", "agreement", "points", "reservation", "advantage", "surplus_share"),
    *("first_demand", "conceded", "below_reservation", "missed_deal", "left_for_free", "demands"),
)


def research_table(folders: Sequence[Path]) -> Grid:
    with open_course(folders) as classes:
        people = people_in(classes)
        shuffled = random.SystemRandom().sample(list(set(people.values())), len(set(people.values())))
        numbers = {person: number for number, person in enumerate(shuffled, 1)}
        participants = {student: numbers[person] for student, person in people.items()}
        games = [
            [{"class": position} | line for line in _lines(stored, game, answers, participants)]
            for position, stored in enumerate(classes, 1)
            for answers in [Answers(stored.store)]
            for game in stored.games()
        ]
    games = list(filter(None, games))
    random.SystemRandom().shuffle(games)
    lines = [{"game": number} | line for number, game in enumerate(games, 1) for line in game]
    columns = [*COLUMNS, *sorted({column for line in lines for column in line} - set(COLUMNS))]
    return Grid(columns, [[line.get(column) for column in columns] for line in lines])


def _lines(
    stored: StoredClass, game: Game, answers: Answers, participants: dict[str, int]
) -> Iterator[dict[str, object]]:
    """An open game has none, and an erased student has none."""
    if (row := game.row) is None:
        return
    syllabus, trace = stored.syllabus, stored.store.trace(game.id)
    questions = *syllabus.before, *syllabus.after, *syllabus.replaced
    choices = {(question.text, choice) for question in questions for choice in question.choices}
    for seat, student in enumerate(game.players):
        if student not in participants or (measures := conduct(stored.store.plan, row, trace, seat)) is None:
            continue
        left_for_free = measures.better_deal.gain if measures.better_deal else 0.0
        yield {
            "participant": participants[student],
            "homework": int(syllabus.homework is not None),
            "round": syllabus.round_of(game.seating),
            "attempt": row.repeat + 1 if syllabus.homework else 1,
            "case": row.scenario,
            "role": measures.role,
            "seats": len(game.players),
            "agents": game.players.count(None),
            "ending": row.ending,
            "at_fault": int(measures.faulted),
            "steps": row.steps,
            "agreement": row.agreement and msgspec.json.encode(row.agreement).decode(),
            "points": measures.payoff,
            "reservation": measures.reservation,
            "advantage": row.advantages[seat],
            "surplus_share": measures.surplus_share,
            "first_demand": measures.first_demand,
            "conceded": measures.conceded,
            "below_reservation": int(measures.below_reservation),
            "missed_deal": int(measures.missed_deal),
            "left_for_free": left_for_free if measures.deal else None,
            "demands": msgspec.json.encode(measures.demands).decode(),
        } | {
            f"{moment}: {text}": answer
            for moment, given in answers.of(game.id, seat).items()
            for text, answer in given.items()
            if not isinstance(answer, str) or (text, answer) in choices
        }
