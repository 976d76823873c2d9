"""The tables of `negobus results`: their lines, their columns and the text of each cell."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct

from negobus.preferences.utility import TOLERANCE
from negobus_services.analysis.asked import comparisons
from negobus_services.analysis.measures import DEFAULT, SCORE, Measure
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.standings import (
    Comparison,
    Matchup,
    Position,
    ScenarioScore,
    Standing,
)
from negobus_services.analysis.totals.roles import RoleScore
from negobus_services.analysis.wording import INTERVAL, number, p_value, span, unit_of_measure, verdict

NAME_COLUMNS = ("agent", "opponent", "other", "scenario", "role")
MEASURE = "measure"
"""Stands for the column of the measure by which a table is ranked."""

Cell = Callable[[Any], str]
"""Gives a line's text in one column."""
Best = Callable[[Sequence[Any], Reading], set[tuple[str, int]]]
"""Gives the cells that a paper sets in bold, each as its column's title and its row."""

_CELLS: dict[str, Cell] = {
    "advantage": lambda line: number(line.advantage),
    "model tau": lambda line: number(line.model_accuracy),
    "lead": lambda line: number(line.difference, unit_of_measure(line)),
    INTERVAL: lambda line: span(line.low, line.high, unit_of_measure(line)),
    "theirs": lambda line: number(line.opponent_advantage),
    "surplus share": lambda line: number(line.surplus_share),
    "utility": lambda line: number(line.utility, line.unit),
    "welfare": lambda line: number(line.welfare, line.unit),
    "deals": lambda line: f"{line.agreement_rate:.0%}",
    "to Pareto": lambda line: number(line.distance_to_pareto, line.unit),
    "to Nash": lambda line: number(line.distance_to_nash, line.unit),
    "faults": lambda line: f"{line.faults:,}",
    "think ms": lambda line: f"{line.think_seconds * 1000:,.1f}",
    "played": lambda line: f"{line.negotiations:,}",
    "position": lambda line: f"{line.position:,}",
    "series": lambda line: f"{line.series:,}",
    "p": lambda line: p_value(line.p),
    "Holm p": lambda line: p_value(line.p_adjusted),
    "verdict": verdict,
}


class Table(NamedTuple):
    """All that the terminal, LaTeX, JSON and CSV need to know of a table. Its `lines` are Structs of this `kind`."""

    kind: type[Struct]
    lines: Callable[[Reading], Sequence[Any]]
    columns: tuple[str, ...] | Callable[[Sequence[Any]], tuple[str, ...]]
    """Their titles. This and `own_cells` may be functions of the lines."""
    optional: tuple[str, ...] = ()
    """The columns that give way, in this order, where there is little room."""
    own_cells: Mapping[str, Cell] | Callable[[Sequence[Any]], Mapping[str, Cell]] = MappingProxyType({})
    """By its title, a line's text in each column that is this table's own."""
    notes: Callable[[Reading], list[str]] = lambda _: []
    """Warnings that belong to this table alone."""
    footnote: Callable[[Sequence[Any]], str] = lambda _: ""
    """What its lines cannot be read without. It is printed under them, in a paper too."""
    method: str = ""
    """How its figures are computed, for a comment above the LaTeX, unless they are plain means."""
    empty: str = "No negotiation of this run has a value for this table."
    names: tuple[str, ...] = ()
    """Those of its own columns that hold names and no figures."""
    compares: bool = False
    """Whether it heeds --compare and --against."""
    best: Best = lambda *_: set()
    then: tuple[tuple[str, Any], ...] = ()
    """The tables that follow it in the terminal, each after its heading."""

    def cells(self, lines: Sequence[Any], measure: Measure) -> dict[str, list[str]]:
        """The text of each column, by its title."""
        cells, own = {}, self.own_cells(lines) if callable(self.own_cells) else self.own_cells
        for title in self.columns(lines) if callable(self.columns) else self.columns:
            if title in own:
                cells[title] = list(map(own[title], lines))
            elif title == MEASURE:
                cells[measure.column] = [number(line.mean, unit_of_measure(line)) for line in lines]
            elif title in NAME_COLUMNS:
                cells[title] = [getattr(line, title) for line in lines]
            elif title != measure.column and _is_shown(title, lines, measure):
                cells[title] = list(map(_CELLS[title], lines))
        return cells


