"""One negotiation: each seat's demands over the steps, and with two seats the offers among the outcomes."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from negobus.preferences.analysis import pareto_front
from negobus.preferences.domain import Floats
from negobus.preferences.units import written
from negobus.preferences.utility import Utility
from negobus.rules.turns import opponent
from negobus.wording import counted
from negobus_schemas.play import Moved
from negobus_services.analysis.figures.issues import draw_issues
from negobus_services.analysis.figures.style import (
    COLOURS,
    GREY,
    LIGHT_GREY,
    MARKERS,
    MOST_MARKERS,
    PAGE,
    count_steps,
    label,
    mark_agreement,
    name_of,
    new_figure,
    offers_style,
)
from negobus_services.analysis.traces.moves import is_proposal, last_offer, protocol_of, vote_of
from negobus_services.runs.rows import Row, known
from negobus_services.runs.store import Store
from negobus_services.system.output import plain

MOST_OUTCOMES = 1_000
"""A larger space is drawn as a sample, so that the file stays small."""
MOST_PANELS_ACROSS = 4
SHORT_UNIT = 3

_ENDINGS = {
    "agreement": "Agreement",
    "deadline": "Deadline",
    "walk_away": "Walk-away",
    "fault": "Fault",
    "withdrawn": "Withdrawn",
    "aborted": "Cut short",
}
_LEGEND_BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 2}


_MARKS = {"Only words": "|", "Voted no": "x"}
"""The markers of the moves that are no offers. They have no pay-off, so they stand at the foot of a panel."""


class _Course(NamedTuple):
    """What is drawn beside the offers. `marks` has, for each seat, the steps of each kind in `_MARKS`."""

    title: str
    unit: str | None
    marks: list[dict[str, list[int]]]


def draw_negotiation(store: Store, id: int) -> Figure:
    row, planned = store.row(id), store.plan[id]
    names = [name_of(store.settings.entrants[index]) for index in planned.entrants]
    if len(set(names)) < len(names):
        names = [f"{name} in seat {seat}" for seat, name in enumerate(names)]
    moves = [event for event in store.trace(id).events if isinstance(event, Moved)]
    protocol, marks = protocol_of(planned), [dict[str, list[int]]() for _ in names]
    for move in moves:
        if (vote := vote_of(protocol, move)) == "no" or move.action == "say":
            marks[move.seat].setdefault("Voted no" if vote else "Only words", []).append(move.step)
    title = _ending(row, planned.terms.turns, len(last_offer(planned, moves).objectors))
    if None in row.reservation:  # a seat is private
        proposals, agreed = [move for move in moves if is_proposal(protocol, move)], row.agreement
        issues = store.scenarios[planned.scenario].issues
        return draw_issues(
            title, issues, names, proposals, (row.steps - 1, (*agreed.values(),)) if agreed else None
        )
    utilities = store.plan.utilities(planned)
    course = _Course(title, store.scenarios[planned.scenario].unit or None, marks)
    # For each seat, a row for each of its offers: the step, then the utility of each seat.
    offers = [
        np.array(
            [
                (move.step, *(utility(move.outcome or ()) for utility in utilities))
                for move in moves
                if move.seat == seat and is_proposal(protocol, move)
            ]
        ).reshape(-1, 1 + len(utilities))
        for seat in range(len(utilities))
    ]
    deal = None if row.agreement is None else [utility(row.agreement) for utility in utilities]
    if len(names) > 2:
        return _panel_for_each_seat(row, names, offers, deal, course)
    figure = new_figure(PAGE, 3.3)
    steps, plane = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_steps(steps, row, names, offers, deal, course)
    _draw_plane(plane, row, names, utilities, offers, deal, course.unit)
    _in_unit(course.unit, steps.yaxis, plane.xaxis, plane.yaxis)
    if course.unit:  # amounts are wide
        plane.locator_params(axis="x", nbins=4)
    return figure


def _panel_for_each_seat(
    row: Row, names: list[str], offers: list[Floats], deal: list[float] | None, course: _Course
) -> Figure:
    """A panel shows what every offer is worth to one seat. Colour and marker say who made the offer."""
    across = len(names) if len(names) < MOST_PANELS_ACROSS else min(MOST_PANELS_ACROSS, -(-len(names) // 2))
    down = -(-len(names) // across)
    figure = new_figure(PAGE, 0.9 + 1.85 * down)
    panels = figure.subplots(down, across, sharey=True).ravel()
    for seat, axes in enumerate(panels[: len(names)]):
        for author, made in enumerate(offers):
            style = offers_style(author, len(made)) | {
                "markersize": 2.5,
                "linewidth": 1.1 if author == seat else 0.4,
            }
            axes.plot(made[:, 0], made[:, 1 + seat], label=label(f"Offers by {names[author]}", 32), **style)
        axes.axhline(
            known(row.reservation)[seat], color=GREY, linestyle=":", linewidth=0.8, label="Reservation value"
        )
        if deal is not None:
            mark_agreement(axes, row.steps - 1, deal[seat])
        axes.set_title(label(f"To {names[seat]} ({row.profiles[seat]})", 110 // across), fontsize="medium")
        _draw_marks(axes, course, seat)
        _in_unit(course.unit, axes.yaxis)
        count_steps(axes)
    for unused in panels[len(names) :]:
        unused.remove()
    figure.suptitle(course.title, fontsize="medium")
    figure.supylabel(f"{_worth(course.unit)} before discount", fontsize="medium")
    legend: dict[str, Any] = {}
    for axes in panels[: len(names)]:  # the first seat may have made no move of some kind
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True):
            legend.setdefault(text, handle)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4)
    return figure


def _draw_marks(axes: Axes, course: _Course, seat: int, height: float = 0.04) -> None:
    for kind, steps in course.marks[seat].items():
        style: dict[str, Any] = {
            "color": COLOURS[seat % len(COLOURS)],
            "transform": axes.get_xaxis_transform(),
        }
        axes.plot(steps, [height] * len(steps), _MARKS[kind], label=kind, markersize=5, **style)
        axes.set_ymargin(0.15)  # room under the lowest offer


def _worth(unit: str | None) -> str:
    """Begins an axis's title. A short unit stands on each tick instead."""
    return "Utility" if not unit else "Pay-off" if len(unit) <= SHORT_UNIT else f"Pay-off in {label(unit)}"


