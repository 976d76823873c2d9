"""The errors that negobus raises on purpose, and the checks that readers of any kind of file share."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause; a command exits 2."""


class RunError(RuntimeError):
    """A run could not finish, through no agent's fault. What it stored is kept; a command exits 1."""


@contextmanager
def place(where: object) -> Iterator[None]:
    """Puts `where` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"there are {count:,} {what}, and the limit is {limit:,}")


def check_format(what: object, found: int, newest: int) -> None:
    """Refuse a file that a later release wrote."""
    if found > newest:
        raise InputError(f"{what} has format {found}, and this negobus reads up to {newest}: upgrade negobus")
