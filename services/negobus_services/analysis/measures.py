"""The measures by which entrants can be ranked and compared. Ours are in `MEASURES`, and other packages add more."""

import math
from collections.abc import Callable, Iterable, Sequence, Sized
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from negobus import entry_points
from negobus.errors import InputError
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Scenario
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Row


class Measure(NamedTuple):
    """`of` gives a row's value for each seat, or None where it has none. `column` is its title in a table.

    `low` and `high` are its usual range. Discounts, fees and utilities that are not normalised can exceed it.
    A `summed` measure adds up the seats' values, so its `high` is multiplied by the number of seats.
    """

    name: str
    column: str
    of: Callable[[Row], Sequence[float | None]]
    low: float = 0.0
    high: float = 1.0
    lower_is_better: bool = False
    summed: bool = False


def _for_all(value: Callable[[Row], float | None]) -> Callable[[Row], Sequence[float | None]]:
    return lambda row: [value(row)] * len(row.utilities)


def _cost(name: str, column: str, value: Callable[[Row], float] | None = None) -> Measure:
    return Measure(name, column, _for_all(value or attrgetter(name)), high=math.inf, lower_is_better=True)


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("advantage", "advantage", lambda row: row.advantages),
        Measure("surplus_share", "surplus share", lambda row: row.surplus_shares),
        Measure("utility", "utility", lambda row: row.utilities),
        Measure("welfare", "welfare", _for_all(attrgetter("welfare")), summed=True),
        Measure("agreement_rate", "deals", _for_all(lambda row: row.ending == "agreement")),
        _cost("distance_to_pareto", "to Pareto"),
        _cost("distance_to_nash", "to Nash"),
        # A fault before the first turn takes a step, as walking away would.
        _cost("steps", "steps", lambda row: max(row.steps, 1)),
        Measure("score", "score", lambda row: row.scores or [None] * len(row.utilities), high=2.0),
        Measure("model_accuracy", "model tau", lambda row: row.model_accuracy, low=-1.0),
    )
}
DEFAULT = "advantage"
SCORE = "score"
DEALS = "agreement_rate"
IN_UNITS = ("utility", "welfare", "distance_to_pareto", "distance_to_nash")
"""The measures that are counted in a scenario's unit, and so have no mean over scenarios whose units differ."""


def shared_unit(scenarios: Iterable[Scenario]) -> tuple[str | None, bool]:
    """The unit that all these scenarios name, if there is one, and whether they all count alike."""
    units = {scenario.unit or None for scenario in scenarios}
    return (next(iter(units), None), True) if len(units) < 2 else (None, False)


def reads_shares(measure: Measure) -> bool:
    """Whether it may read a row's `surplus_shares`, as another package's measure may."""
    return measure.name == "surplus_share" or measure.name not in MEASURES


def fitted_to(measure: Measure, scenarios: Sequence[Scenario]) -> Measure:
    """The measure with the range that it has on these scenarios. One that would mix units is refused."""
    unit, is_shared = shared_unit(scenarios)
    if measure.name in IN_UNITS and not is_shared:
        units = ", ".join(dict.fromkeys(scenario.unit or "no unit" for scenario in scenarios))
        raise InputError(
            f"{measure.name} has no mean over scenarios in different units ({units}): "
            "use --measure advantage or surplus_share. --by scenario shows the pay-offs of each"
        )
    is_unbounded = unit and measure.name in IN_UNITS and not measure.lower_is_better
    return measure._replace(low=-math.inf, high=math.inf) if is_unbounded else measure


def measure_for(plan: Plan, name: str | None = None) -> Measure:
    """As `measure_named`. A run with private seats is ranked by deals, since only those are known of every agent."""
    return measure_named(name or (DEALS if plan.has_private_seats else name), plan.settings.play.rules)


def measure_named(name: str | None, rules: str = "private") -> Measure:
    """By its name or by its column's title, with spaces, hyphens or underscores. None is what the rules rank by."""
    if name is None:
        return MEASURES[SCORE if RULE_SETS[rules].scores_models else DEFAULT]

    def key(text: str) -> list[str]:
        return text.lower().replace("-", " ").replace("_", " ").split()

    for measure in MEASURES.values():
        if key(name) in (key(measure.name), key(measure.column)):
            return measure
    installed = entry_points.names(entry_points.MEASURES)
    for each in installed:
        if key(name) == key(each):
            found: Measure = entry_points.load(entry_points.MEASURES, each, Measure)
            # Results name their measure, and are looked up by that again.
            return found._replace(name=each, of=partial(_one_for_each_seat, each, found.of))
    raise InputError(f"--measure must be one of {', '.join([*MEASURES, *installed])}, not {name!r}")


def _one_for_each_seat(
    name: str, of: Callable[[Row], Sequence[float | None]], row: Row
) -> Sequence[float | None]:
    """Another package's values are checked, since too many or too few would shift the columns of a table."""
    values = of(row)
    if not isinstance(values, Sized) or len(values) != len(row.agents):
        raise InputError(
            f"the measure {name} must give a list with a number or None for each of the {len(row.agents)} seats, "
            f"and gave {values!r:.80} for negotiation {row.id}"
        )
    return values
