"""Finding the scenarios that paths lead to, and giving each a name."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.scenarios import EXAMPLES, ScenarioChoice
from negobus.scenarios.folder import MAX_DEPTH, Folder
from negobus.scenarios.reading import distinct
from negobus.wording import listed_below
from negobus_schemas.scenario import Scenario

MAX_ERRORS_SHOWN = 30

_NAMED_BY_FOLDER = (".xml", ".json", ".yml", ".yaml")
"""In these formats a scenario is several files, so it has its folder's name even where one file is given."""

Parts = tuple[str, ...]
"""The parts of a scenario's absolute path. The last is its name."""


def load_one(
    path: str | Path, domain: str | None, profiles: Sequence[str] | None, seats: int | None
) -> Scenario:
    scenario = _read(path, domain, profiles, seats)
    return replace(scenario, folder=scenario.name) if profiles else scenario


def _read(
    path: str | Path, domain: str | None, profiles: Sequence[str] | None, seats: int | None
) -> Scenario:
    folder, name, file = _open(path)
    return folder.scenario(name, domain or file, profiles, seats)


def load_playable_or_own(path: str | Path, domain: str | None, profiles: Sequence[str] | None) -> Scenario:
    """A scenario with any number of seats, or one side's own file."""
    folder, name, file = _open(path)
    if not profiles and folder.has_one_side(domain or file):
        return folder.part(name, domain or file, None)
    return folder.scenario(name, domain or file, profiles, None)


def load_part(path: str | Path, profile: str | None) -> Scenario:
    folder, name, file = _open(path)
    return folder.part(name, file, profile)


def load_own(given: str) -> Scenario:
    path, _, profile = given.rpartition(":")
    if path and not os.path.exists(given):  # noqa: PTH110 - unlike Path, it takes an overlong name for no file
        return load_part(path, profile)
    side = load_part(given, None)
    if len(side.profiles) != 1:
        names = ", ".join(profile.name for profile in side.profiles) or "none"
        raise InputError(f"name one profile, as in {given}:PROFILE. Its profiles are: {names}")
    return side


def load_many(
    sources: Sequence[str | Path | ScenarioChoice],
    domain: str | None,
    profiles: Sequence[str] | None,
    skip_unreadable: bool,
    seats: int | None,
    all_pairs: bool = False,
) -> list[Scenario]:
    if all_pairs and profiles:
        raise InputError("--all-pairs plays every choice of profiles: leave --profiles out")
    chosen = {_parts(*_locate(source.path)) for source in sources if isinstance(source, ScenarioChoice)}
    found: defaultdict[Parts, list[Scenario]] = defaultdict(list)
    errors: dict[Parts, str] = {}
    for source in sources:
        if isinstance(source, ScenarioChoice):
            scenario = _read(source.path, source.domain, source.profiles, seats)
            found[_parts(*_locate(source.path))].append(scenario)
            continue
        top, file = _locate(source)
        # Where nothing is found, reading the top folder says what it lacks.
        below = iter(()) if file else _scenario_folders(top, MAX_DEPTH)
        for folder, opened, case in chain([next(below, (top, None, None))], below):
            parts = _parts(folder, case or file)
            if (folder != top or case) and parts in chosen:
                continue
            named = case or domain or file
            try:
                opened = opened or Folder(folder)
                choices = opened.choices_of_profiles(named, seats) if all_pairs else []
            except InputError as error:
                errors[parts] = str(error)
                continue
            played: Sequence[Sequence[str] | None] = choices if choices else [profiles]
            for choice in played:
                try:
                    scenario = opened.scenario(parts[-1], named, choice, seats)
                except InputError as error:
                    failed = _with_profiles(parts, _versus(choice)) if choices and choice else parts
                    errors[failed] = str(error)
                else:
                    found[parts].append(scenario)
    scenarios = _named(found)
    if errors and not (skip_unreadable and scenarios):
        raise InputError(_refusal(list(errors.values()), len(scenarios)))
    for parts, reason in errors.items():
        logging.getLogger("negobus.scenarios").warning("%s", _one_line(f"skipped {parts[-1]}: {reason}"))
    return scenarios


def _open(path: str | Path) -> tuple[Folder, str, str | None]:
    """The folder, the scenario's name, and the domain's file if the path is that of a file."""
    folder, file = _locate(path)
    return Folder(folder), _parts(folder, file)[-1], file


