"""Chooses a run's figure, and writes it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from negobus.errors import InputError
from negobus_services.analysis.asked import Asked
from negobus_services.analysis.reading import Reading
from negobus_services.runs.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    store: Store,
    out: Path | None = None,
    sweep: str | None = None,
    negotiation: int | None = None,
    measure: str | None = None,
    without: Iterable[str] = (),
    learning: bool = False,
    by: str | None = None,
    equilibrium: bool = False,
    asked: Asked | None = None,
) -> "Figure":
    """The leaderboard, unless `sweep` names a parameter or `negotiation` an id.

    With `learning` it is the learning curves, with `by` the effects of factors or their interactions, and with
    `equilibrium` the replicator dynamics. For a run of `play`, the default is its one negotiation.
    """
    from negobus_services.analysis.figures import style
    from negobus_services.analysis.figures.negotiation import draw_negotiation
    from negobus_services.analysis.figures.scores import draw_leaderboard, draw_learning, draw_sweep
    from negobus_services.analysis.figures.study import draw_effects, draw_replicator

    reading = Reading(store, measure, without, asked)
    given = {
        "--learning": learning,
        "--sweep": sweep is not None,
        "--by": by is not None,
        "--equilibrium": equilibrium,
    }
    chosen = [option for option in given if given[option]]
    of_scores = bool(chosen or measure or without)
    if negotiation is not None and of_scores:
        raise InputError(
            "--negotiation draws offers, not scores: leave out --sweep, --learning, --by, --equilibrium, "
            "--measure and --without"
        )
    if len(chosen) > 1:
        raise InputError(f"choose {chosen[0]} or {chosen[1]}, not both")
    if by not in (None, "factor", "interaction"):
        raise InputError(f"a plot's --by must be factor or interaction, not {by!r}")
    if by is None and not reading.asked.is_all:
        raise InputError("--compare and --against choose the effects to draw: add --by factor")
    style.check_figure(out)
    with style.paper_style():
        if negotiation is not None or (store.settings.single and not of_scores):
            figure = draw_negotiation(store, int(negotiation or 0))
        elif learning:
            figure = draw_learning(reading.standings(by_position=True))
        elif by is not None:
            figure = draw_effects(reading, interactions=by == "interaction")
        elif equilibrium:
            figure = draw_replicator(reading)
        else:
            standings = reading.standings()
            figure = draw_leaderboard(standings) if sweep is None else draw_sweep(standings, sweep)
        if out is not None:
            style.save(figure, out.expanduser())
    return figure
