"""What the readers of all formats share: limits on nesting, and checks of keys and numbers."""

import logging
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from negobus.errors import InputError
from negobus.preferences.validation import check_numbers
from negobus.wording import brief

MAX_NESTING = 32

MAX_BRACKETS = 300_000
"""In TOML or JSON. They are counted before parsing, since each becomes a list or a table in memory."""

_NUMBER = re.compile(r"\s*+[-+]?+(\d++\.?+\d*+|\.\d++)([eE][-+]?+\d++)?+\s*+", re.ASCII)


def check_spelling(data: dict[Any, Any], optional: Sequence[str]) -> None:
    """Refuse a key that looks like a misspelt `optional` one. Other unknown keys pass, since tools add their own."""
    absent = [key for key in optional if key not in data]
    for key in islice(data, 100):
        if key in optional or not isinstance(key, str):
            continue
        if close := get_close_matches(key[:80], absent, 1, 0.75):
            raise InputError(f"there is no key {brief(key)}; did you mean {brief(close[0])}?")


def too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_NESTING} levels deep, which is the limit")


def check_nesting(data: object) -> None:
    level: list[Any] = [data]
    for _ in range(MAX_NESTING + 1):
        nests = [item for item in level if type(item) in (dict, list)]
        if not nests:
            return
        level = [child for nest in nests for child in (nest.values() if isinstance(nest, dict) else nest)]
    raise too_deep()


def number(value: object, what: str) -> float:
    """A finite number, whether the format holds it as one or as text."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong(value, what, "be a number")
    check_numbers([value], what)
    return float(value)


def whole_number(value: object, what: str) -> int:
    result = number(value, what)
    if not result.is_integer():
        raise _wrong(value, what, "be a whole number")
    return int(result)


def mapping(value: object, what: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise _wrong(value, what, "hold keys")
    return value


def sequence(value: object, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise _wrong(value, what, "be a list")
    return value


def _wrong(value: object, what: str, must: str) -> InputError:
    return InputError(f"{what} is missing" if value is None else f"{what} must {must}, not {brief(value)}")


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that came up before."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name} ({count})"
        taken[candidate] = None
    return list(taken)


def warn(file: str, message: str) -> None:
    """Warn that something in a file is ignored, as the format's own tool ignores it."""
    logging.getLogger("negobus.scenarios").warning("warning: %s: %s", brief(file), message)
