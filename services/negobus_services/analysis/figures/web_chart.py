"""A chart for a web page that is written to a file: matplotlib's SVG, with its titles and its key in HTML.

matplotlib draws only shapes and numbers. All words are HTML, so users' names stay text, in any script, and wrap.
The rules for `.drawn` in base.css give it the page's colours, and keep its numbers readable at any width.
"""

import io
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike

from negobus_services.analysis.formats.markup import name_tag, node

WIDTH = 300
"""In the SVG's units, which are pixels on a phone. A wider screen enlarges the chart."""
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 12, 16, 22
_INK = "#010101"
"""Everything is drawn in this colour, which is then replaced by the one that the page gives it."""

_OPEN = {"fillstyle": "none", "markeredgewidth": 2}
LOOKS: dict[str, tuple[str, dict[str, Any]]] = {
    "curve": ("━", {"linewidth": 2, "marker": "o", "markersize": 2.5}),
    "line": ("━", {"linewidth": 2, "marker": "o", "markersize": 2.5, "markevery": [0, -1]}),
    "thread": ("─", {"linewidth": 1, "marker": "o", "markersize": 2, "alpha": 0.3}),
    "dashed": ("╌", {"linewidth": 1, "linestyle": (0, (4, 4))}),
    "dots": ("•", {"linestyle": "", "marker": "o", "markersize": 2.5}),
    "deal": ("●", {"linestyle": "", "marker": "o", "markersize": 7}),
    "star": ("★", {"marker": "*", "markersize": 11}),
    "diamond": ("◇", _OPEN | {"marker": "D", "markersize": 8}),
    "square": ("□", _OPEN | {"marker": "s", "markersize": 12}),
    "cross": ("×", _OPEN | {"marker": "x", "markersize": 6}),
}
"""Each way to draw a series: its sign in the key, and its style for matplotlib."""

_SETTINGS: dict[Any, Any] = {
    "font.size": 13,
    "axes.prop_cycle": f"cycler(color=['{_INK}'])",
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "axes.titley": 1,
    "axes.grid": True,
    "grid.color": _INK,
    "grid.alpha": 0.2,
    "lines.markeredgewidth": 0,
    "xtick.major.pad": 0,
    "ytick.alignment": "baseline",
    "svg.fonttype": "none",
    "svg.hashsalt": "negobus",
}


class Series(NamedTuple):
    """`tone` is a class of base.css that sets a colour. A series with a `name` is listed in the key.

    `tips` has a text for each point, which the pointer shows. `band` is the lower and upper edge of a shaded interval.
    """

    xs: ArrayLike
    ys: ArrayLike
    look: str
    tone: str
    name: str = ""
    tips: Sequence[str] = ()
    band: tuple[ArrayLike, ArrayLike] | None = None


class Axis(NamedTuple):
    """It spans the series, and also the values in `includes`. With `whole`, it marks only whole numbers."""

    title: str = ""
    includes: Sequence[float] = ()
    whole: bool = False
    log: bool = False


def chart(summary: str, series: Sequence[Series], x: Axis, y: Axis, height: int = 180) -> Element:
    """`summary` stands for the picture in a screen reader. Not for use from two threads at once."""
    with matplotlib.style.context(["default", _SETTINGS]):
        axes, drawn = _axes(height, x.whole, y.log), io.StringIO()
        _draw(axes, series, x, y)
        axes.figure.figure.savefig(drawn, format="svg")
    svg = _inline(drawn.getvalue(), series)
    svg.attrib = {"viewBox": f"0 0 {WIDTH} {height}", "role": "img", "aria-label": summary}
    key = {
        each.name: node("li", node(f"b.{each.tone}", LOOKS[each.look][0]), " ", name_tag(each.name))
        for each in series
        if each.name
    }
    up, across = node("p", name_tag(y.title)), node("p.across", name_tag(x.title))
    return node("div.drawn", up, svg, across, node("ul", *key.values()) if key else None)


@cache
def _axes(height: int, whole_x: bool, log_y: bool) -> Axes:
    """Making the axes and their ticks is most of what a chart costs, so charts of one shape share them."""
    box = _LEFT / WIDTH, _BOTTOM / height, 1 - (_LEFT + _RIGHT) / WIDTH, 1 - (_TOP + _BOTTOM) / height
    axes = Figure((WIDTH / 72, height / 72), frameon=False).add_axes(box, frameon=False)
    axes.tick_params(which="both", bottom=False, left=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_label_coords(0, 0)  # or matplotlib would measure every number to place an empty label
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10), integer=whole_x, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(height // 35, steps=(1, 2, 5, 10)))
    if log_y:
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    return axes


def _draw(axes: Axes, series: Sequence[Series], x: Axis, y: Axis) -> None:
    for earlier in (*axes.lines, *axes.collections):
        earlier.remove()
    axes.relim()
    for number, each in enumerate(series):
        gid = f"series{number} {each.look} {each.tone}"
        axes.plot(each.xs, each.ys, gid=gid, **LOOKS[each.look][1])
        if each.band is not None:
            axes.fill_between(each.xs, *each.band, gid=each.tone, color=_INK, alpha=0.18, linewidth=0)
    axes.update_datalim([(value, 0) for value in x.includes], updatey=False)
    axes.update_datalim([(0, value) for value in y.includes], updatex=False)
    axes.autoscale_view()


def _inline(drawn: str, series: Sequence[Series]) -> Element:
    """Make an SVG file part of a page: without namespaces or a style sheet, and with its groups' ids as classes.

    The ids that remain name markers and clipping boxes by a hash of their shape, so charts in one page may share them.
    """
    svg = fromstring(drawn.replace(_INK, "currentColor").replace("xlink:href", "href"))
    for element in svg.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.tag == "g" and "id" in element.attrib:
            element.set("class", element.attrib.pop("id"))
    svg[:] = [part for part in svg if part.tag != "metadata" and part.find("style") is None]
    for number, each in enumerate(series):
        if each.tips:
            markers = svg.findall(f".//g[@class='series{number} {each.look} {each.tone}']//use")
            for marker, tip in zip(markers, each.tips, strict=True):
                marker.append(node("title", tip))
    return svg
