"""Finds what to run in a team's files, by reading them as text."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from negobus.errors import InputError
from negobus.files import read_text
from negobus.scenarios.plain_toml import parse
from negobus.wording import listed
from negobus_agents.kinds.registry import kind_of
from negobus_agents.other_games import other_game_in
from negobus_services.contest import candidates
from negobus_services.contest.imports import Sources, text_of
from negobus_services.contest.unpacking import MANIFEST

_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_PROMPT = "prompt.md"
_Words = Annotated[str, Meta(max_length=2_000, pattern=r"^[^\x00]*$")]


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    agent: _Words | None = None
    command: _Words | None = None
    build: _Words | None = None


class Entry(NamedTuple):
    """`home` is the folder that it runs in. It has a `command`, or else a Python `file`, with `name` its class.

    `others` counts the team's agents that were passed over for this one.
    """

    home: Path
    command: list[str] | None = None
    file: Path | None = None
    name: str = ""
    build: Sequence[str] = ()
    others: int = 0

    @property
    def spec(self) -> str:
        """A Python agent, as FILE.py:Class or FILE.py."""
        assert self.file is not None
        return f"{self.file.relative_to(self.home)}:{self.name}".removesuffix(":")


def holds_an_entry(top: Path) -> bool:
    """Whether there is a manifest or an agent class, and not only a report or a script."""
    return bool(_manifests(top) or candidates.agent_classes(top, Sources(top).files))


def find_entry(top: Path, team: str) -> Entry:
    home, names = top, [team]
    while len(inside := list(home.iterdir())) == 1 and inside[0].is_dir():
        home = inside[0]
        names.append(home.name)
    sources, manifests = Sources(top), _manifests(top)
    own = [path for path in manifests if not candidates.is_set_aside(path.relative_to(home))]
    if own or (manifests and not _has_own_class(home, sources)):
        return _from_manifest(_nearest_the_top(own or manifests, home))
    entry = _python_entry(home, sources, names)
    return entry._replace(others=entry.others + len(manifests))


def _manifests(top: Path) -> list[Path]:
    return sorted(filter(Path.is_file, top.rglob(MANIFEST)), key=lambda path: (len(path.parts), path))


def _has_own_class(home: Path, sources: Sources) -> bool:
    """Whether a Python agent lies outside the folders that are set aside. A manifest in those is then another's."""
    return any(not candidates.is_set_aside(cls.file) for cls in candidates.agent_classes(home, sources.files))


def _nearest_the_top(manifests: list[Path], home: Path) -> Path:
    nearest = [path for path in manifests if len(path.parts) == len(manifests[0].parts)]
    if len(nearest) > 1:
        folders = listed([path.parent.relative_to(home).as_posix() for path in nearest])
        raise InputError(f"several of its folders have a {MANIFEST} ({folders}): keep only the team's own")
    return nearest[0]


def _from_manifest(path: Path) -> Entry:
    home = path.parent
    try:
        manifest = msgspec.convert(parse(read_text(path)), Manifest)
        typed = (manifest.command or "").strip()
        kind = kind_of(typed)  # a team may write its command with a prefix, as it does to play
        command = kind.words(typed) if kind.is_program else shlex.split(typed)
        build = shlex.split(manifest.build or "")
    except ValueError as error:
        raise InputError(
            f"{MANIFEST} is wrong: {error}. It takes `agent` or `command`, and `build`."
        ) from None
    if bool(manifest.agent) == bool(command):
        raise InputError(f'{MANIFEST} must have either agent = "FILE.py:Class" or command = "./program"')
    if command:
        if kind.is_program and not kind.speaks_lines:
            raise InputError(f"the command in {MANIFEST} must be a program that reads and writes JSON lines")
        return Entry(home, command, build=build)
    source, _, name = (manifest.agent or "").replace("\\", "/").partition(":")
    wanted = Path(source if source.endswith(".py") else source.replace(".", "/") + ".py")
    # Compared with a listing, so that no path in a manifest is followed out of the team's files.
    if home / wanted not in home.rglob("*.py"):
        raise InputError(f"{MANIFEST} names {source!r:.100}, and there is no such Python file beside it")
    return Entry(home, file=home / wanted, name=name.strip(), build=build)


def _python_entry(home: Path, sources: Sources, team_names: list[str]) -> Entry:
    """The team's Python agent. If several classes in one file remain, the loader in the sandbox chooses."""
    files = [file for file in sources.files if not candidates.is_a_test(file.relative_to(home))]
    files = files or sources.files
    found = candidates.agent_classes(home, files)
    if not found:
        return Entry(home, file=_file_to_try(home, files, team_names[0]))
    chosen = candidates.Choice(home, sources, team_names).narrow(found)
    chosen_files = sorted({home / cls.file for cls in chosen})
    refusals = [other_game_in(text_of(file)) for file in chosen_files]
    if all(refusals):
        raise InputError(refusals[0])
    if len(chosen_files) > 1:
        raise InputError(
            f"it holds several agents ({listed(list(map(str, chosen)))}): say which is the team's own "
            f'in a {MANIFEST}, with agent = "FILE.py:Class"'
        )
    others = len(set(candidates.most_derived(found)) - set(chosen))
    return Entry(home, file=chosen_files[0], name=chosen[0].name if len(chosen) == 1 else "", others=others)


def _file_to_try(home: Path, files: list[Path], team: str) -> Path:
    """The file to load when no agent class was found, since a search of the text can miss one."""
    others = sorted(filter(Path.is_file, home.rglob("*")))
    for file in (*files, *(file for file in others if file.suffix == ".java")):
        if refusal := other_game_in(text_of(file)):
            raise InputError(refusal)
    likely = list(filter(candidates.has_usual_name, files)) or files
    if len(likely) == 1:
        return likely[0]
    if files:
        raise InputError("none of its .py files holds an agent class: derive one from negobus.Agent")
    raise InputError(_why_nothing_runs(home, others, team))


def _why_nothing_runs(home: Path, files: list[Path], team: str) -> str:
    for file in files:
        name, suffix = file.relative_to(home), file.suffix.lower()
        if file.name.lower() == _PROMPT:
            entrant = shlex.quote(f'{team}=llm:{_PROMPT}{{"model": "MODEL", "url": "URL"}}')
            return (
                f"{name} is a prompt for a language model, and the organiser chooses and pays for that model. "
                f"Move it out of the submissions, and enter it with --agent {entrant}"
            )
        if suffix in _OTHER_ARCHIVES:
            return f"it holds no .py file, and {name} is not opened: hand in a zip or a folder"
        if suffix == ".ipynb":
            return f"it holds no .py file, and the notebook {name} is not run: save the agent as a .py file"
    return f"it holds no .py file. For another language, name a command in {MANIFEST}, as `negobus new` does"
