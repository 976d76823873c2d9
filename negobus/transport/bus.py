"""A peer's messages to and from others: it batches them, and tracks who is present. `link.py` stays connected."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Protocol, Self

import msgspec

from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus.transport.payloads import BATCH_BYTES, HEADER_BYTES, Connected, Gone, Reader, pack
from negobus.transport.rate_limit import UNTRUSTED
from negobus_schemas import topics
from negobus_schemas.limits import MAX_AGENT_PAYLOAD, MAX_PAYLOAD
from negobus_schemas.presence import OWN_PROCESSES, Hello
from negobus_schemas.topics import Peer

if TYPE_CHECKING:
    from negobus.transport.client import Client

MANY = 64
"""Messages that are encoded in one call. If together they do not fit a batch, they are encoded again singly."""
SMALL_BYTES = 8_192
"""The largest payload that may go at QoS 0. If one is lost, the referee asks again."""


class TooLarge(ValueError):
    """A message is past the payload limit."""


class Observer(Protocol):
    def opened(self, bus: "Bus") -> None: ...
    def received(self, sender: Peer, messages: list[Any]) -> None: ...
    def closed(self, bus: "Bus") -> None: ...


observer: ContextVar[Observer | None] = ContextVar("observer", default=None)
"""It is told about each bus that is entered while it is set. That is how any service gets its metrics and health."""


class Bus:
    """One peer's connection. It delivers in order but may lose messages, so senders repeat what matters.

    `hears` maps each role that may write to this peer to the union of its messages, or to their `Reader`. `watches`
    lists the roles whose `Hello` and `Gone` it receives. The first connection is tried for `connect_seconds`
    seconds. A `transient` broker is expected to go away, so its loss is not logged. With `probe`, it keeps asking
    whether the broker answers: see `unanswered_for`.
    """

    def __init__(
        self,
        connection: Connection,
        me: Peer,
        hears: Mapping[str, Any],
        *,
        hello: Hello | None = None,
        watches: Iterable[str] = (),
        connect_seconds: float = 0.0,
        transient: bool = False,
        probe: bool = False,
    ) -> None:
        if not topics.NAME.fullmatch(me.name):
            raise InputError(f"the name {me.name!r} must be {topics.NAME_RULE}")
        connection.check_name(me.name)
        self.connection, self.me = connection, me
        # A team's process hosts its agent with no broker, and all that it imports makes each fork of it slower.
        from negobus.transport.link import Link

        self._link = Link(
            connection, me, hears, watches, says_hello=hello is not None, transient=transient, probe=probe
        )
        self.limiter = self._link.limiter
        self.peers: dict[Peer, Hello] = {}
        self._hello, self._connect_seconds = hello, connect_seconds
        self._lasting_role: str | None = None
        self._readers = {
            role: messages
            if isinstance(messages, Reader)
            else Reader(messages, MAX_AGENT_PAYLOAD if role == "agent" else MAX_PAYLOAD)
            for role, messages in hears.items()
        }
        self._hellos = Reader(Hello, MAX_AGENT_PAYLOAD)
        self._encode = msgspec.json.Encoder().encode
        self._limit = (MAX_AGENT_PAYLOAD if me.role == "agent" else MAX_PAYLOAD) - HEADER_BYTES
        self._inbox: list[tuple[Peer, list[Any]]] = []
        self._early: list[tuple[Peer, list[Any]]] = []
        self._outbox: dict[Peer, list[bytes]] = {}
        self._arrived, self._queued, self._flushed = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._flushed.set()
        self._held = False
        self._received_at, self._gathered = 0.0, asyncio.Event()
        self._inbox_bytes, self._enough = 0, math.inf
        self._observer: Observer | None = None

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def confirmed_at(self) -> float:
        """By `time.monotonic`, the sending of the latest probe that the broker answered."""
        return self._link.confirmed_at

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(
            self._link.stay_connected(self._connect_seconds, self._deliver, self._publish, self._lost)
        )
        self._task.add_done_callback(lambda _: self._arrived.set())
        self._observer = observing = observer.get()
        if observing is not None:
            observing.opened(self)
            self._task.add_done_callback(lambda _: observing.closed(self))
        try:
            if self._connect_seconds < math.inf:  # else the caller has its own work to do meanwhile
                await self._arrived.wait()
        except BaseException:
            await self.__aexit__()
            raise
        if self._task.done():
            self._task.result()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._outbox.clear()  # a referee that could not journal a move must not publish it
        while not self._task.done():
            self._task.cancel()
            await asyncio.wait([self._task], timeout=1)

    def send(self, to: Peer, message: object) -> None:
        """Queue a message. All that is queued before the next `await` shares a payload for each peer."""
        encoded = self._encode(message)
        if len(encoded) > self._limit:
            raise TooLarge(f"the message has {len(encoded):,} bytes, and the limit is {self._limit:,}")
        self._queue(to, encoded)

    def send_many(self, to: Peer, messages: Sequence[object]) -> None:
        """As `send` for each, but quicker: they are encoded MANY at a time."""
        for first in range(0, len(messages), MANY):
            some = messages[first : first + MANY]
            if len(encoded := self._encode(some)) <= BATCH_BYTES:
                self._queue(to, encoded[1:-1])
            else:
                for message in some:
                    self.send(to, message)

    def send_all(self, sends: Iterable[tuple[Peer, object]]) -> None:
        by_peer: defaultdict[Peer, list[object]] = defaultdict(list)
        # Most come in long runs for one peer, which are added without a step of Python for each.
        for to, run in groupby(sends, itemgetter(0)):
            by_peer[to] += map(itemgetter(1), run)
        for to, messages in by_peer.items():
            self.send_many(to, messages)

    def _queue(self, to: Peer, encoded: bytes) -> None:
        queue = self._outbox.get(to)
        if queue is not None:
            queue.append(encoded)
        elif self.connected:
            self._outbox[to] = [encoded]
            self._flushed.clear()
            if not self._held:
                self._queued.set()

    def change_hello(self, hello: Hello) -> None:
        """Publish this in place of the hello that the bus was made with."""
        self._hello = hello
        self._queued.set()

    def leave_hello(self, role: str) -> None:
        """Publish the hello under this role too. No will clears that one, so it tells of a peer that is away."""
        if self._lasting_role != role:
            self._lasting_role = role
            self._queued.set()

    async def flush(self) -> None:
        """Wait until the broker has all that was sent, or the connection is lost."""
        self._queued.set()
        await self._flushed.wait()

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Keep what is sent for one payload although the caller awaits, until it flushes or leaves."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
            if self._outbox:
                self._queued.set()

    async def receive(
        self, timeout: float | None = None, linger: float = 0.0, enough: float = math.inf
    ) -> list[tuple[Peer, list[Any]]]:
        """All that has arrived, as (sender, messages). It is empty if `timeout` passes first.

        An MQTT packet costs as much as thirty moves, so a busy service lets larger batches gather: it asks
        for `linger` seconds between one batch and the next, unless `enough` bytes arrive sooner.
        """
        if linger and self._inbox_bytes < enough:
            self._enough = enough
            await _wait(self._gathered, self._received_at + linger - time.monotonic())
        elif self._inbox:
            await asyncio.sleep(0)
        if not self._inbox and not self._task.done():
            await _wait(self._arrived, timeout)
        if self._task.done():
            self._task.result()
        batch, self._inbox, self._inbox_bytes, self._received_at = self._inbox, [], 0, time.monotonic()
        return batch

    def unanswered_for(self) -> float:
        """The seconds for which the broker has not answered a probe. A stalled broker keeps its connections."""
        return 0.0 if self._link.probed_at is None else time.monotonic() - self._link.probed_at

    def present(self, role: str) -> list[Peer]:
        return sorted(peer for peer in self.peers if peer.role == role)

    async def _publish(self, client: "Client") -> None:
        self.peers.clear()
        self._early.clear()
        await self._link.subscribe(client)
        self._accept(self.me, [Connected()])
        self._inbox += self._early
        self._early.clear()
        root, published, left = self.connection.root, None, None
        while True:
            if self._hello is not published:
                published = self._hello
                await client.publish(self._link.hello_topic, self._encode([published]), qos=1, retain=True)
                continue
            if (role := self._lasting_role) is not None and role != left:
                left, topic = role, topics.hello(root, Peer(role, self.me.name))
                await client.publish(topic, self._encode([published]), qos=1, retain=True)
                continue
            # Nothing waits for a batch to fill: what is queued while one is in flight forms the next.
            if not self._outbox:
                self._flushed.set()
                self._queued.clear()
                await self._queued.wait()
                continue
            outbox, self._outbox = self._outbox, {}
            await client.publish_all(
                (topics.between(root, self.me, peer), payload, self._qos(peer, payload))
                for peer, messages in outbox.items()
                for payload in pack(messages)
            )

    def _qos(self, to: Peer, payload: bytes) -> int:
        """An agent with a process for each negotiation has few moves to a packet, so its small ones save the ack."""
        hello = self._hello if self.me.role == "agent" else self.peers.get(to)
        return int(len(payload) > SMALL_BYTES or hello is None or OWN_PROCESSES not in hello.features)

    def _lost(self) -> None:
        self._outbox.clear()
        self._flushed.set()

    def _deliver(self, topic: str, payload: bytes) -> None:
        sender, rest = topics.parse(self.connection.root, topic)
        if not topics.NAME.fullmatch(sender.name) or sender in self.limiter.banned:
            return
        is_hello = rest == ["hello"]
        if is_hello:
            messages = self._hellos.read(payload) if payload else [Gone()]
        else:
            messages = self._readers[sender.role].read(payload)
        if sender.role in UNTRUSTED and not self.limiter.charge(
            sender, len(payload), len(messages), is_hello
        ):
            return
        if is_hello:
            messages = messages[:1]
            if not payload:
                self.peers.pop(sender, None)
            elif messages and isinstance(messages[0], Hello):
                self.peers[sender] = messages[0]
        self._accept(sender, messages)
        self._inbox_bytes += len(payload)
        if self._inbox_bytes >= self._enough:
            self._gathered.set()

    def _accept(self, sender: Peer, messages: list[Any]) -> None:
        if self._observer is not None:
            self._observer.received(sender, messages)
        if not self.connected:  # a retained hello can overtake `Connected`, which would then undo it
            self._early.append((sender, messages))
            return
        self._inbox.append((sender, messages))
        self._arrived.set()


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    """Until the event is next set, or this long at most. It is cheaper than `asyncio.timeout`."""
    event.clear()
    timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, event.set)
    await event.wait()
    if timer is not None:
        timer.cancel()
