"""Writes a table's LaTeX."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from negobus_services.analysis.factors import in_short, short_titles
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.standings import Position
from negobus_services.analysis.tables.columns import MEASURE, Table, heading
from negobus_services.analysis.tables.latex.layout import GAP, Layout
from negobus_services.analysis.tables.latex.text import breakable, escape, figure, text_width
from negobus_services.analysis.tables.sheet import Column, columns_of
from negobus_services.analysis.wording import INTERVAL

COLUMN, PAGE = 26.9, 43.0
"""In em: the narrowest usual column of a two-column paper, and the page of a one-column one, in small type."""

_OF_ENTRANTS = ("agent", "opponent", "other")
_NEVER = {"verdict"}
_NOT_IN_A_COLUMN = {"to Pareto", "to Nash", "think ms", "played"}


def latex_table(
    table: Table, lines: Sequence[Any], reading: Reading, notes: Iterable[str] = (), wide: bool = False
) -> str:
    """The `notes` become comments above it. Opponents come below the agents, under a heading."""
    standings = reading.standings()
    columns, spanning = _without_lone_sweep(_for_a_paper(table, lines, reading, wide))
    best, measure = table.best(lines, reading), standings.measure.column
    layout = Layout(columns, PAGE if wide else COLUMN, spanning, {title for title, _ in best})
    optional = [measure if title == MEASURE else title for title in table.optional]
    layout.narrow(optional, kept="" if MEASURE in table.optional else measure)
    each = "series" if table.kind is Position else standings.observation
    over = "series" if each == "series" else "scenarios"
    method = f"Means over {over}. The {INTERVAL} is Student's t, with one observation for each {each}."
    comments = [(table.method or method) + " The best is in bold." * bool(best), *notes]
    blocks = layout.blocks()
    width = min(layout.room, max(map(layout.natural_width, blocks)))
    footnotes = [""] * (len(blocks) - 1) + [table.footnote(lines)]
    tabulars = [
        "\n".join(_tabular(layout, block, lines, best, footnote))
        for block, footnote in zip(blocks, footnotes, strict=True)
    ]
    return "\n".join(
        [
            *(f"% {escape(comment)}" for comment in comments),
            rf"\begingroup\footnotesize\ifdim\linewidth<{width:.1f}em \scriptsize\fi",
            rf"\setlength{{\tabcolsep}}{{{GAP / 2:g}em}}%",
            "\n\\par\\medskip\\noindent\n".join(tabulars) + "%",
            "\\endgroup\n",
        ]
    )


def _for_a_paper(table: Table, lines: Sequence[Any], reading: Reading, wide: bool) -> list[Column]:
    """With short names. Faults are shown only if there are any."""
    left_out = (_NEVER if wide else _NEVER | _NOT_IN_A_COLUMN) - {reading.standings().measure.column}
    titles, columns = short_titles(reading.plan.settings), []
    for column in columns_of(table, lines, reading):
        if column.is_name:
            holds_levels = column.is_factor or column.title in ("level", "beside")
            short = in_short(column.texts) if holds_levels else titles if column.title in _OF_ENTRANTS else {}
            columns.append(column._replace(texts=[short.get(text, text) for text in column.texts]))
        elif column.title not in left_out and (column.title, set(column.texts)) != ("faults", {"0"}):
            columns.append(column)
    return columns


def _without_lone_sweep(columns: list[Column]) -> tuple[list[Column], list[int]]:
    """A sweep's name needs no column if it is the only one. The other agents' names then span its factors."""
    agents, *rest = columns
    factors = [column for column in rest if column.is_factor]
    if agents.title != "agent" or not factors or factors != [column for column in rest if column.is_name]:
        return columns, []
    others = [row for row in range(len(agents.texts)) if not any(column.texts[row] for column in factors)]
    if len({name for row, name in enumerate(agents.texts) if row not in others}) > 1:
        return columns, []
    first = [agents.texts[row] if row in others else level for row, level in enumerate(factors[0].texts)]
    return [factors[0]._replace(texts=first), *rest[1:]], others


def _tabular(
    layout: Layout, figures: list[Column], lines: Sequence[Any], best: set[tuple[str, int]], footnote: str
) -> Iterator[str]:
    names, widths = layout.names, layout.name_widths(figures)
    whole = min(layout.room, layout.natural_width(figures))
    kinds = ["l"] * len(names) if widths is None else [f"p{{{_em(width)}}}" for width in widths]
    yield r"\begin{tabular}{@{}" + "".join(kinds) + "r" * len(figures) + "@{}}"
    yield r"\hline"

    def name(place: int, text: str) -> str:
        return escape(text) if widths is None else _wrapped(text, widths[place])

    def remark(text: str) -> str:
        """A row in italics that takes the table's whole width."""
        if text_width(text) > whole:
            kind, text = f"@{{}}p{{{_em(whole)}}}@{{}}", _wrapped(text, whole, r"\itshape")
        else:
            kind, text = "@{}l@{}", rf"\emph{{{escape(text)}}}"
        return _row([_across(len(names + figures), kind, text)])

    tops = (
        _across(len(group), "r@{}" if group[-1] is figures[-1] else "r", escape(title))
        for title, group in layout.headings(figures)
    )
    yield _row([*(name(place, heading(column.title)) for place, column in enumerate(names)), *tops])
    earlier = None
    for row, line in enumerate(lines):
        if (title := _title_above(layout, row, line, lines[0])) != earlier:
            yield r"\hline"
            if title:
                yield remark(title)
        earlier, cells = title, [name(place, column.texts[row]) for place, column in enumerate(names)]
        if row in layout.spanning and widths is None:
            cells = [_across(len(names), "@{}l", cells[0])]
        elif row in layout.spanning and widths is not None:
            width = sum(widths) + GAP * (len(names) - 1)
            cells = [_across(len(names), f"@{{}}p{{{_em(width)}}}", _wrapped(names[0].texts[row], width))]
        yield _row([*cells, *(figure(column.texts[row], (column.title, row) in best) for column in figures)])
    yield r"\hline"
    if footnote:
        yield remark(footnote)
    yield r"\end{tabular}"


def _title_above(layout: Layout, row: int, line: Any, first: Any) -> str:
    """The heading under which a row stands."""
    if getattr(line, "focus", None) != getattr(first, "focus", None):
        return "Opponents, who met only the agents above"
    return "; ".join(f"{heading(column.title)}: {column.texts[row]}" for column in layout.above)


def _wrapped(text: str, width: float, font: str = "") -> str:
    fits = text_width(text) <= width
    return escape(text) if fits else rf"\raggedright{font}\hangindent1em {breakable(text, width - 1)}"


def _across(count: int, kind: str, text: str) -> str:
    return text if count == 1 else rf"\multicolumn{{{count}}}{{{kind}}}{{{text}}}"


def _em(width: float) -> str:
    return f"{int(width * 100) / 100:g}em"


def _row(cells: Iterable[str]) -> str:
    """`\\raggedright` gives `\\\\` another meaning, which matters in a row that is one cell."""
    cells = list(cells)
    return " & ".join(cells) + (r" \tabularnewline" if r"\raggedright" in cells[-1] else r" \\")
