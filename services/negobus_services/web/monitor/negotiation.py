"""What a negotiation's page is sent: `begin`, its messages from the first, `ending`, then any `row` and `logs`.

An organiser's page may also be sent `truths` and, whenever it has had all the messages so far, each `estimate`.

Pages share one record and each reads it at its own pace, so a stalled page costs no more memory.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from negobus_schemas.play import Ending
from negobus_services.web.monitor.estimates import Estimates, can_estimate, predicted
from negobus_services.web.monitor.overview import run_name
from negobus_services.web.monitor.record import NegotiationInfo, Record, public_ending, public_events
from negobus_services.web.monitor.source import Source
from negobus_services.web.monitor.space import scores_of, space_of
from negobus_services.web.monitor.stored import StoredRun
from negobus_services.web.monitor.transcript import Transcript
from negobus_services.web.server import Signal

EVENTS_AT_ONCE = 4_000
QUIET_SECONDS = 0.5
"""After this long with no message from a referee, the store is asked: the ending may have been missed."""
UNKNOWN_SECONDS = 5.0
MOST_LOG_LINES = 5_000
LONGEST_LOG_LINE = 2_000
NOT_BEGUN = "It has not begun. This page will follow it when it does."
INTERRUPTED = "The run was interrupted before this negotiation ended. Run its command again to resume it."

Events = AsyncIterator[tuple[str, object]]


async def negotiation_events(source: Source, reference: str, organiser: bool, closing: Signal) -> Events:
    while True:
        if source.folder is not None and source.stored_run is None:
            yield "waiting", NOT_BEGUN
            while source.stored_run is None:
                if await closing.wait(0.05):
                    return
        run, ended = source.stored_run, False
        async for name, data in _follow(source, reference, organiser, closing):
            ended = name == "ending" or (ended and name == "estimate")
            yield name, data
        if source.stored_run is run:  # else the run was replaced, and the id may mean another negotiation
            break
    if ended and organiser:
        async for event in _once_stored(run, reference, closing):
            yield event


async def _follow(source: Source, reference: str, organiser: bool, closing: Signal) -> Events:
    """The negotiation from the store if it is there, and else from its referee, until it ends."""
    run = source.stored_run
    id = await run.find(reference) if run else None

    async def ask_store() -> tuple[bool, bool, Record | None]:
        """Whether this look is the last, whether the run goes on, and the negotiation if it is stored."""
        # These two are read first, or a run that ends meanwhile would look interrupted.
        last, in_play = closing.fired, source.in_play
        return last, in_play, None if run is None or id is None else await asyncio.to_thread(run.record, id)

    last, in_play, stored = await ask_store()
    if stored is not None:
        async for event in _PageStream(source, stored, organiser).unsent():
            yield event
        return
    give_up_at = time.monotonic() + (UNKNOWN_SECONDS if source.client else 0.0)
    with source.following(reference if run is None or id is None else f"{run.id}-{id}") as feed:
        stream, last_notice = None, None
        while source.stored_run is run:
            record = stored or feed.record
            if record is not None:
                if stream is None or stream.record is not record:
                    stream = _PageStream(source, record, organiser)
                async for event in stream.unsent():
                    yield event
                if stream.ended and record.ending is not None and record.ending.kind != "aborted":
                    return
            elif id is None and time.monotonic() >= give_up_at:
                yield "missing", "There is no such negotiation."
                return
            notice = _notice(in_play, begun=record is not None)
            if notice is not None and notice != last_notice:
                yield notice
            last_notice = notice
            if last:
                return
            has_news = closing.fired or feed.record is not record
            changed = has_news or await feed.changed.wait(QUIET_SECONDS, again=True)
            if not changed or closing.fired or not in_play:
                last, in_play, stored = await ask_store()


def _notice(in_play: bool, begun: bool) -> tuple[str, str] | None:
    """What to say of a negotiation that has not ended."""
    if not in_play:
        return "unfinished", INTERRUPTED
    return None if begun else ("waiting", NOT_BEGUN)


async def _once_stored(run: StoredRun | None, reference: str, closing: Signal) -> Events:
    """The scores of the agents' models, and their log lines. A long log keeps its end, where a traceback is."""
    lines = None
    if run is not None and (id := run.id_in(reference)) is not None:
        give_up_at = time.monotonic() + UNKNOWN_SECONDS  # a row is stored a moment after its ending is seen
        while (lines := await asyncio.to_thread(run.log_lines, id)) is None:
            if time.monotonic() > give_up_at or await closing.wait(QUIET_SECONDS / 2):
                break
        for row in await asyncio.to_thread(run.rows, [id]):
            yield "row", {"model_accuracy": row.model_accuracy, "scores": row.scores}
    kept = [(line.step, line.seat, line.text[:LONGEST_LOG_LINE]) for line in (lines or [])[-MOST_LOG_LINES:]]
    yield "logs", {"lines": kept, "left_out": len(lines or []) - len(kept)}


