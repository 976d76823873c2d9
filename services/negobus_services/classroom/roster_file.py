"""Reads a roster: the list of students that a learning platform exports, or that a lecturer has typed.

A column is known by its title. Canvas, Moodle and Blackboard each have several that identify a student, and leave
some of them empty, so a student's id is the best one that their row has.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from negobus.errors import InputError, place
from negobus.scenarios.spreadsheets import csv_files
from negobus.scenarios.spreadsheets.cells import Cell, Row, Sheet

MOST_LISTED = 2_000
LONGEST_CELL = 200

_EMAILS = ("email address", "email", "e mail address", "e mail adresse", "adresse de courriel", "correo")
_IDS = (
    *("sis user id", "sis id", "student id", "student number", "student no", "id number", "id nummer"),
    *("matriculation number", "matrikelnummer", "numéro d'identification", "número de id"),
    *("id", "user id", "canvas user id", "username", "sis login id", "login id", "netid", "login"),
    *_EMAILS,
)
"""The best come first. The university's own number outlasts a platform's."""
_FULL_NAMES = ("name", "full name", "student name", "student", "display name", "sortable name")
_FIRST_NAMES = ("first name", "given name", "given names", "forename", "first", "vorname", "prénom", "nombre")
_LAST_NAMES = (
    "last name",
    "surname",
    "family name",
    "last",
    "nachname",
    "nom",
    "nom de famille",
    "apellidos",
)
_ROLES = ("role", "roles", "course role")

_STAFF = re.compile(
    r"(non-editing )?teacher|instructor|lecturer|ta|teaching assistant|grader|observer|(course )?(designer|builder)",
    re.IGNORECASE,
)
_NOBODY = re.compile(r"points possible|student, test|test student|.*_previewuser\b.*", re.IGNORECASE)
"""Canvas's row of full marks, and the students that Canvas and Blackboard make up for a lecturer's preview."""
_ROUNDED_BY_EXCEL = re.compile(r"\d[.,]\d+e\+\d+|\de\+\d+", re.IGNORECASE)
_COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_KEPT_AS_TEXT = re.compile(r'="(.*)"')


class Listed(NamedTuple):
    """One student. `known_as` holds each id in their row with its column, by which a later roster finds them."""

    student_id: str
    name: str
    email: str = ""
    known_as: tuple[str, ...] = ()


def read_roster(path: Path, id_column: str | None = None) -> list[Listed]:
    """The students in the file's order. `id_column` is the title of the column to take their ids from."""
    with place(path):
        # Two titles are tried first: a lone one may be a heading above the table, or two with another delimiter.
        for least in (2, 1):
            is_header = partial(_has_titles, least=least)
            for sheet in _sheets(path, is_header):
                for position, row in enumerate(sheet.rows):
                    if is_header(row):
                        return _students(_Columns(row, id_column), sheet.rows[position + 1 :])
        raise InputError(
            "no row has the titles of a roster. It needs a column called Name, or First name and Last name, "
            "and one called ID, Student ID, Username or Email"
        )


def _sheets(path: Path, is_header: Callable[[Row], bool]) -> list[Sheet]:
    """Blackboard's "xls" is text with tabs, so whatever is not a workbook is read as text."""
    if path.suffix.lower() in (".ods", ".numbers"):
        raise InputError("this format is not read: save it as CSV or xlsx")
    if path.suffix.lower() != ".xlsx":
        return csv_files.sheets(path, is_header)
    from negobus.scenarios.spreadsheets import workbooks  # slow to load

    return [sheet for sheet in workbooks.sheets(path) if not sheet.hidden]


@cache
def _key(title: str) -> str:
    """Without case, accents, spaces and punctuation: "First_Name" and "first name" are one title."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", title.casefold())))


def _find(header: Row, titles: Sequence[str]) -> list[Cell]:
    """The header's cells that have these titles, in the order of the titles."""
    by_key = {_key(cell.text): cell for cell in reversed(header.values())}
    return [by_key[key] for key in dict.fromkeys(map(_key, titles)) if key in by_key]


def _has_titles(row: Row, least: int) -> bool:
    return len(_find(row, (*_FULL_NAMES, *_FIRST_NAMES, *_LAST_NAMES, *_IDS))) >= least


