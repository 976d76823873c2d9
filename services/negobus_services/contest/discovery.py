"""Finds what to run in a team's files, by reading them as text."""

import re
import shlex
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from negobus.errors import InputError
from negobus.scenarios.plain_toml import parse
from negobus.scenarios.reading import read_text
from negobus_agents.catalog import BUILT_IN
from negobus_services.contest.unpacking import MANIFEST

MAX_DEPTH = 8
"""How many of a team's own classes may stand between its agent and ours."""

_CLASS = re.compile(r"^class[ \t]+(\w{1,200})[ \t]*\(([^()]{0,500})\)", re.MULTILINE)
_RENAMED = re.compile(r"\b(\w{1,80}) as (\w+)")
_OUR_CLASSES = {"Agent", *(place.rpartition(":")[2] for place in BUILT_IN.values())}
_FROM_NEGMAS = re.compile(
    r"^from (?:negmas|anl|negobus_agents)[\w.]* import (\([^()]{0,2000}\)|.*)", re.MULTILINE
)
_NOT_THE_ENTRY = re.compile(
    r"tests?|test_.*|.*_test|conftest|examples?|opponents?|node_modules", re.IGNORECASE
)
_USUAL_NAMES = ("agent", "myagent", "my_agent", "main")
_Words = Annotated[str, Meta(max_length=2_000, pattern=r"^[^\x00]*$")]


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    agent: _Words | None = None
    command: _Words | None = None


class Entry(NamedTuple):
    """`home` is the folder that it runs in. It has a `command`, or else a Python `file`, with `name` its class."""

    home: Path
    command: list[str] | None = None
    file: Path | None = None
    name: str = ""


def find_entry(top: Path) -> Entry:
    manifests = sorted(filter(Path.is_file, top.rglob(MANIFEST)), key=lambda path: (len(path.parts), path))
    if manifests:
        return _from_manifest(manifests[0])
    home = top
    while len(inside := list(home.iterdir())) == 1 and inside[0].is_dir():
        home = inside[0]
    file, name = _agent_class(home)
    return Entry(home, file=file, name=name)


def _from_manifest(path: Path) -> Entry:
    home = path.parent
    try:
        manifest = msgspec.convert(parse(read_text(path)), Manifest)
        command = shlex.split((manifest.command or "").removeprefix("stdio:"))
    except ValueError as error:
        raise InputError(f"{MANIFEST} is wrong: {error}. It takes `agent` or `command`.") from None
    if bool(manifest.agent) == bool(command):
        raise InputError(f'{MANIFEST} must have either agent = "FILE.py:Class" or command = "./program"')
    if command:
        if command[0].startswith("exec:"):
            raise InputError(f"the command in {MANIFEST} must be a program that reads and writes JSON lines")
        return Entry(home, command)
    source, _, name = (manifest.agent or "").replace("\\", "/").partition(":")
    wanted = Path(source if source.endswith(".py") else source.replace(".", "/") + ".py")
    # Compared with a listing, so that no path in a manifest is followed out of the team's files.
    if home / wanted not in home.rglob("*.py"):
        raise InputError(f"{MANIFEST} names {source!r:.100}, and there is no such Python file beside it")
    return Entry(home, file=home / wanted, name=name.strip())


def _agent_class(home: Path) -> tuple[Path, str]:
    """The name is left empty where the loader, in the sandbox, can tell better."""
    files = sorted(filter(Path.is_file, home.rglob("*.py")))
    files = [file for file in files if not _is_a_test(file.relative_to(home))] or files
    if not files:
        raise InputError(f"it holds no .py file. For another language, name a command in {MANIFEST}")
    found = _agent_classes(files) if len(files) > 1 else []
    candidates = sorted({file for file, _ in found}) or files
    usual = [file for file in candidates if file.stem.lower() in _USUAL_NAMES]
    if len(usual or candidates) == 1:
        file = (usual or candidates)[0]
        names = [name for place, name in found or _agent_classes([file]) if place == file]
        return file, names[0] if len(names) == 1 else ""
    if not found:
        raise InputError("none of its .py files holds an agent class: derive one from negobus.Agent")
    choices = [f"{file.relative_to(home)}:{name}" for file, name in found[:5]]
    raise InputError(
        f'it holds several agents ({", ".join(choices)}): add a {MANIFEST} with agent = "{choices[0]}"'
    )


def _is_a_test(path: Path) -> bool:
    return any(map(_NOT_THE_ENTRY.fullmatch, path.with_suffix("").parts))


def _agent_classes(files: list[Path]) -> list[tuple[Path, str]]:
    """The classes that derive from an agent class, and from which no other class derives."""
    agents, classes = set(_OUR_CLASSES), []
    for file in files:
        code = file.read_text("utf-8-sig", "replace")
        agents.update(re.findall(r"\w+", " ".join(_FROM_NEGMAS.findall(code))))
        agents.update(new for old, new in _RENAMED.findall(code) if old in agents)
        for name, bases in _CLASS.findall(code):
            classes.append((file, name, {base.strip().rpartition(".")[2] for base in bases.split(",")}))
    used_as_bases = {base for _, name, bases in classes for base in bases - {name}}
    agents.update(base for base in used_as_bases if base.endswith("Negotiator"))
    for _ in range(MAX_DEPTH):
        agents.update(name for _, name, bases in classes if bases & agents)
    return [(file, name) for file, name, bases in classes if bases & agents and name not in used_as_bases]