def _in_unit(unit: str | None, *axes: Axis) -> None:
    if unit and len(unit) <= SHORT_UNIT:
        for axis in axes:
            axis.set_major_formatter(lambda value, _: plain(written(value, unit)))


def _ending(row: Row, turns: int | None, objections: int) -> str:
    ending = _ENDINGS[row.ending]
    if row.agreement is not None and objections:
        ending += f" over {counted(objections, 'objection')}"
    if turns:
        return f"{ending} after {counted(row.steps, 'step')}, with a limit of {counted(turns, 'turn')}"
    limit = f" of {row.step_limit:,}" if row.step_limit else ""
    return f"{ending} after {row.steps:,}{limit} steps"


def _draw_steps(
    axes: Axes, row: Row, names: list[str], offers: list[Floats], deal: list[float] | None, course: _Course
) -> None:
    """A seat's colour shows utilities to that seat: of its own offers, of those it received, and of no deal."""
    for seat, name in enumerate(names):
        own, received, colour = offers[seat], offers[opponent(seat)], COLOURS[seat]
        marker = MARKERS[seat] if len(own) <= MOST_MARKERS else ""
        axes.plot(
            own[:, 0], own[:, 1 + seat], color=colour, marker=marker, label=label(f"Offers by {name}", 32)
        )
        light: dict[str, Any] = {
            "marker": marker,
            "markerfacecolor": "white",
            "linestyle": "--",
            "linewidth": 0.7,
        }
        axes.plot(
            received[:, 0], received[:, 1 + seat], color=colour, label="Offers that it received", **light
        )
        axes.axhline(
            known(row.reservation)[seat],
            color=colour,
            linestyle=":",
            linewidth=0.8,
            label="Its reservation value",
        )
        if deal is not None:
            axes.plot(row.steps - 1, deal[seat], "*", color=colour, markeredgecolor="black", markersize=9)
        _draw_marks(axes, course, seat, height=0.04 * (1 + seat))
    count_steps(axes)
    axes.set_title(course.title, fontsize="medium", loc="left")
    axes.set_ylabel(f"{_worth(course.unit)} before discount")
    axes.legend(**_LEGEND_BELOW)


def _draw_plane(
    axes: Axes,
    row: Row,
    names: list[str],
    utilities: list[Utility],
    offers: list[Floats],
    deal: list[float] | None,
    unit: str | None,
) -> None:
    first, second = utilities
    domain, front = first.domain, pareto_front(first, second)
    rows = domain.rows_up_to(MOST_OUTCOMES)
    what = "Outcomes" if len(rows) == domain.size else "Outcomes (a sample)"
    axes.plot(first.of_rows(rows), second.of_rows(rows), ".", color=LIGHT_GREY, markersize=3, label=what)
    axes.plot(*front.points.T, color=GREY, linewidth=0.8, label="Pareto front")
    axes.axvline(known(row.reservation)[0], color=COLOURS[0], linestyle=":", linewidth=0.8)
    axes.axhline(known(row.reservation)[1], color=COLOURS[1], linestyle=":", linewidth=0.8)
    for seat, made in enumerate(offers):
        axes.plot(
            *np.unique(made[:, 1:].round(3), axis=0).T, MARKERS[seat], color=COLOURS[seat], markersize=2.5
        )
    if (nash := front.nash(known(row.reservation))) is not None:
        axes.plot(*front.points[nash], "D", color="black", fillstyle="none", markersize=6, label="Nash point")
    if deal is not None:
        mark_agreement(axes, *deal)
    across, up = (label(f"{_worth(unit)} to {who}", 40) for who in map("{} ({})".format, names, row.profiles))
    axes.set(xlabel=across, ylabel=up)
    axes.legend(**_LEGEND_BELOW)
