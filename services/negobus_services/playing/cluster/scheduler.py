"""The command's connection to a Dask scheduler. Dask decides where each part is played, and replaces lost tasks."""

import asyncio
import contextlib
import logging
import time
import warnings
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning

from negobus.errors import InputError, RunError
from negobus.wording import listed
from negobus_services.playing.cluster import worker
from negobus_services.playing.cluster.luggage import Luggage
from negobus_services.playing.cluster.messages import Part, Played, Stopped, decode, encode
from negobus_services.system.exits import how_it_ended

CONNECT_SECONDS = 15
"""The time that a scheduler has to answer at first, and to come back once it is lost."""
DISMISS_SECONDS = 5


class Answer(NamedTuple):
    """With no `outcome`, the part was lost on its way, which is no sign of trouble with it."""

    worker: str
    outcome: Played | Stopped | None


@contextlib.asynccontextmanager
async def connected(address: str, security: Any = None) -> AsyncIterator["Scheduler"]:
    """Connect to the scheduler. We make a client even if the user has one, because it must run on this event loop."""
    with _quiet("distributed"), _quiet("distributed.client"), warnings.catch_warnings():
        warnings.simplefilter("ignore", VersionMismatchWarning)  # we refuse the differences that matter
        try:
            client = await Client(  # type: ignore[no-untyped-call]
                address, timeout=CONNECT_SECONDS, security=security, asynchronous=True, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address!r:.200} ({error!s:.200}). "
                "Give --dask the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        scheduler = Scheduler(client, address)
        try:
            await scheduler.check()
            yield scheduler
        finally:
            await scheduler.close()


@contextlib.contextmanager
def _quiet(name: str) -> Iterator[None]:
    """Dask logs a traceback for each failure that we then explain."""
    level = (logger := logging.getLogger(name)).level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class Scheduler:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._names: dict[str, str] = {}
        self._briefed_at: dict[tuple[str, str], float] = {}
        """By the luggage's key and the worker's address."""
        self._playing: set[asyncio.Task[Answer]] = set()
        self._is_closing = False

    async def check(self) -> None:
        """A scheduler unpickles each task, so it has to be able to import negobus too."""
        try:
            await self._client.run_on_scheduler(worker.dismiss, "")
        except ImportError as error:
            raise InputError(
                f"the Dask scheduler at {self._address} cannot load negobus ({error}): install it there too"
            ) from None

    async def threads(self) -> int:
        """The number of threads of all workers together.

        It waits for a scheduler that is away, and stops the run if that stays away.
        """
        while True:
            if self._client.status in ("closing", "closed"):
                raise RunError(
                    f"the Dask scheduler at {self._address} is gone. What was stored is safe: "
                    "start it again, and the same command resumes."
                )
            with contextlib.suppress(OSError, RuntimeError):
                if self._client.status == "running":
                    return sum((await asyncio.wait_for(self._client.nthreads(), CONNECT_SECONDS)).values())
            await asyncio.sleep(0.2)

    async def brief(self, luggage: Luggage, addresses: list[str] | None = None) -> None:
        """Send the luggage to these workers, or to all. Those whose packages differ are refused."""
        key, answers = luggage.key, {}
        with contextlib.suppress(OSError, RuntimeError):  # `threads` notices a scheduler that is lost
            workers = (await self._client.scheduler.identity(n_workers=-1))["workers"]
            self._names |= {address: str(about["name"]) for address, about in workers.items()}
            answers = await self._client.run(
                worker.receive, key, luggage.brief, luggage.packages, workers=addresses, on_error="return"
            )
        self._briefed_at |= {(key, address): time.monotonic() for address in answers}
        refused = {
            self._name(address): f"it cannot load negobus: {found}"
            if isinstance(found, Exception)
            else listed(found)
            for address, found in answers.items()
            if found and not isinstance(found, OSError)  # a worker that has just died gets no more tasks
        }
        if refused:
            first = min(refused)
            alike = [name for name in sorted(refused) if name != first]
            raise InputError(
                f"the worker {first} has other packages than this machine: {refused[first]}. "
                + (f"Those of {listed(alike)} differ too. " if alike else "")
                + "Install the same versions there, or stop that worker."
            )

    def submit(self, luggage: Luggage, part: Part) -> asyncio.Task[Answer]:
        self._playing.add(task := asyncio.create_task(self._play(luggage, part)))
        task.add_done_callback(self._playing.discard)
        return task

    async def close(self) -> None:
        """Closing the client ends the tasks that are left. To cancel them would leave Dask's own behind."""
        self._is_closing = True
        with contextlib.suppress(OSError):
            await asyncio.wait_for(self.dismiss(), DISMISS_SECONDS)
        await self._client.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*self._playing, return_exceptions=True), DISMISS_SECONDS)

    async def _play(self, luggage: Luggage, part: Part) -> Answer:
        key, sent_at = luggage.key, time.monotonic()
        try:
            address, answer = await self._client.gather(
                self._client.submit(worker.play, key, encode(part), pure=False)
            )
        except KilledWorker as error:
            return Answer(
                self._name(error.last_worker.address), Stopped("workers keep dying while they play", False)
            )
        except (CancelledError, OSError):
            return Answer("", None)
        except Exception as error:  # Dask raises what a worker or the scheduler did, and its own plain ones
            if self._client.status != "running":
                return Answer("", None)
            await self.brief(luggage)  # which names a worker that lacks negobus
            return Answer("", Stopped(f"Dask could not run a task: {error!r:.300}", False))
        if answer is None:
            if self._briefed_at.get((key, address), -1.0) < sent_at and not self._is_closing:
                self._briefed_at[key, address] = time.monotonic()
                await self.brief(luggage, [address])
            return Answer(self._name(address), None)
        if isinstance(answer, int):
            return Answer(
                self._name(address), Stopped(f"its player {how_it_ended(answer)}: see its log", False)
            )
        return Answer(self._name(address), decode(answer))

    async def dismiss(self, but: str | None = None) -> None:
        """End the players of all luggage that was sent, except that with the key `but`."""
        for key in {key for key, _ in self._briefed_at} - {but}:
            if self._client.status == "running":
                await self._client.run(worker.dismiss, key, on_error="ignore")

    def _name(self, address: str) -> str:
        name = self._names.get(address, address)
        return address if name == address else f"{name} ({address})"
