"""A run's standings in the terminal. No name or number is ever cut short to fit."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.cells import cell_len

from negobus_services.monitor.tally import Faults, Tally
from negobus_services.results.standings import Comparison, Standing, Standings
from negobus_services.results.wording import INTERVAL, number, span, verdicts
from negobus_services.runs.store import Store
from negobus_services.system.output import out, plain


def _verdict(lead: Comparison) -> str:
    return "ahead" if lead.distinct else "needs two scenarios" if lead.low is None else "cannot be told apart"


_NAME_COLUMNS = ("agent", "opponent", "other", "scenario")
_CELLS: dict[str, Callable[[Any], str]] = {
    "advantage": lambda line: number(line.advantage),
    "lead": lambda line: number(line.difference),
    INTERVAL: lambda line: span(line.low, line.high),
    "theirs": lambda line: number(line.opponent_advantage),
    "utility": lambda line: number(line.utility),
    "deals": lambda line: f"{line.agreement_rate:.0%}",
    "to Pareto": lambda line: number(line.distance_to_pareto),
    "to Nash": lambda line: number(line.distance_to_nash),
    "faults": lambda line: f"{line.faults:,}",
    "think ms": lambda line: f"{line.think_seconds * 1000:,.1f}",
    "played": lambda line: f"{line.negotiations:,}",
    "verdict": _verdict,
}


def leaderboard(standings: Standings) -> None:
    lines = standings.leaderboard()
    focus, rest = [line for line in lines if line.focus], [line for line in lines if not line.focus]
    top = focus or rest
    _board(top)
    if said := verdicts(top, standings.comparisons()):
        out.print("\n" + "\n".join(map(plain, said)))
    if focus and rest:
        out.print("\nThe others met only the focus agents, so their scores do not compare with those above:")
        _board(rest)


def faults(store: Store) -> None:
    """Each entrant's most frequent fault."""
    worst: dict[int, Faults] = {}
    for kind in Tally(store.plan, store.faulted_rows()).faults:
        worst.setdefault(kind.entrant, kind)
    out.print("\nThe most frequent faults:")
    for kind in worst.values():
        title = store.settings.entrants[kind.entrant].title
        out.print(plain(f"  {title}, in {kind.count:,} from #{kind.id} on: {kind.reason}"))
    out.print(plain(f"Tracebacks are in {store.folder / 'logs'}"))


def by_opponent(standings: Standings) -> None:
    columns = ["agent", "opponent", "advantage", INTERVAL, "theirs", "utility", "deals", "faults", "played"]
    _table(columns, standings.by_opponent(), optional=("played", "utility"))


def by_scenario(standings: Standings) -> None:
    columns = ["scenario", "agent", "advantage", "utility", "deals", "faults", "played"]
    _table(columns, standings.by_scenario())


def comparisons(standings: Standings) -> None:
    if leads := standings.comparisons():
        _table(["agent", "other", "lead", INTERVAL, "verdict"], leads)
    else:
        out.print("No two agents met the same field. Give --focus for each agent that you want to compare.")


def _board(lines: list[Standing]) -> None:
    scores = ["advantage", INTERVAL, "utility", "deals", "to Pareto", "to Nash"]
    columns = ["agent", *scores, "faults", "think ms", "played"]
    _table(columns, lines, optional=("think ms", "to Nash", "to Pareto", "played"))


def _table(titles: list[str], lines: Sequence[object], optional: Iterable[str] = ()) -> None:
    """The `optional` columns are left out, one by one, until the table fits the terminal."""
    columns = {title: _column(title, lines) for title in titles}
    for title in optional:
        if out.is_terminal and cell_len("  ".join(cells[0] for cells in columns.values())) > out.width:
            del columns[title]
    header, *rows = map("  ".join, zip(*columns.values(), strict=True))
    out.print(header, style="bold")
    out.print("\n".join(rows))


def _column(title: str, lines: Sequence[object]) -> list[str]:
    """The title and the cells, padded to one width: names to the left, and the rest to the right."""
    is_name = title in _NAME_COLUMNS
    cells = [title, *(plain(getattr(line, title)) if is_name else _CELLS[title](line) for line in lines)]
    width = max(map(cell_len, cells))
    return [cell + " " * (width - cell_len(cell)) if is_name else cell.rjust(width) for cell in cells]
