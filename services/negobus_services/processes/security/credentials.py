"""The organiser's credentials folder.

vault.json, ca.key, ca.crt    the users and the authority; they stay with the organiser
broker/                       all that Mosquitto needs
logins/NAME/                  all that one user needs
"""

import os
import pwd
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec
from filelock import lock_descriptor
from msgspec import Struct

from negobus.errors import InputError, check_format, place
from negobus.files import drafting, read_text
from negobus.transport.connection import Connection
from negobus_schemas import topics
from negobus_services.processes.launcher.rights import hash_password, rights
from negobus_services.processes.security import acl, certificates
from negobus_services.system.bundled import bundled

FORMAT = 1
MAX_USERS = 900
"""Below the broker's `max_connections`."""


class State(Struct):
    """What vault.json holds. Logins connect to the first of the `hosts`."""

    format: int
    hosts: Annotated[list[str], msgspec.Meta(min_length=1)]
    port: int
    root: str
    users: dict[str, acl.User]


def initialise(folder: Path, hosts: Sequence[str], port: int, bind: str | None, root: str) -> None:
    """Make the folder or, keeping its authority and its users, renew the broker's certificate and settings."""
    for host in [*hosts, *filter(None, [bind])]:
        if not certificates.is_host(host):
            raise InputError(f"--host {host!r} must be a host name or an IP address, with no scheme or port")
    if not 0 < port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {port}")
    with _locked(folder, create=True):
        known = _read(folder) if (folder / "vault.json").exists() else None
        if known is None:
            if any(path.is_file() for path in folder.rglob("*")):
                raise InputError(f"{folder} holds other files: choose a new or empty folder")
            authority = certificates.make_authority()
            folder.chmod(0o700)
            _write(folder / "ca.key", authority.key)
            _write(folder / "ca.crt", authority.certificate)
        elif known.users and known.root != root:
            raise InputError(
                f"the logins of {folder} are for the topic root {known.root}: give --topic-root {known.root}"
            )
        authority = certificates.Pair(
            (folder / "ca.key").read_text("utf-8", "replace"),
            (folder / "ca.crt").read_text("utf-8", "replace"),
        )
        server = certificates.make_certificate(authority, hosts)
        broker = folder / "broker"
        broker.mkdir(0o700, exist_ok=True)
        if os.geteuid() == 0:  # Mosquitto drops to this user before it reads its files
            with suppress(KeyError):
                os.chown(broker, pwd.getpwnam("mosquitto").pw_uid, -1)
        limits, secured = (
            bundled(f"broker_config/{name}.conf").read_text("utf-8", "replace")
            for name in ("limits", "secured")
        )
        listener = f"listener {port} {bind or ''}".strip()
        _write(broker / "mosquitto.conf", f"{limits}\n{listener}\n\n{secured}")
        _write(broker / "server.key", server.key)
        _write(broker / "server.crt", server.certificate)
        _save(folder, State(FORMAT, list(hosts), port, root, known.users if known else {}))


def issue(folder: Path, logins: Sequence[str], role: str, replicas: int | None) -> dict[str, int]:
    """Gives the number of new connections for each login. What is issued already stays as it is."""
    if role not in rights():
        raise InputError(f"--role must be one of {', '.join(rights())}, not {role!r}")
    if replicas is not None and not 1 <= replicas <= MAX_USERS:
        raise InputError(f"--replicas must be from 1 to {MAX_USERS}, not {replicas}")
    with _locked(folder):
        state = _read(folder)
        passwords: dict[str, dict[str, str]] = {}
        for login in dict.fromkeys(logins):
            _check_login(state, login, role)
            names = [login] if replicas is None else [f"{login}.{n + 1}" for n in range(replicas)]
            passwords[login] = {name: secrets.token_hex(24) for name in names if name not in state.users}
            state.users |= {
                name: acl.User(role, login, hash_password(password))
                for name, password in passwords[login].items()
            }
        if len(state.users) > MAX_USERS:
            raise InputError(f"that makes {len(state.users)} logins, and a broker takes {MAX_USERS} at most")
        for login, fresh in passwords.items():
            home = folder / "logins" / login
            home.mkdir(0o700, parents=True, exist_ok=True)
            _write(home / "ca.crt", (folder / "ca.crt").read_text("utf-8", "replace"))
            for name, password in fresh.items():
                link = Connection(state.hosts[0], state.port, state.root, True, name, password, issued=True)
                variables = link.environment() | {"NEGOBUS_CA_FILE": "ca.crt"}
                _write(home / f"{name}.env", "".join(f"{key}={value}\n" for key, value in variables.items()))
        _save(folder, state)
    return {login: len(fresh) for login, fresh in passwords.items()}


