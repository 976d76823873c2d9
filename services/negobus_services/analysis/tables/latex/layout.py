"""Decides what a table gives up to fit its room. All widths are in em."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise

from negobus_services.analysis.tables.columns import heading
from negobus_services.analysis.tables.latex.text import figure_width, text_width
from negobus_services.analysis.tables.sheet import Column
from negobus_services.analysis.wording import INTERVAL

GAP = 0.6
"""Between two columns."""
LONGEST_NAME = 11.0
"""A longer name is wrapped before anything is left out for it."""
LEAST_NAME = 3.5
BOLD = 1.15
"""Bold type is this much wider."""

_MINOR = ("think ms", "played", "to Nash", "to Pareto", "welfare")
_LAST_TO_GO = ("theirs", "advantage", "model tau", "p", "deals", "utility")
_SHORT_INTERVAL = INTERVAL.replace("interval", "CI")


class Layout:
    """`columns` begin with those of names. `above` have become headings above their rows.

    With `joins_headings`, a figure and its interval share one heading. `spanning` are the rows whose first name
    takes the place of all the names, as an agent's does in a table of a sweep's levels. `bold` are the titles of the
    columns that have a figure in bold.
    """

    def __init__(
        self, columns: list[Column], room: float, spanning: Sequence[int], bold: Collection[str]
    ) -> None:
        self.columns, self.room, self.spanning, self._bold = columns, room, spanning, bold
        self.above: list[Column] = []
        self.joins_headings = False

    @property
    def names(self) -> list[Column]:
        return [column for column in self.columns if column.is_name]

    @property
    def figures(self) -> list[Column]:
        return [column for column in self.columns if not column.is_name]

    def narrow(self, optional: Sequence[str], kept: str) -> None:
        """Take the steps that are needed, the least harmful first. The column `kept` stays."""

        def leaving_out(titles: Sequence[str]) -> Iterator[Callable[[], None]]:
            return (partial(self._leave_out, title) for title in titles if title != kept)

        minor = [title for title in _MINOR if title not in optional]
        steps = [*leaving_out([*minor, *optional]), self._join_headings, *[self._lift_first_name] * 2]
        for step in (*steps, *leaving_out(_LAST_TO_GO)):
            names = sum(min(width, LONGEST_NAME) for width in self._natural_names())
            if names + self.width_beside_names(self.figures) <= self.room:
                return
            step()

    def blocks(self) -> list[list[Column]]:
        """The columns of figures, in as many tables below each other as it takes to leave room for the names."""
        names = sum(min(width, LEAST_NAME + 2 / len(self.names)) for width in self._natural_names())
        blocks: list[list[Column]] = [[]]
        for _, group in self.headings(self.figures):
            if blocks[-1] and names + self.width_beside_names([*blocks[-1], *group]) > self.room:
                blocks.append([])
            blocks[-1] += group
        return blocks

    def headings(self, figures: list[Column]) -> list[tuple[str, list[Column]]]:
        """Each heading, with the one or two columns under it."""
        found: list[tuple[str, list[Column]]] = []
        for column in figures:
            if self.joins_headings and found and column.title.strip() == INTERVAL:
                title, group = found.pop()
                found.append((f"{title} [{_SHORT_INTERVAL}]", [*group, column]))
            else:
                found.append((heading(column.title.strip()), [column]))
        return found

    def width_beside_names(self, figures: list[Column]) -> float:
        """The width that is not left for names: that of these columns, and of every gap in the table."""
        width = GAP * (len(self.names) + len(self.headings(figures)) - 1)
        for title, group in self.headings(figures):
            cells = sum(map(self._width_of_figures, group))
            width += max(text_width(title), cells + GAP * (len(group) - 1))
        return width

    def name_widths(self, figures: list[Column]) -> list[float] | None:
        """None if every name fits on one line. Otherwise the widest columns are cut to one width, and wrapped."""
        widths, room = self._natural_names(), self.room - self.width_beside_names(figures)
        if sum(widths) <= room:
            return None
        room = max(room, LEAST_NAME)
        for left, width in zip(range(len(widths), 0, -1), sorted(widths), strict=True):
            if width > room / left:
                return [min(each, room / left) for each in widths]
            room -= width
        return widths

    def natural_width(self, figures: list[Column]) -> float:
        return sum(self._natural_names()) + self.width_beside_names(figures)

    def _width_of_figures(self, column: Column) -> float:
        return max(map(figure_width, column.texts), default=0) * (BOLD if column.title in self._bold else 1)

    def _natural_names(self) -> list[float]:
        spanning, names = set(self.spanning), self.names
        widths = [
            max(
                map(
                    text_width,
                    [
                        heading(column.title),
                        *(t for row, t in enumerate(column.texts) if row not in spanning),
                    ],
                )
            )
            for column in names
        ]
        if spanning:
            longest = max(text_width(names[0].texts[row]) for row in spanning)
            widths[-1] += max(0.0, longest - sum(widths) - GAP * (len(widths) - 1))
        return widths

    def _leave_out(self, title: str) -> None:
        self.columns = [column for column in self.columns if column.is_name or column.title != title]

    def _join_headings(self) -> None:
        self.joins_headings = True

    def _lift_first_name(self) -> None:
        """Turn the first column into headings above its rows, if it is long or repeats, and another name is left."""
        first, *others = self.names
        stretches = 1 + sum(before != after for before, after in pairwise(first.texts))
        is_worth_a_row = 1.5 * stretches <= len(first.texts) or self._natural_names()[0] > LONGEST_NAME
        if others and is_worth_a_row and not (first.is_factor or self.spanning):
            self.above.append(self.columns.pop(self.columns.index(first)))
