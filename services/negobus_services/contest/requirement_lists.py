"""Reads the packages that a team lists, in a requirements.txt or a pyproject.toml.

Only a name and its versions are taken from a line. pip would follow an address, a path or an option, and could
then run the team's code outside the sandbox.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from packaging.requirements import Requirement

from negobus.errors import InputError
from negobus.files import read_text
from negobus.scenarios.plain_toml import parse
from negobus_services.contest.unpacking import REQUIREMENTS

PROJECT = "pyproject.toml"

_ARCHIVE = re.compile(r"(?i)\.(zip|whl|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)$")
_COMMENT_OR_OPTIONS = re.compile(r"(^|\s)#.*|\s--.*")


class Listed(NamedTuple):
    """`passed_over` holds the lines that name no package."""

    packages: list[Requirement]
    passed_over: list[str]


class _Standard(Struct):
    dependencies: list[str] = []


class _Poetry(Struct):
    dependencies: dict[str, Any] = {}


class _Tools(Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)


class _Project(Struct):
    project: _Standard = msgspec.field(default_factory=_Standard)
    tool: _Tools = msgspec.field(default_factory=_Tools)


def read_nearest(folders: Iterable[Path]) -> Listed:
    """The first requirements.txt in these folders, or else the first pyproject.toml."""
    paths = (folder / name for name in (REQUIREMENTS, PROJECT) for folder in folders)
    listed = Listed([], [])
    if (file := next(filter(Path.is_file, paths), None)) is None:
        return listed
    try:
        lines = _lines_of(file)
    except (InputError, msgspec.ValidationError) as error:
        return Listed([], [f"{file.name}, which cannot be read ({error})"])
    for line in filter(None, (_COMMENT_OR_OPTIONS.sub("", line).strip() for line in lines)):
        try:
            listed.packages.extend(_parse(line))
        except (ValueError, KeyError, RecursionError):
            listed.passed_over.append(f"{line!r:.100}")
    return listed


def _lines_of(file: Path) -> list[str]:
    text = read_text(file)
    if file.name == REQUIREMENTS:
        return text.replace("\\\n", " ").splitlines()
    found = msgspec.convert(parse(text), _Project)
    # Poetry writes versions in a language of its own, so only its names are taken.
    return found.project.dependencies or [name for name in found.tool.poetry.dependencies if name != "python"]


def _parse(line: str) -> list[Requirement]:
    """The line's requirement, or none if it is for another system. An address, as conda writes, is dropped."""
    requirement = Requirement(line)
    if requirement.marker is not None and not requirement.marker.evaluate():
        return []
    requirement.url = requirement.marker = None
    # pip takes whatever looks like a path or an archive for one, even if it is a valid requirement.
    if re.search(r"[/\\]", str(requirement)) or any(
        map(_ARCHIVE.search, (str(requirement), requirement.name))
    ):
        raise ValueError(line)
    return [requirement]