def _locate(path: str | Path) -> tuple[Path, str | None]:
    """The folder, and the domain's file if the path is that of a file."""
    examples = sorted(example.name for example in EXAMPLES.iterdir() if example.is_dir())
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path, it takes an empty or overlong name for no folder
        return Path(path), None
    if os.path.isfile(path):  # noqa: PTH113
        return Path(path).parent, Path(path).name
    if str(path) in examples:
        return EXAMPLES / path, None
    raise InputError(
        f"{_why_not_found(path)}: name a scenario's folder, or a shipped example ({', '.join(examples)})"
    )


def _why_not_found(path: str | Path) -> str:
    try:
        os.stat(path)  # noqa: PTH116 - Path would take an empty name for the current folder
    except PermissionError:
        return f"you have no permission to look for {path}"
    except (OSError, ValueError):
        return f"there is no {'file or ' if Path(path).suffix else ''}folder {path}"
    return f"{path} is neither a folder nor a plain file"


def _scenario_folders(path: Path, depth: int) -> Iterator[tuple[Path, Folder | None, str | None]]:
    """The folders at or below `path` that hold a scenario. One that cannot be looked through comes with None.

    A folder of spreadsheets comes once for each, with the file's name.
    """
    try:
        folder = Folder(path)
        holds_scenario = folder.holds_scenario()
    except InputError:
        yield path, None, None
        return
    if holds_scenario or (len(folder.cases) == 1 and not folder.subfolders):
        yield path, folder, None
        return
    for case in folder.cases:
        yield path, folder, case.name
    if depth:
        for subfolder in folder.subfolders:
            yield from _scenario_folders(subfolder, depth - 1)


def _parts(folder: Path, file: str | None) -> Parts:
    parts = Path(os.path.abspath(folder)).parts  # noqa: PTH100 - a link keeps the name that it was given
    if file is None or file == "scenario.toml" or file.lower().endswith(_NAMED_BY_FOLDER):
        return parts
    return (*parts, Path(file).stem)


def _named(found: dict[Parts, list[Scenario]]) -> list[Scenario]:
    """Give each scenario its own name. Choices from one folder are named by their profiles, and repeats dropped."""
    by_path: dict[Parts, Scenario] = {}
    for (parts, repeated), folder in zip(found.items(), _shortest_names(list(found)), strict=True):
        choices = list(dict.fromkeys(repeated))
        pairs = distinct(_versus(profile.name for profile in choice.profiles) for choice in choices)
        for pair, choice in zip(pairs, choices, strict=True):
            if len(choices) == 1:
                by_path[parts] = choice
            else:
                by_path[_with_profiles(parts, pair)] = replace(choice, folder=folder)
    names = _shortest_names(list(by_path))
    return [replace(scenario, name=name) for name, scenario in zip(names, by_path.values(), strict=True)]


def _versus(profiles: Iterable[str]) -> str:
    return " v ".join(Path(name).stem for name in profiles)


def _with_profiles(parts: Parts, versus: str) -> Parts:
    return (*parts[:-1], f"{parts[-1]} ({versus})")


def _shortest_names(paths: list[Parts]) -> list[str]:
    """Scenarios with one name are told apart by the folders above them."""
    lengths = [1] * len(paths)
    while True:
        names = ["/".join(parts[-length:]) for parts, length in zip(paths, lengths, strict=True)]
        counts = Counter(names)
        if len(counts) == len(names):
            return names
        lengths = [length + (counts[name] > 1) for name, length in zip(names, lengths, strict=True)]


def _refusal(errors: list[str], readable: int) -> str:
    spare = any(" profiles. Choose " in error for error in errors)
    more_seats = (
        "\nTo seat an agent for each profile, give their number with --seats N. "
        "To play every pair of them, add --all-pairs."
    ) * spare
    if len(errors) == 1 and not readable:
        return errors[0] + more_seats
    causes = listed_below(list(map(_one_line, errors)), MAX_ERRORS_SHOWN)
    lines = [f"{len(errors)} of {len(errors) + readable} scenarios cannot be read as they are:{causes}"]
    if readable:
        lines.append(f"Add --skip-unreadable to play the other {readable:,}.")
    if any(". Choose " in error for error in errors):
        lines.append(
            "`negobus scenario show DIR` lists a folder's choices. Choose with --domain and --profiles or, for "
            'one scenario, in a tournament file: { path = "DIR", domain = "FILE", profiles = ["P", "Q"] }'
        )
    return "\n".join(lines) + more_seats


def _one_line(error: str) -> str:
    """An error's first line, without the list of files to choose from."""
    line = re.sub(r"\. Choose (\w+) with .*", r", and \1 must be chosen", error.partition("\n")[0])
    return "".join(character if character.isprintable() else "?" for character in line)
