"""Turns a folder of submissions into teams that a run can start. A team's code runs only in its sandbox."""

import contextlib
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import listed
from negobus_services.contest.building import build
from negobus_services.contest.discovery import Entry, find_entry, holds_an_entry
from negobus_services.contest.imports import Sources
from negobus_services.contest.requirement_lists import read_nearest
from negobus_services.contest.requirements import Supplies
from negobus_services.contest.second_tries import UNREAD, Provided
from negobus_services.contest.unpacking import (
    MANIFEST,
    Unreadable,
    as_text,
    files_in,
    is_clutter,
    open_to_all,
    unpack,
    zips_with_code,
)
from negobus_services.processes.sandbox.bubblewrap import DEFAULT_MEMORY_MB, Sandbox, check_available
from negobus_services.relay.teams import Team
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.submitted import CANNOT_LOAD
from negobus_services.system import portable
from negobus_services.system.output import err, plain

LEAST_MEMORY_MB = 64
"""Python needs about half of this to load negobus."""
MOST_INNER_ZIPS = 2

# Where a team finds its files and its requirements inside the sandbox.
FILES, LIBRARIES = Path("/submission"), Path("/requirements")


def list_teams(folder: Path) -> tuple[dict[str, list[Path]], list[str]]:
    """What was handed in under each team's name, and the names of the files that are no submissions."""
    if not folder.is_dir():
        advice = (
            "unpack it first" if folder.suffix.lower() == ".zip" else "name the folder that holds every team"
        )
        raise InputError(f"--submissions {folder} is not a folder: {advice}")
    try:
        paths = sorted(path for path in folder.iterdir() if not is_clutter(path.name))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    teams, others = defaultdict(list), []
    for path in paths:
        if path.is_dir() or path.suffix.lower() in (".py", ".zip"):
            name = as_text(path.name if path.is_dir() else path.stem)
            teams[unicodedata.normalize("NFC", name)].append(path)
        else:
            others.append(path.name)
    if not teams:
        raise InputError(f"{folder} holds no submissions: each is a folder, a zip or a .py file")
    return dict(teams), others


def handed_in(folder: Path, without: Collection[str] = ()) -> list[Path]:
    """All that `admit` reads of the folder, for a copy of the contest: each team's files, and its folder.

    So it holds no link that a team has made, which could lead to any file, and none of the organiser's own files.
    `without` names teams to leave out.
    """
    teams, _ = list_teams(folder)
    found = []
    for source in (source for team in teams if team not in without for source in teams[team]):
        found += [source] if source.is_dir() else []  # an empty folder is a team too
        with contextlib.suppress(InputError, OSError):  # it cannot be unpacked, and forfeits
            found += files_in(source)
    return found


def terms_for(memory_mb: int | None, no_sandbox: bool, hidden: Iterable[str | Path]) -> Team:
    """What is the same for every team. `hidden` lists folders that no team may see."""
    portable.require("--submissions")
    if memory_mb is not None and not LEAST_MEMORY_MB <= memory_mb <= 2**24:
        raise InputError(f"--memory is in MB, from {LEAST_MEMORY_MB} to {2**24:,}, not {memory_mb}")
    if no_sandbox:
        err.print("With --no-sandbox the teams' code runs with your rights, and with no limit on its memory.")
        return Team()
    check_available()
    folders = tuple(str(Path(folder).resolve()) for folder in hidden)
    return Team(sandbox=Sandbox(memory_mb or DEFAULT_MEMORY_MB, hidden=folders))


