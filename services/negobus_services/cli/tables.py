"""A run's standings in the terminal. No name or number is ever cut short to fit."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from rich.cells import cell_len

from negobus_services.cli.output import out, plain
from negobus_services.intervals import LEVEL
from negobus_services.standings import Comparison, Standing, Standings

INTERVAL = f"{LEVEL:.0%} interval"


def leaderboard(standings: Standings) -> None:
    lines = standings.leaderboard()
    focus, rest = [line for line in lines if line.focus], [line for line in lines if not line.focus]
    leads = {(lead.agent, lead.other): lead for lead in standings.comparisons()}
    top = focus or rest
    _board(top)
    neighbours = [leads.get((first.agent, second.agent)) for first, second in pairwise(top)]
    verdicts = [_verdict(lead) for lead in neighbours if lead is not None and lead.low is not None]
    if all(line.low is None for line in top):
        verdicts = ["Intervals and comparisons need at least two scenarios."]
    if verdicts:
        out.print("\n" + "\n".join(verdicts))
    if focus and rest:
        out.print("\nThe others met only the focus agents, so their scores do not compare with those above:")
        _board(rest)
    if any(line.faults for line in lines):
        out.print("\nEach fault's reason is in its row (--json), and its traceback in the run's logs folder.")


def by_opponent(standings: Standings) -> None:
    _table(
        ["agent", "opponent", "advantage", INTERVAL, "theirs", "utility", "deals", "faults", "played"],
        (
            (
                *(line.agent, line.opponent, _number(line.advantage), _span(line.low, line.high)),
                *(_number(line.opponent_advantage), _number(line.utility), f"{line.agreement_rate:.0%}"),
                *(f"{line.faults:,}", f"{line.negotiations:,}"),
            )
            for line in standings.by_opponent()
        ),
        names=2,
    )


def by_scenario(standings: Standings) -> None:
    _table(
        ["scenario", "agent", "advantage", "utility", "deals", "faults", "played"],
        (
            (
                *(line.scenario, line.agent, _number(line.advantage), _number(line.utility)),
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
                *(lead.agent, lead.other, _number(lead.difference), _span(lead.low, lead.high)),
                "ahead" if lead.distinct else "cannot be told apart",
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
                *(line.agent, _number(line.advantage), _span(line.low, line.high), _number(line.utility)),
                *(
                    f"{line.agreement_rate:.0%}",
                    _number(line.distance_to_pareto),
                    _number(line.distance_to_nash),
                ),
                *(f"{line.faults:,}", f"{line.think_seconds * 1000:,.1f}", f"{line.negotiations:,}"),
            )
            for line in lines
        ),
        names=1,
    )


def _verdict(lead: Comparison) -> str:
    gap = f"{_number(lead.difference)} ({_span(lead.low, lead.high)})"
    if lead.distinct:
        return plain(f"{lead.agent} is ahead of {lead.other} by {gap}.")
    return plain(f"{lead.agent} and {lead.other} cannot be told apart: the gap is {gap}.")


def _table(header: Sequence[str], lines: Iterable[Sequence[str]], names: int) -> None:
    """The first `names` columns are set to the left, and the numbers to the right."""
    rows = [header, *([plain(cell) for cell in line] for line in lines)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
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


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{low:.3f} to {high:.3f}"