class _Columns:
    """Each list holds cells of the header."""

    def __init__(self, header: Row, id_column: str | None) -> None:
        full, first, last = (_find(header, titles)[:1] for titles in (_FULL_NAMES, _FIRST_NAMES, _LAST_NAMES))
        is_surname = bool(first and full) and _key(full[0].text) == "name"  # as in "Vorname, Name"
        self.names = first + last if first and last else first + full if is_surname else full or first or last
        self.emails, self.roles = _find(header, _EMAILS), _find(header, _ROLES)[:1]
        self.identifiers, self.width = _find(header, _IDS), header.width
        self.ids = self.identifiers if id_column is None else _find(header, [id_column])
        titled = {cell.column for cell in (*self.names, *self.ids, *self.roles)}
        # With other columns beside those that are known, one of them may well hold what seems to be missing.
        if not (self.ids and self.names) and (
            header.keys() - titled or (id_column is not None and not self.ids)
        ):
            titles = ", ".join(str(cell) for cell in list(header.values())[:12])
            missing = (
                "of names: call one Name" if self.ids else "of ids: call one ID, or name one with --id-column"
            )
            if id_column is not None and not self.ids:
                missing = repr(id_column)
            raise InputError(f"it has no column {missing}. Its columns are {titles}")


def _students(columns: _Columns, rows: Sequence[Row]) -> list[Listed]:
    """A student who is listed twice, as one in two sections is, counts once."""
    found: dict[str, tuple[int, Listed]] = {}
    for number, student in _rows_of_students(columns, rows):
        first_row, first = found.setdefault(student.student_id.casefold(), (number, student))
        if first_row != number and not columns.ids:
            raise InputError(f"rows {first_row} and {number} have the same name: add a column called ID")
        if first.name != student.name:
            raise InputError(
                f"rows {first_row} and {number} have the same id, {student.student_id}, "
                f"for {first.name} and {student.name}: give each their own"
            )
    if not 0 < len(found) <= MOST_LISTED:
        raise InputError(f"it lists {len(found):,} students, and a class takes from 1 to {MOST_LISTED:,}")
    return [student for _, student in found.values()]


def _rows_of_students(columns: _Columns, rows: Sequence[Row]) -> Iterator[tuple[int, Listed]]:
    for row in rows:
        name = " ".join(filter(None, (_text(row[title.column]) for title in columns.names)))
        id_cell = next((row[title.column] for title in columns.ids if _text(row[title.column])), None)
        roles = [role.strip() for title in columns.roles for role in row[title.column].text.split(",")]
        is_staff = bool(roles) and all(map(_STAFF.fullmatch, roles))
        is_header_again = all(row[title.column].text == title.text for title in columns.names or columns.ids)
        if is_staff or is_header_again or _NOBODY.fullmatch(name):
            continue
        if not any(letter.isalnum() for letter in name + (id_cell.text if id_cell else "")):
            continue  # a rule or a fence under the table
        if 0 < columns.width < max(row):
            raise row[max(row)].error(
                "this is beyond the last title. Put a name that has a comma in quotation marks"
            )
        if not columns.ids:
            yield row.number, Listed(name, name)
            continue
        if id_cell is None:
            raise row[columns.ids[0].column].error(f"{name} has no id: type one, or delete the row")
        if _ROUNDED_BY_EXCEL.fullmatch(id_cell.text):
            raise id_cell.error(
                f"Excel has rounded this id to {id_cell.text}, and its last digits are lost. "
                "Export the roster again, and use that file without saving it in Excel"
            )
        known_as = [
            f"{_key(t.text)}:{row[t.column].text.casefold()}" for t in columns.identifiers if t.column in row
        ]
        texts = [row[title.column].text for title in (*columns.emails, *columns.identifiers)]
        email = next((text for text in texts if "@" in text), "")
        yield row.number, Listed(_text(id_cell), name or _text(id_cell), email, tuple(known_as))


def _text(cell: Cell) -> str:
    """A CSV file writes an id as ="007" so that Excel keeps its zeros. negobus's own files do."""
    text = _COLOURS_AND_CONTROLS.sub("", cell.usable().text)
    if len(text) > LONGEST_CELL:
        raise cell.error(f"it has {len(text):,} characters, and a name or an id may have {LONGEST_CELL}")
    return match[1] if (match := _KEPT_AS_TEXT.fullmatch(text)) else text