def revoke(folder: Path, names: Sequence[str]) -> list[str]:
    """Withdraw these users, and give their names. Each name is a login, with all its replicas, or one replica."""
    with _locked(folder):
        state = _read(folder)
        for name in names:
            if not any(name in (known, user.login) for known, user in state.users.items()):
                raise InputError(f"{name!r} has no login: `negobus credentials list {folder}` shows who has")
        gone = {known: user for known, user in state.users.items() if known in names or user.login in names}
        state.users = {known: user for known, user in state.users.items() if known not in gone}
        _save(folder, state)
        for name, user in gone.items():
            home = folder / "logins" / user.login
            (home / f"{name}.env").unlink(missing_ok=True)
            if not any(home.glob("*.env")):
                with suppress(OSError):  # it may be a mounted volume, or have been moved
                    (home / "ca.crt").unlink()
                    home.rmdir()
    return list(gone)


def users(folder: Path) -> dict[str, acl.User]:
    with _locked(folder):
        return _read(folder).users


def _check_login(state: State, login: str, role: str) -> None:
    # A run seats alice.2 as alice, so that name must never belong to anyone else.
    stem, _, suffix = login.rpartition(".")
    if stem and suffix.isdigit():
        raise InputError(f"{login} would be a replica of {stem}: issue {stem} with --replicas")
    if not topics.NAME.fullmatch(login) or len(login) > 60:
        raise InputError(f"the name {login!r} must be {topics.NAME_RULE.replace('64', '60')}")
    for user in state.users.values():
        if user.login.lower() == login.lower() and (user.login, user.role) != (login, role):
            raise InputError(
                f"the {user.role} {user.login} has that name: choose another, or revoke it first"
            )


@contextmanager
def _locked(folder: Path, create: bool = False) -> Iterator[None]:
    try:
        if create:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        elif not (folder / "vault.json").is_file():
            raise InputError(f"{folder} holds no credentials: make it with `negobus credentials init`")
        lock = os.open(folder, os.O_RDONLY)
        try:
            lock_descriptor(lock)
            yield
        finally:
            os.close(lock)
    except OSError as error:
        raise InputError(f"cannot use {error.filename or folder}: {error.strerror}") from None


def _read(folder: Path) -> State:
    with place(folder / "vault.json"):
        try:
            state = msgspec.json.decode(read_text(folder / "vault.json"), type=State, strict=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is damaged: {error}") from None
        check_format("it", state.format, FORMAT)
        if not all(map(certificates.is_host, state.hosts)):
            raise InputError(f"it is damaged: {state.hosts!r:.80} are not all host names or addresses")
        for name, user in state.users.items():
            if user.role not in rights() or not all(map(topics.NAME.fullmatch, (name, user.login))):
                raise InputError(
                    f"it is damaged: the user {name!r:.80} has an unknown role or an illegal name"
                )
    return state


def _save(folder: Path, state: State) -> None:
    _write(folder / "vault.json", msgspec.json.format(msgspec.json.encode(state)).decode() + "\n")
    own_login = folder / "broker" / "own-login"
    if not own_login.exists():
        password = secrets.token_hex(24)
        _write(own_login, f"{acl.OWN_USER} {password} {hash_password(password)}\n")
    passwords = acl.password_file(state.users, own_login.read_text().strip().rpartition(" ")[2])
    _write(folder / "broker" / "acl", acl.acl_file(state.users, state.root))
    _write(folder / "broker" / "passwords", passwords)  # last: the broker reloads on it


def _write(path: Path, text: str) -> None:
    """Replace the file in one step. Only the folder's owner can read it."""
    with drafting(path, private=True) as draft:
        draft.write_text(text, "utf-8")
        if os.geteuid() == 0:
            os.chown(draft, path.parent.stat().st_uid, -1)
