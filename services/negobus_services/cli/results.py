"""`negobus results`: what a run found."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from msgspec import Struct
from typer import Option

from negobus.errors import InputError
from negobus_services.analysis.asked import Asked
from negobus_services.analysis.caveats import about_run, about_scores
from negobus_services.analysis.faults import count_faults
from negobus_services.analysis.formats.spreadsheet import print_csv
from negobus_services.analysis.measures import MEASURES
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.selection import rows_without
from negobus_services.analysis.standings import Comparison, Standing
from negobus_services.analysis.tables.choice import chosen_table
from negobus_services.analysis.tables.columns import TABLES, Table
from negobus_services.analysis.tables.latex.table import latex_table
from negobus_services.analysis.tables.sheet import with_factors
from negobus_services.analysis.traces.logs import failed_after_an_ending
from negobus_services.cli import options, tables
from negobus_services.language.usage import tokens_spent, totals
from negobus_services.runs.store import Store
from negobus_services.system import output

EXAMPLE = options.example("negobus results runs/first --by opponent")

MeasureName = Annotated[
    str | None, Option(metavar="M", help=f"Rank and compare by one of {', '.join(MEASURES)}.")
]
Without = Annotated[
    list[str] | None,
    Option(metavar="A", help="Leave out every negotiation of this entrant, or on this scenario."),
]
Compare = Annotated[
    list[str] | None,
    Option(
        metavar="A",
        help="Make, and correct for, only the comparisons of this entrant, factor or FACTOR=LEVEL.",
    ),
]
Against = Annotated[
    list[str] | None,
    Option(metavar="B", help="Compare only with this entrant, or with the baseline FACTOR=LEVEL."),
]


def results(
    run: options.Run,
    by: Annotated[
        str | None,
        Option(
            metavar="TABLE",
            help="agent (the leaderboard), opponent, scenario, role, position (learning curves), pair (comparisons), "
            "or for a sweep factor, interaction or anova.",
        ),
    ] = None,
    measure: MeasureName = None,
    without: Without = None,
    json: options.Json = False,
    csv: Annotated[bool, Option("--csv", help="Print only CSV on standard output.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print only a LaTeX table on standard output.")] = False,
    wide: Annotated[
        bool, Option("--wide", help="Let the LaTeX table take the page's width, not one column's.")
    ] = False,
    compare: Compare = None,
    against: Against = None,
    equilibrium: Annotated[
        bool,
        Option("--equilibrium", help="Rank by regret in the equilibrium of a round robin with --self-play."),
    ] = False,
    payoffs: Annotated[
        bool,
        Option("--payoffs", help="Show each agent's mean against each, from which the equilibrium is found."),
    ] = False,
    behaviour: Annotated[
        bool,
        Option("--behaviour", help="How each agent negotiated, and where it lost value. It takes --by role."),
    ] = False,
) -> None:
    """Show a run's leaderboard. --json and --csv give a line for each negotiation, or the table of --by."""
    formats = [name for name, given in (("--json", json), ("--csv", csv), ("--latex", latex)) if given]
    if len(formats) > 1:
        raise InputError(f"choose {formats[0]} or {formats[1]}, not both")
    chosen = chosen_table(by, equilibrium=equilibrium, payoffs=payoffs, behaviour=behaviour)
    table, asked = chosen or TABLES["agent"], Asked(tuple(compare or ()), tuple(against or ()))
    if wide and not latex:
        raise InputError("--wide is for a LaTeX table: add --latex")
    if not asked.is_all and (not table.compares or (formats and table.kind is Standing)):
        raise InputError(
            "--compare and --against choose comparisons, and this table has none: add --by pair or --by factor"
        )
    with Store(run) as store:
        reading = Reading(store, measure, without or (), asked)
        rows = rows_without(store.plan, store.timed_rows(shares=True), reading.without)
        _warn(notes := about_run(store))
        if (json or csv) and chosen is None and measure is None:
            _export(store.row_type, (timed.row for timed in rows), csv, store.settings.seats)
            return
        lines, standings = table.lines(reading), reading.standings()
        caveats = about_scores(standings, compares=table.kind in (Standing, Comparison))
        caveats += table.notes(reading)
        if latex:
            sys.stdout.buffer.write(latex_table(table, lines, reading, notes + caveats, wide).encode())
        elif json or csv:
            _export(*with_factors(table, lines, store.settings), csv)
        elif standings.stored or standings.forfeits:
            _show(reading, table, lines)
        for log in filter(failed_after_an_ending, sorted(store.folder.glob("logs/agent-*.log"))):
            caveats.append(f"An agent's on_end failed, or its model or memory was not taken: see {log}")
        _warn(caveats, after_a_table=not formats)


def _show(reading: Reading, table: Table, lines: Sequence[Any]) -> None:
    store, standings, left_out = reading.store, reading.standings(), reading.without
    if not standings.stored:
        output.show("Every stored negotiation has an entrant that forfeited, so nobody is ranked.")
    elif not standings.leaderboard():
        output.show(f"No negotiation of this run has a value for {standings.measure.name}.")
    elif not lines:
        output.out.print(table.empty)
    elif table.kind is not Standing:
        tables.show(table, lines, reading)
        for heading, following in table.then:
            output.show("", f"{heading}")
            tables.show(following, following.lines(reading), reading)
    else:
        tables.leaderboard(reading)
        tables.learning(standings)
        used = totals(store.plan, rows_without(store.plan, store.timed_rows(), left_out))
        tables.usage(store.settings.entrants, used, tokens_spent(store))
        if any(line.faults for line in lines):
            faulted = rows_without(store.plan, store.faulted_rows(), left_out)
            tables.faults(store, count_faults(store.plan, faulted))


def _warn(notes: list[str], after_a_table: bool = False) -> None:
    if notes:
        sys.stdout.flush()
        output.note(*[""] * after_a_table, *notes)


def _export(kind: type[Struct], lines: Iterable[Struct], csv: bool, seats: int = 2) -> None:
    if csv:
        print_csv(sys.stdout.buffer, kind, lines, seats)
    else:
        output.print_json(lines)
