"""A spreadsheet as a scenario: the columns `issue` and `option`, and a column of pay-offs for each role."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from negobus.errors import InputError, check_limit, place
from negobus.preferences.validation import MAX_ISSUES
from negobus.scenarios.document import Document
from negobus.scenarios.reading import warn
from negobus.scenarios.spreadsheets import csv_files
from negobus.scenarios.spreadsheets.amounts import POINTS, Notation, amount, unit_named
from negobus.scenarios.spreadsheets.cells import Cell, Sheet
from negobus.scenarios.spreadsheets.layout import Layout, is_header
from negobus.wording import brief, some
from negobus_schemas.scenario import Additive, DiscreteIssue, Issue, Profile, Table, Value

_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"


class _Case(Struct, frozen=True):
    issues: tuple[Issue, ...]
    profiles: tuple[Profile, ...]
    unit: str


class SpreadsheetFile(Document):
    """A file without the header is some other table, such as a run's results, and is refused."""

    role = "domain"

    def __init__(self, path: Path) -> None:
        self.name = path.name
        if path.suffix.lower() == ".csv":
            self._sheets = csv_files.sheets(path)
        else:
            from negobus.scenarios.spreadsheets import workbooks  # openpyxl is slow to import

            self._sheets = workbooks.sheets(path)
        self._tables = [sheet for sheet in self._sheets if any(map(is_header, sheet.rows))]
        if not self._tables:
            raise InputError(self._why_no_case())

    def _why_no_case(self) -> str:
        lack = (
            "no row has the headings `issue` and `option`, which a case needs beside a column for each role"
        )
        for sheet in self._sheets:
            for row in sheet.rows:
                if len(row) > 2:
                    where = f" of sheet {brief(sheet.name)}" if sheet.name else ""
                    texts = some([cell.text for cell in row.values()])
                    return f"{lack}. From cell {row[min(row)].address}{where} it has {texts}"
        return lack

    def issues(self) -> tuple[Issue, ...]:
        return self._case.issues

    def held_profiles(self) -> list[Document]:
        with self._readers[0].located():
            self._readers[0].layout.check_roles(2)
        return self.own_profiles()

    def own_profiles(self) -> list[Document]:
        self.unit = self._case.unit
        return [_Role(profile) for profile in self._case.profiles]

    @cached_property
    def _readers(self) -> list["_SheetReader"]:
        """Beside a sheet with several roles, one with a single role's points is that role's handout."""
        readers = [_SheetReader(sheet) for sheet in [s for s in self._tables if not s.hidden] or self._tables]
        handouts = [reader for reader in readers if len(reader.layout.roles) == 1]
        return [reader for reader in readers if len(reader.layout.roles) > 1] or handouts or readers[:1]

    @cached_property
    def _case(self) -> _Case:
        readers = self._readers
        cases = {reader.case() for reader in readers}
        if len(cases) > 1:
            raise InputError(
                f"the sheets {some([reader.sheet.name for reader in readers])} hold different cases. "
                "Hide all but one, or save each as a file of its own"
            )
        for message in dict.fromkeys(readers[0].warnings):
            warn(self.name, message)
        return cases.pop()


class _Role(Document):
    role = "profile"

    def __init__(self, profile: Profile) -> None:
        self.name, self._profile = profile.name, profile

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        return self._profile


class _SheetReader:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.warnings: list[str] = []
        with self.located():
            self.layout = Layout(sheet, self.warnings.append)

    def located(self) -> AbstractContextManager[None]:
        return place(f"sheet {brief(self.sheet.name)}") if self.sheet.name else nullcontext()

    def case(self) -> _Case:
        with self.located():
            table = self.layout.table()
            check_limit(len(table.issues), MAX_ISSUES, "issues")
            rows = [row for rows in table.issues.values() for row in rows]
            rows += [table.no_deal] if table.no_deal else []
            payoffs = [row[role.column] for row in rows for role in table.roles]
            notation = Notation(payoffs, self.sheet.delimiter, self.warnings.append)
            worth = {cell: notation.value(cell) for cell in payoffs}
            issues = tuple(
                DiscreteIssue(name, self._values([row[table.option_column] for row in rows], notation))
                for name, rows in table.issues.items()
            )
            profiles = []
            for role in table.roles:
                scores = (tuple(worth[row[role.column]] for row in rows) for rows in table.issues.values())
                reservation = worth[table.no_deal[role.column]] if table.no_deal else 0.0
                profiles.append(
                    Profile(role.text, Additive(tuple(Table(1.0, s) for s in scores)), reservation)
                )
            return _Case(issues, tuple(profiles), _unit(table.units, payoffs))

    def _values(self, options: list[Cell], notation: Notation) -> tuple[Value, ...]:
        """Numbers if all of an issue's options are plain numbers, and otherwise the texts that people see."""
        seen: dict[str, Cell] = {}
        ranges = any(re.fullmatch(r"\d+ ?[-–/] ?\d+", cell.text) for cell in options)
        for cell in options:
            if (first := seen.setdefault(cell.usable().text, cell)) is not cell:
                raise cell.error(f"its issue already has the option {cell}, in cell {first.address}")
            if cell.is_date or re.fullmatch(rf"\d\d?-{_MONTH}|{_MONTH}-\d\d", cell.text):
                doubt = f"{cell} may be a date that Excel made of 1-2 or 3/4. If so, type it again as text"
                if ranges:
                    raise cell.error(doubt)
                if not cell.is_date:
                    self.warnings.append(cell.say(doubt))
        numbers = [_plain_number(cell, notation) for cell in options]
        if len(set(numbers) - {None}) < len(options):
            return tuple(seen)
        return tuple(
            int(number) if number.is_integer() else number for number in numbers if number is not None
        )


def _plain_number(option: Cell, notation: Notation) -> float | None:
    """The option as a number.

    None for a label that only looks like a number, such as 007 or (1), and for one that is in doubt.
    """
    if re.fullmatch(r"[-−]?(?!0\d)\d([\d.,' ]*\d)?", option.text):
        with suppress(InputError):
            return notation.value(option)
    return None


def _unit(headings: Sequence[Cell], payoffs: Sequence[Cell]) -> str:
    named = [(unit_named(cell.text), cell) for cell in headings]
    named += [(found.unit, cell) for cell in payoffs if (found := amount(cell)) and found.unit]
    for unit, cell in named:
        if unit != named[0][0]:
            raise cell.error(
                f"it is in {unit}, but cell {named[0][1].address} is in {named[0][0]}. A case has one unit"
            )
    return (named[0][0] if named else None) or POINTS
