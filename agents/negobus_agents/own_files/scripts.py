"""Finds the files of a program in any language, from its command and the text of its scripts."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from negobus.files import expanded
from negobus_agents.own_files.reports import signature_of

_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".java", ".sh", ".r", ".jl", ".rb", ".pl", ".lua", ".php"}
_COMPILED = {".jar", ".class", ".dll", ".so", ".dylib", ".exe", ".wasm"}
_MAGIC_OF_PROGRAMS = (b"#!", b"\x7fE", b"\xcf\xfa")
"""How a script, a Linux program and a macOS program begin."""
_LONGEST_SCRIPT = 2**20
_CLASS_PATH = ("-cp", "-classpath", "--class-path")

_COMMENT = re.compile(r"^\s*(?:#|//|/?\*|--).*", re.MULTILINE)
_IMPORT = re.compile(r"^.*\b(?:import|from|require|require_relative|use)\b.*", re.MULTILINE)
_WORD = re.compile(r"[\w./\\~-]+")


def is_code(file: Path) -> bool:
    return file.suffix.lower() in _SCRIPTS | _COMPILED or _first_bytes(file) in _MAGIC_OF_PROGRAMS


def text_of(script: Path) -> str:
    """A script's text, without its comment lines. It is empty for a file that is no script, or cannot be read."""
    with suppress(OSError):
        is_script = script.suffix.lower() in _SCRIPTS or _first_bytes(script) == b"#!"
        if is_script and script.stat().st_size <= _LONGEST_SCRIPT:
            return _COMMENT.sub("", script.read_text("utf-8", "replace"))
    return ""


def files_of(command: Iterable[str], folder: Path) -> list[Path]:
    """The files that the command names, and those that its scripts import or name in turn."""
    found = dict.fromkeys(_existing(_named_in_command(list(command), folder)))
    unread = list(found)
    while unread:
        for file in named_by(unread.pop(), folder):
            if file not in found:
                found[file] = None
                unread.append(file)
    return list(found)


def named_by(script: Path, folder: Path) -> Iterator[Path]:
    """The files that this one script imports or names, beside it or in the folder."""
    return _existing(_named_in_script(script, folder))


def _named_in_command(words: list[str], folder: Path) -> Iterator[Path]:
    if words and Path(words[0]).stem == "java" and "-jar" not in words:
        yield folder / f"{words[-1].replace('.', '/')}.class"
    for before, word in zip(["", *words], words, strict=False):
        if before in _CLASS_PATH:
            for entry in word.split(os.pathsep):
                place = folder / entry
                yield from sorted(place.parent.glob("*.jar") if place.name == "*" else place.rglob("*.class"))
        if before == "-m":
            yield from _module_files(word, folder, ".py")
        # One word may hold a whole command for a shell, an option and its value, or several paths.
        for name in (word, *_WORD.findall(word)):
            yield folder / expanded(name)


def _named_in_script(script: Path, folder: Path) -> Iterator[Path]:
    suffix = script.suffix.lower()
    if suffix == ".class":  # it names the classes that it uses
        names = set(re.findall(r"[\w$]+", script.read_text("ascii", "replace")))
        yield from (file for file in sorted(script.parent.glob("*.class")) if file.stem in names)
    text = text_of(script)
    for word in dict.fromkeys(_WORD.findall(text)):
        if Path(word).suffix:  # a slash may follow a variable, as in "$HERE/tactics.sh"
            names = {word, word.lstrip("/"), word.partition("/")[2]}
            yield from (base / name for base in (script.parent, folder) for name in sorted(names))
    # Java needs no import for a class in the same folder.
    for line in [text] if suffix == ".java" else _IMPORT.findall(text):
        words = list(dict.fromkeys(_WORD.findall(line)))
        if suffix == ".py" and words[0] == "from":
            words += [f"{words[1].removesuffix('.')}.{name}" for name in words[3:]]
        for word in words:
            yield from _module_files(word, script.parent, suffix or ".py")
            yield from _module_files(word, folder, suffix or ".py")


def _module_files(name: str, folder: Path, suffix: str) -> Iterator[Path]:
    """The files that importing `name` from this folder may run."""
    if suffix == ".java":
        name = name.partition(".")[0]
    parts = [name] if "/" in name else [part for part in name.split(".") if part]
    for depth in range(1, len(parts) + 1):
        place = folder.joinpath(*parts[:depth])
        yield Path(f"{place}{suffix}")
        yield from (place / f"{stem}{suffix}" for stem in ("__init__", "__main__", "index"))


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    normal = (Path(os.path.normpath(path)) for path in paths)
    return (path for path in normal if signature_of(path) and os.access(path, os.R_OK))


def _first_bytes(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(2)
    return b""
