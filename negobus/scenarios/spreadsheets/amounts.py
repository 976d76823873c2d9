"""Numbers as people write them: 1.234,50 €, ($1,200), −5 pts."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec import Struct

from negobus.errors import place
from negobus.preferences.validation import check_numbers
from negobus.scenarios.spreadsheets.cells import Cell

POINTS = "points"

_NAMED_UNITS = {
    **dict.fromkeys(("points", "point", "pts", "pts.", "pt"), POINTS),
    **dict.fromkeys(("usd", "us$", "dollars"), "$"),
    **dict.fromkeys(("eur", "euro", "euros"), "€"),
    "gbp": "£",
    "kr.": "kr",
    **{name.lower(): name for name in ("%", "kr", "zł", "Kč", "Ft", "Rs", "CHF", "SEK", "NOK", "DKK", "PLN")},
    **{name.lower(): name for name in ("CZK", "CAD", "AUD", "NZD", "SGD", "JPY", "CNY", "INR", "BRL", "ZAR")},
}
_DASHES = dict.fromkeys(map(ord, "−–—‐‑‒﹣－"), "-")  # noqa: RUF001
_PIECES = re.compile(r"([^\d.,]*)([.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)(\D*)", re.ASCII)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}


class Amount(Struct, frozen=True):
    """What a cell may mean: for each decimal mark under which it is a number, that number."""

    readings: dict[str, float]
    unit: str

    @property
    def sure(self) -> float | None:
        """Its value, if that does not depend on the decimal mark."""
        values = set(self.readings.values())
        return values.pop() if len(values) == 1 else None


def unit_named(text: str) -> str | None:
    if re.fullmatch(r"[A-Z]{0,2}\W", text) and unicodedata.category(text[-1]) == "Sc":
        return _NAMED_UNITS.get(text.lower(), text)
    return _NAMED_UNITS.get(text.lower())


def amount(cell: Cell) -> Amount | None:
    """What the cell's number may be, or None if the cell holds no number."""
    if cell.number is not None:
        return Amount(dict.fromkeys(".,", cell.number), unit_named(cell.unit) or "")
    return None if cell.is_date or len(cell.text) > 60 else _written(cell.text)


@lru_cache(maxsize=2**14)
def _written(text: str) -> Amount | None:
    text = text.translate(_DASHES).replace("\u2019", "'").removeprefix("'")
    if text.count("-") == 1 and not re.search(r"\d", text):
        text = text.replace("-", "0")  # Accounting formats show 0 as a dash.
    if not (pieces := _PIECES.fullmatch(re.sub(r"(?<=\d)[.,]-+(?!\d)", "", text))):  # 50,- is 50
        return None
    before, digits, after = pieces.groups()
    sign = _SIGNS.get(re.sub(r"[^-+()]", "", before + after))
    word = re.sub(r"[-+()]", "", f"{before} {after}").strip()
    unit = unit_named(word) if word else ""
    if sign is None or unit is None or "+" in after or "(" in after or ")" in before:
        return None
    readings = {mark: sign * value + 0.0 for mark in ".," if (value := _read(digits, mark)) is not None}
    return Amount(readings, unit) if readings else None


def _read(digits: str, mark: str) -> float | None:
    """The number, if `mark` is the decimal mark. Thousands come in threes, or in India's twos before the last three."""
    separator = "[,' ]" if mark == "." else "[.' ]"
    grouped = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}(?=\.|$)"
    if not re.fullmatch(rf"(\d*|{grouped})([{mark}]\d+)?([eE][-+]?\d+)?", digits):
        return None
    plain = re.sub(separator, "", digits).replace(mark, ".")
    return float(plain) if plain.count(".") <= 1 else None


class Notation:
    """How one table writes its numbers. 1,200 or 1.200 alone has two meanings, which its other cells may settle."""

    def __init__(self, cells: Iterable[Cell], delimiter: str, warn: Callable[[str], None]) -> None:
        found = filter(None, map(amount, cells))
        self._marks = {mark for each in found if len(each.readings) == 1 for mark in each.readings}
        self._delimiter, self._warn, self._warned = delimiter, warn, False

    def _settled(self, cell: Cell, found: Amount) -> float | None:
        """The cell's value, if no guess is needed."""
        if found.sure is not None:
            return found.sure
        if self._marks:
            return found.readings[min(self._marks)] if len(self._marks) == 1 else None
        # Money is not written to three decimals, so $1,200 and 1.200 € are thousands.
        if "," in cell.text:
            money = found.unit in ("$", "£", "¥", "₹") or self._delimiter == ","
        else:
            money = found.unit == "€" or self._delimiter == ";"
        return (
            max(found.readings.values(), key=abs) if money and found.unit not in ("", "%", POINTS) else None
        )

    def value(self, cell: Cell) -> float:
        if (found := amount(cell.usable())) is None:
            what = "a date, and not a number" if cell.is_date else "not a number"
            raise cell.error(
                f"{cell} is {what}" if cell.text else "it is empty. Write a number, or 0 for nothing"
            )
        if (value := self._settled(cell, found)) is None:
            value = self._by_delimiter(cell, found)
        with place(f"cell {cell.address}"):
            check_numbers([value], "it")
        return value

    def _by_delimiter(self, cell: Cell, found: Amount) -> float:
        """Commas between cells go with a decimal point. But a decimal seldom ends in 0, so 1.200 stays in doubt."""
        small, large = sorted(found.readings.values(), key=abs)
        if self._delimiter != "," or self._marks or re.search(r"\.\d\d0", cell.text):
            raise cell.error(
                f"{cell} may mean {large:g} or {small:g}, and the other cells do not settle it. "
                f"Write {large:g} with no separator, or {small:.4f} with four decimals"
            )
        if not self._warned:
            self._warned = True
            self._warn(
                cell.say(f"{cell} is read as {found.readings['.']:g}, since commas separate the cells")
            )
        return found.readings["."]
