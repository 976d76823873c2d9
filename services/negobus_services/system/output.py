"""Writing to the terminal. Names and values are users' text: they never act as markup or as escapes."""

import re
import sys
from collections.abc import Iterable

import msgspec
from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LEFT_IN_JSON = re.compile(r"[\x80-\x9f\u2028-\u202e\u2066-\u2069]")

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    """The text with each control character spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def show(*lines: object, style: str | None = None) -> None:
    """Print a command's result, on standard output. Each line may hold users' text."""
    if lines:
        out.print("\n".join(map(plain, lines)), style=style)


def note(*lines: object) -> None:
    """As `show`, for what is no part of the result, and so goes to standard error."""
    if lines:
        err.print("\n".join(map(plain, lines)))


def complain(message: str) -> None:
    print("error:", "\n".join(map(plain, message.split("\n"))), file=sys.stderr)


def print_json(objects: Iterable[object]) -> None:
    """Print one object on each line. The control characters that JSON would leave as they are get escapes too."""
    for item in objects:
        if not (line := msgspec.json.encode(item)).isascii():
            line = _LEFT_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line.decode()).encode()
        sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()
