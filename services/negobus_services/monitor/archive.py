"""The monitor's reading of a run folder. It keeps no connection open, so the writer can tidy up at its end."""

import asyncio
import contextlib
import sqlite3
import time
from pathlib import Path

from negobus.errors import InputError
from negobus_schemas.watch import Seated
from negobus_services.monitor.record import NegotiationInfo, Record, Secrets
from negobus_services.monitor.tally import Tally
from negobus_services.runs.plan import parse_id
from negobus_services.runs.rows import Row, Trace
from negobus_services.runs.scoring import Scores
from negobus_services.runs.store import FILE_NAME, Store

REST = 100
"""While a run writes, each pass over its rows is followed by a rest this many times as long."""
RECOUNT_SECONDS = 0.5


class Archive:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with Store(folder) as store:
            self.plan, self.id = store.plan, store.meta("id")
        self._tally: Tally | None = None
        self._stamp: object = None
        self._known_at: object = None
        self._rested_at = 0.0
        self._stored, self._recount_at = 0, 0.0
        self._lock = asyncio.Lock()

    def id_of(self, key: str) -> int | None:
        """The id in this run of the negotiation that a referee knows by `key`."""
        run, _, number = key.rpartition("-")
        return self.id_in(number) if run == self.id else None

    def id_in(self, text: str) -> int | None:
        id = parse_id(text)
        return id if id is not None and id < self.plan.size else None

    def names(self, organiser: bool) -> list[str]:
        """What to call the entrants. A title may hold parameters, which are not for spectators."""
        return [entrant.title if organiser else entrant.name for entrant in self.plan.settings.entrants]

    async def tally(self, hurry: bool) -> Tally:
        """Of the rows as they are or, unless there is a `hurry`, as they lately were."""
        async with self._lock:
            stamp = self._last_change()
            if self._tally is None or (
                stamp != self._stamp and (hurry or time.monotonic() > self._rested_at)
            ):
                await asyncio.to_thread(self._retally, stamp)
            return self._tally or Tally(self.plan, ())

    async def stored(self) -> int:
        """How many rows there are. It takes far less than a tally, and so keeps up with a large run."""
        if time.monotonic() > self._recount_at:
            self._recount_at = time.monotonic() + RECOUNT_SECONDS
            await asyncio.to_thread(self._recount)
        return self._stored

    def rows(self, ids: list[int]) -> list[Row]:
        with _unless_unreadable(), Store(self.folder) as store:
            store.plan = self.plan  # or it would read all the scenarios again
            return [store.row(id) for id in ids]
        return []

    def record(self, id: int) -> Record | None:
        """None unless the negotiation is stored."""
        with _unless_unreadable(), Store(self.folder) as store:
            store.plan = self.plan
            return self._record(store.row(id), store.trace(id))
        return None

    def is_replaced(self) -> bool:
        """Whether another run has taken the folder, or other entrants the run."""
        if (stamp := self._last_change()) != self._known_at:
            with _unless_unreadable(), Store(self.folder) as store:
                if (store.meta("id"), store.settings) != (self.id, self.plan.settings):
                    return True
                self._known_at = stamp
        return False

    def _record(self, row: Row, trace: Trace) -> Record:
        planned = self.plan[row.id]
        scenario = self.plan.scenarios[planned.scenario]
        root, referee, first, second = trace.route or (None, "", "", "")
        cast = row.profiles, (first, second), planned.terms
        seated = Seated(trace.wire_id, f"{self.id}-{row.id}", scenario.name, scenario.issues, *cast)
        info = NegotiationInfo(seated, root, referee, Secrets(scenario, planned.seats))
        scores = Scores(row.advantages, row.distance_to_pareto, row.distance_to_nash)
        return Record(info, trace.events, trace.ending, scores)

    def _retally(self, stamp: object) -> None:
        began = time.thread_time()
        with _unless_unreadable(), Store(self.folder) as store:
            if store.meta("id") == self.id:
                self._tally, self._stamp = Tally(self.plan, store.timed_rows()), stamp
        self._rested_at = time.monotonic() + REST * (time.thread_time() - began)

    def _recount(self) -> None:
        began = time.thread_time()
        with _unless_unreadable(), Store(self.folder) as store:
            self._stored = store.count()
        self._recount_at += REST * (time.thread_time() - began)

    def _last_change(self) -> object:
        with contextlib.suppress(OSError):
            files = (path.stat() for path in self.folder.glob(f"{FILE_NAME}*") if "-shm" not in path.name)
            return sorted((file.st_mtime_ns, file.st_size) for file in files)
        return None


def _unless_unreadable() -> contextlib.suppress:
    """A row may not be stored yet, a writer may hold the file for a moment, or the folder may have gone."""
    return contextlib.suppress(InputError, sqlite3.OperationalError)
