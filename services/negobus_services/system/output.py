"""Writing to the terminal. Names and values are users' text: they never act as markup or as escapes."""

import re
import sys
from collections.abc import Iterable

import msgspec
from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    """The text with each control character spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def complain(message: str) -> None:
    print("error:", "\n".join(map(plain, message.split("\n"))), file=sys.stderr)


def print_json(objects: Iterable[object]) -> None:
    """One object a line."""
    for item in objects:
        sys.stdout.buffer.write(msgspec.json.encode(item) + b"\n")
    sys.stdout.buffer.flush()
