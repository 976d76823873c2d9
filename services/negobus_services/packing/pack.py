"""Entrants with their own files, and how they are unpacked."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from negobus.errors import InputError
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings

MAX_BYTES = 2**30
PYTHON = "@python@"
"""In a packed command, it stands for the Python that runs negobus."""


class Unpacked(NamedTuple):
    entrants: list[Entrant]
    import_path: list[str]
    """For `RunRequest.import_path`."""


class Pack(Struct, frozen=True, kw_only=True):
    """Each name of a file or folder here, an entrant's `directory` included, counts from the folder of unpacking."""

    entrants: list[Entrant]
    files: dict[str, bytes] = {}
    executable: list[str] = []
    folders: list[str] = []
    """To be made even if they hold no file."""
    import_path: list[str] = []

    def unpack(self, folder: Path) -> Unpacked:
        """Write the files into a new or empty folder. A pack that names any place outside it is refused first."""
        folder = folder.resolve()
        files = {inside(folder, name): content for name, content in self.files.items()}
        import_path = [inside(folder, name) for name in self.import_path]
        homes = [None if e.directory is None else inside(folder, e.directory) for e in self.entrants]
        executable = {inside(folder, name) for name in self.executable}
        folders = {inside(folder, name) for name in self.folders} | {file.parent for file in files}
        try:
            for place in (folder, *import_path, *filter(None, homes), *folders):
                place.mkdir(0o700, parents=True, exist_ok=True)
            for file, content in files.items():
                file.touch(0o700 if file in executable else 0o600, exist_ok=False)
                file.write_bytes(content)
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError(f"cannot unpack {error.filename}: another file is in its way") from None
        return Unpacked(list(map(_at_home, self.entrants, homes)), list(map(str, import_path)))


def check_name(name: str) -> None:
    """Refuse a name that leaves its folder. Windows's rules are applied everywhere, since they are the stricter."""
    as_windows = PureWindowsPath(name)
    if as_windows.anchor or ".." in as_windows.parts or "\0" in name:
        raise InputError(f"the packed name {name!r:.100} leads outside its folder")


def inside(folder: Path, name: str) -> Path:
    """The path at which a packed name is unpacked."""
    check_name(name)
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"the packed name {name!r:.100} leads outside its folder, through a link")
    return folder / name


def with_entrants(settings: Settings, entrants: Sequence[Entrant]) -> Settings:
    """The same plan, with its ids and draws, for packed or unpacked entrants in place of its own."""
    names = {was.name for was, now in zip(settings.entrants, entrants, strict=True) if was.name != now.name}
    focus = settings.flat()["focus"]
    if not names.isdisjoint(focus):  # a new label hides a name, but never a title
        focus = tuple(entrant.title for entrant in settings.entrants if settings.in_focus(entrant))
    return settings.changed(entrants=tuple(entrants), focus=focus)


def _at_home(entrant: Entrant, home: Path | None) -> Entrant:
    agent = entrant.agent.replace(PYTHON, shlex.quote(sys.executable))
    return replace(entrant, agent=agent, directory=None if home is None else str(home))
