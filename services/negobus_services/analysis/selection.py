"""A run's rows without some entrants, and split into one line for each agent and negotiation."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from negobus.errors import InputError
from negobus.rules import turns
from negobus_services.analysis.folders import folder_of
from negobus_services.analysis.measures import MEASURES
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import known
from negobus_services.runs.store import TimedRow
from negobus_services.runs.sweeps import titles_named


def left_out_by(plan: Plan, names: Iterable[str]) -> tuple[set[int], set[int]]:
    """The positions of the entrants, and of the scenarios, that --without names.

    A folder's name stands for all its pairs of profiles, as a sweep's does for its variants.
    """
    entrants = plan.settings.entrants
    titles, named, scenarios = [entrant.title for entrant in entrants], set[int](), set[int]()
    for name in [names] if isinstance(names, str) else names:
        if found := titles_named(name, entrants):
            named.update(map(titles.index, found))
        elif played := _scenarios_named(plan, name):
            scenarios.update(played)
        else:
            raise InputError(
                f"--without {name!r} is not an entrant; they are {', '.join(titles)}. Nor is it a scenario"
            )
    if scenarios and len(scenarios) == len(plan.scenarios):
        raise InputError("--without leaves no negotiation: every scenario is left out")
    if named and not any(map(named.isdisjoint, plan.pairings)):
        raise InputError("--without leaves no negotiation: every one has an entrant that is left out")
    return named, scenarios


def _scenarios_named(plan: Plan, name: str) -> list[int]:
    scenarios = list(enumerate(plan.scenarios))
    by_name = [position for position, scenario in scenarios if scenario.name == name]
    return by_name or [position for position, scenario in scenarios if folder_of(scenario) == name]


def leaving_out(plan: Plan, rows: Iterable[TimedRow], entrants: Iterable[int]) -> Iterable[TimedRow]:
    """The rows in which none of these entrants played."""
    if not (left_out := set(entrants)):
        return rows
    return (timed for timed in rows if left_out.isdisjoint(plan.entrants_of(timed.row.id)))


def rows_without(plan: Plan, rows: Iterable[TimedRow], names: Iterable[str]) -> Iterable[TimedRow]:
    """The rows without the entrants and the scenarios that are named. An unknown name is refused at once."""
    entrants, scenarios = left_out_by(plan, names)
    if scenarios:
        rows = (timed for timed in rows if plan.scenario_of(timed.row.id) not in scenarios)
    return leaving_out(plan, rows, entrants)


def seat_lines(plan: Plan, rows: Iterable[TimedRow]) -> Iterator[dict[str, Any]]:
    """Each negotiation from each seat's side. `agent` and `opponent` are as the leaderboard names them.

    With more than two seats, `opponent` lists the others in their order of play, and their scores are means.
    """
    titles = [entrant.title for entrant in plan.settings.entrants]
    focus = [plan.settings.in_focus(entrant) for entrant in plan.settings.entrants]
    for row, think in rows:
        entrants = plan.entrants_of(row.id)
        values = {name: measure.of(row) for name, measure in MEASURES.items()}
        values["agreed"], values["steps"] = values.pop("agreement_rate"), [row.steps] * len(entrants)
        for seat, entrant in enumerate(entrants):
            others = turns.others(seat, len(entrants))
            yield {
                "id": row.id,
                "scenario": row.scenario,
                "repeat": row.repeat,
                "seat": seat,
                "agent": titles[entrant],
                "focus": focus[entrant],
                "params": row.params[seat],
                "opponent": ", ".join(titles[entrants[other]] for other in others),
                "profile": row.profiles[seat],
                "reservation": row.reservation[seat],
                "step_limit": row.step_limit,
                "ending": row.ending,
                **{name: by_seat[seat] for name, by_seat in values.items()},
                "opponent_advantage": _mean([row.advantages[other] for other in others]),
                "opponent_utility": _mean([row.utilities[other] for other in others]),
                "fault": row.fault.reason if row.fault and row.fault.seat == seat else None,
                "think_seconds": think[seat],
                "held_up": row.held_up and row.held_up[seat],
            }


def _mean(values: list[float | None]) -> float | None:
    return None if None in values else fmean(known(values))
