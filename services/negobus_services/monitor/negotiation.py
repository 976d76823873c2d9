"""What a negotiation's page is sent: `begin`, its messages from the first, then `ending`.

Each page pulls at its own pace from a shared record, so one that stalls holds nothing but its place.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from negobus_schemas.play import Ending
from negobus_services.monitor.overview import run_name
from negobus_services.monitor.record import NegotiationInfo, Record, public_ending, public_events
from negobus_services.monitor.source import Source
from negobus_services.monitor.space import scores_of, space_of
from negobus_services.monitor.transcript import Transcript
from negobus_services.monitor.web import Signal

EVENTS_AT_ONCE = 4_000
QUIET_SECONDS = 0.5
"""After this long with no news from a referee, the store is asked: the ending may have been missed."""
UNKNOWN_SECONDS = 5.0

Events = AsyncIterator[tuple[str, object]]


async def negotiation_events(source: Source, reference: str, organiser: bool, closing: Signal) -> Events:
    while source.folder is not None and source.archive is None:
        if await closing.wait(0.05):
            return
    archive = source.archive
    id = archive.id_in(reference) if archive else None

    async def from_store() -> Record | None:
        return None if archive is None or id is None else await asyncio.to_thread(archive.record, id)

    stored = await from_store()
    if stored is not None:
        async for event in _Reader(source, stored, organiser).news():
            yield event
        return
    give_up = time.monotonic() + (UNKNOWN_SECONDS if source.onlooker else 0.0)
    with source.following(reference if archive is None or id is None else f"{archive.id}-{id}") as feed:
        reader, announced = None, False
        while True:
            last, record = closing.fired, stored or feed.record
            if record is not None:
                if reader is None or reader.record is not record:
                    reader = _Reader(source, record, organiser)
                async for event in reader.news():
                    yield event
                if reader.ended and record.ending is not None and record.ending.kind != "aborted":
                    return
            elif id is None and time.monotonic() >= give_up:
                yield "missing", "There is no such negotiation."
                return
            elif not announced:
                announced = True
                yield "waiting", "It has not begun. This page will follow it when it does."
            if last:
                return
            unread = feed.record is not record and stored is None
            if not unread and not await feed.changed.wait(QUIET_SECONDS, again=True):
                stored = await from_store()


class _Reader:
    """One page's place in a record."""

    def __init__(self, source: Source, record: Record, organiser: bool) -> None:
        self.record, self.ended = record, False
        self._source, self._organiser = source, organiser
        self._staging = record.info if organiser else record.info._replace(secrets=None)
        self._transcript: Transcript | None = None
        self._place = 0

    async def news(self) -> Events:
        """Ends with nothing unread, and with no pause since it looked."""
        if self._transcript is None:
            yield "begin", await asyncio.to_thread(self._header, self._staging)
            self._transcript = await asyncio.to_thread(Transcript, self._staging)
            yield "lines", await asyncio.to_thread(self._transcript.opening)
        while events := self.record.events[self._place : self._place + EVENTS_AT_ONCE]:
            self._place += len(events)
            if lines := self._transcript.lines(events if self._organiser else public_events(events)):
                yield "lines", lines
        if self.record.ending is not None and not self.ended:
            self.ended = True
            ending = self.record.ending if self._organiser else public_ending(self.record.ending)
            yield "lines", self._transcript.closing(ending)
            yield "ending", msgspec.structs.asdict(ending) | {"scores": self._scores(ending)}

    def _header(self, info: NegotiationInfo) -> dict[str, Any]:
        seated, secrets, archive = info.seated, info.secrets, self._source.archive
        agents = list(seated.agents)
        if archive is not None and (id := archive.id_of(seated.key)) is not None:
            agents = [archive.names(self._organiser)[entrant] for entrant in archive.plan.entrants_of(id)]
        header = {
            "run": run_name(self._source),
            "audience": "organiser" if self._organiser else "spectator",
            "live": self.record.ending is None,
            "agents": agents,
            "topics": info.topics(),
        } | {name: getattr(seated, name) for name in ("scenario", "issues", "profiles", "terms")}
        if secrets is not None:
            header |= {"reservation": secrets.reservation, "space": space_of(secrets)}
        return header

    def _scores(self, ending: Ending) -> dict[str, Any] | None:
        secrets = self._staging.secrets
        if secrets is None or ending.kind == "aborted":
            return None
        return (self.record.scores or scores_of(secrets, ending))._asdict()
