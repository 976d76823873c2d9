"""The referee's journal: an append-only file with a JSON line for each batch of records.

A batch reaches the operating system before any message that follows from it is published, so it survives
`kill -9`. It is not synced: after a power cut the run store is the authority, and missing rows are replayed.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus_schemas.play import Ending, Event
from negobus_schemas.requests import Assign
from negobus_schemas.scenario import Scenario

HEADER = b'{"negobus_journal":1}\n'
COMPACT_BYTES = 16 * 2**20


class Began(Struct, array_like=True, tag="began"):
    """`scenario` is the number of a `Known` record, which many negotiations share."""

    id: str
    requester: str
    assign: Assign
    scenario: int


class Known(Struct, array_like=True, tag="scenario"):
    number: int
    scenario: Scenario


class Happened(Struct, array_like=True, gc=False, tag="event"):
    id: str
    event: Event


class Ended(Struct, array_like=True, tag="ended"):
    id: str
    ending: Ending
    silent: int | None


class Closed(Struct, array_like=True, tag="closed"):
    id: str


Record = Began | Known | Happened | Ended | Closed


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = path.with_name(path.name + ".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another referee is using {path}: give this one its own journal") from None
        self.pending: list[Record] = []
        self._scenarios: dict[Scenario, int] = {}
        self._encode = msgspec.json.Encoder().encode
        self._fd = -1
        self._size = self._size_limit = 0

    def read(self) -> Iterator[Record]:
        if not self._path.exists():
            return
        decode = msgspec.json.Decoder(list[Record]).decode
        with self._path.open("rb") as file:
            if file.readline(len(HEADER)) not in (HEADER, b""):
                raise InputError(
                    f"{self._path} is not a journal that this version can read: name another file"
                )
            for line in file:
                if line.endswith(b"\n"):  # a torn last line was never committed, so nothing followed from it
                    yield from decode(line)

    def number(self, scenario: Scenario) -> int:
        """The scenario's number in this file. It is recorded on first use."""
        number = self._scenarios.get(scenario)
        if number is None:
            number = self._scenarios[scenario] = len(self._scenarios)
            self.pending.append(Known(number, scenario))
        return number

    def commit(self) -> None:
        if self.pending:
            self._write(self._encode(self.pending) + b"\n")
            self.pending.clear()

    @property
    def overgrown(self) -> bool:
        return self._size > self._size_limit

    def rewrite(self, live: Iterable[list[Record]]) -> None:
        """Replace the file with just these records. `live` is lazy, and may call `number`."""
        self._scenarios.clear()
        self.pending.clear()
        fresh = self._path.with_name(self._path.name + ".new")
        if self._fd >= 0:
            os.close(self._fd)
        self._fd, self._size = os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 0
        self._write(HEADER)
        for records in live:
            self.pending += records
            self.commit()
        fresh.replace(self._path)
        self._size_limit = COMPACT_BYTES + 4 * self._size

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
        self._lock.close()

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._fd, rest) :]
        self._size += len(data)