def admit(folder: Path, work: Path, terms: Team) -> Iterator[tuple[Entrant, Team]]:
    """Unpack each team below `work`. One that cannot be run is admitted too, with its problem."""
    teams, others = list_teams(folder)
    if others:
        err.print(
            plain(f"Not entered, as a submission is a folder, a zip or a .py file: {', '.join(others)}")
        )
    for number, (name, sources) in enumerate(teams.items()):
        top, provided = work / f"team-{number}", None
        try:
            provided = Provided(_unpack_once(sources, top / _folder_name(name)))
            entry = find_entry(_open_inner_zips(top, name), name)
            supplies = _supply(entry, top)
            provided = Provided.of(provided.digest, supplies.unmet, supplies.missing_modules())
            _tell(name, entry, supplies)
            team = _ready_to_run(entry, supplies, top, terms)
        except InputError as error:
            problem = f"{CANNOT_LOAD}{error}".encode(errors="replace")
            digest = UNREAD if isinstance(error, Unreadable) else sha256(problem).hexdigest()[:16]
            provided, team = provided or Provided(digest), replace(terms, problem=problem.decode())
        yield Entrant(provided.agent, name), team


def _folder_name(team: str) -> str:
    """The team's name if that is importable, so that `from TEAM.helpers import ...` works, and otherwise "team"."""
    return team if team.isidentifier() else "team"


def _unpack_once(sources: list[Path], target: Path) -> str:
    if len(sources) > 1:
        raise InputError(f"it was handed in as {' and as '.join(path.name for path in sources)}: keep one")
    target.mkdir(parents=True)
    digest = unpack(sources[0], target)
    open_to_all(target.parent)
    return digest


def _open_inner_zips(top: Path, team: str) -> Path:
    """The folder to search for the agent. Beside a report, it may still be in a zip of its own."""
    for _ in range(MOST_INNER_ZIPS):
        if holds_an_entry(top) or not (zips := zips_with_code(top)):
            break
        if len(zips) > 1:
            names = listed([str(path.relative_to(top)) for path in zips])
            raise InputError(f"its code is in several zips ({names}): keep one")
        packed = zips[0].rename(zips[0].with_name(".packed.zip"))
        top = zips[0]  # a folder takes the zip's place
        (top / _folder_name(team)).mkdir(parents=True)
        unpack(packed, top / _folder_name(team))
        packed.unlink()
        open_to_all(top)
    return top


def _folders_around(entry: Entry, top: Path) -> list[Path]:
    """The agent's folder and each folder above it, up to `top`."""
    start = entry.home if entry.file is None else entry.file.parent
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def _supply(entry: Entry, top: Path) -> Supplies:
    sources = Sources(top)
    if entry.file is not None:
        packages = sources.packages_for([entry.file])
    else:  # a command may run any of the files, or none
        packages = sources.packages_for(sources.files)._replace(at_load=set())
    return Supplies(read_nearest(_folders_around(entry, top)), packages)


def _tell(team: str, entry: Entry, supplies: Supplies) -> None:
    """Say what was decided for a team, so that the organiser can overrule it."""
    if entry.others:
        choice = f"of its {entry.others + 1} agents, {entry.spec} plays. A {MANIFEST} can name another"
        err.print(plain(f"{team}: {choice}"))
    for note in supplies.notes:
        err.print(plain(f"{team}: {note}"))


def _ready_to_run(entry: Entry, supplies: Supplies, top: Path, terms: Team) -> Team:
    if supplies.problem is not None:
        raise InputError(supplies.problem)
    libraries, folders = supplies.folder, _folders_around(entry, top)

    def as_seen(folder: Path) -> str:
        return str(folder if terms.sandbox is None else FILES / folder.relative_to(top))

    team = replace(terms, command=entry.command, directory=as_seen(entry.home))
    if entry.file is not None:
        command = [sys.executable, "-Pm", f"{__package__}.python_team", entry.spec, *map(as_seen, folders)]
        team = replace(team, command=command, is_python=True)
    if terms.sandbox is None:
        team = replace(team, libraries=str(libraries) if libraries else None)
    else:
        files = {str(FILES): str(top)} | ({str(LIBRARIES): str(libraries)} if libraries else {})
        sandbox = replace(terms.sandbox, files=files)
        team = replace(team, libraries=str(LIBRARIES) if libraries else None, sandbox=sandbox)
    if entry.build:
        build(entry.build, entry.home, team.directory, team.sandbox)
    return team
