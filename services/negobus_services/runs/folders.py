"""Opens, locks and guards a run's folder, with one clear error for a folder that cannot be used."""

import contextlib
import os
import shutil
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING
from urllib.parse import quote

from negobus.errors import InputError
from negobus.files import FULL_DISK_ERRORS
from negobus_services.system import portable

if TYPE_CHECKING:
    from negobus_services.runs.locking import WriterLock


_CANNOT_OPEN = {
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
    sqlite3.SQLITE_CANTOPEN: "check its permissions, or copy it to a short path on a local disk",
    sqlite3.SQLITE_READONLY: "copy it to a folder that you may write to",
    sqlite3.SQLITE_READONLY_ROLLBACK: "a command on another machine is writing to it, or was killed there",
}


@contextlib.contextmanager
def opening(folder: Path) -> Iterator[None]:
    """A folder that cannot be used is bad input. A full disk is not."""
    try:
        yield
    except OSError as error:
        if error.errno in FULL_DISK_ERRORS:
            raise
        raise InputError(f"cannot open the run in {folder}: {error.strerror}") from None
    except sqlite3.OperationalError as error:
        advice = _CANNOT_OPEN.get(error.sqlite_errorcode) or _CANNOT_OPEN.get(error.sqlite_errorcode & 0xFF)
        if advice is None or shutil.disk_usage(folder).free < 2**16:
            raise
        raise InputError(f"cannot open the run in {folder} ({error}): {advice}") from None


def sqlite_uri(path: PurePath, mode: str) -> str:
    """`Path.as_uri` would name a Windows share's server as the URI's host, and SQLite refuses any host."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"


def keep_private(store: Path) -> None:
    """Close this file and its folder to other users: a run holds both sides' preferences, and its seed.

    A folder that is someone else's, or everyone's as /tmp is, stays as it is. Its files are closed all the same.
    """
    for path in (store.parent, *store.parent.glob(f"{store.name}*")):
        with contextlib.suppress(OSError):  # some disks have no permissions
            mode = path.stat().st_mode
            if portable.is_mine(path) and not mode & stat.S_ISVTX:
                path.chmod(stat.S_IMODE(mode) & ~(stat.S_IRWXG | stat.S_IRWXO))


def undo_cut_write(store: Path) -> None:
    """On a shared disk, a writer that was killed may have left half a transaction, which a reader cannot undo.

    If no other writer is at work, this is one for a moment. SQLite then undoes it.
    """
    if store.with_name(f"{store.name}-journal").exists():
        with contextlib.suppress(InputError, OSError), contextlib.ExitStack() as held:
            held.callback(lock_folder(store).release)
            db = held.enter_context(contextlib.closing(sqlite3.connect(sqlite_uri(store, "rw"), uri=True)))
            db.execute("PRAGMA user_version")


def lock_folder(store: Path) -> "WriterLock":
    """Make and lock the folder of this file."""
    from negobus_services.runs.locking import WriterLock  # slow to load, and readers never need it

    folder = store.parent
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in FULL_DISK_ERRORS:
            raise
        raise InputError(
            f"cannot make the folder {folder} ({error.strerror}): choose another --out"
        ) from None
    for path in (folder, store):
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write to {path}: change its permissions, or choose another --out")
    return WriterLock(store)


def discard(store: Path, folders: Iterable[str], keep_folder: bool) -> None:
    """Remove a store that holds no row, with these folders beside it, so that the same --out can be given again."""
    for name in folders:
        shutil.rmtree(store.parent / name, ignore_errors=True)
    with contextlib.suppress(OSError):  # on a shared disk, the lock's file is open until the writer closes
        for path in sorted(store.parent.glob(f"{store.name}*")):
            path.unlink()
        if not keep_folder:
            store.parent.rmdir()
