"""Mosquitto's ACL and password files, from the users."""

import base64
import hashlib
import secrets
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache

from msgspec import Struct

from negobus_schemas import topics
from negobus_services.system.bundled import bundled

OWN_USER = "$broker"
"""The broker's own login, which clears the hellos of revoked users. No issued name can be the same."""

_ITERATIONS = 101
"""Mosquitto's own number. The passwords are long and random, so stretching them would add nothing."""


class User(Struct, frozen=True):
    """`login` is the name that it was issued under, which its replicas share."""

    role: str
    login: str
    password_hash: str


@cache
def rights() -> dict[str, dict[str, list[str]]]:
    """By role, and then by "read" and "write"."""
    return tomllib.loads(bundled("broker_config/acl.toml").read_text())


def hash_password(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ITERATIONS)
    return f"$7${_ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def password_file(users: Mapping[str, User], own_hash: str) -> str:
    hashes = {OWN_USER: own_hash} | {name: user.password_hash for name, user in users.items()}
    return "".join(f"{name}:{hashed}\n" for name, hashed in hashes.items())


def acl_file(users: Mapping[str, User], root: str) -> str:
    # With no rule at all, Mosquitto would allow everything.
    lines = ["# Written by `negobus credentials`, which overwrites it.", "topic deny #"]
    lines += ["", f"user {OWN_USER}", f"topic write {topics.prefix(root)}/+/+/hello"]
    for name, user in users.items():
        lines += ["", f"user {name}"]
        for access, templates in rights()[user.role].items():
            for template in templates:
                expanded = _expand(template.replace("{name}", name), users)
                lines += [f"topic {access} {topics.prefix(root)}/{topic}" for topic in expanded]
    return "\n".join(lines) + "\n"


def _expand(template: str, users: Mapping[str, User]) -> Iterator[str]:
    stem, brace, role = template.partition("{")
    if brace:
        yield from (stem + name for name, user in users.items() if user.role == role.rstrip("}"))
    else:
        yield template