def best_within(*fields: str) -> Best:
    """Marks the best mean among the lines that agree in these fields. Opponents met another field, and have none."""

    def best(lines: Sequence[Any], reading: Reading) -> set[tuple[str, int]]:
        settings, measure = reading.plan.settings, reading.standings().measure
        others = {entrant.title for entrant in settings.entrants} - {it.title for it in settings.compared()}
        rivals: defaultdict[tuple[Any, ...], dict[int, float]] = defaultdict(dict)
        for row, line in enumerate(lines):
            if line.agent not in others or "agent" in fields:
                merit = -line.mean if measure.lower_is_better else line.mean
                rivals[tuple(getattr(line, field) for field in fields)][row] = merit
        tops = [(merits, max(merits.values())) for merits in rivals.values() if len(merits) > 1]
        return {
            (measure.column, row) for merits, top in tops for row in merits if merits[row] >= top - TOLERANCE
        }

    return best


def _is_shown(title: str, lines: Sequence[Any], measure: Measure) -> bool:
    match title:
        case "advantage":  # as a part of the score, or beside deals where only some agents have one
            return measure.name == SCORE or len({line.advantage is None for line in lines}) > 1
        case "theirs":
            return measure.name == DEFAULT
        case "model tau":
            return any(line.model_accuracy is not None for line in lines)
        case "utility":  # these have no mean over different units, or of private seats
            return any(line.utility is not None for line in lines)
        case "welfare" | "to Pareto" | "to Nash":
            return any(line.welfare is not None for line in lines)
    return True


_SCORES = ("advantage", "model tau", "utility", "deals", "to Pareto", "to Nash")
TABLES = {
    "agent": Table(
        Standing,
        lambda reading: reading.standings().leaderboard(),
        ("agent", MEASURE, INTERVAL, *_SCORES, "faults", "think ms", "played", "welfare"),
        optional=("welfare", "think ms", "to Nash", "to Pareto", "played", "utility"),
        compares=True,
        best=best_within(),
    ),
    "opponent": Table(
        Matchup,
        lambda reading: reading.standings().by_opponent(),
        (
            "agent",
            "opponent",
            MEASURE,
            INTERVAL,
            "advantage",
            "theirs",
            "utility",
            "deals",
            "faults",
            "played",
        ),
        optional=("played", "utility"),
        best=best_within("opponent"),
    ),
    "scenario": Table(
        ScenarioScore,
        lambda reading: reading.standings().by_scenario(),
        ("scenario", "agent", MEASURE, "advantage", "utility", "deals", "faults", "played"),
        best=best_within("scenario"),
    ),
    "role": Table(
        RoleScore,
        lambda reading: reading.standings(by_role=True).by_role(),
        (
            "role",
            "agent",
            MEASURE,
            INTERVAL,
            "advantage",
            "surplus share",
            "utility",
            "deals",
            "faults",
            "played",
        ),
        optional=("played",),
        best=best_within("role"),
    ),
    "position": Table(
        Position,
        lambda reading: reading.standings(by_position=True).by_position(),
        ("agent", "position", MEASURE, INTERVAL, "series"),
    ),
    "pair": Table(
        Comparison,
        lambda reading: comparisons(reading.standings(), reading.asked),
        ("agent", "other", "lead", INTERVAL, "p", "Holm p", "verdict"),
        compares=True,
        empty="No two agents met the same field. Enter those to compare as --agent, and the field as --opponent.",
    ),
}


def heading(title: str) -> str:
    """A column's title as a paper or a page sets it. The p of a p-value stays small."""
    return title if title in ("p", "df") else title[:1].upper() + title[1:]
