"""What live rounds and homework have in common: the students, their games and answers, and what each is shown."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

from negobus_services.classroom.debrief import Debrief
from negobus_services.classroom.games import REFEREE, Games
from negobus_services.classroom.progress import Progress
from negobus_services.classroom.questions import Answer, Answers, Moment, checked
from negobus_services.classroom.roll import Member, Roll
from negobus_services.classroom.students import Student, Students
from negobus_services.classroom.syllabus import Syllabus
from negobus_services.playing.tournament.recorder import Send
from negobus_services.runs.classes import ERASED_PREFIX
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.rows import Trace
from negobus_services.runs.store import Writer
from negobus_services.web.server import Refused, Signal


class Lesson(ABC):
    """A class that is being held. It uses no network: it changes its state, and fires `changed`.

    The service then connects students and prompts the referee.
    """

    def __init__(
        self, store: Writer, roll: Roll, agent: Entrant, most_students: int, root: str, send: Send
    ) -> None:
        self.store, self.agent, self.changed = store, agent, Signal()
        self.syllabus, self.answers = Syllabus.of(store), Answers(store)
        self._class_id = store.meta("id")
        self.students = Students(store, roll, agent.name, most_students, self._class_view, self.changed)
        self.debrief = Debrief(store, agent, self.syllabus, self.answers)
        self.games = Games(store, root, send, self._on_stored)
        self.progress = Progress(store, self.games, self.students)
        self._end_games_of([id for id in self.games.of_student if id.startswith(ERASED_PREFIX)])

    @abstractmethod
    def keep_time(self) -> None:
        """Call this after each change and often besides, whether or not any page is open."""

    @abstractmethod
    def needs_connection(self) -> set[Student]:
        """The students whose seats must be on the broker now."""

    @abstractmethod
    def open_debrief(self) -> None:
        """Take note that the lecturer is looking at the debrief."""

    @abstractmethod
    def _may_see_both_sides(self, student: str, round: int) -> bool:
        """Whether the student may be told what hints at the other roles' preferences in that round's case."""

    @abstractmethod
    def _lobby_view(self, student: str) -> dict[str, Any]:
        """What the student's page shows between games."""

    def overview(self) -> dict[str, Any]:
        """The lecturer's page. It is projected, so it has no offer, pay-off, answer, student id or link."""
        returns = self.students.returns.waiting(time.monotonic())
        return {
            "joining": self.students.roll.joining,
            "students": [{"id": s.name, "name": s.member.name, "present": s.present} for s in self.students],
            "returns": [{"id": number, "name": asked.member.name} for number, asked in returns.items()],
            "stored": len(self.debrief.games),
            "answered": self.answers.count,
        }

    def remove(self, ids: list[str]) -> None:
        """Their links stop working, and their open games are ended."""
        self.students.remove(set(ids))
        self._end_games_of(ids)

    def answer(self, student: Student, game: int, moment: Moment, given: Mapping[str, Answer]) -> None:
        """Only the first answers count, and those before a game only until the student's first move."""
        games = self.store.settings.listed or ()
        entrants = games[game].entrants if 0 <= game < len(games) else ()
        players = [self.store.settings.entrants[index].remote for index in entrants]
        if student.name not in players:
            raise Refused(404, "You have no such game.")
        sheet = self.answers.of(game, seat := players.index(student.name))
        if moment in sheet:
            return
        if moment == "after" and game in self.games.open:
            raise Refused(409, "That game is not over yet.")
        if moment == "before" and not self._is_yet_to_move(student, game):
            raise Refused(409, "Those questions were for before your first move.")
        answers = checked(self.syllabus.questions(moment), given)
        self.answers.put(self.store, game, seat, sheet | {moment: answers})
        student.changed.fire()

    def rejoin_games(self) -> None:
        """Have each seat ask for a game that it does not know. After a restart, only the one to move is prompted."""
        for id, game in self.games.of_student.items():
            if game.wire_id is not None:
                self.students.by_id[id].rejoin(REFEREE, game.wire_id)

    def _is_yet_to_move(self, student: Student, game: int) -> bool:
        seat, playing = student.seat, self.games.open.get(game)
        if seat is None or playing is None or seat.start.id != playing.wire_id:
            return False
        return seat.view()["last_action"] is None

    def _end_games_of(self, students: Collection[str]) -> None:
        for id in self.games.of_student.keys() & students:
            game = self.games.of_student[id]
            self.games.end(game.planned.id, game.agents.index(id))

    def _class_view(self, member: Member) -> dict[str, Any]:
        playing = None
        if (game := self.games.of_student.get(member.id)) is not None:
            sheet = self.answers.of(game.planned.id, game.agents.index(member.id))
            playing = {"game": game.planned.id, "case": game.planned.scenario, "answered": list(sheet)}
        return {
            "class": self._class_id,
            "name": member.name,
            "has_roster": bool(member.student_id),
            "questions": {"before": self.syllabus.before, "after": self.syllabus.after},
            "playing": playing,
            "results": self.debrief.of_student(
                member.id, lambda round: self._may_see_both_sides(member.id, round)
            ),
        } | self._lobby_view(member.id)

    def _on_stored(self, id: int, trace: Trace) -> None:
        self.debrief.add(id, trace)
        for index in self.store.plan.entrants_of(id):
            if student := self.store.settings.entrants[index].remote:
                self.students.by_id[student].changed.fire()

    def _entrant(self, student: str | None) -> Entrant:
        return self.agent if student is None else self.students.by_id[student].member.entrant
