"""The logins of a broker that a command starts for itself, and how the same user's other programs get one.

The command leaves them in a file that only its user can read. `watch`, `monitor` and `serve` look there, so they
need no password.
"""

import contextlib
import os
import socket
from pathlib import Path

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.files import cache_folder
from negobus_schemas.topics import Peer

MARK = "@"
"""Begins the user name of each such login. No peer's name, and so no issued login, can begin with it."""
OWNER = f"{MARK}command"
"""The user name of the command that started the broker."""


class SharedLogins(Struct, frozen=True):
    """`passwords` is by user name, and `remote` lists the agents that the command waits for.

    `scratch` is the command's temporary folder. It goes when the command does, even if that is killed.
    """

    scratch: str
    passwords: dict[str, str]
    remote: list[str]

    def check_agent(self, name: str) -> None:
        if username_of(Peer("agent", name)) not in self.passwords:
            waited_for = ", ".join(f"remote:{each}" for each in self.remote) or "no remote agent"
            raise InputError(f"the run on that broker has no seat for {name}: it waits for {waited_for}")


def username_of(peer: Peer) -> str:
    """Each agent has a login of its own. The peers of any other role share one."""
    return f"{MARK}agent.{peer.name}" if peer.role == "agent" else f"{MARK}{peer.role}"


def share(port: int, logins: SharedLogins) -> Path:
    """Write the file that `find` reads, and delete those of commands that have ended."""
    for path in make_live_folder().glob("*.logins"):
        if (earlier := _read(path)) is not None and not Path(earlier.scratch).is_dir():
            path.unlink(missing_ok=True)
    write_private(path := live_folder() / f"{port}.logins", msgspec.json.encode(logins))
    return path


def find(port: int) -> SharedLogins | None:
    """The logins of this user's broker on that loopback port, if there is one."""
    with contextlib.suppress(RuntimeError):  # the user has no home folder
        logins = _read(live_folder() / f"{port}.logins")
        if logins is not None and Path(logins.scratch).is_dir():
            return logins
    return None


def live_folder() -> Path:
    """Where this user's commands say what they are doing on this machine."""
    return cache_folder(f"live-{socket.gethostname()}")


def make_live_folder() -> Path:
    folder = live_folder()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def write_private(path: Path, content: bytes) -> None:
    """Write a new file, in place of any other, that only this user can read."""
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def _read(path: Path) -> SharedLogins | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=SharedLogins)
    except (OSError, ValueError):
        return None
