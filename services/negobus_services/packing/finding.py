"""Finds the files that an entrant may need, without running it.

A run learns which files an agent reads only as it plays. Beforehand, the rule is that a file is needed if the
entrant or its code names it, or a pattern that fits it, or its folder. Hidden files, runs and virtual environments
are taken only when they are named exactly.
"""

import glob
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from negobus_agents.own_files import scripts
from negobus_agents.own_files.named_files import PLACEHOLDER, STRING
from negobus_agents.own_files.ownership import OURS, Ownership, is_installed
from negobus_services.packing.naming import located, named_paths
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import FILE_NAME

_MARKS_OF_OTHERS = (FILE_NAME, "pyvenv.cfg", "conda-meta")
"""A folder that holds one of these is a run or an environment."""
_FOR_NODE = ("package.json", "node_modules")
_LARGEST_PROGRAM = 2**26


def own_import_path(with_script: bool = True) -> list[Path]:
    """The folders from which this process imports, apart from Python's, the libraries' and negobus's.

    Without `with_script`, the folder of the program that was started is left out too.
    """
    ownership = Ownership([Path.cwd()])
    given = [Path(root).resolve() for root in os.environ.get("PYTHONPATH", "").split(os.pathsep) if root]
    ownership.add(map(str, given), ())
    folders = dict.fromkeys(
        Path(root).resolve() for root in sys.path[0 if with_script or sys.flags.safe_path else 1 :]
    )
    return [root for root in folders if root.is_dir() and _is_own(root / "module.py", ownership)]


def likely_files(entrant: Entrant, import_path: Sequence[Path], known: Iterable[Path] = ()) -> set[Path]:
    """The entrant's files, and the folders that it names, in which it may write.

    `known` are files that it has been seen to read. The names in those that are code are followed too.
    """
    folder = entrant.folder.resolve()
    homes = [folder, *import_path]  # one may hold another checkout of negobus, which is no part of an agent
    ownership = Ownership(homes, [home / package for home in homes for package in OURS])
    named = [path for path in named_paths(entrant).values() if _is_own(path, ownership)]
    found = {*known, *(file for path in named for file in _files_at(path, folder))}
    found.update(scripts.files_of(entrant.kind.words(entrant.agent), folder))
    followed: set[Path] = set()
    while unread := {file for file in found - followed if _is_followed(file, ownership)}:
        followed |= unread
        for code in unread:  # one step at a time, so that a library on the import path is not searched
            found.update(file for root in homes for file in scripts.named_by(code, root))
            found.update(_named_in(code, folder))
    return {file for file in found if _is_own(file, ownership)}


def _files_below(top: Path) -> Iterator[Path]:
    """The files below a folder, without hidden files, caches, runs and virtual environments."""
    for folder, folders, names in os.walk(top):
        if any(mark in (*names, *folders) for mark in _MARKS_OF_OTHERS):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        files = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, files)


def _is_own(path: Path, ownership: Ownership) -> bool:
    """An installed package is not packed, even if it is the user's own: it has to be installed there too."""
    return ownership.owns(str(path)) and not is_installed(str(path)) and str(path) != sys.executable


def _is_followed(file: Path, ownership: Ownership) -> bool:
    return "node_modules" not in file.parts and _is_own(file, ownership) and scripts.is_code(file)


def _files_at(path: Path, *homes: Path) -> Iterable[Path]:
    """The file, or the folder and its files. One that holds the agent's folder, as "." does, stands for none."""
    if os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long)
        return [path]
    homes = (*homes, Path(tempfile.gettempdir()), located("~", path))
    if not os.path.isdir(path) or any(home.is_relative_to(path) for home in homes):  # noqa: PTH112
        return []
    return [path, *_files_below(path)]


def _named_in(code: Path, folder: Path) -> Iterator[Path]:
    """What the strings of a script name, or the bytes of a compiled program, beside it or in the working folder."""
    places = dict.fromkeys([code.parent, folder])
    text = scripts.text_of(code)
    if not text and code.stat().st_size <= _LARGEST_PROGRAM:
        program = code.read_bytes()
        beside = (path for place in places for path in place.glob("[!.]*.*"))
        yield from (path for path in beside if os.fsencode(path.name) in program and path.is_file())
    names = set(STRING.findall(text))
    if code.suffix in (".js", ".mjs", ".cjs", ".ts"):
        names.update(_FOR_NODE)
    if "import_module" in text or "__import__" in text:
        names.add("*.py")
    for name in names - {""}:
        if os.path.isabs(name) or name.startswith("~"):  # noqa: PTH117
            continue  # the code would look there wherever it is unpacked
        pattern = PLACEHOLDER.sub("*", name)
        for place in places:
            yield from _files_at(located(name, place), *places)
            if place in (above := located(name, place).parent).parents and os.path.isdir(above):  # noqa: PTH112
                yield above
            if pattern != name and Path(pattern).suffix[1:].isalnum():  # "{a}.{b}" would fit every file
                fitting = (located(fit, place) for fit in glob.glob(pattern, root_dir=place))  # noqa: PTH207
                yield from filter(Path.is_file, fitting)
