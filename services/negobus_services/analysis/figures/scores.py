"""Entrants' means with their intervals: as a leaderboard, or as curves over a parameter or over a series."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from negobus.errors import InputError
from negobus_services.analysis.factors import home_of, level_text, short_titles
from negobus_services.analysis.figures.style import (
    COLOURS,
    COLUMN,
    GREY,
    MARKERS,
    assignments,
    label,
    name_of,
    new_figure,
)
from negobus_services.analysis.intervals import LEVEL
from negobus_services.analysis.measures import IN_UNITS
from negobus_services.analysis.standings import Position, Standings
from negobus_services.runs.entrants import Entrant

MOST_TICKS = 8
RIVAL_DASHES = ("--", ":", "-.")
"""Line styles for the best agents that a sweep does not vary. One agent is drawn for each style."""
ROOMY_ROWS = 20
"""A longer leaderboard is set more tightly, so that it fits a page."""
GAP = 0.4
"""The room, in rows, that a leaderboard leaves for the heading above its opponents."""
LOGARITHMIC_FROM = 20
"""A parameter whose largest value is this many times its smallest gets a logarithmic axis."""


_CORNER: dict[str, Any] = {"ha": "right", "va": "top", "color": GREY, "fontsize": 6}


class Score(NamedTuple):
    """An entrant's mean. A run on one scenario gives no bounds."""

    entrant: Entrant
    focus: bool
    mean: float
    low: float | None
    high: float | None


