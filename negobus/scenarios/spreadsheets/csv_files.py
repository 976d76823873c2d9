"""The cells of a CSV file."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from negobus.errors import InputError
from negobus.files import read_text
from negobus.scenarios.spreadsheets.cells import MAX_CELLS, Cell, Row, Sheet, tidy
from negobus.scenarios.spreadsheets.layout import is_header

DELIMITERS = ",;\t|"

TOP = 2**16
"""Characters at the start of a file in which its header is looked for."""


def sheets(path: Path, is_header: Callable[[Row], object] = is_header) -> list[Sheet]:
    """The file's one sheet.

    Its delimiter is the one that splits the header. Counting delimiters would be misled by titles and decimal
    commas.
    """
    text = read_text(path)
    for delimiter in DELIMITERS:
        if any(map(is_header, _rows(text[:TOP], delimiter))):
            _check_quotes(text, delimiter)
            return [Sheet(list(_rows(text, delimiter)), delimiter=delimiter)]
    return [Sheet(list(islice(_rows(text[:TOP], ","), 100)))]


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    number = count = 0
    try:
        for number, fields in enumerate(reader, 1):
            if "".join(fields).strip():
                count += len(fields) - fields.count("")
                if count > MAX_CELLS:
                    raise InputError(f"it has more than {MAX_CELLS:,} cells, which is the limit")
                cells = (Cell(number, column, tidy(field)) for column, field in enumerate(fields, 1) if field)
                if row := Row(number, cells, len(fields)):
                    yield row
    except csv.Error as error:
        raise InputError(f"row {number + 1}: {error}") from None


def _check_quotes(text: str, delimiter: str) -> None:
    """Refuse a quotation mark that is left open, since it swallows the rows below it."""
    if '"' not in text:
        return
    lines = text.split("\n")
    reader, start = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):  # `_rows` reports it
        for _ in reader:
            if reader.line_num > start + 1:
                try:
                    record = lines[start : reader.line_num]
                    list(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
                except csv.Error:
                    raise InputError(f"line {start + 1}: a quotation mark is opened and not closed") from None
            start = reader.line_num
