"""The run store: one SQLite file that holds a run's settings, scenarios, results and traces."""

import contextlib
import fcntl
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from negobus.errors import InputError
from negobus_schemas.scenario import Scenario
from negobus_services.plan import Plan
from negobus_services.rows import Row, Trace
from negobus_services.settings import Settings

FORMAT = 1
FILE_NAME = "run.sqlite"
_APPLICATION_ID = int.from_bytes(b"NBUS")
_TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE scenarios (position INTEGER PRIMARY KEY, scenario TEXT NOT NULL);
CREATE TABLE results (id INTEGER PRIMARY KEY, row TEXT NOT NULL, think0 REAL NOT NULL, think1 REAL NOT NULL);
CREATE TABLE traces (id INTEGER PRIMARY KEY, trace BLOB NOT NULL, checksum INTEGER NOT NULL);
"""

_encode = msgspec.json.Encoder().encode
_decode_row = msgspec.json.Decoder(Row).decode
_decode_trace = msgspec.json.Decoder(Trace).decode


class TimedRow(NamedTuple):
    """A row, and the seconds that each seat spent thinking."""

    row: Row
    think: tuple[float, float]


class Store:
    """Reads a run folder, also while its one writer is at work."""

    def __init__(self, folder: Path, mode: str = "ro") -> None:
        self.folder = folder
        path = folder / FILE_NAME
        if not path.is_file():
            raise InputError(f"{folder} is not a run: name the folder that was given as --out")
        try:
            self._db = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode={mode}", uri=True, check_same_thread=False
            )
            ours = self._db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path} is damaged or is not a run store ({error}): name another folder"
            ) from None
        if not ours:
            raise InputError(f"{path} is not a negobus run store: name another folder")
        if version > FORMAT:
            raise InputError(
                f"{path} has format {version}, and this negobus reads up to {FORMAT}: upgrade it"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @cached_property
    def settings(self) -> Settings:
        return msgspec.json.decode(self.meta("settings") or "", type=Settings)

    @cached_property
    def scenarios(self) -> list[Scenario]:
        texts = self._db.execute("SELECT scenario FROM scenarios ORDER BY position")
        return [msgspec.json.decode(text, type=Scenario) for (text,) in texts]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.settings, self.scenarios)

    def meta(self, key: str) -> str | None:
        found = self._db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return None if found is None else str(found[0])

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM results").fetchone()[0])

    def count_faults(self) -> int:
        query = "SELECT count(*) FROM results WHERE json_extract(row, '$.ending') = 'fault'"
        return int(self._db.execute(query).fetchone()[0])

    def ids(self) -> Iterator[int]:
        return (id for (id,) in self._db.execute("SELECT id FROM results ORDER BY id"))

    def rows(self) -> Iterator[Row]:
        return (timed.row for timed in self.timed_rows())

    def timed_rows(self) -> Iterator[TimedRow]:
        for text, *think in self._db.execute("SELECT row, think0, think1 FROM results ORDER BY id"):
            yield TimedRow(_decode_row(text), (think[0], think[1]))

    def row(self, id: int) -> Row:
        return _decode_row(self._one("SELECT row FROM results WHERE id = ?", id))

    def trace(self, id: int) -> Trace:
        return _decode_trace(zlib.decompress(self._one("SELECT trace FROM traces WHERE id = ?", id)))

    def trace_is_intact(self, id: int) -> bool:
        packed, checksum = self._db.execute(
            "SELECT trace, checksum FROM traces WHERE id = ?", (id,)
        ).fetchone()
        return bool(zlib.crc32(packed) == checksum)

    def _one(self, query: str, id: int) -> bytes:
        found = self._db.execute(query, (id,)).fetchone() if 0 <= id < self.plan.size else None
        if found is None:
            raise InputError(
                f"{self.folder} holds no negotiation {id}: `negobus results {self.folder} --json` lists the ids"
            )
        value: bytes = found[0]
        return value


class Writer(Store):
    """The one writer of a run. It creates the store if the folder is new or empty."""

    def __init__(self, folder: Path, settings: Settings, scenarios: Sequence[Scenario]) -> None:
        self._lock = _lock_folder(folder)
        try:
            self.created = not (folder / FILE_NAME).exists()
            if self.created:
                _create(folder, settings, scenarios)
            super().__init__(folder, "rw")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except BaseException:
            os.close(self._lock)
            raise

    def set_meta(self, key: str, value: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    def add(self, results: Iterable[tuple[Row, Trace]]) -> None:
        """Store all of these or none. A second row under one id is an error."""
        with self._db:
            for row, trace in results:
                think = trace.think()
                self._db.execute(
                    "INSERT INTO results VALUES (?, ?, ?, ?)", (row.id, _encode(row).decode(), *think)
                )
                packed = zlib.compress(_encode(trace), 1)
                self._db.execute("INSERT INTO traces VALUES (?, ?, ?)", (row.id, packed, zlib.crc32(packed)))

    def remove(self, ids: Iterable[int], meta: Mapping[str, str | None]) -> None:
        """Drop these rows and set these values, all or nothing. None unsets a value."""
        with self._db:
            for id in ids:
                self._db.execute("DELETE FROM results WHERE id = ?", (id,))
                self._db.execute("DELETE FROM traces WHERE id = ?", (id,))
            for key, value in meta.items():
                self._db.execute("DELETE FROM meta WHERE key = ?", (key,))
                if value is not None:
                    self._db.execute("INSERT INTO meta VALUES (?, ?)", (key, value))

    def close(self) -> None:
        # Out of WAL mode the run is one file that opens on a read-only disk. A reader may prevent it.
        with contextlib.suppress(sqlite3.OperationalError):
            self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        super().close()
        os.close(self._lock)


def _lock_folder(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"cannot make the folder {folder} ({error.strerror}): choose another --out"
        ) from None
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise InputError(
            f"another command is writing to {folder}: wait for it, or choose another --out"
        ) from None
    return lock


def _create(folder: Path, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    """Build the store under another name, so that a kill leaves a whole one or none."""
    draft = folder / f"{FILE_NAME}.draft"
    if any(path != draft for path in folder.iterdir()):
        raise InputError(f"{folder} holds files that are not a run: choose a new or empty folder for --out")
    draft.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(draft)) as db:
        db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {_APPLICATION_ID}; "
            f"PRAGMA user_version = {FORMAT}; BEGIN; {_TABLES}"
        )
        meta = {"settings": _encode(settings).decode(), "id": secrets.token_hex(4)}
        db.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
        db.executemany(
            "INSERT INTO scenarios VALUES (?, ?)", enumerate(_encode(s).decode() for s in scenarios)
        )
        db.commit()
    draft.replace(folder / FILE_NAME)
