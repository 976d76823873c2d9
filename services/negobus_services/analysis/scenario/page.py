"""A scenario's outcome space as one HTML page that needs no network."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from negobus.preferences.multilateral import MultilateralFront
from negobus.preferences.search import Indices
from negobus_schemas.scenario import Outcome
from negobus_services.analysis.figures.web_chart import Axis, Series, chart
from negobus_services.analysis.formats.markup import card, document, name_tag, node, table
from negobus_services.analysis.formats.writing import write_page
from negobus_services.analysis.scenario.summary import BEST_THAT_PASSES, Summary

MOST_DOTS = 8_000
"""A larger space or front is drawn as a sample of this many outcomes."""
MOST_LINES = 300
"""With three profiles or more, a larger front is drawn as a sample of this many outcomes."""
TIP_ISSUES = 12

MARKS = {
    "Nash": ("star", "seat1"),
    "Kalai": ("diamond", "good"),
    "Maximum welfare": ("square", "nash"),
    BEST_THAT_PASSES: ("deal", "ink"),
}
"""The look and the tone of each landmark."""


def write_plot(summary: Summary, path: Path) -> None:
    name, front = summary.scenario.name, summary.front
    drawn = _lines(summary, front) if isinstance(front, MultilateralFront) else _plane(summary)
    approximate = f"Approximate: {summary.approximation}." if summary.approximation else ""
    note = f"{summary.vote_rule} {approximate}".strip()
    rows = [
        (point, _amounts(summary, summary.pair(outcome)), summary.describe(outcome) + _vote(summary, outcome))
        for point, outcome, *_ in _points(summary)
    ]
    sections = (
        node("h1", name_tag(name)),
        card("space", "Outcome space", note, drawn, node("p.note", "Point at a dot to see its outcome.")),
        card(
            "points",
            "Marked points",
            "",
            table(["Point.name", "Utilities.range", "Outcome.wrap.reason"], rows),
        ),
    )
    write_page(path, document(name, "main { max-width: 52rem; }", *sections))


def _points(summary: Summary) -> Iterator[tuple[str, Outcome, str, str]]:
    """The landmarks and the user's outcomes: the name, outcome, look and tone of each."""
    for name, marked in summary.marked.items():
        if marked is not None:
            yield name, marked, *MARKS[name]
    for outcome in summary.asked:
        yield "--outcome", outcome, "cross", "ink"


def _plane(summary: Summary) -> Element:
    """With two profiles, an outcome is a dot at its utility to each."""
    domain, front = summary.domain, summary.front

    def dots(name: str, outcomes: Sequence[Outcome], look: str, tone: str) -> Series:
        rows = domain.encode(outcomes)
        xs, ys = (utility.of_rows(rows) for utility in summary.utilities)
        tips = [_tip(summary, *point) for point in zip(outcomes, zip(xs, ys, strict=True), strict=True)]
        return Series(xs, ys, look, tone, name, tips)

    rows = domain.rows_up_to(MOST_DOTS)
    name = "Outcomes" if len(rows) == domain.size else f"Outcomes (a sample of {MOST_DOTS:,})"
    (x, y), (right, top) = summary.floor, (utility.maximum for utility in summary.utilities)
    series = [
        dots(name, [domain.decode(row) for row in rows], "dots", "faint"),
        Series([x, x, max(x, right)], [max(y, top), y, y], "dashed", "muted", "Reservation values"),
        dots("Pareto front", [front.outcome(i) for i in _spread(len(front), MOST_DOTS)], "curve", "seat0"),
        *(dots(point, [outcome], look, tone) for point, outcome, look, tone in _points(summary)),
    ]
    across, up = (
        Axis(f"Utility of {profile.name}{_in_unit(summary)}", includes=[0])
        for profile in summary.scenario.profiles
    )
    return chart("Each outcome by its utility to the two profiles.", series, across, up, height=260)


def _lines(summary: Summary, front: MultilateralFront) -> Element:
    """With three profiles or more, an outcome is a line through its utility to each."""
    profiles = dict(enumerate(summary.scenario.profiles, 1))

    def line(name: str, outcome: Outcome, look: str, tone: str) -> Series:
        worths = summary.pair(outcome)
        return Series(
            list(profiles), worths, look, tone, name, [_tip(summary, outcome, worths)] * len(worths)
        )

    def threads(
        name: str, known: Indices, total: int, at: Callable[[int], Outcome], tone: str
    ) -> list[Series]:
        shown = known[_spread(len(known), MOST_LINES)]
        name += "" if len(shown) == total else f" (a sample of {len(shown):,})"
        return [line(name, at(int(index)), "thread", tone) for index in shown]

    if summary.may_outvote and summary.domain.listable:
        # Much of the front cannot pass, and what passes need not be on it.
        what, support = "The outcomes that can pass", summary.support
        contested, agreed = map(np.flatnonzero, (support.acceptable & ~support.unanimous, support.unanimous))
        drawn = threads("Passes over an objection", contested, len(contested), summary.domain.at, "seat0")
        drawn += threads("Passes unanimously", agreed, len(agreed), summary.domain.at, "good")
    else:
        what = "The Pareto front"
        drawn = threads("Pareto front", np.flatnonzero(front.checked), len(front), front.outcome, "seat0")
    series = [
        *drawn,
        *(line(*point) for point in _points(summary)),
        Series(list(profiles), summary.floor, "dashed", "muted", "Reservation values"),
    ]
    across = Axis(
        ", ".join(f"{place}:\N{NO-BREAK SPACE}{profile.name}" for place, profile in profiles.items()),
        whole=True,
    )
    up = Axis(f"Utility{_in_unit(summary)}", includes=[0])
    return chart(f"{what}, by utility to each profile.", series, across, up, height=220)


def _in_unit(summary: Summary) -> str:
    return f" ({summary.scenario.unit})" if summary.scenario.unit else ""


def _amounts(summary: Summary, worths: Sequence[float]) -> str:
    return ", ".join(map(summary.amount, worths))


def _vote(summary: Summary, outcome: Outcome) -> str:
    return f" ({summary.vote_on(outcome)})" if summary.may_outvote else ""


def _spread(count: int, most: int) -> list[int]:
    """At most `most` of the indexes below `count`, evenly spaced."""
    return sorted({round(index) for index in np.linspace(0, count - 1, min(count, most))})


def _tip(summary: Summary, outcome: Outcome, worths: Sequence[float]) -> str:
    lines = [f"{name[:40]}: {str(value)[:40]}" for name, value in summary.domain.named(outcome).items()]
    more = ["..."] if len(lines) > TIP_ISSUES else []
    return "\n".join([_amounts(summary, worths) + _vote(summary, outcome), *lines[:TIP_ISSUES], *more])
