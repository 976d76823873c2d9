"""A run's standings in the terminal. No name or number is ever cut short to fit."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from negobus_services.monitor.tally import Faults, Tally
from negobus_services.results.standings import Standing, Standings
from negobus_services.results.wording import INTERVAL, number, span, verdicts
from negobus_services.runs.store import Store
from negobus_services.system.output import out, plain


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
    _table(
        ["agent", "opponent", "advantage", INTERVAL, "theirs", "utility", "deals", "faults", "played"],
        (
            (
                *(line.agent, line.opponent, number(line.advantage), span(line.low, line.high)),
                *(number(line.opponent_advantage), number(line.utility), f"{line.agreement_rate:.0%}"),
                *(f"{line.faults:,}", f"{line.negotiations:,}"),
            )
            for line in standings.by_opponent()
        ),
        names=2,
        spare=("played", "utility"),
    )


def by_scenario(standings: Standings) -> None:
    _table(
        ["scenario", "agent", "advantage", "utility", "deals", "faults", "played"],
        (
            (
                *(line.scenario, line.agent, number(line.advantage), number(line.utility)),
                *(f"{line.agreement_rate:.0%}", f"{line.faults:,}", f"{line.negotiations:,}"),
            )
            for line in standings.by_scenario()
        ),
        names=2,
    )


def comparisons(standings: Standings) -> None:
    leads = standings.comparisons()
    if not leads:
        out.print("No two agents met the same field. Give --focus for each agent that you want to compare.")
        return
    _table(
        ["agent", "other", "lead", INTERVAL, "verdict"],
        (
            (
                *(lead.agent, lead.other, number(lead.difference), span(lead.low, lead.high)),
                "ahead"
                if lead.distinct
                else "needs two scenarios"
                if lead.low is None
                else "cannot be told apart",
            )
            for lead in leads
        ),
        names=2,
    )


def _board(lines: Sequence[Standing]) -> None:
    _table(
        [
            "agent",
            "advantage",
            INTERVAL,
            "utility",
            "deals",
            "to Pareto",
            "to Nash",
            "faults",
            "think ms",
            "played",
        ],
        (
            (
                *(line.agent, number(line.advantage), span(line.low, line.high), number(line.utility)),
                *(
                    f"{line.agreement_rate:.0%}",
                    number(line.distance_to_pareto),
                    number(line.distance_to_nash),
                ),
                *(f"{line.faults:,}", f"{line.think_seconds * 1000:,.1f}", f"{line.negotiations:,}"),
            )
            for line in lines
        ),
        names=1,
        spare=("think ms", "to Nash", "to Pareto", "played"),
    )


def _table(
    header: Sequence[str], lines: Iterable[Sequence[str]], names: int, spare: Sequence[str] = ()
) -> None:
    """The first `names` columns are set to the left. Those in `spare` go, in turn, until it fits a terminal."""
    rows = [list(header), *([plain(cell) for cell in line] for line in lines)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for title in spare:
        if out.is_terminal and sum(widths) + 2 * (len(widths) - 1) > out.width:
            column = rows[0].index(title)
            for row in rows:
                del row[column]
            del widths[column]
    texts = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if i < names else gap + cell
            for i, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        texts.append("  ".join(cells))
    out.print(texts[0], style="bold")
    out.print("\n".join(texts[1:]))
