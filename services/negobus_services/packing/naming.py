"""The paths that an entrant names in its spec, its parameters and its voice."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from negobus.files import expanded
from negobus_services.runs.entrants import Entrant

Rename = Callable[[str, bool], str]
"""Gives what to write in a path's place. It is told whether the path is that of a Python agent's own file."""

_IN_A_WORD = re.compile(rf"""[^\s=,"'{os.pathsep}]+""")
"""One word of a command may hold an option and its value, several paths, or a whole command for a shell."""


def located(text: str, folder: Path) -> Path:
    """The absolute path that the text stands for in this folder. Links are not followed."""
    return Path(os.path.normpath(folder / expanded(text)))


def is_path(text: str, folder: Path) -> bool:
    """Whether the text names a file or folder that exists. A lone separator or tilde is taken for text."""
    return bool(text.strip("/\\~ ")) and os.path.exists(located(text, folder))  # noqa: PTH110 (Path's can raise)


def renamed(entrant: Entrant, rename: Rename) -> Entrant:
    """The entrant with `rename` applied to each text in it that names an existing file or folder."""
    folder = entrant.folder.resolve()

    def in_text(text: str) -> str:
        return rename(text, False) if is_path(text, folder) else text

    def in_word(word: str) -> str:
        return in_text(word) if is_path(word, folder) else _IN_A_WORD.sub(lambda part: in_text(part[0]), word)

    def in_python_spec(spec: str) -> str | None:
        for file in (spec, spec.rpartition(":")[0]):
            if file.endswith(".py") and is_path(file, folder):
                return rename(file, True) + spec.removeprefix(file)
        return None

    def in_value(value: Any) -> Any:
        match value:
            case str():  # it may name a class as a spec does, with its own parameters, as for a part of `boa`
                spec, brace, rest = value.partition("{")
                return other + brace + rest if (other := in_python_spec(spec)) else in_text(value)
            case dict():
                return {key: in_value(member) for key, member in value.items()}
            case list() | tuple():
                return type(value)(map(in_value, value))
        return value

    def in_spec(spec: str) -> str:
        prefix, _, rest = spec.partition(":")
        if words := entrant.kind.words(spec):
            others = list(map(in_word, words))
            return spec if others == words else f"{prefix}:{shlex.join(others)}"
        if other := in_python_spec(spec):
            return other
        return f"{prefix}:{in_text(rest)}" if os.path.isfile(located(rest, folder)) else spec  # noqa: PTH113

    voice = entrant.voice
    if voice is not None and (other := renamed(entrant.speaker, rename)) != entrant.speaker:
        voice = other.typed
    return replace(entrant, agent=in_spec(entrant.agent), params=in_value(entrant.params), voice=voice)


def named_paths(entrant: Entrant) -> dict[str, Path]:
    """Each text in the entrant that names a file or folder, with its absolute path.

    The path of a Python agent's file follows links, since the agent imports what lies beside the file itself.
    """
    found, folder = {}, entrant.folder.resolve()

    def note(text: str, is_agent: bool) -> str:
        found[text] = located(text, folder).resolve() if is_agent else located(text, folder)
        return text

    renamed(entrant, note)
    return found
