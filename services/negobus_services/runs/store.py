"""The run store: one SQLite file that holds a run's settings, scenarios, results and traces."""

import contextlib
import json
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from negobus.errors import InputError, check_format
from negobus_schemas.scenario import Scenario
from negobus_services.runs import store_format
from negobus_services.runs.folders import keep_private, lock_folder, opening, sqlite_uri, undo_cut_write
from negobus_services.runs.plan import Plan
from negobus_services.runs.recordings import Entry, RecordedIds, RecordedPlan, RecordedRow
from negobus_services.runs.rows import Row, Trace, with_shares
from negobus_services.runs.settings import Settings
from negobus_services.runs.store_format import Packed

BUSY_SECONDS = 5.0
PAGE = 2048
"""Rows are read this many at a time. No lock is held between pages, so a slow reader holds up no writer."""
FILE_NAME = "run.sqlite"
ORIGIN = "origin"
_STOPPED_AFTER = "stopped after scenarios"
_FAULTED = "json_extract(row, '$.fault') IS NOT NULL"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode
_decode_scenario = msgspec.json.Decoder(Scenario).decode
_decode_entry = msgspec.json.Decoder(Entry).decode


class Damaged(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged or is not a run store ({cause}): name another folder")
        self.cause = cause


class TimedRow(NamedTuple):
    """A row, and the seconds that each seat spent thinking."""

    row: Row
    think: tuple[float, ...]


class Store:
    """Reads a run folder, also while its one writer is at work."""

    def __init__(self, folder: Path, mode: str = "ro") -> None:
        self.folder = folder
        path = folder / FILE_NAME
        with opening(folder), self._reporting_damage():
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                path.stat()  # from Python 3.14 on, `is_file` hides why it cannot look
            if not path.is_file():
                raise InputError(f"{folder} is not a run: name the folder that was given as --out")
            undo_cut_write(path)
            self._db = sqlite3.connect(
                sqlite_uri(path.resolve(), mode),
                timeout=BUSY_SECONDS,
                uri=True,
                check_same_thread=False,
            )
            ours = self._db.execute("PRAGMA application_id").fetchone()[0] == store_format.APPLICATION_ID
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if not ours:
            raise InputError(f"{path} is not a negobus run store: name another folder")
        check_format(path, version, store_format.FORMAT)
        self.revision = self.meta("revision")
        """Changes whenever stored rows are dropped or renumbered, or the plan grows."""
        self.is_recording = self.meta(store_format.RECORDING) is not None
        self.row_type = RecordedRow if self.is_recording else Row
        self._decode_row: Callable[[str], Row] = msgspec.json.Decoder(self.row_type).decode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @cached_property
    def settings(self) -> Settings:
        if self.is_recording:
            return self.plan.settings
        text = self.meta("settings") or ""
        with self._reporting_damage(ValueError):
            return decode_settings(text)

    @cached_property
    def scenarios(self) -> list[Scenario]:
        return list(self._read(_decode_scenario, "SELECT scenario FROM scenarios ORDER BY position"))

    @cached_property
    def plan(self) -> Plan:
        """If the run stopped early, its plan covers only the scenarios that were played.

        A recording's covers what is stored by now, and this store gives no row that is added later.
        """
        if self.is_recording:
            ids = RecordedIds(self._scan(lambda _, *both: both, "id, scenario, agents", table="entries"))
            vars(self).pop("scenarios", None)  # these ids may need some that were not there before
            return RecordedPlan(ids, self.scenarios, partial(_entries_in, self.folder))
        with self._reporting_damage(ValueError):
            played = int(self.meta(_STOPPED_AFTER) or len(self.scenarios))
        return Plan(self.settings, self.scenarios[:played])

    @property
    def stopped(self) -> bool:
        """Whether --stop-early ended the run before its last scenario."""
        return len(self.plan.scenarios) < len(self.scenarios)

    def meta(self, key: str) -> str | None:
        return next(self._read(str, "SELECT value FROM meta WHERE key = ?", key), None)

    def meta_as(self, key: str, kind: type[T]) -> T:
        """The JSON object under this key, or an empty one. Unlike msgspec, `json` takes a path that is not Unicode."""
        try:
            return msgspec.convert(json.loads(self.meta(key) or "{}"), kind)
        except ValueError as error:
            raise Damaged(self.folder, f"{error!s:.200}") from None

    def origin(self) -> dict[str, Any]:
        """What the run's command named beside its settings, such as the scenarios' paths."""
        return self.meta_as(ORIGIN, dict[str, Any])

    def count(self) -> int:
        return next(self._read(int, "SELECT count(*) FROM results"))

    def count_faults(self) -> int:
        return next(self._read(int, f"SELECT count(*) FROM results WHERE {_FAULTED}"))

    def faulted_rows(self) -> Iterator[TimedRow]:
        return self._timed_rows(_FAULTED)

    def ids(self) -> Iterator[int]:
        return self._scan(int, "id", self._in_plan())

    def ids_named(self, text: str) -> Iterator[int]:
        """The ids in a recording whose key, group or requester has this text in it."""
        names = "lower(key || ' ' || requester || ' ' || coalesce(group_key, ''))"
        return self._read(int, f"SELECT id FROM entries WHERE instr({names}, lower(?))", text)

    def entries(self, ids: range) -> list[Entry]:
        query = "SELECT entry FROM entries WHERE id >= ? AND id < ? ORDER BY id"
        return list(self._read(_decode_entry, query, ids.start, ids.stop))

    def rows(self) -> Iterator[Row]:
        return (timed.row for timed in self.timed_rows(shares=True))

    def timed_rows(self, shares: bool = False) -> Iterator[TimedRow]:
        """Rows that were stored without `surplus_shares` get them only with `shares`, since that can take long."""
        rows = self._timed_rows("true")
        return (TimedRow(self._with_shares(row), think) for row, think in rows) if shares else rows

    def row(self, id: int) -> Row:
        return self._with_shares(self._one(self._decode_row, "SELECT row FROM results WHERE id = ?", id))

    def trace(self, id: int) -> Trace:
        return self._one(store_format.unpack_trace, "SELECT trace FROM traces WHERE id = ?", id)

    def packed(self, start: int, stop: int) -> Iterator[Packed]:
        """In the order of their ids, from `start` to before `stop`. The store is locked for reading meanwhile."""
        columns = ", ".join(
            ["id", "row", "trace", "checksum", *store_format.think_columns(self.settings.seats)]
        )
        query = (
            f"SELECT {columns} FROM results LEFT JOIN traces USING (id) WHERE id >= ? AND id < ? ORDER BY id"
        )
        return self._read(store_format.checked_packed, query, start, stop)

    def trace_is_intact(self, id: int) -> bool:
        return self._one(store_format.checksum_matches, "SELECT trace, checksum FROM traces WHERE id = ?", id)

    def _with_shares(self, row: Row) -> Row:
        if row.surplus_shares:
            return row
        with self._reporting_damage(ValueError, IndexError):
            return with_shares(self.plan, row)

    def _timed_rows(self, condition: str) -> Iterator[TimedRow]:
        columns = ", ".join(["id", "row", *store_format.think_columns(self.settings.seats)])
        return self._scan(
            partial(_timed_row, self._decode_row), columns, f"{condition} AND {self._in_plan()}"
        )

    def _in_plan(self) -> str:
        """A condition on a row. A recording grows while it is read."""
        return f"id < {self.plan.size}" if self.is_recording else "true"

    def _one(self, decode: Callable[..., T], query: str, id: int) -> T:
        found = next(self._read(decode, query, id), None) if 0 <= id < self.plan.size else None
        if found is None:
            raise InputError(
                f"{self.folder} holds no negotiation {id}: `negobus results {self.folder} --json` lists the ids"
            )
        return found

    def _scan(
        self, decode: Callable[..., T], columns: str, condition: str = "true", table: str = "results"
    ) -> Iterator[T]:
        """A table's lines in the order of their ids. The first of the columns must be the id."""
        query = f"SELECT {columns} FROM {table} WHERE id >= ? AND {condition} ORDER BY id LIMIT {PAGE}"
        start = -(2**63)
        with self._reporting_damage(ValueError, TypeError):
            while True:
                page = self._db.execute(query, (start,)).fetchall()
                if self.meta("revision") != self.revision:
                    raise InputError(
                        f"{self.folder} was extended or changed while it was read: read it again"
                    )
                yield from starmap(decode, page)
                if len(page) < PAGE:
                    return
                start = page[-1][0] + 1

    def _read(self, decode: Callable[..., T], query: str, *values: object) -> Iterator[T]:
        with self._reporting_damage(ValueError, TypeError, zlib.error):
            yield from starmap(decode, self._db.execute(query, values))

    @contextlib.contextmanager
    def _reporting_damage(self, *undecodable: type[Exception]) -> Iterator[None]:
        """Turn a corrupt file's errors into Damaged. A busy file or a full disk keeps sqlite3's own error."""
        errors: tuple[type[Exception], ...] = (sqlite3.DatabaseError, *undecodable)
        try:
            yield
        except errors as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
                raise
            raise Damaged(self.folder / FILE_NAME, f"{error!s:.200}") from None


class Writer(Store):
    """The one writer of a run. It creates the store if the folder is new or empty."""

    def __init__(self, folder: Path, settings: Settings, scenarios: Sequence[Scenario]) -> None:
        with opening(folder):
            self._lock = lock_folder(folder / FILE_NAME)
        try:
            with opening(folder):
                self.created = not (folder / FILE_NAME).exists()
                if self.created:
                    store_format.create(folder / FILE_NAME, settings, scenarios)
                super().__init__(folder, "rw")
                if self.is_recording != settings.recorded:
                    super().close()
                    held = "a recorder's run" if self.is_recording else "a run that no recorder made"
                    raise InputError(f"{folder} holds {held}: choose another --out")
                keep_private(folder / FILE_NAME)
                with self._reporting_damage():
                    self._db.executescript(self._lock.pragmas)
        except BaseException:
            self._lock.release()
            raise

    @property
    def tentative(self) -> bool:
        """Whether there are changes that closing the store will undo, unless `confirm` is called first."""
        return self._db.in_transaction

    def set_meta(self, key: str, value: str) -> None:
        with self._reporting_damage(), contextlib.nullcontext() if self.tentative else self._db:
            self._db.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    def set_origin(self, origin: Mapping[str, Any]) -> None:
        self.set_meta(ORIGIN, json.dumps(origin))  # msgspec refuses a path that is not Unicode

    def add(self, results: Iterable[tuple[Row, Trace]]) -> None:
        """Store all of these or none. A second row under one id is an error."""
        self.add_packed(starmap(Packed.of, results))

    def add_packed(self, results: Iterable[Packed]) -> None:
        with self._reporting_damage(), self._db:
            store_format.mark_format(self._db)
            for id, row, think, trace, checksum in results:
                self._db.execute(store_format.insert_for(len(think)), (id, row, *think))
                self._db.execute("INSERT INTO traces VALUES (?, ?, ?)", (id, trace, checksum))

    def remove(self, ids: Iterable[int]) -> None:
        """Drop these rows. The change is `tentative`."""
        with self._reporting_damage():
            for id in ids:
                self._db.execute("DELETE FROM results WHERE id = ?", (id,))
                self._db.execute("DELETE FROM traces WHERE id = ?", (id,))

    def renumber(self, change: Callable[[Row], Row]) -> None:
        """Put `change(row)` in each row's place, tentatively. If its id is another, the trace moves with it."""
        with self._reporting_damage():
            # Rows first move below 0, where they are out of each other's way and behind the scan.
            for row in self.rows():
                if (new := change(row)) != row:
                    moved, text = ~new.id, _encode(new).decode()
                    self._db.execute("UPDATE results SET id = ?, row = ? WHERE id = ?", (moved, text, row.id))
                    self._db.execute("UPDATE traces SET id = ? WHERE id = ?", (moved, row.id))
            for table in ("results", "traces"):
                self._db.execute(f"UPDATE {table} SET id = ~id WHERE id < 0")

    def replan(
        self, settings: Settings, scenarios: Sequence[Scenario], meta: Mapping[str, str | None]
    ) -> None:
        """Store other settings, scenarios and values, tentatively. None unsets a value."""
        self.revision = secrets.token_hex(4)
        with self._reporting_damage():
            for key, value in {_STOPPED_AFTER: None, **meta, "revision": self.revision}.items():
                self._db.execute("DELETE FROM meta WHERE key = ?", (key,))
                if value is not None:
                    self._db.execute("INSERT INTO meta VALUES (?, ?)", (key, value))
            store_format.write_plan(self._db, settings, scenarios)
        self.settings, self.scenarios = settings, list(scenarios)
        vars(self).pop("plan", None)

    def stop_after(self, scenarios: int) -> None:
        """End the run with its first scenarios. Any rows of later ones go, as if they were never planned."""
        self.remove([id for id in self.ids() if self.plan.scenario_of(id) >= scenarios])
        self.replan(self.settings, self.scenarios, {_STOPPED_AFTER: str(scenarios)})
        self.confirm()

    def purge(self) -> None:
        """Write the file anew, so that nothing which was removed or replaced is left in it or in its log."""
        self._db.execute("VACUUM")
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise InputError(f"another program is reading {self.folder}: close it, and do this again")

    def confirm(self) -> None:
        self._db.commit()

    def close(self) -> None:
        # Leave WAL mode, unless a reader prevents it, so that the run is one file and opens on a read-only disk.
        with contextlib.suppress(sqlite3.DatabaseError):
            self._db.rollback()
            self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        super().close()
        self._lock.release()


def decode_settings(text: str | bytes) -> Settings:
    return Settings.from_flat(**msgspec.json.decode(text, type=dict[str, Any]))


def _entries_in(folder: Path, ids: range) -> list[Entry]:
    """It opens the store anew, since a plan may outlive the store that made it."""
    with Store(folder) as store:
        return store.entries(ids)


def _timed_row(decode: Callable[[str], Row], _id: int, text: str, *think: float) -> TimedRow:
    row = decode(text)
    return TimedRow(row, think[: len(row.agents)])
