"""How a message quotes a value, lists several, and suggests a name."""

from collections.abc import Iterable, Sequence

MOST_LISTED = 8


def brief(value: object) -> str:
    """A value as a message quotes it."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(names: Sequence[str], most: int = MOST_LISTED) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + _more(len(names) - most, " ")


def some(values: Sequence[object], most: int = MOST_LISTED) -> str:
    """The first few values, each quoted, and how many more there are."""
    return ", ".join(map(brief, values[:most])) + _more(len(values) - most, " ")


def listed_below(lines: Sequence[str], most: int) -> str:
    """The first few, each on an indented line of its own, and how many more there are."""
    return "".join(f"\n  {line}" for line in lines[:most]) + _more(len(lines) - most, "\n  ")


def _more(count: int, before: str) -> str:
    return f"{before}and {count} more" if count > 0 else ""


def joined(names: Iterable[str], last_word: str = "and") -> str:
    """All the names, as in "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} {last_word} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known name, followed by a space. It is empty if none is near."""
    from difflib import get_close_matches  # every process imports this module

    close = get_close_matches(name.lower(), list(known), 1)
    return f"Did you mean {close[0]}? " if close else ""