def draw_leaderboard(standings: Standings) -> Figure:
    """Focus agents and the rest met different fields, so a line separates them."""
    scores = _scores_of(standings)
    short = short_titles(standings.plan.settings)
    shortened = {title: brief for title, brief in short.items() if brief != title}
    names = [label(shortened.get(score.entrant.title) or name_of(score.entrant), 34) for score in scores]
    lines = max(name.count("\n") for name in names) + 1
    figure = new_figure(
        COLUMN, 0.7 + len(scores) * ((0.08 if len(scores) <= ROOMY_ROWS else 0.02) + 0.12 * lines)
    )
    axes = figure.subplots()
    in_focus = sum(score.focus for score in scores)
    gap = GAP if 0 < in_focus < len(scores) else 0
    places = [place + (0 if score.focus else gap) for place, score in enumerate(scores)]
    for place, score in zip(places, scores, strict=True):
        colour, marker = (GREY, MARKERS[1]) if in_focus and not score.focus else (COLOURS[0], MARKERS[0])
        axes.errorbar([score.mean], [place], xerr=_errors([score]), color=colour, marker=marker, capsize=2)
    if gap:
        axes.axhline(in_focus - 0.5, color=GREY, linewidth=0.5, linestyle="--")
        axes.annotate(
            "Opponents", (1, in_focus - 0.5), (0, -1), axes.get_yaxis_transform(), "offset points", **_CORNER
        )
    axes.set_yticks(places, names)
    axes.set_ylim(places[-1] + 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    figure.supxlabel(_axis_title(standings, scores), fontsize="medium")
    return figure


def draw_sweep(standings: Standings, parameter: str) -> Figure:
    """A curve for each agent and setting of its other parameters. Rivals with one setting are level lines."""
    scores = _scores_of(standings)
    scores = [score for score in scores if score.focus] or scores
    curves = _curves(scores, parameter)
    if not curves:
        names = {name for score in scores for name in score.entrant.params if _curves(scores, name)}
        advice = f"choose from {', '.join(sorted(names))}" if names else "it holds no sweep"
        raise InputError(f"no agent of this run plays with several values of {parameter!r}: {advice}")
    figure = new_figure(COLUMN, 2.45 + 0.14 * len(curves))
    axes = figure.subplots()
    values = [score.entrant.params[parameter] for _, curve in curves for score in curve]
    place = _lay_out_values(axes, values)
    for (name, curve), colour, marker in zip(curves, cycle(COLOURS), cycle(MARKERS), strict=False):
        curve.sort(key=lambda score: place[level_text(score.entrant.params[parameter])])
        places = [place[level_text(score.entrant.params[parameter])] for score in curve]
        style: dict[str, Any] = {"color": colour, "marker": marker, "capsize": 2, "elinewidth": 0.7}
        axes.errorbar(places, [score.mean for score in curve], _errors(curve), label=label(name, 40), **style)
    swept = {score.entrant.title for _, curve in curves for score in curve}
    rivals = [score for score in scores if score.entrant.title not in swept]
    level_lines = [
        axes.axhline(
            rival.mean, color=GREY, linestyle=dashes, linewidth=0.8, label=label(name_of(rival.entrant))
        )
        for rival, dashes in zip(rivals, RIVAL_DASHES, strict=False)
    ]
    axes.set(xlabel=label(parameter), ylabel=_axis_title(standings, scores).replace(" (", "\n("))
    axes.grid(axis="y")
    entries: list[Any] = [*axes.containers, *level_lines]
    short = all(len(str(entry.get_label())) <= 22 for entry in entries)
    figure.legend(handles=entries, loc="outside lower center", ncols=2 if short else 1)
    return figure


def draw_learning(standings: Standings) -> Figure:
    """A curve for each agent in focus, or else for all, with its interval as a band."""
    scores = _scores_of(standings)
    scores = [score for score in scores if score.focus] or scores
    lines = standings.by_position()
    if not any(line.position for line in lines):
        raise InputError("each series of this run has one negotiation, so there is no curve: add --repeats")
    figure = new_figure(COLUMN, 2.45 + 0.07 * len(scores))
    axes = figure.subplots()
    for score, colour, marker in zip(scores, cycle(COLOURS), cycle(MARKERS), strict=False):
        curve = [(at.position, at.mean, at.low, at.high) for at in lines if at.agent == score.entrant.title]
        positions, means, lows, highs = np.array(curve, dtype=np.float64).T
        style: dict[str, Any] = {"color": colour, "marker": marker, "markevery": 1 + len(curve) // 20}
        axes.plot(positions, means, label=label(name_of(score.entrant), 22), **style)
        axes.fill_between(positions, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel("Earlier negotiations in the series")
    axes.set_ylabel(_axis_title(standings, lines).replace(" (", "\n("))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _scores_of(standings: Standings) -> list[Score]:
    entrants = {entrant.title: entrant for entrant in standings.plan.settings.entrants}
    lines = standings.leaderboard()
    if not lines:
        raise InputError(
            f"no stored negotiation has a value for {standings.measure.name}, so there is nothing to draw"
        )
    return [Score(entrants[line.agent], line.focus, line.mean, line.low, line.high) for line in lines]


def measure_title(standings: Standings) -> str:
    measure = standings.measure.name.replace("_", " ").replace("pareto", "Pareto").replace("nash", "Nash")
    if standings.unit and standings.measure.name in IN_UNITS:
        measure += f" in {label(standings.unit)}"
    return measure


def _axis_title(standings: Standings, scores: Sequence[Score | Position]) -> str:
    return f"Mean {measure_title(standings)}" + (
        f" ({LEVEL:.0%} interval)" if any(score.low is not None for score in scores) else ""
    )


def _curves(scores: Sequence[Score], parameter: str) -> list[tuple[str, list[Score]]]:
    """The groups of entrants that differ in this parameter alone, each named by what its members share."""
    groups = defaultdict(list)
    for score in scores:
        if parameter in (params := score.entrant.params):
            others = ", ".join(assignments({name: v for name, v in params.items() if name != parameter}))
            home = home_of(score.entrant, (it.entrant for it in scores))
            groups[score.entrant.agent, others, (home, score.entrant.voice)].append(score)
    curves = [
        (", ".join(filter(None, (_stem(group) or agent, others))), group)
        for (agent, others, _), group in groups.items()
        if len({level_text(score.entrant.params[parameter]) for score in group}) > 1
    ]
    return sorted(curves, key=lambda curve: curve[0])


def _stem(group: Sequence[Score]) -> str | None:
    """The name that the labels of a sweep's variants begin with, as in `mine(e=0.1)`, if they share one."""
    stems = {(score.entrant.label or "").partition("(")[0] for score in group}
    return stems.pop() if len(stems) == 1 else None


def _lay_out_values(axes: Axes, values: Sequence[Any]) -> dict[str, float]:
    """Set the horizontal axis, and give each value's place on it. Values that are not numbers are evenly spaced."""
    if not all(type(value) in (int, float) for value in values):
        texts = sorted(set(map(level_text, values)))
        axes.set_xticks(range(len(texts)), [label(text, 48 // min(len(texts), 8)) for text in texts])
        return {text: place for place, text in enumerate(texts)}
    if min(values) > 0 and max(values) >= LOGARITHMIC_FROM * min(values):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        ticks = sorted(set(values))
        if min(np.diff(np.log(ticks))) >= np.log(ticks[-1] / ticks[0]) / MOST_TICKS:  # there is room for each
            axes.set_xticks(ticks)
            axes.set_xticks([], minor=True)
    elif all(type(value) is int for value in values):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return {level_text(value): value for value in values}


def _errors(scores: Sequence[Score]) -> list[list[float]] | None:
    """How far the intervals reach below and above the means."""
    if all(score.low is None for score in scores):
        return None
    below = [0.0 if s.low is None else max(0.0, s.mean - s.low) for s in scores]
    return [below, [0.0 if s.high is None else max(0.0, s.high - s.mean) for s in scores]]
