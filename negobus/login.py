"""A login as `negobus credentials issue` writes it: a folder with NAME.env for each replica, and ca.crt."""

import fcntl
import os
from functools import cache
from pathlib import Path

from negobus.errors import InputError

_REQUIRED = ("NEGOBUS_USERNAME", "NEGOBUS_PASSWORD")


@cache
def claim_login(place: str) -> dict[str, str]:
    """The variables of a login's file, or of the first in a folder that no other process is using.

    The claim is a lock on the file. It lasts as long as the process, and passes to a program that it becomes.
    """
    path = Path(place).expanduser()
    files = sorted(path.glob("*.env"), key=lambda file: (len(file.name), file)) if path.is_dir() else [path]
    if not files:
        raise InputError(f"there is no login in {path}: name the folder that holds NAME.env")
    for file in files:
        try:
            text = file.read_text(encoding="utf-8-sig")
            lock = os.open(file, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"cannot read the login {file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"the login {file} is not UTF-8 text: ask for it again") from None
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            continue
        os.set_inheritable(lock, True)
        return _variables(text, file)
    raise InputError(
        f"every login in {path} is in use, and each is good for one connection: "
        "stop the other process, or ask for more replicas"
    )


def _variables(text: str, file: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in text.splitlines())
    variables = {name.strip(): value.strip() for name, _, value in pairs}
    for name in _REQUIRED:
        if not variables.get(name):
            raise InputError(f"{file} is not a login: it has no line {name}=...")
    if "NEGOBUS_CA_FILE" in variables:
        variables["NEGOBUS_CA_FILE"] = str(file.absolute().parent / variables["NEGOBUS_CA_FILE"])
    return variables
