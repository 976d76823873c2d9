"""The rounds of a class, as its run lists them: who has played whom, and who has a game in the present round."""

import random
from collections import Counter
from collections.abc import Collection, Sequence

from negobus_services.classroom.pairing import Group, Pair, group_up, pair_up
from negobus_services.classroom.syllabus import Syllabus
from negobus_services.runs.store import Writer


class Rounds:
    """What the listed games say of the rounds so far. Students go by their ids."""

    def __init__(self, store: Writer, syllabus: Syllabus) -> None:
        self._store, self._syllabus, self._games_read = store, syllabus, 0
        self.number = 0
        """The number of the present round, from 1. It is 0 until the first begins."""
        self.groups: dict[int, Group] = {}
        """The present round's games, by id."""
        self.seated: set[str] = set()
        self._last_pair: dict[int, dict[str, Pair]] = {case: {} for case in syllabus.cases}
        """For each case, the pair in which each student last played it."""
        self._roles_had: dict[int, Counter[tuple[str, int]]] = {case: Counter() for case in syllabus.cases}
        """For each case, how often each student has had each seat."""
        self._agent_games: Counter[str] = Counter()
        self.read_new_games()

    def read_new_games(self) -> None:
        settings = self._store.settings
        for id, game in enumerate((settings.listed or ())[self._games_read :], self._games_read):
            if game.repeat + 1 > self.number:
                self.number, self.groups, self.seated = game.repeat + 1, {}, set()
            group = tuple(settings.entrants[index].remote for index in game.entrants)
            self.groups[id], self._games_read = group, id + 1
            for seat, student in enumerate(group):
                if student is not None:
                    self.seated.add(student)
                    self._last_pair[game.scenario][student] = group[0], group[1]
                    self._roles_had[game.scenario][student, seat] += 1
                    self._agent_games[student] += None in group

    def plays_case_again(self, round: int) -> bool:
        """Whether it has the case of the round before."""
        return round > 1 and self._syllabus.case_of(round) == self._syllabus.case_of(round - 1)

    def absent_partners(self, present: Collection[str]) -> list[str]:
        """Those whose pair of this round would be split, if only these students played the next.

        Only pairs stay together, and only to swap roles in one case.
        """
        if self._store.settings.seats > 2 or not self.plays_case_again(self.number + 1):
            return []
        pairs = (pair for pair in self.groups.values() if None not in pair)
        missing = ([student for student in pair if student and student not in present] for pair in pairs)
        return [absent[0] for absent in missing if len(absent) == 1]

    def group_up(self, students: list[str], round: int, with_agent: bool) -> Sequence[Group]:
        """Latecomers to a round in which everyone plays the agent play it too."""
        if round > self.number:
            self._store.set_meta(_kind_key(round), "agent" if with_agent else "pairs")
        with_agent = with_agent or (round == self.number and self._is_against_agent())
        shuffled, case = random.sample(students, len(students)), self._syllabus.case_of(round)
        if (seats := self._store.settings.seats) > 2:
            return group_up(shuffled, seats, with_agent, self._roles_had[case])
        return pair_up(shuffled, self._last_pair[case], with_agent, self._agent_games)

    def _is_against_agent(self) -> bool:
        if (kind := self._store.meta(_kind_key(self.number))) is not None:
            return kind == "agent"
        # A stored class may not say. In a round of pairs, only one student begins with the agent.
        return len(self.groups) > 1 and all(None in group for group in self.groups.values())


def _kind_key(round: int) -> str:
    return f"opponents in round {round}"
