"""Finds what other installed packages add to negobus.

Listing the installed packages is slow, so callers ask only about a name that negobus itself does not have.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from negobus.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

KINDS = "negobus.kinds"
AGENTS = "negobus.agents"
SCENARIO_FORMATS = "negobus.scenario_formats"
MEASURES = "negobus.measures"


@cache
def names(group: str) -> list[str]:
    """The names that other packages have added to the group. None of their code is imported."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group=group).names)


@cache
def find(group: str, name: str) -> "EntryPoint":
    """The entry point of one of the group's `names`.

    If two packages claim it, neither wins, so no result depends on their order.
    """
    from importlib.metadata import entry_points

    first, *others = entry_points(group=group, name=name)
    if rival := next((other for other in others if other.value != first.value), None):
        raise InputError(
            f"both {package_of(first)} and {package_of(rival)} add {name} to {group}: uninstall one"
        )
    return first


def load(group: str, name: str, expected: type) -> Any:
    """Import what the entry point names, which must be an `expected` or a subclass of it."""
    entry = find(group, name)
    added = f"{entry.value}, which {package_of(entry)} adds to {group} as {name}"
    try:
        found = entry.load()
    except Exception as error:
        raise InputError(f"cannot load {added}: {type(error).__name__}: {error}") from None
    if not issubclass(found if isinstance(found, type) else type(found), expected):
        raise InputError(f"{added}, is not a {expected.__name__}")
    return found


def package_of(entry: "EntryPoint") -> str:
    return entry.dist.name if entry.dist else entry.module
