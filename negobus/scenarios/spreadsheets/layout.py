"""Where the table is in a sheet: its header, which columns are roles, and which rows are options."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from math import isclose

from msgspec import Struct
from msgspec.structs import replace

from negobus.preferences.validation import MAX_PROFILES
from negobus.scenarios.spreadsheets.amounts import amount, unit_named
from negobus.scenarios.spreadsheets.cells import Cell, Row, Sheet

_TOTAL = r"(grand |sub ?)?totals?"
_SUMMARY = rf"{_TOTAL}|sum|joint|combined|average|mean|difference|maximum|minimum"
_SUMMARY_ROW = re.compile(rf"\b({_SUMMARY}|max|min|best|worst)\b")
_NO_ROLE = re.compile(
    rf"({_SUMMARY}|(max|min)(?= ))( (points|pts|values?|scores?|pay ?offs?|gains?|totals?))?"
    r"|(.* )?(note|comment|remark|description|explanation)s?"
    r"|(issue|option)( no| number| id)?|no|nr|id|row|index|unnamed \d+|"
)
"""The words of a heading over totals, notes or row numbers. Max alone may be someone's name."""

_NO_DEAL = re.compile(r"(no ?deal|no agreement|batna|reservation (value|price|point)s?|walk ?away|impasse)\b")


class Table(Struct, frozen=True):
    """`roles` has each role's cell in the header, and `units` the header's cells that name a unit."""

    roles: list[Cell]
    units: list[Cell]
    option_column: int
    issues: dict[str, list[Row]]
    no_deal: Row | None


def _words(cell: Cell) -> str:
    return " ".join(re.findall(r"\w+", cell.text.casefold().replace("_", " ")))


def _column(row: Row, name: str) -> int:
    """The column with this heading, or 0 if the row has none."""
    headings = (cell for cell in row.values() if _words(cell) in (name, f"{name}s") and "#" not in cell.text)
    return next((cell.column for cell in headings), 0)


def is_header(row: Row) -> bool:
    return bool(_column(row, "issue") and _column(row, "option"))


def _is_number(cell: Cell) -> bool:
    """Whether it is meant as one, even if it cannot be read."""
    return bool(amount(cell) or cell.problem or re.fullmatch(r"\W*\d\S*|#.*[!?]|#N/A|=.+", cell.text))


def _sure(cell: Cell) -> float:
    """The cell's value for checking a total. One that is in doubt is taken for thousands, as its parts are."""
    found = amount(cell)
    return max(found.readings.values(), key=abs) if found else float("nan")


def _is_sum(total: Cell, parts: Sequence[Cell]) -> bool:
    return len(parts) > 1 and isclose(_sure(total), sum(map(_sure, parts)), abs_tol=1e-9)


