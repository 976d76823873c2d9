"""Homework: each student starts their own games against the agent, until the due date.

An attempt is spent when its game is listed in the run's store, and nothing else counts them. So a reload, a second
tab or a restart can only find the game that is already there.
"""

import time
from collections import Counter
from typing import Any

from negobus.scenarios.seeds import story_of
from negobus_services.classroom.games import NewGame, is_agent
from negobus_services.classroom.lesson import Lesson
from negobus_services.classroom.students import Student
from negobus_services.runs.rows import Trace
from negobus_services.web.server import Refused

LOOK_SECONDS = 5.0
"""How often the open games are looked through for one that is held up."""
PATIENCE_SECONDS = 900.0
"""How long a game waits for the agent. It waits as long for its student, if others need its place at the agent."""
PAST_DUE = "silence: no answer by the due date"
KEPT_WAITING = f"silence: no answer within {PATIENCE_SECONDS:g} s, while others waited"


class Homework(Lesson):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.syllabus.homework is not None
        self._terms = self.syllabus.homework
        self._asked: dict[str, int] = {}
        """The case that each student has just asked to play. All who ask at once are listed in one write."""
        self._begun: Counter[tuple[str, int]] = Counter()
        """The games of each student in each case."""
        self._given_back: Counter[tuple[str, int]] = Counter()
        """Those of them that the agent broke off, which cost no attempt."""
        for id, game in enumerate(self.store.settings.listed or ()):
            self._begun[self._student_in(id), game.scenario] += 1
        for id in self.debrief.games:
            self._give_back_if_broken(id)
        self._is_closed, self._look_at = False, 0.0

    def begin(self, student: Student, case: int, number: int) -> None:
        """`number` counts the student's earlier games in this case, so asking twice for one game starts one."""
        id = student.name
        if not 0 <= case < len(self.store.scenarios):
            raise Refused(404, "The homework has no such case.")
        if self._terms.is_past_due:
            raise Refused(409, "The due date has passed.")
        if self._is_playing(id):
            return
        if not self._attempts_left(id, case):
            raise Refused(409, "You have no attempts left at this case.")
        if number != self._begun[id, case]:
            raise Refused(409, "That attempt has been played already.")
        self._asked[id] = case
        student.dismiss_ending()
        student.changed.fire()
        self.changed.fire()

    def keep_time(self) -> None:
        if self._asked:
            self._list_new_games()
        if self._terms.is_past_due and not self._is_closed:
            self._is_closed = True
            for student, game in self.games.of_student.items():
                self.games.end(game.planned.id, game.agents.index(student), PAST_DUE)
            self.students.tell_all()
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + LOOK_SECONDS
            self._end_held_up_games()

    def needs_connection(self) -> set[Student]:
        """Only the students who are in a game, so that the others cost nothing."""
        return {self.students.by_id[id] for id in self.games.of_student}

    def open_debrief(self) -> None:
        """In homework this changes nothing: a student sees both sides of a case once they can no longer play it."""

    def overview(self) -> dict[str, Any]:
        view, cases = super().overview(), range(len(self.store.scenarios))
        for student in view["students"]:
            student["attempts"] = [self._attempts_used(student["id"], case) for case in cases]
            student["playing"] = self._is_playing(student["id"])
        names = [scenario.name for scenario in self.store.scenarios]
        return view | {
            "homework": self._terms_view() | {"cases": names},
            "still_playing": not self._is_closed,
        }

    def _list_new_games(self) -> None:
        games = []
        for student, case in self._asked.items():
            group = [
                student if seat == self._terms.seats[case] else None
                for seat in range(self.store.settings.seats)
            ]
            games.append(NewGame(case, [self._entrant(each) for each in group], self._begun[student, case]))
        self.games.add(games)
        self._begun.update(self._asked.items())
        for student in self._asked:
            self.students.by_id[student].changed.fire()
        self._asked = {}

    def _end_held_up_games(self) -> None:
        """Nobody watches over homework, so this does what a lecturer would."""
        self.progress.update()
        idle = []
        for id, game in self.games.open.items():
            seat, seconds = self.progress.awaited(id)
            if game.sent and game.cancel is None and seconds > PATIENCE_SECONDS:
                if is_agent(game.agents[seat]):
                    self.games.end(id, seat, KEPT_WAITING)
                else:
                    idle.append((seconds, id, seat))
        if idle and self.games.is_crowded:
            self.games.end(*max(idle)[1:], KEPT_WAITING)

    def _is_playing(self, student: str) -> bool:
        return student in self._asked or student in self.games.of_student

    def _attempts_used(self, student: str, case: int) -> int:
        return self._begun[student, case] - self._given_back[student, case]

    def _attempts_left(self, student: str, case: int) -> int:
        return 0 if self._is_closed else max(0, self._terms.attempts - self._attempts_used(student, case))

    def _student_in(self, game: int) -> str:
        entrants = (self.store.settings.entrants[index] for index in self.store.plan.entrants_of(game))
        return next(entrant.remote for entrant in entrants if entrant.remote)

    def _give_back_if_broken(self, id: int) -> None:
        game = self.debrief.games[id]
        if game["at_fault"] is not None and game["is_agent"][game["at_fault"]]:
            self._given_back[self._student_in(id), game["case"]] += 1

    def _on_stored(self, id: int, trace: Trace) -> None:
        super()._on_stored(id, trace)
        self._give_back_if_broken(id)

    def _may_see_both_sides(self, student: str, round: int) -> bool:
        case, game = self.syllabus.case_of(round), self.games.of_student.get(student)
        return not self._attempts_left(student, case) and (game is None or game.planned.scenario != case)

    def _terms_view(self) -> dict[str, Any]:
        return {"attempts": self._terms.attempts, "due": self._terms.due, "is_closed": self._is_closed}

    def _lobby_view(self, student: str) -> dict[str, Any]:
        cases = [
            {
                "name": scenario.name,
                "story": story_of(scenario),
                "role": scenario.profiles[self._terms.seats[case]].name,
                "used": self._attempts_used(student, case),
                "left": self._attempts_left(student, case),
                "next": self._begun[student, case],
            }
            for case, scenario in enumerate(self.store.scenarios)
        ]
        return {"homework": self._terms_view() | {"cases": cases, "is_playing": self._is_playing(student)}}