class _PageStream:
    """Turns a record into events for one page, and remembers how much that page has been sent."""

    def __init__(self, source: Source, record: Record, organiser: bool) -> None:
        self.record, self.ended = record, False
        self._source, self._organiser = source, organiser
        self._info = record.info if organiser else record.info._replace(private=None)
        # A referee sends a spectator's connection only the text that the run's organiser lets it see.
        self._show_text = source.show_text or record.info.private is None
        self._transcript: Transcript | None = None
        self._estimates: Estimates | None = None
        self._sent = 0

    async def unsent(self) -> Events:
        """Does not await after its last look at the record, so the caller can wait without missing a change."""
        if self._transcript is None:
            yield "begin", await asyncio.to_thread(self._header, self._info)
            self._transcript = await asyncio.to_thread(Transcript, self._info)
            yield "lines", await asyncio.to_thread(self._transcript.opening)
            if self._info.known is not None and can_estimate(self._info.seated):
                self._estimates = await asyncio.to_thread(Estimates, self._info.known)
                yield "truths", self._estimates.truths()
        transcript, estimates = self._transcript, self._estimates
        while True:
            if events := self.record.events[self._sent : self._sent + EVENTS_AT_ONCE]:
                self._sent += len(events)
                if estimates is not None:
                    estimates.add(events)
                visible = events if self._organiser else public_events(events, self._show_text)
                if lines := transcript.lines(visible):
                    yield "lines", lines
            elif self.record.ending is not None and not self.ended:
                self.ended = True
                if estimates is not None:
                    estimates.finish()
                ending = self.record.ending if self._organiser else public_ending(self.record.ending)
                yield "lines", transcript.closing(ending)
                scores = await asyncio.to_thread(self._scores, ending)
                yield "ending", msgspec.structs.asdict(ending) | {"scores": scores}
            elif estimates is not None and estimates.due:
                yield "estimate", await asyncio.to_thread(estimates.take)
            else:
                return

    def _header(self, info: NegotiationInfo) -> dict[str, Any]:
        seated, private, run = info.seated, info.private, self._source.stored_run
        agents = list(seated.agents)
        if run is not None and (id := run.id_of(seated.key)) is not None:
            agents = [run.names(self._organiser)[entrant] for entrant in run.plan.entrants_of(id)]
        header = {
            "run": run_name(self._source),
            "audience": "organiser" if self._organiser else "spectator",
            "live": self.record.ending is None,
            "agents": agents,
            "topics": info.topics(),
        } | {name: getattr(seated, name) for name in ("scenario", "issues", "profiles", "terms")}
        if private is not None:
            header["private_seats"] = hidden = private.private_seats
            values = zip(hidden, private.reservation, strict=True)
            header["reservation"] = [None if is_hidden else value for is_hidden, value in values]
            header["space"] = None if any(hidden) else space_of(private)
            header["predicted"] = None if any(hidden) else predicted(seated, private)
            header["unit"] = private.scenario.unit or None
        return header

    def _scores(self, ending: Ending) -> dict[str, Any] | None:
        private = self._info.private
        if private is None or ending.kind == "aborted":
            return None
        return (self.record.scores or scores_of(private, ending))._asdict()
