"""What the stored games teach: to the whole class, and to each student."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from negobus.preferences.units import written
from negobus.rules import views
from negobus.rules.turns import others
from negobus_schemas.play import Moved
from negobus_services.analysis.behaviour.conduct import conduct
from negobus_services.analysis.traces.moves import protocol_after
from negobus_services.classroom import feedback
from negobus_services.classroom.case import Case
from negobus_services.classroom.games import ENDED_BY_LECTURER
from negobus_services.classroom.questions import Answers
from negobus_services.classroom.syllabus import Syllabus
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.rows import Trace
from negobus_services.runs.store import Store


class _Result(NamedTuple):
    """One student's result. `own_side` follows from what their seat was told. `both_sides` hints at the others'."""

    own_side: dict[str, Any]
    both_sides: dict[str, Any]


class Debrief:
    def __init__(self, store: Store, agent: Entrant, syllabus: Syllabus, answers: Answers) -> None:
        self._store, self._syllabus, self._answers = store, syllabus, answers
        self.cases = [Case(store.plan, position, agent) for position in range(len(store.scenarios))]
        self.games: dict[int, dict[str, Any]] = {}
        """Each stored game as the lecturer sees it."""
        self._results: dict[str, list[_Result]] = {}
        for id in list(store.ids()):
            self.add(id, store.trace(id))

    def add(self, id: int, trace: Trace) -> None:
        planned, ending = self._store.plan[id], trace.ending
        case, terms = self.cases[planned.scenario], planned.terms
        entrants = [self._store.settings.entrants[index] for index in planned.entrants]
        reason = "" if ending.fault is None else ending.fault.reason
        shared = {
            "round": self._syllabus.round_of(self._store.plan.numbering.seating(id)),
            "case": planned.scenario,
            "attempt": planned.repeat + 1 if self._syllabus.homework else None,
            "ended_by_lecturer": reason == ENDED_BY_LECTURER,
            "out_of_time": reason.startswith("silence: no answer"),
            "at_fault": ending.fault and ending.fault.seat,
        }
        played = [event for event in trace.events if isinstance(event, Moved)]
        protocol, moves = protocol_after(terms, len(entrants), played, ending), case.moves(played, terms)
        summary, is_agent = case.summary(ending, moves), [entrant.remote is None for entrant in entrants]
        self.games[id] = (
            shared | summary | {"id": id, "names": [e.name for e in entrants], "is_agent": is_agent}
        )
        names = [entrant.name + " (agent)" * (entrant.remote is None) for entrant in entrants]
        row, in_unit = self._store.row(id), partial(written, unit=case.scenario.unit)
        for seat, entrant in enumerate(entrants):
            if entrant.remote is None:
                continue
            actions = [move["action"] for move in moves if move["seat"] == seat]
            could_offer = any(not action.startswith("vote_") for action in actions)
            measures = conduct(self._store.plan, row, trace, seat)
            assert measures is not None
            own_side = {
                "id": trace.wire_id,
                "game": id,
                "seat": seat,
                "seats": len(entrants),
                "scenario": case.scenario.name,
                "issues": case.scenario.issues,
                "unit": case.scenario.unit or None,
                "role": case.roles[seat],
                "briefing": {"roles": case.roles},
                "names": names,
                "opponent": names[others(seat, len(names))[0]],
                "end": views.end_under(protocol, trace.wire_id, ending, seat),
                "feedback": feedback.on_own_side(measures, in_unit, could_offer),
                "last_action": actions[-1] if actions else None,
                "offered_by": protocol.offered_by,
                "terms": terms,
            }
            both_sides = {
                "better": _better_for(seat, summary["better"]),
                "more_feedback": feedback.on_both_sides(measures, in_unit),
            }
            self._results.setdefault(entrant.remote, []).append(_Result(shared | own_side, both_sides))

    def of_student(self, id: str, may_see_both_sides: Callable[[int], bool]) -> list[dict[str, Any]]:
        """Their results in the order of play. `may_see_both_sides` is asked about each one's round."""
        return [
            own
            | (both if may_see_both_sides(own["round"]) else {})
            | {"answered": list(self._answers.of(own["game"], own["seat"]))}
            for own, both in self._results.get(id, ())
        ]

    def played_cases(self) -> list[int]:
        """The cases that have a stored game. The one that was played last comes last."""
        latest_first = (game["case"] for _, game in sorted(self.games.items(), reverse=True))
        return list(dict.fromkeys(latest_first))[::-1]

    def of_case(self, case: int) -> list[dict[str, Any]]:
        """Its games, with each seat's answers."""
        return [
            game | {"answers": [self._answers.of(id, seat) for seat in range(len(game["names"]))]}
            for id, game in sorted(self.games.items())
            if game["case"] == case
        ]

    def replay(self, id: int) -> list[dict[str, Any]]:
        events, planned = self._store.trace(id).events, self._store.plan[id]
        return self.cases[planned.scenario].moves(events, planned.terms)


def _better_for(seat: int, better: dict[str, Any] | None) -> dict[str, Any] | None:
    """The better deal as one seat is told of it, without how much the others would have gained."""
    if better is None:
        return None
    gains = better["gains"]
    gaining = sum(gains[other] > 0 for other in others(seat, len(gains)))
    return {"outcome": better["outcome"], "gain": gains[seat], "others_gaining": gaining}
