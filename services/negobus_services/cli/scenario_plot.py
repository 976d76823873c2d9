"""A scenario's outcome space as one HTML page that needs no network."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import plotly.io

from negobus.preferences.domain import Floats
from negobus_services.cli.scenario_summary import Summary
from negobus_services.results.pages import PLOTLY_CONFIG, write_page
from negobus_services.system.output import plain

MAX_DOTS = 8_000
"""A larger space is drawn as a sample of this many outcomes."""

HOVER_ISSUES = 12

MARKS = {
    "Nash": ("star", "#d55e00", 17),
    "Kalai": ("diamond-open", "#009e73", 15),
    "Maximum welfare": ("square-open", "#8e44ad", 19),
}

CONFIG = PLOTLY_CONFIG | {"modeBarButtonsToRemove": ["select2d", "lasso2d"]}

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<body style="margin: 0; height: 100vh">{plot}</body>
</html>
"""


def write_plot(summary: Summary, path: Path) -> None:
    figure = {"data": _traces(summary), "layout": _layout(summary)}
    plot = plotly.io.to_html(figure, CONFIG, full_html=False, validate=False, div_id="space")
    write_page(path, PAGE.format(title=_text(summary.scenario.name), plot=plot))


def _text(text: object) -> str:
    """plotly.js reads tags in its labels, and the entities for & < > but not those for quotes."""
    return escape(plain(text), quote=False)


def _traces(summary: Summary) -> list[dict[str, Any]]:
    domain, front = summary.domain, summary.front
    if domain.size <= MAX_DOTS:
        name, rows = "Outcomes", domain.rows_at(np.arange(domain.size))
    else:
        name, rows = (
            f"Outcomes (a sample of {MAX_DOTS:,})",
            domain.sample_rows(np.random.default_rng(0), MAX_DOTS),
        )
    shown = np.unique(np.linspace(0, len(front) - 1, MAX_DOTS).round().astype(np.intp))
    traces = [
        _dots(summary, name, rows, color="#9aa5b1", size=4 if len(rows) > 500 else 6, opacity=0.6),
        _dots(summary, "Pareto front", front.rows[shown], color="#0072b2", size=6)
        | {"mode": "lines+markers", "line": {"width": 1}},
    ]
    for landmark, index in summary.landmarks.items():
        if index is not None:
            symbol, color, size = MARKS[landmark]
            traces.append(
                _dots(summary, landmark, front.rows[[index]], symbol=symbol, color=color, size=size)
            )
    if summary.asked:
        traces.append(
            _dots(summary, "--outcome", domain.encode(summary.asked), symbol="x", color="black", size=11)
        )
    return [*traces, _reservation(summary)]


def _dots(summary: Summary, name: str, rows: Floats, **marker: object) -> dict[str, Any]:
    xs, ys = (utility.of_rows(rows).round(6).tolist() for utility in summary.utilities)
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": xs,
        "y": ys,
        "marker": marker,
        "cliponaxis": False,
        "text": [_hover(summary.domain.named(summary.domain.decode(row)).items()) for row in rows],
        "hovertemplate": "<b>%{x:.3f}, %{y:.3f}</b><br>%{text}<extra></extra>",
    }


def _hover(entries: Iterable[tuple[str, object]]) -> str:
    lines = [f"{name[:40]}: {str(value)[:40]}" for name, value in entries]
    return "<br>".join(map(_text, lines if len(lines) <= HOVER_ISSUES else [*lines[:HOVER_ISSUES], "..."]))


def _reservation(summary: Summary) -> dict[str, Any]:
    """Two sides of the region in which a deal pays both."""
    (x, y), (right, top) = summary.floor, (utility.maximum for utility in summary.utilities)
    return {
        "type": "scatter",
        "mode": "lines",
        "name": "Reservation values",
        "x": [x, x, max(x, right)],
        "y": [max(y, top), y, y],
        "line": {"dash": "dash", "color": "#52606d", "width": 1.5},
        "hoverinfo": "name+x+y",
    }


def _layout(summary: Summary) -> dict[str, Any]:
    note = f"<br><sup>Approximate: {summary.approximation}.</sup>" if summary.approximation else ""
    axes = {
        axis: {
            "title": {"text": f"Utility of {_text(profile.name)}"},
            "rangemode": "tozero",
            "zeroline": False,
        }
        for axis, profile in zip(("xaxis", "yaxis"), summary.scenario.profiles, strict=True)
    }
    return {"title": {"text": _text(summary.scenario.name) + note}, "hovermode": "closest", **axes}
