"""The learning curves of a run that carries memory. Each agent has its own chart, and all share one scale."""

import math
from itertools import groupby
from xml.etree.ElementTree import Element

import numpy as np

from negobus_services.analysis.formats.markup import node
from negobus_services.analysis.standings import Standings
from negobus_services.analysis.wording import number

MOST_POINTS = 50
"""In a longer series, each point is the mean of several positions."""


def learning_curves(standings: Standings) -> list[Element]:
    """Empty unless some series has more than one negotiation."""
    if standings.series is None or (length := standings.series.length) < 2:
        return []
    from negobus_services.analysis.figures.web_chart import (  # other reports need no matplotlib
        Axis,
        Series,
        chart,
    )

    lines = standings.by_position(math.ceil(length / MOST_POINTS))
    values = [value for line in lines for value in (line.mean, line.low, line.high) if value is not None]
    across = Axis("earlier negotiations", includes=[line.position for line in lines], whole=True)
    figures = []
    for agent, own in groupby(lines, lambda line: line.agent):
        positions, means, lows, highs = np.array(
            [(at.position, at.mean, at.low, at.high) for at in own], float
        ).T
        change = f"from {number(means[0])} to {number(means[-1])}"
        curve = Series(positions, means, "line", "seat0", band=(lows, highs))
        caption = node("figcaption.wrap", agent, node("span.note", f" {change}"))
        figures.append(node("figure", caption, chart(change, [curve], across, Axis(includes=values), 130)))
    return figures
