"""Finds the files with which a stored run was played, and refuses any that have changed since."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import listed
from negobus_agents.kinds.kind import Files
from negobus_agents.llm.settings import model_settings, read_instructions
from negobus_agents.llm.voices import ModelVoice
from negobus_agents.loading import load_agent
from negobus_agents.own_files import scripts
from negobus_agents.own_files.ownership import is_installed
from negobus_agents.own_files.readings import MISSING
from negobus_agents.versions import plays_the_same
from negobus_services.contest.intake import list_teams
from negobus_services.contest.second_tries import Provided
from negobus_services.contest.unpacking import unpack
from negobus_services.language.entrants import Voice, added_version, voice_of
from negobus_services.packing.finding import likely_files
from negobus_services.packing.naming import named_paths
from negobus_services.packing.surroundings import Surroundings
from negobus_services.playing.tournament.resume import version_key
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.known_files import KnownFiles, files_key
from negobus_services.runs.store import Store

_DIGEST = re.compile(r"\b[0-9a-f]{8}(?:[0-9a-f]{8})?\b")


class Source(NamedTuple):
    """`entrant` has the folder in which its files now are. Among `files` are the folders that it writes in."""

    entrant: Entrant
    files: set[Path]
    import_path: list[Path]
    known: KnownFiles


class Changed(InputError):
    """The entrant is there, but is not as it played."""


def check_portable(entrant: Entrant, is_bundled: bool = False) -> None:
    """A name that no kind knows is a class that was handed to the run, or else the agent of an absent package."""
    if not entrant.kind.has_process:
        raise InputError(
            f"{entrant.title} was played from outside the run, so its moves cannot be made again"
        )
    if not entrant.kind.is_stored and not is_bundled:
        raise InputError(
            f"{entrant.title} was a class in a Python program, which the run does not keep: "
            "move it to a file, and enter it as FILE.py:CLASS. If a package added that name, install it again"
        )


def source_of(store: Store, index: int) -> Source:
    entrant, known = store.settings.entrants[index], KnownFiles.stored(store, files_key(index))
    if entrant.kind.is_team or not (entrant.kind.needs_folder or entrant.voice):
        return Source(entrant, set(), [], known)
    errors = []
    places = places_of(store, entrant.folder)
    for folder in list(filter(Path.is_dir, places)) or places:
        there = replace(entrant, directory=str(folder))
        try:
            _check_unchanged(there, known, store.meta(version_key(index)))
        except InputError as error:
            errors.append(error)
        else:
            return _source_in(there, known, store.folder.resolve())
    if changed := next((error for error in errors if isinstance(error, Changed)), None):
        raise InputError(
            f"{entrant.title} has changed since the run ({changed}), so it would not give the run's rows. "
            "Undo that, or play its negotiations again with --replace."
        )
    raise InputError(f"{entrant.title} cannot be bundled: {errors[0]}")


def places_of(store: Store, path: Path) -> list[Path]:
    """Where a path that the run was given may now lead: as it did, beside a run that has moved, or from here."""
    was, places = Surroundings.stored(store), []
    if was.working_folder:
        then = was.working_folder / path
        with contextlib.suppress(ValueError):  # on Windows the two may be on different drives
            places = [then]
            places.append(store.folder.resolve() / os.path.relpath(then, was.run_folder))
    return list(dict.fromkeys(place.resolve() for place in (*places, path)))


def teams_folder(store: Store, given: str | None) -> Path:
    """The folder that a contest's teams were entered from."""
    folder = next(filter(Path.is_dir, places_of(store, Path(given)) if given else ()), None)
    if folder is None:
        raise InputError(f"the folder of the run's teams cannot be found: put it back as {given or 'it was'}")
    handed_in, _ = list_teams(folder)
    teams = {entrant.title: entrant for entrant in store.settings.entrants if entrant.kind.is_team}
    changed = handed_in.keys() ^ teams.keys()
    for title in handed_in.keys() & teams.keys():
        # One that cannot be unpacked has forfeited, and will again.
        with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(InputError):
            if unpack(handed_in[title][0], Path(scratch)) != Provided.read(teams[title].agent).digest:
                changed.add(title)
    if changed:
        raise InputError(
            f"the teams in {folder} have changed since the run ({listed(sorted(changed))}). "
            "Undo that, or give the contest's command again."
        )
    return folder


def _check_unchanged(entrant: Entrant, known: KnownFiles, version: str | None) -> None:
    entrant.check()
    if changed := known.changed_on_disk(entrant.folder, []):
        raise Changed(listed(sorted(seen.shown for seen in changed)))
    if version is None:  # it never started
        return
    # Prompts are known only by the version, and so is the class in a run of release 0.2.0 or earlier.
    now = added_version(entrant, _voice_of(entrant))
    if entrant.kind.asks_language_model or (entrant.kind.files is Files.REPORTED and not known.loaded):
        with contextlib.chdir(entrant.folder):
            now = entrant.kind.version(load_agent(entrant.agent, params=entrant.params)) + now
    # The rest of a version is negobus's own, and a change to that is for `reproduce` to report.
    if not plays_the_same(version, now) and not set(_DIGEST.findall(now.split(" on ")[0])) <= set(
        _DIGEST.findall(version)
    ):
        raise Changed(listed(sorted(named_paths(entrant))) or "its code")


def _voice_of(entrant: Entrant) -> Voice | None:
    """The entrant's voice. Unlike `voice_of`, this needs no key for a language model."""
    if entrant.voice and (voice := entrant.speaker).kind.asks_language_model:
        return ModelVoice(read_instructions(voice.agent, entrant.folder), model_settings(voice.params))
    return voice_of(entrant)


def _source_in(entrant: Entrant, known: KnownFiles, run: Path) -> Source:
    """The files that a Python agent has read or, where the run could not see that, all that its code names."""
    folder = entrant.folder
    named = {path for path in named_paths(entrant).values() if not is_installed(str(path))}
    read = dict(_files_read(known, folder))
    homes = {folder, *(path.parent for path in named if path.suffix == ".py")}  # on its import path anyway
    import_path = sorted({root for root in read.values() if root is not None} - homes)
    written = {Path(os.path.normpath(folder / beside)) for beside in known.outputs.values()}
    is_seen = entrant.kind.files is Files.NONE or (known.loaded and not folder.is_relative_to(run))
    if is_seen and not any(file.suffix != ".py" and scripts.is_code(file) for file in read):
        files = {*read, *filter(Path.is_file, named)} | {path for path in named if path.is_dir()}
    else:
        files = likely_files(entrant, import_path, read)
    folders = {path.parent for path in written if path.parent.is_relative_to(folder) and path.parent.is_dir()}
    return Source(entrant, files - written | folders, import_path, known)


def _files_read(known: KnownFiles, folder: Path) -> Iterator[tuple[Path, Path | None]]:
    """Each file, with the folder of the import path from which it was imported, if it was."""
    for seen in known.seen.values():
        if seen.path and seen.digest != MISSING and not is_installed(seen.path):
            place = seen.place(folder, [])
            is_imported = seen.name != seen.near and place.suffix in (".py", ".so", ".pyd")
            yield place, place.parents[len(Path(seen.name).parts) - 1] if is_imported else None
