"""Chooses a run's figure, and writes it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from negobus.errors import InputError
from negobus_services.results.measures import DEFAULT
from negobus_services.results.standings import Standings
from negobus_services.runs.store import Store
from negobus_services.system import extras

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    store: Store,
    out: Path | None = None,
    sweep: str | None = None,
    negotiation: int | None = None,
    measure: str | None = None,
    without: Iterable[str] = (),
) -> "Figure":
    """The leaderboard, unless `sweep` names a parameter or `negotiation` an id. A run of `play` shows its one."""
    extras.require("plot", "drawing a figure")
    from negobus_services.figures import style
    from negobus_services.figures.negotiation import draw_negotiation
    from negobus_services.figures.scores import draw_leaderboard, draw_sweep

    of_scores = bool(sweep is not None or measure or without)
    if negotiation is not None and of_scores:
        raise InputError("--negotiation draws offers, not scores: leave out --sweep, --measure and --without")
    if out is not None:
        style.format_of(out)
    with style.paper_style():
        if negotiation is not None or (store.settings.single and not of_scores):
            figure = draw_negotiation(store, int(negotiation or 0))
        else:
            standings = Standings.of(store, measure or DEFAULT, without)
            figure = draw_leaderboard(standings) if sweep is None else draw_sweep(standings, sweep)
        if out is not None:
            style.save(figure, out.expanduser())
    return figure
