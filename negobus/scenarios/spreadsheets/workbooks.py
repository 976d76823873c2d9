"""The cells of an xlsx workbook, as Excel shows them."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import iterparse
from msgspec.structs import replace
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from negobus.errors import InputError, check_limit
from negobus.files import MAX_FILE_BYTES, unpacks_within_bounds
from negobus.scenarios.spreadsheets.cells import MAX_CELLS, Cell, Row, Sheet, tidy

MAX_TAGS = 8 * MAX_CELLS

MAX_WALK = 3_000_000
"""Rows and cells that are looked at in one workbook, the empty ones included."""

_MADE_A_DATE = (
    "Excel shows this as the date {}, as it does when 1-2 or 3/4 is typed, and what was typed is lost. "
    "Format the cell as text and type it again, or give it a date format that has the day, month and year"
)
_NOT_CALCULATED = "its formula has no saved result. Open the file in a spreadsheet program, and save it"


def sheets(path: Path) -> list[Sheet]:
    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes in the file")
        with warnings.catch_warnings(action="ignore"):  # of features that openpyxl would drop on saving
            return list(_Workbook(_unpacked(path)).sheets())
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in openpyxl with any kind of exception.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(error.strerror) from None
        raise InputError(
            f"it is not an xlsx workbook, is damaged or has a password ({str(error)[:100]})"
        ) from None


def _unpacked(path: Path) -> io.BytesIO:
    """A copy without compression. No more is unpacked than the archive declares, so a zip bomb cannot go off."""
    copy, tags = io.BytesIO(), 0
    with zipfile.ZipFile(path) as packed, zipfile.ZipFile(copy, "w") as plain:
        parts = packed.infolist()
        check_limit(sum(part.file_size for part in parts), MAX_FILE_BYTES, "bytes in it when unpacked")
        for part in parts:
            if not unpacks_within_bounds(part):
                raise zipfile.BadZipFile("it is packed in a way that workbooks are not")
            with packed.open(part) as stream:
                data = stream.read(part.file_size)
            tags += data.count(b"<")
            check_limit(tags, MAX_TAGS, "XML tags or more in it")
            plain.writestr(part.filename, data)
    return copy


class _Workbook:
    """Read as a stream, since openpyxl otherwise makes an object for each cell of a merged range, however large."""

    def __init__(self, file: io.BytesIO) -> None:
        self._reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self._reader.read()
        self._walked = self._filled = 0

    def sheets(self) -> Iterator[Sheet]:
        parts = {sheet.name: link.target for sheet, link in self._reader.parser.find_sheets()}
        for sheet in self._reader.wb.worksheets:
            sheet.reset_dimensions()  # Some programs declare too small a size.
            rows = {}
            for number, cells in enumerate(sheet.iter_rows(), 1):
                self._walk(1 + len(cells))
                if cells and (row := Row(number, (_cell(cell) for cell in cells if cell.value is not None))):
                    rows[number] = row
                    self._filled += len(row)
                    check_limit(self._filled, MAX_CELLS, "cells or more in it")
            self._complete(rows, parts[sheet.title])
            yield Sheet([rows[n] for n in sorted(rows)], sheet.title, hidden=sheet.sheet_state != "visible")

    def _walk(self, cells: int) -> None:
        self._walked += cells
        check_limit(self._walked, MAX_WALK, "cells or more in it, counting the empty ones")

    def _complete(self, rows: dict[int, Row], part: str) -> None:
        """Add what the stream leaves out: formulas without a result, and a number that is merged over cells."""
        for _, element in iterparse(self._reader.archive.open(part)):
            tag = element.tag.rpartition("}")[2]
            if tag == "c" and element.find("{*}f") is not None and element.get("r"):
                if not element.findtext("{*}v") and element.get("t") != "str":
                    column, row, _, _ = _corners(element.get("r"))
                    cell = Cell(row, column, "=", problem=_NOT_CALCULATED)
                    rows.setdefault(row, Row(row, ()))[column] = cell
            elif tag == "mergeCell":
                left, top, right, bottom = _corners(element.get("ref"))
                if top in rows and (first := rows[top][left]).number is not None:
                    self._walk(30 * (right - left + 1) * (bottom - top + 1))
                    for row in rows.keys() & range(top, bottom + 1):
                        rows[row].update(
                            {c: replace(first, row=row, column=c) for c in range(left, right + 1)}
                        )


def _corners(cells: str) -> tuple[int, ...]:
    return tuple(corner or 1 for corner in range_boundaries(cells))


def _cell(source: Any) -> Cell:
    value, at = source.value, (source.row, source.column)
    if source.data_type == "e":
        return Cell(*at, value, problem=f"its formula gives the error {value}")
    if isinstance(value, bool):
        return Cell(*at, str(value).upper())
    if isinstance(value, int | float):
        return _number(*at, value, source.number_format)
    if isinstance(value, datetime.date):
        return _date(*at, value, source.number_format)
    if isinstance(value, datetime.time):
        return Cell(*at, value.isoformat("seconds" if value.second else "minutes").removeprefix("0"))
    if isinstance(value, datetime.timedelta):
        return Cell(*at, "{}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60)))
    return Cell(*at, tidy(str(value)))


def _number(row: int, column: int, value: float, number_format: str) -> Cell:
    before, digits, after = _format_parts(number_format)
    # Excel keeps 15 digits, and so hides the dust that a formula leaves.
    number = float(f"{value * (100 if '%' in before + after else 1):.15g}")
    text = f"{number:.15g}"
    if set(digits) == {"0"} and text.isdecimal():  # the format 00000 shows an id's leading zeros
        text = text.zfill(len(digits))
    if unit := tidy(f"{before} {after}"):
        shown = abs(number) / 1000 ** (len(digits) - len(digits.rstrip(",")))  # #,##0,"k" counts thousands
        grouping, decimals = "," if "," in digits else "", digits.partition(".")[2].count("0")
        shape = f".{decimals}f" if round(shown, decimals) == shown else ".15g"
        text = tidy(f"{'-' if number < 0 else ''}{before}{shown:{grouping}{shape}}{after}")
    return Cell(row, column, text, number, unit)


@lru_cache(maxsize=256)
def _format_parts(number_format: str) -> tuple[str, str, str]:
    """What a format writes before a positive number, its pattern of digits, and what it writes after."""
    before = digits = after = ""
    # openpyxl's text of the Accounting format lacks its semicolons.
    number_format = number_format.replace("_)_(", "_);_(")
    for token in re.findall(r'"[^"]*"|\[[^]]*]|[\\_*].|General|E[+-]|.', number_format[:255]):
        if token == ";":
            break
        if token in ("General", "E+", "E-") or token in "0#?.,/@":
            digits += token
        elif token.startswith("[$") or token[0] not in "[_*+":  # not a colour, padding or a sign
            literal = (
                token[2:-1].partition("-")[0] if token[0] == "[" else token.strip('"').removeprefix("\\")
            )
            before, after = (before, after + literal) if digits else (before + literal, after)
    return before, digits, after


def _date(row: int, column: int, date: datetime.date, number_format: str) -> Cell:
    """A whole date is written as 2027-06-01, since the usual format shows it differently in each country."""
    pattern = re.sub(r"\[[^]]*]|;.*|[\\\"]", "", number_format).lower()
    if "d" in pattern and "y" in pattern:
        return Cell(row, column, str(date).removesuffix(" 00:00:00").removesuffix(":00"), is_date=True)
    names = {"mmmm": f"{date:%B}", "mmm": f"{date:%b}", "yyyy": f"{date:%Y}", "yy": f"{date:%y}"}
    names |= {"dddd": f"{date:%A}", "ddd": f"{date:%a}", "dd": f"{date:%d}", "d": str(date.day)}
    names |= {"mm": f"{date:%m}", "m": str(date.month)}
    text = re.sub("|".join(names), lambda match: names[match[0]], pattern)
    # Excel chooses d-mmm, mmm-yy and the like by itself. A format that reads as words was a person's choice.
    chosen = "mmm" in pattern and not re.search("[-/.]", pattern)
    return Cell(row, column, text, is_date=True, problem="" if chosen else _MADE_A_DATE.format(text))
