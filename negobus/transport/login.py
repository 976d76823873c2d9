"""A login as `negobus credentials issue` writes it: a folder with NAME.env for each replica, and ca.crt."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from negobus.errors import InputError

_REQUIRED = ("NEGOBUS_USERNAME", "NEGOBUS_PASSWORD")
_held_until_exit = ExitStack()


@contextmanager
def hold_login(place: str | Path) -> Iterator[dict[str, str]]:
    """The variables of a login's file, or of the first in a folder that nobody else holds.

    The file stays locked meanwhile. A program that this process starts with `exec` inherits the lock.
    """
    from filelock import lock_descriptor  # slow to import, and most processes have no login

    path = Path(place).expanduser()
    files = sorted(path.glob("*.env"), key=lambda file: (len(file.name), file)) if path.is_dir() else [path]
    if not files:
        raise InputError(f"there is no login in {path}: name the folder that holds NAME.env")
    for file in files:
        variables = _read(file)
        with file.open("rb") as lock:
            if lock_descriptor(lock.fileno(), blocking=False):
                os.set_inheritable(lock.fileno(), True)
                yield variables
                return
    raise InputError(
        f"every login in {path} is in use, and each is good for one connection: "
        "stop the other process, or ask for more replicas"
    )


@cache
def own_login(place: str) -> dict[str, str]:
    """The login that this process holds for as long as it lives."""
    return _held_until_exit.enter_context(hold_login(place))


def _read(file: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        with file.open(encoding="utf-8-sig") as stream:
            found = dotenv_values(stream=stream, interpolate=False)
    except OSError as error:
        raise InputError(f"cannot read the login {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the login {file} is not UTF-8 text: ask for it again") from None
    variables = {name: value for name, value in found.items() if name.startswith("NEGOBUS_") and value}
    for name in _REQUIRED:
        if name not in variables:
            raise InputError(f"{file} is not a login: it has no line {name}=...")
    if "NEGOBUS_CA_FILE" in variables:
        variables["NEGOBUS_CA_FILE"] = str(file.absolute().parent / variables["NEGOBUS_CA_FILE"])
    return variables
