"""How the terminal, the monitor and the report put a run's settings and figures into words."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from msgspec import UnsetType

from negobus.preferences.units import written
from negobus.wording import counted
from negobus_services.analysis.intervals import ALPHA, LEVEL
from negobus_services.analysis.measures import IN_UNITS
from negobus_services.analysis.standings import Comparison, Standing, Standings
from negobus_services.runs.plan import Plan

INTERVAL = f"{LEVEL:.0%} interval"
ONE_SCENARIO = "Intervals and comparisons need at least two scenarios."
NEGATIVE_NO_DEAL = (
    "Ending without a deal gave a negative advantage: a discount or a fee lowers the pay-off, "
    "while advantage is measured from the full reservation value."
)


def number(value: float | None, unit: str | UnsetType | None = None) -> str:
    return "-" if value is None else written(value, unit, "z.3f")


def value_text(value: object) -> str:
    """A value of an issue, or a note's. A float is rounded, but a large price keeps its cents."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:g}" if abs(value) < 10_000 else f"{round(value, 2):.15g}"


def outcome_text(outcome: Mapping[str, object]) -> str:
    return "; ".join(f"{issue}: {value_text(value)}" for issue, value in outcome.items())


def unit_of_measure(line: Any) -> str | None:
    """The unit of the measure by which a line of any table of results is ranked."""
    return line.unit if line.measure in IN_UNITS else None


def span(low: float | None, high: float | None, unit: str | None = None) -> str:
    return "-" if low is None else f"{number(low, unit)} to {number(high, unit)}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


def verdict(lead: Comparison) -> str:
    if lead.p_adjusted is None:
        return "needs two scenarios"
    if not lead.distinct:
        return "cannot be told apart"
    return "ahead" if lead.p_adjusted <= ALPHA else "not after correction"


def verdicts(lines: Sequence[Standing], comparisons: Iterable[Comparison]) -> list[str]:
    """Whether each line of a leaderboard is ahead of the next."""
    if all(line.low is None for line in lines):
        return [ONE_SCENARIO]
    leads = {(lead.agent, lead.other): lead for lead in comparisons}
    neighbours = (leads.get((first.agent, second.agent)) for first, second in pairwise(lines))
    return [sentence_on(lead) for lead in neighbours if lead is not None and lead.low is not None]


def close_calls(standings: Standings) -> list[str]:
    """The `verdicts` in brief: one sentence on the ranks whose order may be chance, if there are any."""
    lines, close = [line for line in standings.leaderboard() if line.rank], standings.too_close()
    if lines and all(line.low is None for line in lines):
        return [ONE_SCENARIO]
    pairs = [f"{a.agent} and {b.agent}" for a, b in pairwise(lines) if b.agent in close[a.agent]]
    return [f"These cannot be told apart, so their order may be chance: {'; '.join(pairs)}."] if pairs else []


def sentence_on(lead: Comparison) -> str:
    unit = unit_of_measure(lead)
    gap = f"{number(lead.difference, unit)} ({span(lead.low, lead.high, unit)})"
    if not lead.distinct:
        return f"{lead.agent} and {lead.other} cannot be told apart: the gap is {gap}."
    ahead = f"{lead.agent} is ahead of {lead.other} by {gap}."
    if verdict(lead) == "ahead":
        return ahead
    return f"{ahead} That may be chance: corrected for all the comparisons, p is {p_value(lead.p_adjusted)}."


def who_met_whom(plan: Plan) -> str:
    """The first half of a sentence that says why a leaderboard has two groups."""
    who, met = ("opponents", "agents") if plan.settings.opponents else ("others", "focus agents")
    return f"The {who} met only the {met}"


def facts(plan: Plan) -> list[str]:
    settings, steps = plan.settings, plan.settings.play.step_range()
    if settings.recorded:
        sizes = counted(len(settings.entrants), "agent"), counted(len(plan.scenarios), "scenario")
        return ["a recording", *sizes, *["private seats"] * plan.has_private_seats]
    counts = {
        "agent": len(settings.entrants),
        "scenario": len(plan.scenarios),
        "repeat": settings.flat()["repeats"],
    }
    if settings.listed is not None:
        del counts["repeat"]
        counts["round"] = len({game.repeat for game in settings.listed})
    if settings.seats > 2:
        counts["seat"] = settings.seats
    parts = [counted(count, noun) for noun, count in counts.items()]
    parts.append(f"{settings.play.rules} rules")
    if settings.carry_memory:
        parts.append("memory carried")
    if steps is not None:
        parts.append(" to ".join(f"{limit:,}" for limit in sorted(set(steps))) + " steps")
    if settings.play.turns is not None:
        parts.append(counted(settings.play.turns, "turn"))
    if settings.play.end_chance:
        parts.append(f"an end chance of {settings.play.end_chance:g}")
    if any(scenario.agreement for scenario in plan.scenarios):
        parts.append("votes")
    if settings.play.talk:
        parts.append("talk")
    return parts + ([f"{settings.play.seconds:g} s"] if settings.play.seconds else [])
