"""What a run's SQLite file is made of: its tables, and the bytes of a negotiation. `store` reads and writes it."""

import contextlib
import secrets
import sqlite3
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from isal import isal_zlib

from negobus.errors import InputError
from negobus.files import DRAFT, drafting
from negobus_schemas.scenario import Scenario
from negobus_services.runs import recordings
from negobus_services.runs.rows import Row, Trace
from negobus_services.runs.settings import Settings

FORMAT = 3
"""The format that is written. Format 1 has the same tables with fewer settings and events, and reads alike."""
APPLICATION_ID = int.from_bytes(b"NBUS")
_TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE scenarios (position INTEGER PRIMARY KEY, scenario TEXT NOT NULL);
CREATE TABLE results (id INTEGER PRIMARY KEY, row TEXT NOT NULL, {think});
CREATE TABLE traces (id INTEGER PRIMARY KEY, trace BLOB NOT NULL, checksum INTEGER NOT NULL);
"""
"""`results` has a column of thinking time for each seat."""

RECORDING = "recording"
"""The key that a recording has in place of its settings."""

_encode = msgspec.json.Encoder().encode
_encode_trace = msgspec.json.Encoder(enc_hook=lambda written_offers: written_offers.json).encode
_decode_trace = msgspec.json.Decoder(Trace).decode


class Packed(NamedTuple):
    """A negotiation as a store holds it. It can be added to another store of the same plan without being decoded."""

    id: int
    row: str
    think: tuple[float, ...]
    trace: bytes
    checksum: int

    @classmethod
    def of(cls, row: Row, trace: Trace) -> "Packed":
        packed = isal_zlib.compress(_encode_trace(trace), 1)  # zlib's format, six times as fast
        return cls(row.id, _encode(row).decode(), trace.think, packed, zlib.crc32(packed))


def think_columns(seats: int) -> list[str]:
    return [f"think{seat}" for seat in range(seats)]


@cache
def insert_for(seats: int) -> str:
    return f"INSERT INTO results (id, row, {', '.join(think_columns(seats))}) VALUES (?, ?{', ?' * seats})"


def checked_packed(id: int, row: str, trace: bytes | None, checksum: int, *think: float) -> Packed:
    if trace is None or not checksum_matches(trace, checksum):
        raise ValueError(f"the trace of negotiation {id} is missing or has been altered")
    return Packed(id, row, think, trace, checksum)


def unpack_trace(packed: bytes) -> Trace:
    return _decode_trace(zlib.decompress(packed))


def checksum_matches(packed: bytes, checksum: int) -> bool:
    return zlib.crc32(packed) == checksum


def create(path: Path, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    """Build the store under another name, so that a kill leaves a whole one or none."""
    folder = path.parent
    if any(other.name not in (path.name + DRAFT, f"{path.name}.lock") for other in folder.iterdir()):
        raise InputError(f"{folder} holds files that are not a run: choose a new or empty folder for --out")
    think = ", ".join(f"{name} REAL NOT NULL DEFAULT 0" for name in think_columns(settings.seats))
    tables = _TABLES.format(think=think) + (recordings.TABLES if settings.recorded else "")
    # SQLite gives its other files the same permissions as this one.
    with drafting(path, private=True) as draft, contextlib.closing(sqlite3.connect(draft)) as db:
        db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {APPLICATION_ID}; BEGIN; {tables}"
        )
        db.execute("INSERT INTO meta VALUES ('id', ?)", (secrets.token_hex(4),))
        write_plan(db, settings, scenarios)
        if settings.recorded:  # it has no settings of its own, so their place says what it is
            db.execute("UPDATE meta SET key = ?, value = 'true' WHERE key = 'settings'", (RECORDING,))
        db.commit()


def write_plan(db: sqlite3.Connection, settings: Settings, scenarios: Sequence[Scenario]) -> None:
    db.execute("REPLACE INTO meta VALUES ('settings', ?)", (_encode(settings.flat()).decode(),))
    db.execute("DELETE FROM scenarios")
    db.executemany("INSERT INTO scenarios VALUES (?, ?)", enumerate(_encode(s).decode() for s in scenarios))
    mark_format(db)


def mark_format(db: sqlite3.Connection) -> None:
    """A store of format 1 gets today's once it is written to, since its own release might misread what is added."""
    if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
        db.execute(f"PRAGMA user_version = {FORMAT}")
