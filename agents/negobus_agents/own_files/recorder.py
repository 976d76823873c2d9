"""Reports to the run each of its own files that an agent reads or writes, by an audit hook in its process.

A line is appended to the report before the file is used, so the run knows of it before it has any result that
depends on it. The report is opened anew for each line, so a fork of the process reports in the same way.
No file is digested here, where that would cost the agent its time.
"""

import importlib.util
import inspect
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from negobus_agents.own_files import LOADED
from negobus_agents.own_files.ownership import Ownership, packages_of
from negobus_agents.own_files.reports import (
    Line,
    Loaded,
    OpenedDatabase,
    Read,
    Started,
    Wrote,
    encode,
    reports_in,
    signature_of,
)

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_NO_FOLDER = (None, -1)
_CLOCK_SLACK = 20_000_000
"""The nanoseconds by which a file's time may lag behind the clock."""
_recording: ContextVar[bool] = ContextVar("recording", default=False)
"""True while an event is handled, since the recorder's own work raises events too."""


def record_files(run: Path, name: str) -> None:
    """Call this once, before the agent is loaded. `run` is the run's folder, and `name` is the process's."""
    handlers = _Recorder(run, name).handlers()

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in handlers or _recording.get():
            return
        # A traceback shows lines of a file as it is now, which changes nothing in the code that was loaded.
        if (caller := sys._getframe().f_back) and caller.f_globals.get("__name__") == "tokenize":
            return
        token = _recording.set(True)
        try:
            handlers[event](*args)
        finally:
            _recording.reset(token)

    sys.addaudithook(hook)


class _Recorder:
    def __init__(self, run: Path, name: str) -> None:
        self._report = reports_in(run) / name
        self._ownership = Ownership([Path.cwd()], [run])
        self._while_loading: list[Read] | None = []
        """Every file that is read, since whose it is can be told only when the agent's class is known."""
        self._sent: set[Line] = set()
        self._by_inode: dict[int, str] = {}
        self._scratch_folders: tuple[str, ...] = ()
        self._handed_on: dict[str, int] = {}
        """The names in the commands that the agent has started, each with the time of the latest."""

    def handlers(self) -> dict[str, Callable[..., None]]:
        return {
            "open": lambda file, _mode, flags: self._wrote(file) if flags & _WRITING else self._read(file),
            "import": lambda _name, file, *_: self._read(file),  # only a C extension has a file here
            "ctypes.dlopen": lambda file: self._read(file) if os.sep in str(file) else None,
            "mmap.__new__": self._mapped,
            "sqlite3.connect": self._opened_database,
            "os.rename": self._renamed,
            "os.remove": self._wrote,
            "tempfile.mkdtemp": self._made_scratch_folder,
            "subprocess.Popen": lambda _program, command, folder, _env: self._started(command, folder),
            "os.system": self._started,
            LOADED: self._loaded,
        }

    def _read(self, given: object, held: bool = False) -> None:
        if (path := _absolute(given)) is None:
            return
        if path.endswith(".pyc"):  # Python does not open a source file whose bytecode is up to date
            with suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        read = Read(path, signature := signature_of(path), held)
        if signature:
            self._by_inode[signature[0]] = path
        handed_on = self._handed_on and self._handed_on.get(Path(path).name)
        if signature and handed_on and signature[2] > handed_on - _CLOCK_SLACK:  # that program's output
            self._wrote(path)
        elif self._while_loading is not None:
            self._while_loading.append(read)
        elif self._is_own(path):
            self._send(read)

    def _wrote(self, given: object, folder: int | None = None) -> None:
        """`folder` is the descriptor of the folder from which the path counts, if that is not the working one."""
        if folder in _NO_FOLDER and (path := _absolute(given)) and self._is_own(path):
            self._send(Wrote(path))

    def _renamed(self, old: object, new: object, old_folder: int | None, new_folder: int | None) -> None:
        self._wrote(old, old_folder)
        self._wrote(new, new_folder)

    def _mapped(self, descriptor: int, *_: object) -> None:
        with suppress(OSError):
            self._read(self._by_inode.get(os.fstat(descriptor).st_ino), held=True)

    def _opened_database(self, given: object) -> None:
        if isinstance(given, str) and given.startswith("file:"):
            given = unquote(urlsplit(given).path)
        if given not in ("", ":memory:") and (path := _absolute(given)) and self._is_own(path):
            self._send(OpenedDatabase(path, signature_of(path)))

    def _made_scratch_folder(self, given: object) -> None:
        alive = filter(os.path.isdir, self._scratch_folders)
        self._scratch_folders = (*alive, f"{_absolute(given)}{os.sep}")

    def _started(self, command: Any, folder: object = None) -> None:
        given = command if isinstance(command, list | tuple) else [command]
        words = tuple(os.fsdecode(word) for word in given if isinstance(word, str | bytes | os.PathLike))
        self._handed_on |= dict.fromkeys(re.findall(r"[\w.-]+", " ".join(words)), time.time_ns())
        # A script that the agent has just written to a temporary folder is no part of it.
        lasting = tuple(word for word in words if not word.startswith(self._scratch_folders))
        self._send(Started(lasting, _absolute(folder or ".") or "."))

    def _loaded(self, agent: type, parts: Mapping[str, str]) -> None:
        defined = getattr(agent, "negotiator_class", agent)
        roots, packages = list(filter(None, map(_absolute, sys.path))), packages_of(defined)
        self._ownership.add(roots, packages)
        reads = [read for read in dict.fromkeys(self._while_loading or ()) if self._is_own(read.path)]
        self._while_loading = None
        strings = sorted(set(_strings_of(defined))) if parts else []
        self._append(Loaded(reads, roots, packages, dict(parts), strings))

    def _is_own(self, path: str) -> bool:
        return not path.startswith(self._scratch_folders) and self._ownership.owns(path)

    def _send(self, line: Line) -> None:
        if line not in self._sent:
            self._sent.add(line)
            self._append(line)

    def _append(self, line: Line) -> None:
        # A full disk is not the agent's fault, and stops the run by itself.
        with suppress(OSError), self._report.open("ab") as report:
            report.write(f"\n{encode(line)}\n".encode())


def _absolute(given: object) -> str | None:
    """The absolute path, or None for what is no path, such as the number of an open file."""
    if not isinstance(given, str | bytes | os.PathLike):
        return None
    try:
        return os.path.abspath(os.fsdecode(given))  # noqa: PTH100 (Path's keeps "..")
    except (OSError, ValueError):
        return None


def _strings_of(cls: type) -> Iterator[str]:
    """The class's attributes, and its methods' constants, defaults and globals, that could be paths."""
    values = list(vars(cls).values())
    for method in filter(inspect.isfunction, vars(cls).values()):
        values += [*method.__code__.co_consts, *(method.__defaults__ or ())]
        values += map(method.__globals__.get, method.__code__.co_names)
    return (str(value) for value in values if isinstance(value, str | Path) and len(str(value)) < 256)
