"""`negobus results`: what a run found."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

from msgspec import Struct
from typer import Option

from negobus.errors import InputError
from negobus_services.cli import options, tables
from negobus_services.results.spreadsheet import write_csv
from negobus_services.results.standings import Comparison, Matchup, ScenarioScore, Standing, Standings
from negobus_services.runs.rows import Row
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus results runs/first --by opponent")

_VIEWS: dict[
    str, tuple[type[Struct], Callable[[Standings], Sequence[Struct]], Callable[[Standings], None]]
] = {
    "agent": (Standing, Standings.leaderboard, tables.leaderboard),
    "opponent": (Matchup, Standings.by_opponent, tables.by_opponent),
    "scenario": (ScenarioScore, Standings.by_scenario, tables.by_scenario),
    "pair": (Comparison, Standings.comparisons, tables.comparisons),
}


def results(
    run: options.Run,
    by: Annotated[
        str | None,
        Option(metavar="TABLE", help="agent (the leaderboard), opponent, scenario, or pair (comparisons)."),
    ] = None,
    json: options.Json = False,
    csv: Annotated[bool, Option("--csv", help="Print only CSV on standard output.")] = False,
) -> None:
    """Show a run's leaderboard. --json and --csv give a line for each negotiation, or the table of --by."""
    if json and csv:
        raise InputError("choose --json or --csv, not both")
    if by not in (None, *_VIEWS):
        raise InputError(f"--by must be one of {', '.join(_VIEWS)}, not {by!r}")
    kind, lines, show = _VIEWS[by or "agent"]
    with Store(run) as store:
        if (stored := store.count()) < store.plan.size:
            output.err.print(
                f"The run is unfinished: {stored:,} of {store.plan.size:,} negotiations are stored."
            )
        if not (json or csv):
            if stored:
                show(standings := Standings.of(store))
                if kind is Standing and any(line.faults for line in standings.leaderboard()):
                    tables.faults(store)
        elif by is None:
            _export(Row, store.rows(), csv)
        else:
            _export(kind, lines(Standings.of(store)), csv)


def _export(kind: type[Struct], lines: Iterable[Struct], csv: bool) -> None:
    if not csv:
        output.print_json(lines)
        return
    file = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")
    write_csv(file, kind, lines)
    file.detach()