class Layout:
    """Made for a sheet that has a header. Whatever is passed over and might have been meant gets a warning."""

    def __init__(self, sheet: Sheet, warn: Callable[[str], None]) -> None:
        start = next(i for i, row in enumerate(sheet.rows) if is_header(row))
        self._header, self._rows = sheet.rows[start], sheet.rows[start + 1 :]
        self._issue, self._option = _column(self._header, "issue"), _column(self._header, "option")
        self._delimiter, self._warn = sheet.delimiter, warn
        self._units: list[Cell] = []
        self.roles = self._find_roles(self._headings())

    def _headings(self) -> Row:
        """The header, with the roles' names from a second row if it has one, and without units as in "Buyer ($)"."""
        cells = dict(self._header)
        below = self._rows[0] if self._rows else Row(0, ())
        if len(below) > 1 and not below.keys() & {self._issue, self._option}:
            units = [replace(cell, text=cell.text.strip("()[]")) for cell in below.values()]
            if any(unit_named(cell.text) for cell in units):
                self._units += units
            elif not any(map(_is_number, below.values())) and (
                len({self._header[column].text for column in below} - {""}) < len(below)
            ):
                cells |= below
                self._units += [self._split_unit(self._header[column])[1] for column in below]
        return Row(self._header.number, cells.values())

    @staticmethod
    def _split_unit(heading: Cell) -> tuple[Cell, Cell]:
        match = re.fullmatch(r"(.+?) ?[(\[](?:in )?(.{1,8})[)\]]|(.+) (?:in )?(\W)", heading.text[:600])
        if match and unit_named(unit := match[2] or match[4]):
            return replace(heading, text=match[1] or match[3].removesuffix(" in")), replace(
                heading, text=unit
            )
        return heading, replace(heading, text="")

    def _find_roles(self, headings: Row) -> list[Cell]:
        rows = [row for row in self._rows if self._option in row and not is_header(row)]
        rows = [
            row for row in rows if any(_is_number(row[c]) for c in row.keys() - {self._issue, self._option})
        ]
        numbers = dict.fromkeys(headings, 0)
        for row in rows:
            for column, cell in row.items():
                numbers[column] = numbers.get(column, 0) + _is_number(cell)
        roles: list[Cell] = []
        for column in sorted(numbers.keys() - {self._issue, self._option}):
            heading, unit = self._split_unit(headings[column])
            name, full = _words(heading), numbers[column] > len(rows) / 2
            if full and all(_is_sum(row[column], [row[role.column] for role in roles]) for row in rows):
                if not (heading.text and _NO_ROLE.fullmatch(name)):
                    self._warn(heading.say("this column is passed over, as it is the sum of those before it"))
            elif heading.text and _NO_ROLE.fullmatch(name):
                if full and column > self._option:
                    self._warn(heading.say(f"{heading} is not taken for a role. If it is one, rename it"))
            elif not heading.text:
                if full and column > self._option:
                    raise heading.error(
                        "this column of numbers has no heading. Name its role, or call it notes"
                    )
            elif name in ("weight", "weights"):
                raise heading.error(
                    "weights are not read. Multiply the points by them, and remove this column"
                )
            elif full or (numbers[column] and column - 1 in headings):
                if any(role.text == heading.text for role in roles):
                    raise heading.error(f"two columns are headed {heading}")
                if len(roles) == MAX_PROFILES:
                    raise heading.error(f"a case has {MAX_PROFILES} roles at most")
                roles.append(heading.usable())
                self._units.append(unit)
            else:
                self._warn(heading.say(f"{heading} is not taken for a role, as its column lacks numbers"))
        return roles

    def check_roles(self, least: int) -> None:
        if len(self.roles) < least:
            found = f"only {self.roles[0]}" if self.roles else "none"
            wanted = "each of two roles or more" if least > 1 else "your role"
            raise self._header[self._option].error(
                f"beside it, a case needs a column of numbers for {wanted}, and has {found}"
            )

    def table(self) -> Table:
        self.check_roles(1)
        issues: dict[str, list[Row]] = {}
        names: dict[str, str] = {}
        no_deal = heading = None
        current: list[Row] | None = None
        beside = False  # whether an issue has been named beside an option, and not on a row of its own
        last = max((row.number for row in self._rows if self._is_scored(row)), default=0)
        for row in self._rows:
            issue, option = row[self._issue], row[self._option]
            self._check_shape(row)
            if is_header(row):
                continue
            if self._is_no_deal(row):
                if no_deal:
                    raise issue.error(f"row {no_deal.number} has already said what no deal is worth")
                no_deal, current, heading = row, None, None
            elif not self._is_scored(row) and not self._lacks_scores(row, current, last):
                heading = issue if issue.text else heading
                if issue.text and option.text and not issue.text.endswith(":"):
                    self._warn(issue.say(f"{issue} is passed over, as its row has no pay-offs"))
            elif self._is_total(row, current or [], issues):
                current = None if issue.text else current
            elif not option.text:
                raise option.error(
                    "it is empty, but its row has numbers. Name the option, or remove the row. "
                    f"If these are the pay-offs without a deal, write 'no deal' in cell {issue.address}"
                )
            else:
                if heading and not issue.text and beside:
                    raise heading.error(
                        f"{heading} may be a note, or the issue of the options below it. "
                        f"Name their issue in cell {issue.address}"
                    )
                if named := (issue if issue.text else heading):
                    key = unicodedata.normalize("NFKC", named.usable().text).casefold().rstrip(".:")
                    name = names.setdefault(key, named.text)
                    current, beside, heading = issues.setdefault(name, []), beside or named is issue, None
                if current is None:
                    raise issue.error(f"it is empty, and there is no issue above it for the option {option}")
                current.append(row)
        units = [cell for cell in self._units if unit_named(cell.text)]
        return Table(self.roles, units, self._option, issues, no_deal)

    def _is_scored(self, row: Row) -> bool:
        return any(_is_number(row[role.column]) for role in self.roles)

    def _lacks_scores(self, row: Row, current: list[Row] | None, last: int) -> bool:
        """Whether a row without numbers is an option all the same, and not a note below the table."""
        follows = bool(current and current[-1].number == row.number - 1 and self._issue not in row)
        filled = all(role.column in row for role in self.roles)
        return self._option in row and (row.number < last or follows or filled)

    def _is_no_deal(self, row: Row) -> bool:
        """A label may go on, as "No deal: keep the old lease" does, unless it could be an issue or an option."""
        issue, option = row[self._issue], row[self._option]
        if not self._is_scored(row):
            return _words(issue) == "no deal"
        if not issue.text:
            return _words(option) in ("no deal", "batna", "reservation value")
        label = _words(replace(issue, text=re.split("[(:/]", issue.text)[0]))
        return bool(_NO_DEAL.fullmatch(label) if _words(option) else _NO_DEAL.match(label))

    def _is_total(self, row: Row, current: list[Row], issues: dict[str, list[Row]]) -> bool:
        issue, option = _words(row[self._issue]), row[self._option]
        if not _words(option) and _SUMMARY_ROW.search(issue):
            return True
        called_total = re.fullmatch(_TOTAL, issue)
        if (called_total and _SUMMARY_ROW.search(_words(option))) or _words(option) in (
            "subtotal",
            "grand total",
        ):
            return True
        if (
            not called_total
            and (option.text or issue)
            and not re.fullmatch(rf"{_TOTAL}\b.*|sum|.* total", _words(option))
        ):
            return False
        # "Total" may be an issue, or an option of an insurance's cover, so here the numbers decide.
        for groups in ([current], list(issues.values())):
            for pick in (sum, max):
                if all(groups) and all(
                    isclose(_sure(row[c]), sum(pick([_sure(r[c]) for r in rows]) for rows in groups))
                    for c in (role.column for role in self.roles)
                ):
                    if option.text and pick is max:
                        self._warn(option.say(f"{option} is passed over, as it repeats the best scores"))
                    return True
        if option.text and (called_total or not issue):
            self._warn(option.say(f"{option} is read as an option, as it is not the sum of the rows above"))
        return False

    def _check_shape(self, row: Row) -> None:
        if is_header(row):
            for column in (self._issue, self._option, *(role.column for role in self.roles)):
                if _words(row[column]) != _words(self._header[column]):
                    raise row[column].error(
                        f"a second table begins here, and {row[column]} is not {self._header[column]} as in the "
                        "first. Keep one case in a file"
                    )
        beyond = row[self.roles[-1].column + 1]
        if self._delimiter == "," and row.width > self._header.width and amount(beyond):
            raise beyond.error(
                f"the row has more cells than the header, so a comma may have split a number before "
                f"{beyond}. Put quotation marks around a cell that has a comma"
            )
