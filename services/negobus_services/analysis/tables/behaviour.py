"""The tables of `negobus results --behaviour`."""

from collections.abc import Callable

from negobus_services.analysis.behaviour.summary import Behaviour, behaviour
from negobus_services.analysis.tables.columns import Table
from negobus_services.analysis.wording import INTERVAL, number, span

SURPLUS, BELOW = "surplus share", "below reservation"
RATE_TITLES = {
    "deals": "deals",
    "missed_deals": "missed",
    "needless_deals": "needless",
    "limit_told": "limit told",
    "illegal_replies": "illegal",
}


def percentage(share: float | None) -> str:
    """Something that happened, however seldom, never shows as 0%."""
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def rate_with_interval(line: Behaviour, measure: str) -> str:
    bounds = line.intervals.get(measure)
    return percentage(getattr(line, measure)) + (" ({:.0%} to {:.0%})".format(*bounds) if bounds else "")


def money(cost: float | None) -> str:
    """In the currency of the prices that the user gave, whichever that is."""
    return "-" if cost is None else f"{cost:,.2f}" if cost >= 0.1 else f"{cost:.4f}"


def _rate(measure: str) -> Callable[[Behaviour], str]:
    return lambda line: percentage(getattr(line, measure))


_CELLS: dict[str, Callable[[Behaviour], str]] = {
    SURPLUS: lambda line: number(line.surplus_share),
    INTERVAL: lambda line: span(*line.intervals.get("surplus_share", (None, None))),
    BELOW: lambda line: rate_with_interval(line, "below_reservation"),
    **{title: _rate(measure) for measure, title in RATE_TITLES.items()},
    "first demand": lambda line: number(line.first_demand),
    "conceded": lambda line: number(line.conceded),
    "cost": lambda line: money(line.cost),
}

_NOTE = (
    "Missed deals are out of the negotiations that had a surplus, and needless ones out of those that had none. "
    "A told limit is found only as a figure. --json has each measure's interval, and the kinds of move."
)


def _table(by_role: bool) -> Table:
    return Table(
        Behaviour,
        lambda reading: behaviour(reading.store, by_role, reading.without),
        (*["role"] * by_role, "agent", *_CELLS, "played"),
        optional=("played", "deals", "conceded", "first demand", "cost", "illegal", "limit told", "needless"),
        own_cells=_CELLS,
        notes=lambda _: [_NOTE],
        method="Intervals are over scenarios. That of a rate is Clopper and Pearson's, for its effective trials.",
    )


BEHAVIOUR, BEHAVIOUR_BY_ROLE = _table(by_role=False), _table(by_role=True)
