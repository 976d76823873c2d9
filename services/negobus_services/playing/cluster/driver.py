"""Plays a run on Dask's workers, and stores its rows here as they come back."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping

import msgspec

from negobus.errors import InputError, RunError
from negobus_services.playing.cluster.identity import Identity
from negobus_services.playing.cluster.logs import add_to_logs
from negobus_services.playing.cluster.luggage import Luggage
from negobus_services.playing.cluster.messages import Part, Played, Stopped, decode
from negobus_services.playing.cluster.parts import Parts
from negobus_services.playing.cluster.scheduler import Answer, Scheduler, connected
from negobus_services.playing.starting.launch import Launch, play_here
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.playing.tournament.stages import stages
from negobus_services.playing.tournament.work import Stage, Work, check_count, check_folder
from negobus_services.runs.rows import Row
from negobus_services.runs.series import Series
from negobus_services.runs.store import Writer
from negobus_services.system.live_runs import LiveRun, announced

PARTS_A_THREAD = 2
"""So that a thread finds its next part waiting."""
LOOK_SECONDS = 0.5
FAILURES_ALLOWED = 5
"""The run stops when one negotiation has been in so many parts that failed."""

_decode_row = msgspec.json.Decoder(Row).decode


class _RollCall(Work):
    """Loads each agent and plays nothing. So what one machine would refuse is refused, before any worker is asked."""

    forfeits: Mapping[int, str] = {}

    async def stages(self, forfeits: Mapping[int, str]) -> AsyncIterator[Stage]:
        self.forfeits = forfeits
        yield []


async def play_on_dask(store: Writer, launch: Launch, observer: Observer, security: object = None) -> None:
    assert launch.setup.spread.dask is not None
    async with connected(launch.setup.spread.dask, security) as scheduler:
        roll_call = _RollCall(store)
        await play_here(store, msgspec.structs.replace(launch, cores=1, listed=False), observer, roll_call)
        with announced(LiveRun(str(store.folder.resolve()), "", "", None, {})):
            await Driver(store, scheduler, Luggage(store, launch, roll_call.forfeits), observer).run()
    check_count(store)


class Driver:
    def __init__(self, store: Writer, scheduler: Scheduler, luggage: Luggage, observer: Observer) -> None:
        self._store, self._scheduler, self._luggage, self._observer = store, scheduler, luggage, observer
        self._parts, self._series = Parts(store.plan, store.ids()), Series(store.plan)
        self._out: dict[asyncio.Task[Answer], tuple[list[int], str]] = {}
        """The parts that were submitted, each with the key of its luggage."""
        self._identity = Identity.of(store)
        self._agreed: set[bytes] = set()
        """Digests of the workers' identities that have been checked."""
        self._failures: Counter[int] = Counter()
        self._told: set[str] = set()
        self._threads: int | None = None

    async def run(self) -> None:
        if self._parts.remaining:
            await self._scheduler.brief(self._luggage)
        try:
            for size in stages(self._store):
                self._parts.allow(size)
                await self._play_stage()
        finally:
            for task in self._out:  # one failure is enough to report
                task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())

    async def _play_stage(self) -> None:
        look_at, threads = 0.0, 1
        while self._parts.remaining:
            if time.monotonic() >= look_at:
                threads, look_at = await self._look(), time.monotonic() + LOOK_SECONDS
            while len(self._out) < PARTS_A_THREAD * threads and (ids := self._parts.take(threads)):
                task = self._scheduler.submit(self._luggage, self._part(ids))
                self._out[task] = ids, self._luggage.key
            done, _ = await asyncio.wait(self._out, timeout=LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                await self._take(task.result(), *self._out.pop(task))

    async def _look(self) -> int:
        """The threads to keep busy. With no worker, tasks are still submitted, for a cluster that grows on demand."""
        check_folder(self._store)
        threads = await self._scheduler.threads()
        if not threads and self._threads != 0:
            self._observer.note("Waiting for workers: the Dask scheduler has none.")
        self._threads = threads
        return max(1, threads)

    def _part(self, ids: list[int]) -> Part:
        if not self._store.settings.carry_memory:
            return Part(ids)
        firsts = {self._series.of(id): id for id in reversed(ids)}.values()
        return Part(ids, {id: self._series.memory_before(self._store, id) for id in firsts})

    async def _take(self, answer: Answer, ids: list[int], key: str) -> None:
        outcome = answer.outcome if key == self._luggage.key else None
        if isinstance(outcome, Played) and await self._has_our_agents(answer.worker, outcome):
            self._keep(outcome, ids)
            return
        if isinstance(outcome, Stopped):
            reason = f"on the worker {answer.worker}, {outcome.reason}" if answer.worker else outcome.reason
            if outcome.bad_input:
                raise InputError(reason)
            self._failures.update(ids)
            if max(map(self._failures.__getitem__, ids)) >= FAILURES_ALLOWED:
                raise RunError(
                    f"{reason.rstrip('.')}. What was stored is safe, and the same command resumes."
                )
            if reason not in self._told:
                self._told.add(reason)
                self._observer.note(f"A part is played again: {reason}")
        self._parts.give_back(ids)

    async def _has_our_agents(self, worker: str, played: Played) -> bool:
        """Whether the worker played with the same agents as ours.

        If they only lacked a file, it is sent, and the part is played again. Any other difference raises.
        """
        if (digest := hashlib.sha256(played.identity).digest()) in self._agreed:
            return True
        theirs: Identity = decode(played.identity)
        if self._luggage.completes(theirs, worker):
            await self._scheduler.dismiss(but=self._luggage.key)
            return False
        if found := next(self._identity.differences(theirs, self._store.settings), None):
            raise InputError(
                f"on the worker {worker}, {found}. Make it the same as here, or stop that worker."
            )
        self._identity.join(theirs)
        self._identity.save(self._store)
        self._agreed.add(digest)
        return True

    def _keep(self, played: Played, ids: list[int]) -> None:
        if [packed.id for packed in played.results] != sorted(ids):
            raise RunError("a worker sent back other negotiations than it was given")
        self._store.add_packed(played.results)
        add_to_logs(self._store.folder, played.logs)
        self._parts.finish([(packed.id, packed.think) for packed in played.results], played.seconds)
        self._observer.stored([_decode_row(packed.row) for packed in played.results])
