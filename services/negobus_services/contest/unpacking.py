"""Copies a team's file, folder or zip into a folder of our own, within limits. Nothing in it is run."""

import errno
import hashlib
import os
import stat
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple

from negobus.errors import InputError
from negobus.files import FULL_DISK_ERRORS, unpacks_within_bounds

MANIFEST, REQUIREMENTS = "negobus.toml", "requirements.txt"
MAX_MB = 100
MAX_FILES = 5_000
MAX_DEPTH = 50
CHUNK = 2**20

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
_VENV_MARK = "pyvenv.cfg"
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
"""Python keeps each byte of a file's name that is not UTF-8 as one of these code points."""
_CAUSED_BY_A_TEAM = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, None)
"""Errors that the names or the damage in a zip bring about."""


class Unreadable(InputError):
    """This machine did not let us read a submission, so nothing is known of what it holds."""


class _File(NamedTuple):
    path: PurePosixPath
    open: Callable[[], IO[bytes]]


def is_clutter(name: str) -> bool:
    """What editors, git and operating systems leave behind."""
    return name.startswith(".") or name in _CLUTTER


def as_text(name: str) -> str:
    """A file's name that can be stored and sent. What is not UTF-8 in it is taken for Latin-1."""
    return name.translate(_STRAY_BYTES)


def unpack(source: Path, target: Path) -> str:
    """Copy the submission into a folder, and give a digest of its files' names and contents."""
    try:
        with ExitStack() as closing:
            return _copy(_files(source, closing), target)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError(f"its zip cannot be read ({error}): make it again") from None
    except OSError as error:
        if error.errno in FULL_DISK_ERRORS:  # ours, not the team's
            raise
        kind = InputError if error.errno in _CAUSED_BY_A_TEAM else Unreadable
        raise kind(f"its files cannot be read or copied: {error.strerror}") from None


def files_in(source: Path) -> list[Path]:
    """The files of a submission that `unpack` reads."""
    return [source / file.path for file in _limited(_in_folder(source))] if source.is_dir() else [source]


def zips_with_code(top: Path) -> list[Path]:
    """The zips below `top` that hold a Python file, a manifest or another zip. A damaged one may, so it counts."""

    def holds_code(path: Path) -> bool:
        try:
            with zipfile.ZipFile(path) as archive:
                return any(name.lower().endswith((".py", MANIFEST, ".zip")) for name in archive.namelist())
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            return True

    zips = (path for path in sorted(top.rglob("*")) if path.suffix.lower() == ".zip" and path.is_file())
    return list(filter(holds_code, zips))


def _files(source: Path, closing: ExitStack) -> list[_File]:
    if source.is_dir():
        files = _limited(_in_folder(source))
        # Moodle and the like give each team a folder, which holds the zip that it sent.
        if len(files) != 1 or files[0].path.suffix.lower() != ".zip":
            return files
        source /= files[0].path
    if source.suffix.lower() == ".zip":
        return _limited(_in_zip(closing.enter_context(zipfile.ZipFile(source))))
    return [_File(PurePosixPath(source.name), partial(_open, source))]


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _limited(files: Iterator[_File]) -> list[_File]:
    found = list(islice(files, MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise InputError(f"it holds more than the limit of {MAX_FILES:,} files")
    return sorted(found, key=lambda file: file.path)


def _check_depth(folder: PurePath) -> None:
    if len(folder.parts) > MAX_DEPTH:
        raise InputError(f"its folders are nested deeper than the limit of {MAX_DEPTH}")


def _in_folder(top: Path) -> Iterator[_File]:
    """The files below `top`. Links are left out, since one could lead to another team's files."""
    for folder, folders, names in os.walk(top, onerror=_raise):
        folders[:] = [n for n in folders if not (is_clutter(n) or Path(folder, n, _VENV_MARK).exists())]
        _check_depth(Path(folder).relative_to(top))
        for path in (Path(folder, name) for name in names if not is_clutter(name)):
            if stat.S_ISREG(path.lstat().st_mode):
                yield _File(PurePosixPath(path.relative_to(top)), partial(_open, path))


def _raise(error: OSError) -> None:
    raise error


def _in_zip(archive: zipfile.ZipFile) -> Iterator[_File]:
    # Some Windows programs write backslashes.
    entries = [(PurePosixPath(entry.filename.replace("\\", "/")), entry) for entry in archive.infolist()]
    entries = [(path, entry) for path, entry in entries if path.parts]
    venvs = {path.parent for path, _ in entries if path.name == _VENV_MARK and len(path.parts) > 1}
    for path, entry in entries:
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"its zip holds {entry.filename!r:.100}, which leads outside its folder")
        if entry.filename.endswith(("/", "\\")) or stat.S_ISLNK(entry.external_attr >> 16):
            continue
        if any(map(is_clutter, path.parts)) or not venvs.isdisjoint(path.parents):
            continue
        _check_depth(path.parent)
        if entry.flag_bits & 1:
            raise InputError("its zip has a password: make it again without one")
        if not unpacks_within_bounds(entry):
            raise InputError(
                "its zip is compressed in an unusual way: make it again with Deflate, the default"
            )
        yield _File(path, partial(archive.open, entry))


def _copy(files: list[_File], target: Path) -> str:
    """Copy the files, and give their digest. Bytes are counted as they arrive, because a zip can misstate sizes."""
    digest, left = hashlib.sha256(), MAX_MB * 2**20
    for file in files:
        path = target / as_text(str(_usual_case(file.path)))
        path.parent.mkdir(parents=True, exist_ok=True)
        with file.open() as source, path.open("wb") as copy:
            while chunk := source.read(CHUNK):
                if (left := left - len(chunk)) < 0:
                    raise InputError(f"it holds more than the limit of {MAX_MB} MB")
                copy.write(chunk)
                digest.update(chunk)
        _make_script_runnable(path)
        digest.update(b"\0%b\0%d\0" % (os.fsencode(file.path), left))
    return digest.hexdigest()[:16]


def _make_script_runnable(path: Path) -> None:
    """Remove a Windows editor's line ends and byte order mark from a script, since a shell would misread them."""
    with path.open("rb") as file:
        start = file.read(len(BOM_UTF8) + 2).removeprefix(BOM_UTF8)
    # A program such as an executable jar may begin as a script, and go on in binary.
    if (path.suffix.lower() == ".sh" or start.startswith(b"#!")) and b"\0" not in (text := path.read_bytes()):
        path.write_bytes(text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n"))


def _usual_case(path: PurePosixPath) -> PurePosixPath:
    """Lower the case of names such as Requirements.txt or agent.PY, which work on Windows and macOS."""
    if path.name.lower() in (MANIFEST, REQUIREMENTS):
        return path.with_name(path.name.lower())
    return path.with_suffix(".py") if path.suffix.lower() == ".py" else path


def open_to_all(folder: Path) -> None:
    """Let anyone read and run the files: the sandbox may have another user, and a zip often loses execute bits."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
