"""A sheet's cells, as both kinds of file give them."""

from collections.abc import Iterable

from msgspec import Struct

from negobus.errors import InputError
from negobus.files import plain_text
from negobus.wording import brief

MAX_CELLS = 100_000
"""Cells with something in them, in a whole file."""

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f\u2060\xad"))


class Cell(Struct, frozen=True):
    """`text` is what a person sees. A workbook also knows the `number` behind it, and the `unit` of its format."""

    row: int
    column: int
    text: str = ""
    number: float | None = None
    unit: str = ""
    is_date: bool = False
    problem: str = ""
    """Why it cannot be used. It is an error only if the case needs this cell."""

    @property
    def address(self) -> str:
        letters, rest = "", self.column
        while rest:
            rest, letter = divmod(rest - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row}"

    def say(self, message: str) -> str:
        return f"cell {self.address}: {message}"

    def error(self, message: str) -> InputError:
        return InputError(self.say(message))

    def usable(self) -> "Cell":
        if self.problem:
            raise self.error(self.problem)
        return self

    def __str__(self) -> str:
        return brief(self.text)


class Row(dict[int, Cell]):
    """The cells that are not empty, by their column. Rows and columns count from 1, as a spreadsheet's do."""

    def __init__(self, number: int, cells: Iterable[Cell], width: int = 0) -> None:
        super().__init__((cell.column, cell) for cell in cells if cell.text)
        self.number, self.width = number, width

    def __missing__(self, column: int) -> Cell:
        return Cell(self.number, column)


class Sheet(Struct, frozen=True):
    """The rows that are not empty. A CSV file's one sheet has a `delimiter`, and no name."""

    rows: list[Row]
    name: str = ""
    delimiter: str = ""
    hidden: bool = False


def tidy(text: str) -> str:
    """The text without the spaces and line breaks that nobody sees in a cell."""
    return " ".join(plain_text(text).translate(_INVISIBLE).split())
