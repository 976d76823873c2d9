"""Scenario files: our own TOML, Genius XML, GeniusWeb JSON and NegMAS YAML.

Every agent's process imports this module, so the readers and their parsers are imported on first use.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from negobus.errors import InputError
from negobus_schemas.scenario import Scenario

if TYPE_CHECKING:
    from negobus.scenarios.folder import Folder

EXAMPLES = Path(__file__).parents[1] / "examples"

MAX_DEPTH = 3
"""Levels of folders that are searched for scenarios."""


def load_scenario(
    path: str | Path, domain: str | None = None, profiles: Sequence[str] | None = None
) -> Scenario:
    """The scenario in a folder, or the shipped example of that name, with the two profiles that play.

    `domain` and `profiles` choose among the folder's files, or among the profiles of a TOML file.
    """
    folder, file = _locate(path)
    return folder.scenario(_path_parts(folder, file)[-1], domain or file, profiles)


def load_scenarios(
    paths: Sequence[str | Path], domain: str | None = None, profiles: Sequence[str] | None = None
) -> list[Scenario]:
    """The scenarios of a tournament, each with a name of its own. A path may be a folder of scenario folders."""
    found: dict[tuple[str, ...], Scenario] = {}
    errors = []
    for path in paths:
        top, file = _locate(path)
        for folder in _scenario_folders(top, MAX_DEPTH) if file is None else [top]:
            parts = _path_parts(folder, file)
            try:
                found[parts] = folder.scenario(parts[-1], domain or file, profiles)
            except InputError as error:
                errors.append(str(error))
    if errors:
        more = [f"and {len(errors) - 5} more scenarios cannot be read"] if len(errors) > 5 else []
        raise InputError("\n".join(errors[:5] + more))
    names = _shortest_names(list(found))
    return [
        Scenario(name, s.issues, s.profiles, s.description)
        for name, s in zip(names, found.values(), strict=True)
    ]


def _locate(path: str | Path) -> tuple["Folder", str | None]:
    """The folder, and the domain's file if the path is that of a file."""
    from negobus.scenarios.folder import Folder

    examples = sorted(example.name for example in EXAMPLES.iterdir() if example.is_dir())
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path, it takes an empty or overlong name for no folder
        return Folder(Path(path)), None
    if os.path.isfile(path):  # noqa: PTH113
        return Folder(Path(path).parent), Path(path).name
    if str(path) in examples:
        return Folder(EXAMPLES / path), None
    raise InputError(
        f"there is no folder {path}: name a scenario's folder, or a shipped example ({', '.join(examples)})"
    )


def _scenario_folders(top: "Folder", depth: int) -> Iterator["Folder"]:
    """The folders at or below `top` that hold a scenario. If none does, `top`, so that its error is shown."""
    from negobus.scenarios.folder import Folder

    found = False
    if not top.holds_scenario() and depth:
        for path in top.subfolders:
            for folder in _scenario_folders(Folder(path), depth - 1):
                found = True
                yield folder
    if top.holds_scenario() or (depth == MAX_DEPTH and not found):
        yield top


def _path_parts(folder: "Folder", file: str | None) -> tuple[str, ...]:
    """The parts of a scenario's path. The last is its name."""
    parts = Path(os.path.abspath(folder.path)).parts  # noqa: PTH100 - a link keeps the name that it was given
    own_file = file is not None and file.lower().endswith(".toml") and file != "scenario.toml"
    return (*parts, Path(file).stem) if file and own_file else parts


def _shortest_names(paths: list[tuple[str, ...]]) -> list[str]:
    """Scenarios with one name are told apart by the folders above them."""
    lengths = [1] * len(paths)
    while True:
        names = ["/".join(parts[-length:]) for parts, length in zip(paths, lengths, strict=True)]
        counts = Counter(names)
        if len(counts) == len(names):
            return names
        lengths = [length + (counts[name] > 1) for name, length in zip(names, lengths, strict=True)]
