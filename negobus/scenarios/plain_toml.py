"""TOML as plain data, for scenarios and tournament files. A file that would be slow to parse is refused first."""

import re
from pathlib import Path
from typing import Any

import tomli  # tomllib compiled, and over twice as fast

from negobus.errors import InputError, check_limit, place
from negobus.files import read_text
from negobus.scenarios.reading import MAX_NESTING, check_nesting, too_deep

MAX_ENTRIES = 1_000_000
"""The limit on a file's size is not enough: 8 MiB can hold four million values, which take seconds to parse."""

MAX_TABLES = 100_000
"""Tables and lists that have a name. The parser keeps a kilobyte for each."""

_LONG_NUMBER = re.compile(r"(?<![0-9a-fA-F_])[0-9a-fA-F_]{100000}")
_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"[\n\[{{,](?:{_KEY}\.){{{MAX_NESTING}}}")
_NAMED_TABLE = re.compile(
    rf"\n[ \t]*+\[\[?(?:{_KEY}\.){{0,{MAX_NESTING}}}+{_KEY}\]"  # a header
    rf"|[\n{{,](?:{_KEY}\.){{1,{MAX_NESTING}}}+(?={_KEY}=)"  # a dotted key
    r"|=[ \t]*+(?=[\[{])"  # a list or an inline table
)


def read_toml(path: Path) -> dict[str, Any]:
    """The file's table. An `InputError` starts with the path."""
    with place(path):
        return parse(read_text(path))


def parse(text: str) -> dict[str, Any]:
    _check_size(text)
    try:
        data = tomli.loads(text)
    except RecursionError:
        raise too_deep() from None
    except tomli.TOMLDecodeError as error:
        raise InputError(f"it is not TOML: {error}{_hint(text, error.pos)}") from None
    except ValueError:  # Python converts no integer of thousands of digits
        raise InputError("a number has too many digits") from None
    check_nesting(data)
    return data


def _check_size(text: str) -> None:
    entries = text.count(",") + 2 * (text.count("=") + text.count("["))
    check_limit(entries, MAX_ENTRIES, "entries (a comma counts 1, and a key or a bracket 2)")
    text, tables = f"\n{text}", 0
    for match in _NAMED_TABLE.finditer(text):
        tables += 1 + match[0].rstrip(".").count(".")
        if tables > MAX_TABLES:
            raise InputError(f"it has over {MAX_TABLES:,} tables and lists, which is the limit")
    if _DEEP_KEY.search(text):  # the parser takes quadratic time over a dotted key
        raise too_deep()
    if _LONG_NUMBER.search(text):
        raise InputError("a number has too many digits")


def _hint(text: str, position: int) -> str:
    """The line as it stands, with the likely cause: the parser says little more than "Invalid value"."""
    line = text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0].strip()
    character = text[position : position + 1]
    if not character.isascii():
        cause = f'It has the character {character!a} there. Use plain spaces and "straight quotes"'
    elif re.search(r'"[^"]*\\', line):
        cause = "Write a Windows path with / or in 'single quotes'"
    elif re.search(r"=\s*[+-]?\d+,\d", line):
        cause = "Write a number with a decimal point and no commas"
    elif character.isalpha() and "=" in line:
        cause = 'Put text in "quotes", and write true and false in lower case'
    else:
        cause = ""
    return "" if not line else f", in {line[:80]!r}" + (cause and f". {cause}")
