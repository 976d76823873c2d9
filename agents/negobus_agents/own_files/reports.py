"""The report in which an agent's process tells its run of the files that it uses: one line of JSON for each use."""

import json
import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

Signature = tuple[int, ...] | None


class Read(Struct, frozen=True, tag=True):
    """`signature` is the file's at that moment. A file that is `held` may be read again without being opened."""

    path: str
    signature: Signature
    held: bool = False


class Wrote(Struct, frozen=True, tag=True):
    path: str


class OpenedDatabase(Struct, frozen=True, tag=True):
    """SQLite opens a file for reading and writing, whichever is then done."""

    path: str
    signature: Signature


class Started(Struct, frozen=True, tag=True):
    """The agent has started a program in `folder`."""

    command: tuple[str, ...]
    folder: str


class Loaded(Struct, frozen=True, tag=True):
    reads: list[Read]
    roots: list[str]
    """The folders of the import path."""
    packages: dict[str, list[str]]
    """The packages that define the agent's classes, each with the folders in which it was found."""
    parts: dict[str, str]
    """By name, the digests of what is in no file, such as a notebook's class."""
    strings: list[str]
    """The strings that such a class uses. They may name files."""


Line = Read | Wrote | OpenedDatabase | Started | Loaded


def reports_in(run: Path) -> Path:
    """The folder with a report for each process, under the process's name."""
    return run / "journals" / "files"


def encode(value: object) -> str:
    """The value as JSON. It uses the standard library, since msgspec refuses a file's name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(value))


def decode_lines(report: bytes) -> list[Line]:
    """Each distinct line once. One that a kill or a full disk cut short is left out."""
    lines = []
    for line in dict.fromkeys(report.splitlines()):
        with suppress(ValueError):
            lines.append(msgspec.convert(json.loads(line), Line))
    return lines


def signature_of(path: str | Path) -> Signature:
    """The inode, size and times, which change when the file is written or replaced. None if there is no such file."""
    try:
        found = os.stat(path)  # noqa: PTH116 (twice as fast, and called for every file that is opened)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
