"""One negotiation by the values that were offered, for when a private seat leaves no utilities to draw."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from negobus_schemas.play import Moved
from negobus_schemas.scenario import DiscreteIssue, Issue, Outcome, Value
from negobus_services.analysis.figures.style import (
    PAGE,
    count_steps,
    label,
    mark_agreement,
    new_figure,
    offers_style,
)

MOST_ISSUES = 12
MOST_TICKS = 8
ACROSS = 3


def draw_issues(
    title: str,
    issues: Sequence[Issue],
    names: Sequence[str],
    offers: Sequence[Moved],
    deal: tuple[int, Outcome] | None,
) -> Figure:
    """A panel for each issue. `deal` is the step of the agreement, and its outcome."""
    shown = issues[:MOST_ISSUES]
    across, down = min(len(shown), ACROSS), -(-len(shown) // ACROSS)
    figure = new_figure(PAGE, 0.9 + 1.7 * down)
    panels = figure.subplots(down, across, squeeze=False).ravel()
    for index, (issue, axes) in enumerate(zip(shown, panels, strict=False)):
        for seat, name in enumerate(names):
            own = [
                (move.step, _height(issue, move.outcome[index]))
                for move in offers
                if move.seat == seat and move.outcome
            ]
            steps, heights = [step for step, _ in own], [height for _, height in own]
            axes.plot(steps, heights, label=label(f"Offers by {name}", 32), **offers_style(seat, len(own)))
        if deal is not None:
            mark_agreement(axes, deal[0], _height(issue, deal[1][index]))
        if isinstance(issue, DiscreteIssue):
            ticks = range(0, len(issue.values), -(-len(issue.values) // MOST_TICKS))
            axes.set_yticks(ticks, [label(str(issue.values[tick]), 14) for tick in ticks])
        axes.set_title(label(issue.name), fontsize="medium")
        count_steps(axes)
    for unused in panels[len(shown) :]:
        unused.remove()
    left_out = f" (the first {len(shown)} of {len(issues):,} issues)" if len(shown) < len(issues) else ""
    figure.suptitle(title + left_out, fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _height(issue: Issue, value: Value) -> float:
    return issue.values.index(value) if isinstance(issue, DiscreteIssue) else float(value)
