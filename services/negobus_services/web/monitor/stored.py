"""Reads a run's folder for the monitor.

Each read opens the store and closes it again, so that the run can merge its write-ahead log when it ends.
"""

import asyncio
import contextlib
import sqlite3
import time
from pathlib import Path

from negobus.errors import InputError
from negobus.preferences.scoring import KnownScores
from negobus.rules.negotiation import positions
from negobus.rules.protocol import terms_under
from negobus_schemas.watch import Seated
from negobus_services.analysis import caveats
from negobus_services.analysis.forfeits import forfeited
from negobus_services.analysis.traces.logs import LogLine, log_lines
from negobus_services.analysis.wording import close_calls
from negobus_services.runs.plan import parse_id
from negobus_services.runs.recordings import RecordedRow
from negobus_services.runs.rows import Row, Trace
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.web.monitor.record import NegotiationInfo, PrivateInfo, Record
from negobus_services.web.monitor.summary import RunSummary

PAUSE_FACTOR = 100
"""After reading all rows of a live run, wait this many times as long, to leave the CPU to the run."""
RECORDING_PAUSE_FACTOR = 10
"""A recording never ends, so no later look makes up for a stale one."""
RECOUNT_SECONDS = 0.5


class StoredRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with Store(folder) as store:
            self.plan, self.id, self._identity = store.plan, store.meta("id"), _identity(store)
            self.stopped_early, self.is_recording = store.stopped, store.is_recording
        self.remarks: list[str] = []
        """For the organiser, under the leaderboard of the latest summary."""
        self._summary: RunSummary | None = None
        self._summarised_change: object = None
        self._checked_change: object = None
        self._summarise_at = 0.0
        self._stored, self._recount_at = 0, 0.0
        self._lock = asyncio.Lock()

    def id_of(self, key: str) -> int | None:
        """The id in this run of the negotiation that a referee knows by `key`."""
        run, _, number = key.rpartition("-")
        return self.id_in(number) if run == self.id else None

    def id_in(self, text: str) -> int | None:
        id = parse_id(text)
        return id if id is not None and id < self.plan.size else None

    async def find(self, text: str) -> int | None:
        """As `id_in`. A recording's plan is read again if the id may have been added since."""
        if self.is_recording and parse_id(text) is not None and self.id_in(text) is None:
            await self.summary(fresh=True)
        return self.id_in(text)

    def ids_named(self, word: str) -> list[int]:
        """The negotiations whose key, group or requester has this word in it. Only a recording has any."""
        with _unless_unreadable(), self._open() as store:
            return list(store.ids_named(word)) if self.is_recording else []
        return []

    def names(self, organiser: bool) -> list[str]:
        """What to call the entrants. A title may hold parameters, which are not for spectators."""
        return [entrant.title if organiser else entrant.name for entrant in self.plan.settings.entrants]

    async def summary(self, fresh: bool) -> RunSummary:
        """With `fresh`, a summary of the rows as they are now. Without, a recent one may be reused."""
        async with self._lock:
            change = self._last_change()
            if self._summary is None or (
                change != self._summarised_change and (fresh or time.monotonic() > self._summarise_at)
            ):
                await asyncio.to_thread(self._summarise, change)
            return self._summary or RunSummary(self.plan, ())

    async def stored(self) -> int:
        """How many rows there are. Counting is far quicker than summarising, so it is done more often."""
        if time.monotonic() > self._recount_at:
            self._recount_at = time.monotonic() + RECOUNT_SECONDS
            await asyncio.to_thread(self._recount)
        return self._stored

    def rows(self, ids: list[int]) -> list[Row]:
        with _unless_unreadable(), self._open() as store:
            return [store.row(id) for id in ids]
        return []

    def record(self, id: int) -> Record | None:
        """None unless the negotiation is stored."""
        with _unless_unreadable(), self._open() as store:
            return self._record(store.row(id), store.trace(id))
        return None

    def log_lines(self, id: int) -> list[LogLine] | None:
        """None unless the negotiation is stored."""
        with _unless_unreadable(), self._open() as store:
            return log_lines(store, id)
        return None

    def is_replaced(self) -> bool:
        """Whether the folder now holds another run, or this one replaced, extended or stopped early."""
        if (change := self._last_change()) != self._checked_change:
            with _unless_unreadable(), self._open() as store:
                if _identity(store) != self._identity:
                    return True
                self._checked_change = change
        return False

    def _open(self) -> Store:
        store = Store(self.folder)
        store.plan = self.plan  # or it would read all the scenarios again
        return store

    def _record(self, row: Row, trace: Trace) -> Record:
        planned = self.plan[row.id]
        scenario = self.plan.scenarios[planned.scenario]
        root, referee = trace.route[:2] if trace.route else (None, "")
        key = row.key if isinstance(row, RecordedRow) else f"{self.id}-{row.id}"
        agents = trace.route[2:] if trace.route else ("",) * len(row.agents)
        terms = terms_under(scenario, positions(planned.seats), planned.terms)
        seated = Seated(trace.wire_id, key, scenario.name, scenario.issues, row.profiles, agents, terms)
        info = NegotiationInfo(seated, root, referee, PrivateInfo(scenario, planned.seats))
        scores = KnownScores(row.advantages, row.distance_to_pareto, row.distance_to_nash)
        return Record(info, trace.events, trace.ending, scores)

    def _summarise(self, change: object) -> None:
        began = time.thread_time()
        with _unless_unreadable(), self._open() as store:
            if _identity(store) == self._identity:
                if self.is_recording:  # it has grown, and whatever was in the earlier plan keeps its place
                    del store.plan
                    self.plan = store.plan
                summary = RunSummary(self.plan, store.timed_rows(), forfeited(store))
                complete = len(summary.ids) == self.plan.size  # else the page says that it is unfinished
                self.remarks = [
                    *(caveats.about_run(store) if complete else []),
                    *([] if self.is_recording else close_calls(summary.standings)),
                    *summary.remarks,
                ]
                self._summary, self._summarised_change = summary, change
        factor = RECORDING_PAUSE_FACTOR if self.is_recording else PAUSE_FACTOR
        self._summarise_at = time.monotonic() + factor * (time.thread_time() - began)

    def _recount(self) -> None:
        began = time.thread_time()
        with _unless_unreadable(), self._open() as store:
            self._stored = store.count()
        self._recount_at += PAUSE_FACTOR * (time.thread_time() - began)

    def _last_change(self) -> object:
        with contextlib.suppress(OSError):
            files = (path.stat() for path in self.folder.glob(f"{FILE_NAME}*") if "-shm" not in path.name)
            return sorted((file.st_mtime_ns, file.st_size) for file in files)
        return None


def _identity(store: Store) -> object:
    """While this stays the same, rows are only added, and only a recording's plan changes."""
    return store.meta("id"), store.meta("revision"), store.is_recording or store.settings


def _unless_unreadable() -> contextlib.suppress:
    """A row may not be stored yet, a writer may hold the file for a moment, or the folder may have gone."""
    return contextlib.suppress(InputError, OSError, sqlite3.OperationalError)
