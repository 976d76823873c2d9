"""All the CSV and the workbooks that negobus writes. A spreadsheet reads them rightly, and users' text stays text."""

import csv
import io
import re
import shutil
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, fields

from negobus_services.analysis.formats.writing import check_suffix, write_file
from negobus_services.runs.rows import Row
from negobus_services.system.output import plain

_KEPT_IN_MEMORY = 2**24
_FORMULA_STARTS = ("=", "+", "-", "@")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
"""All but tabs and line ends, which a cell can hold. They are spelled out, since a terminal would obey them."""
_PER_SEAT = {
    field.name
    for field in fields(Row)
    if any(get_origin(kind) is tuple for kind in (field.type, *get_args(field.type)))
}
"""A row's tuples, each of which has a value for each seat."""
_CHANGED_BY_EXCEL = re.compile(
    r"(?![1-9]\d{0,10}$)(?=.*\d)(?:[\d .,:/%e+-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)+|true|false",
    re.IGNORECASE | re.ASCII,
)
"""Texts that Excel would take for a number or a date, and so show otherwise: 007, 1E5, 12-03, or over 11 digits."""


class Id(str):
    """A text that a spreadsheet must keep to the letter, such as a student's number."""


class Grid(NamedTuple):
    """A table whose columns are known only when it is made. A cell is a text, an `Id`, a number or None."""

    columns: Sequence[str]
    lines: Sequence[Sequence[object]]

    def as_objects(self) -> list[dict[str, object]]:
        lines = ([str(cell) if isinstance(cell, Id) else cell for cell in line] for line in self.lines)
        return [dict(zip(self.columns, line, strict=True)) for line in lines]


def _as_csv(grid: Grid) -> bytes:
    """It begins with a byte order mark, without which Excel reads it in the system's code page."""
    return BOM_UTF8 + b"".join(_encoded([grid.columns, *grid.lines]))


def _as_workbook(grid: Grid) -> bytes:
    from openpyxl import Workbook  # slow to load

    book, file = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for row, line in enumerate([grid.columns, *grid.lines], 1):
        for column, value in enumerate(line, 1):
            cell = sheet.cell(row, column, plain(value) if isinstance(value, str) else value)
            if isinstance(value, str):  # or a text that begins with "=" would be a formula
                cell.data_type, cell.number_format = "s", "@"
    for cells in sheet.columns:
        widest = max(len(str(cell.value)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(widest + 2, 50)
    sheet.freeze_panes = "C2"
    book.save(file)
    return file.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Grid], bytes]]] = {
    ".csv": ("text/csv; charset=utf-8", _as_csv),
    ".xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _as_workbook),
}
"""By suffix: the media type, and what encodes a table."""


def check_spreadsheet(path: Path | None) -> None:
    check_suffix("--out", path, "a spreadsheet", *FORMATS)


def save_grid(path: Path, grid: Grid) -> None:
    write_file(path, FORMATS[path.suffix.lower()][1](grid))


def print_csv(stream: BinaryIO, kind: type[Struct], lines: Iterable[Struct], seats: int = 2) -> None:
    """This may go to a spreadsheet or to a program, so it has the mark only if Excel needs it: if it is not ASCII."""
    with tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY) as whole:
        is_ascii = True
        for line in _encoded(_header_and_values(kind, lines, seats)):
            whole.write(line)
            is_ascii &= line.isascii()
        if not (is_ascii or stream.isatty()):
            stream.write(BOM_UTF8)
        whole.seek(0)
        shutil.copyfileobj(whole, stream)
    stream.flush()


class _Encoder:
    """Stands in for a file, so that a CSV writer gives each line back."""

    def write(self, line: str) -> bytes:
        return line.encode(errors="backslashreplace")


def _encoded(lines: Iterable[Iterable[object]]) -> Iterator[bytes]:
    writer = csv.writer(_Encoder(), quoting=csv.QUOTE_NONNUMERIC)
    return (writer.writerow(map(_cell, line)) for line in lines)


def _header_and_values(kind: type[Struct], lines: Iterable[Struct], seats: int) -> Iterator[Iterable[object]]:
    """A row's lists get a column for each seat, as `agents_0` and `agents_1`."""
    yield _row_header(kind, seats) if issubclass(kind, Row) else kind.__struct_encode_fields__
    for line in lines:
        yield _row_values(line, seats) if isinstance(line, Row) else astuple(line)


def _row_header(kind: type[Row], seats: int) -> Sequence[str]:
    split = {name: [f"{name}_{seat}" for seat in range(seats)] for name in _PER_SEAT}
    split["fault"] = ["fault_seat", "fault_reason"]
    return [column for name in kind.__struct_fields__ for column in split.get(name, (name,))]


def _row_values(row: Row, seats: int) -> Iterator[object]:
    for name in row.__struct_fields__:
        value = getattr(row, name)
        if name == "fault":
            yield from (None, None) if value is None else (value.seat, value.reason)
        elif name in _PER_SEAT:  # in a recording, a row may have fewer seats than the table
            yield from (*(value or ()), *[None] * seats)[:seats]
        else:
            yield value


def _cell(value: object) -> object:
    if isinstance(value, Id) and _CHANGED_BY_EXCEL.fullmatch(value):
        # Quotes alone do not keep it. The pattern admits nothing that could end the text.
        return f'="{value}"'
    if isinstance(value, dict | list | Struct):
        # JSON escapes the lower control characters itself, and must stay JSON.
        return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())
    if isinstance(value, tuple):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    text = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), value)
    # Quotes do not stop a spreadsheet from running a formula. A leading apostrophe does.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
