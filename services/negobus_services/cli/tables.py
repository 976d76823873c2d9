"""A run's standings in the terminal. No name or number is ever cut short to fit."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from negobus_services.analysis.asked import comparisons
from negobus_services.analysis.factors import families_in
from negobus_services.analysis.faults import Faults
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.standings import Standing, Standings
from negobus_services.analysis.tables.behaviour import money
from negobus_services.analysis.tables.columns import MEASURE, NAME_COLUMNS, TABLES, Table
from negobus_services.analysis.tables.sheet import Column, columns_of
from negobus_services.analysis.wording import (
    INTERVAL,
    number,
    sentence_on,
    span,
    unit_of_measure,
    verdicts,
    who_met_whom,
)
from negobus_services.contest.marks import Mark
from negobus_services.language.entrants import cost_of
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store
from negobus_services.runs.usage import Usage
from negobus_services.system import output
from negobus_services.system.output import plain

MOST_STRETCHES = 6
"""The columns of the table of learning."""


def leaderboard(reading: Reading) -> None:
    standings = reading.standings()
    lines = standings.leaderboard()
    focus, rest = [line for line in lines if line.focus], [line for line in lines if not line.focus]
    top = focus or rest
    show(TABLES["agent"], top, reading)
    if not standings.plan.settings.recorded and (said := _verdicts(reading, top)):
        output.show("", *said)
    if focus and rest:
        output.show("", f"{who_met_whom(standings.plan)}, so their scores do not compare with those above:")
        show(TABLES["agent"], rest, reading)


def _verdicts(reading: Reading, top: Sequence[Standing]) -> list[str]:
    leads = comparisons(reading.standings(), reading.asked)
    if not reading.asked.is_all:
        return [sentence_on(lead) for lead in leads if lead.low is not None] or verdicts(top, leads)
    said = verdicts(top, leads)
    if any(family.is_swept and len(family.levels) > 1 for family in families_in(reading.plan.settings)):
        # Neighbours then differ in several factors at once, so only the winner's lead is of interest.
        return [*said[:1], "`negobus results RUN --by factor` has the effect of each parameter."]
    return said


def marks(lines: Sequence[Mark]) -> None:
    cells = {
        "rank": [str(line.rank) for line in lines],
        "team": [line.agent for line in lines],
        "mark": [number(line.mark) for line in lines],
        INTERVAL: [span(line.low, line.high) for line in lines],
        "deals": [f"{line.deals / line.negotiations:.0%}" if line.negotiations else "-" for line in lines],
        "played": [f"{line.negotiations:,}" for line in lines],
    }
    statuses = [
        line.status
        + (f" in {line.faults:,}" if line.status == "faulted" else "")
        + (f": {plain(line.reason)}" if line.reason else "")
        for line in lines
    ]
    _print(cells, ["status", *statuses])


def learning(standings: Standings) -> None:
    """The learning curves in brief, if the run carries memory."""
    if standings.series is None or (length := standings.series.length) < 2:
        return
    width = -(-length // MOST_STRETCHES)
    lines = standings.by_position(width)
    means = {(line.agent, line.position): number(line.mean, unit_of_measure(line)) for line in lines}
    agents = list(dict.fromkeys(agent for agent, _ in means))
    cells = {"agent": agents}
    for first in range(0, length, width):
        title = " to ".join(map(str, sorted({first, min(first + width, length) - 1})))
        cells[title] = [means.get((agent, first), "-") for agent in agents]
    output.show("", f"Mean {standings.measure.column} by position in the series (--by position gives each):")
    _print(cells)


def usage(entrants: Sequence[Entrant], totals: Mapping[str, Usage], spent: int) -> None:
    """`spent` is what the whole run has used, in stored negotiations or not."""
    if not totals:
        return
    cells = {"agent": list(totals)}
    for name in Usage.__struct_fields__:
        cells[name.replace("_", " ")] = [f"{getattr(used, name):,}" for used in totals.values()]
    by_title = {entrant.title: entrant for entrant in entrants}
    costs = [cost_of(by_title[title], used) for title, used in totals.items()]
    if any(cost is not None for cost in costs):
        cells["cost"] = [money(cost) for cost in costs]
    output.show("", "Language models:")
    _print(cells)
    if (others := spent - sum(used.tokens for used in totals.values())) > 0:
        output.show(
            f"{others:,} more tokens went on testing that the server reads whole prompts, "
            "or on negotiations that were cut short, replaced or left out."
        )


def faults(store: Store, groups: Sequence[Faults]) -> None:
    """Each entrant's most frequent fault."""
    worst: dict[int, Faults] = {}
    for group in groups:
        worst.setdefault(group.entrant, group)
    output.show("", "The most frequent faults:")
    entrants = {index: store.settings.entrants[index] for index in worst}
    for index, group in worst.items():
        title = entrants[index].title
        output.show(f"  {title}, in {group.count:,} from #{group.id} on: {group.reason}")
    if any(entrant.kind.has_process for entrant in entrants.values()):
        output.show(f"Tracebacks are in {store.folder / 'logs'}")


def show(table: Table, lines: Sequence[Any], reading: Reading) -> None:
    """The optional columns are left out, one by one, until the table fits the terminal.

    A name with one factor is short, and is what other options take, so it stays whole.
    """
    columns, measure = columns_of(table, lines, reading, least_factors=2), reading.standings().measure
    for title in table.optional:
        too_wide = cell_len("  ".join(_padded(column)[0] for column in columns)) > output.out.width
        if output.out.is_terminal and too_wide and title != measure.column:
            gone = measure.column if title == MEASURE else title
            columns = [column for column in columns if column.is_name or column.title != gone]
    _print_columns(columns)
    if footnote := table.footnote(lines):
        output.show(footnote)


def _print(cells: Mapping[str, list[str]], *unpadded: Sequence[str]) -> None:
    names = (*NAME_COLUMNS, "team")
    _print_columns([Column(title, texts, title in names) for title, texts in cells.items()], *unpadded)


def _print_columns(columns: Sequence[Column], *unpadded: Sequence[str]) -> None:
    header, *rows = map("  ".join, zip(*map(_padded, columns), *unpadded, strict=True))
    output.out.print(header, style="bold")
    output.out.print("\n".join(rows))


def _padded(column: Column) -> list[str]:
    """The title and the cells at one width: names to the left, and the rest to the right."""
    cells = list(map(plain, [column.title.strip(), *column.texts]))
    width = max(map(cell_len, cells))
    if column.is_name:
        return [cell + " " * (width - cell_len(cell)) for cell in cells]
    return [cell.rjust(width) for cell in cells]
