"""A class that meets: the lecturer starts each round, for those who have their page open."""

import time
from typing import Any

from negobus.errors import InputError
from negobus.scenarios.seeds import story_of
from negobus_services.classroom.games import NewGame
from negobus_services.classroom.lesson import Lesson
from negobus_services.classroom.pairing import Group
from negobus_services.classroom.roll import Member
from negobus_services.classroom.rounds import Rounds
from negobus_services.classroom.students import Student
from negobus_services.runs.rows import Trace
from negobus_services.web.server import Refused

_SHOWN_KEY = "rounds in the debrief"


class LiveLesson(Lesson):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rounds = Rounds(self.store, self.syllabus)
        self._rounds_shown = int(self.store.meta(_SHOWN_KEY) or 0)

    def start(self, round: int, with_agent: bool, keep_pairs: bool) -> None:
        """Begin the next round or, given the present one, seat those who have no game in it.

        Only those with their page open play and, with `keep_pairs`, their partners of the round before.
        """
        rounds = self._rounds
        if round != rounds.number + 1 and (round != rounds.number or not round):
            raise Refused(409, f"The class is at round {rounds.number} now.")
        if round > rounds.number and self.games.open:
            raise Refused(409, "Some games are still open. Wait for them, or end them.")
        ready = [each.name for each in self.students if each.present]
        if round == rounds.number:
            ready = [id for id in ready if id not in rounds.seated]
        elif keep_pairs:
            ready += [member.id for member in self._absent_partners()]
        if not ready:
            raise InputError("Nobody with their page open is waiting for a game.")
        case, groups = self.syllabus.case_of(round), rounds.group_up(ready, round, with_agent)
        self.games.add(
            [NewGame(case, [self._entrant(each) for each in group], round - 1) for group in groups]
        )
        rounds.read_new_games()
        for id in ready:
            self.students.by_id[id].dismiss_ending()
        self.students.tell_all()
        self.changed.fire()

    def end(self, ids: list[int]) -> None:
        self.progress.update()
        for id in self.games.open.keys() & ids:
            self.games.end(id, self.progress.awaited(id)[0])
        self.changed.fire()

    def open_debrief(self) -> None:
        """Students learn what they could have had in the rounds that are over."""
        if (over := self._rounds.number - bool(self.games.open)) > self._rounds_shown:
            self.store.set_meta(_SHOWN_KEY, str(over))
            self._rounds_shown = over
            self.students.tell_all()

    def keep_time(self) -> None:
        self.progress.update()
        self.progress.waits.save(time.monotonic())

    def needs_connection(self) -> set[Student]:
        """The students in a game, and those with their page open, so that not all connect as a round begins."""
        return {s for id, s in self.students.by_id.items() if s.present or id in self.games.of_student}

    def overview(self) -> dict[str, Any]:
        self.progress.update()
        rounds, view = self._rounds, super().overview()
        for student in view["students"]:
            student["seated"] = student["id"] in rounds.seated
        next_case = self.store.scenarios[self.syllabus.case_of(rounds.number + 1)].name
        return view | {
            "round": rounds.number,
            "new_case": None if rounds.plays_case_again(rounds.number + 1) else next_case,
            "absent_partners": [member.name for member in self._absent_partners()],
            "games": [self._game_view(id, group) for id, group in rounds.groups.items()],
            "still_playing": bool(self.games.open),
            "comes_again": sorted(set(self.syllabus.cases[rounds.number :])),
        }

    def _game_view(self, id: int, group: Group) -> dict[str, Any]:
        names = [self._entrant(student).name + " (agent)" * (student is None) for student in group]
        if id in self.games.open:
            return {"id": id, "names": names} | self.progress.view(id)
        shown = "ending", "ended_by_lecturer", "out_of_time"
        return {"id": id, "names": names} | {key: self.debrief.games[id][key] for key in shown}

    def _absent_partners(self) -> list[Member]:
        absent = self._rounds.absent_partners({each.name for each in self.students if each.present})
        return [each.member for each in self.students if each.name in absent]

    def _may_see_both_sides(self, student: str, round: int) -> bool:
        """After the debrief, unless the case is being played again or is set for a later round."""
        now = self._rounds.number
        to_come = {*self.syllabus.cases[now:], *([self.syllabus.case_of(now)] if self.games.open else [])}
        return round <= self._rounds_shown and self.syllabus.case_of(round) not in to_come

    def _lobby_view(self, student: str) -> dict[str, Any]:
        round = self._rounds.number
        story = story_of(self.store.scenarios[self.syllabus.case_of(max(round, 1))])
        return {"round": round, "seated": student in self._rounds.seated, "story": story}

    def _on_stored(self, id: int, trace: Trace) -> None:
        super()._on_stored(id, trace)
        if not self.games.open:
            self.students.tell_all()
