"""All that a monitor knows: a run's folder, its broker, or both. It asks a referee only for what is on show."""

import asyncio
import contextlib
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.transport.connection import Connection
from negobus_schemas.watch import MAX_FILTERS, Glance, Watch
from negobus_services.monitor.archive import Archive
from negobus_services.monitor.record import Record
from negobus_services.monitor.watcher import Onlooker, Role, Update, connection_to
from negobus_services.monitor.web import Signal
from negobus_services.runs.store import FILE_NAME
from negobus_services.system import beacon

log = get_logger(__name__)

LOOK_SECONDS = 0.1
SURVEY_SECONDS = 1.0
FINISHED_KEPT = 16
"""Followed negotiations that stay in memory once they have ended, for pages that no store can serve."""


@dataclass
class Feed:
    """One negotiation that pages follow. They share the record, and each keeps its own place in it."""

    record: Record | None = None
    changed: Signal = field(default_factory=Signal)
    readers: int = 0


class Source:
    """With no `connection`, it attaches to whichever local run writes to `folder`."""

    def __init__(self, folder: Path | None, connection: Connection | None, role: Role) -> None:
        self.folder, self.connection, self.role = folder, connection, role
        self.archive: Archive | None = None
        self.onlooker: Onlooker | None = None
        self.running = False
        """A local run is writing to the folder."""
        self.rates: deque[float] = deque(maxlen=60)
        self.progress: deque[tuple[float, int, int]] = deque(maxlen=20)
        """Recent times, with the negotiations stored and the steps played by then."""
        self._feeds: dict[str, Feed] = {}
        self._finished: OrderedDict[str, Record] = OrderedDict()
        self._beacon: beacon.Beacon | None = None
        self._surveyed = 0.0
        self.look()

    async def run(self) -> None:
        """Serve until cancelled. Only a broker that was named and cannot be reached is an error."""
        if self.connection is not None:
            await self._attend(self.connection)
        if self.archive is not None and not self.running:
            await self.archive.tally(hurry=True)  # while the browser is still starting
        while True:
            self.look()
            if (found := self._beacon) is not None:
                try:
                    await self._attend(connection_to(found))
                except InputError as error:
                    log.warning("showing only what is stored", reason=str(error))
                    while self._beacon == found:
                        await asyncio.sleep(SURVEY_SECONDS)
                        self.look()
            await asyncio.sleep(LOOK_SECONDS)

    @contextlib.contextmanager
    def following(self, key: str) -> Iterator[Feed]:
        feed = self._feeds.get(key) or Feed(self._finished.get(key))
        self._feeds[key] = feed
        feed.readers += 1
        if feed.readers == 1:
            self._want()
        try:
            yield feed
        finally:
            feed.readers -= 1
            if not feed.readers:
                del self._feeds[key]
                if feed.record is not None and self.onlooker is not None:
                    self.onlooker.forget(feed.record.info.seated.id)
                self._want()

    def playing(self) -> tuple[int, list[Glance]]:
        surveys = self.onlooker.surveys.values() if self.onlooker else []
        return sum(s.open for s in surveys), [glance for s in surveys for glance in s.negotiations]

    def note_progress(self, stored: int) -> None:
        """Called by each open overview, which is what keeps the surveys going."""
        now, onlooker = time.monotonic(), self.onlooker
        if now - self._surveyed < 0.9 * SURVEY_SECONDS:
            return
        if now - self._surveyed > 5 * SURVEY_SECONDS:  # nobody was looking
            self.progress.clear()
            self.rates.clear()
        self._surveyed = now
        steps = onlooker.steps if onlooker else 0
        if onlooker is not None:
            onlooker.survey()
        self.progress.append((now, stored, steps))
        if len(self.progress) > 2:  # each holds the answer to the survey before it, and the first holds none
            then, _, before = self.progress[max(1, len(self.progress) - 3)]
            self.rates.append(max(0.0, (steps - before) / (now - then)))

    def look(self) -> None:
        """See whether a run has begun or ended in the folder."""
        if self.folder is None:
            return
        found = next(iter(beacon.find(self.folder)), None)
        if self.archive is not None and self.archive.is_replaced():
            self.archive = None
        self._beacon, self.running = found, found is not None
        if self.archive is None and (self.folder / FILE_NAME).is_file():
            self.archive = Archive(self.folder)

    async def _attend(self, connection: Connection) -> None:
        onlooker = Onlooker(connection, self.role, local=self.connection is None)
        attended, look_at = self._beacon, 0.0
        async with onlooker.bus:
            self.onlooker = onlooker
            try:
                self._want()
                while self.connection is not None or self._beacon == attended:
                    for update in await onlooker.poll():
                        self._apply(update)
                    if time.monotonic() > look_at:
                        self.look()
                        look_at = time.monotonic() + SURVEY_SECONDS
            finally:
                self.onlooker = None

    def _want(self) -> None:
        keys = tuple(self._feeds)[:MAX_FILTERS]
        if self.onlooker is not None:
            self.onlooker.want(Watch(negotiations=keys) if keys else None)

    def _apply(self, update: Update) -> None:
        seated = update.info.seated
        feeds = {key: self._feeds[key] for key in (seated.key, seated.id) if key in self._feeds}
        if not feeds and self.onlooker is not None:
            self.onlooker.forget(seated.id)
        for key, feed in feeds.items():
            if update.opens:
                feed.record = Record(update.info)
            if (record := feed.record) is not None and record.info.seated.id == seated.id:
                record.events += update.events
                record.ending = update.ending
                feed.changed.fire()
                if update.ending is not None and update.ending.kind != "aborted":
                    self._finished[key] = record
                    if len(self._finished) > FINISHED_KEPT:
                        self._finished.popitem(last=False)
