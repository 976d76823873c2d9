"""`negobus plot`: a figure of a run, for a paper."""

from pathlib import Path
from typing import Annotated

from typer import Option

from negobus_services.analysis.asked import Asked
from negobus_services.analysis.caveats import about_run
from negobus_services.analysis.figures.plot import plot as draw
from negobus_services.cli import options
from negobus_services.cli.results import Against, Compare, MeasureName, Without
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus plot runs/first --out leaderboard.pdf")


def plot(
    run: options.Run,
    out: Annotated[
        Path, Option(metavar="FILE.pdf", help="The file to write, or to replace: .pdf, .svg or .png.")
    ],
    sweep: Annotated[
        str | None, Option(metavar="PARAM", help="Draw the score against this parameter of the entrants.")
    ] = None,
    negotiation: Annotated[int | None, Option(metavar="ID", help="Draw this negotiation's offers.")] = None,
    measure: MeasureName = None,
    without: Without = None,
    learning: Annotated[
        bool, Option("--learning", help="Draw the score against the position in the series.")
    ] = False,
    by: Annotated[
        str | None, Option(metavar="TABLE", help="Draw a sweep's paired effects: factor or interaction.")
    ] = None,
    compare: Compare = None,
    against: Against = None,
    equilibrium: Annotated[bool, Option("--equilibrium", help="Draw the replicator dynamics.")] = False,
) -> None:
    """Draw a figure for a paper. It is the leaderboard, unless an option asks for another."""
    asked = Asked(tuple(compare or ()), tuple(against or ()))
    with Store(run) as store:
        draw(store, out, sweep, negotiation, measure, without or (), learning, by, equilibrium, asked)
        notes = about_run(store) if negotiation is None else []
    output.note(*notes, f"Wrote {out}")
