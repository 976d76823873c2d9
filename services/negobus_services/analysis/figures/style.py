"""What the figures for a paper have in common: sizes, fonts and colours, and the writing of files."""

import io
import textwrap
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from negobus_services.analysis.factors import level_text
from negobus_services.analysis.formats.writing import check_suffix, write_file
from negobus_services.runs.entrants import Entrant
from negobus_services.system.output import plain

COLUMN, PAGE = 3.4, 7.0
"""Widths in inches: of one column of a two-column paper, and of both."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart. Markers differ too, for print in grey."""
MARKERS = ("o", "s", "^", "D", "v", "P")
MOST_MARKERS = 40
GREY, LIGHT_GREY = "#666666", "#D9D9D9"

_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": LIGHT_GREY,
    "grid.linewidth": 0.4,
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "negobus",
    "savefig.dpi": 300,
}

_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
"""Each format, with the metadata that leaves out the date, so that the same run gives the same bytes."""


def paper_style() -> AbstractContextManager[None]:
    """Draw and save within this. The caller's own settings of matplotlib are back afterwards."""
    return matplotlib.style.context(["default", _SETTINGS])


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def offers_style(seat: int, offers: int) -> dict[str, Any]:
    """For the line of a seat's offers. Of many, only some get a marker."""
    colour, marker = COLOURS[seat % len(COLOURS)], MARKERS[seat % len(MARKERS)]
    return {"color": colour, "marker": marker, "markevery": 1 + offers // MOST_MARKERS}


def mark_agreement(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "*", color="white", markeredgecolor="black", markersize=9, label="Agreement")


def count_steps(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10), integer=True, min_n_ticks=1))
    axes.set_xlabel("Step")


def name_of(entrant: Entrant) -> str:
    """Its label, or else its agent and parameters, as in `boulware, e=0.5`."""
    return entrant.label or ", ".join([entrant.name, *assignments(entrant.params)])


def assignments(params: Mapping[str, Any]) -> list[str]:
    return [f"{name}={level_text(value)}" for name, value in sorted(params.items())]


def label(name: str, width: int = 26) -> str:
    """A user's name for an agent or a profile, on three lines at most."""
    text = textwrap.fill(plain(name), width, max_lines=3, placeholder="…")
    return f" {text}" if text.startswith("_") else text  # matplotlib would leave it out of a legend


def check_figure(path: Path | None) -> None:
    check_suffix("--out", path, "a figure", *(f".{kind}" for kind in _UNDATED))


def save(figure: Figure, path: Path) -> None:
    kind, drawn = path.suffix.lower().removeprefix("."), io.BytesIO()
    figure.savefig(drawn, format=kind, metadata=_UNDATED[kind])
    write_file(path, drawn.getvalue())
