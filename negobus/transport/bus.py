"""The one module that speaks MQTT: a connection that reconnects, batches messages, and tracks who is present."""

import asyncio
import contextlib
import logging
import math
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import aiomqtt
import msgspec

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.transport.connection import Connection, tls_context
from negobus.transport.keepalive import KEEPALIVE, pinging
from negobus.transport.payloads import HEADER_BYTES, Connected, Gone, Reader, pack
from negobus.transport.rate_limit import UNTRUSTED, RateLimiter
from negobus_schemas import prediction, topics
from negobus_schemas.limits import MAX_AGENT_PAYLOAD, MAX_PAYLOAD
from negobus_schemas.presence import Hello
from negobus_schemas.topics import Peer

log = get_logger(__name__)
_client_log = logging.getLogger("negobus.mqtt")
_client_log.setLevel(logging.CRITICAL)  # it reports each retry, and we report the outage once

_SOCKET_OPTIONS = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
_EARLY_DROPS = 5
"""How often a first connection may be let in and then dropped. amqtt does that to one while another subscribes."""

_TAKEOVERS = 4
"""A broker drops a connection when another takes its name. This many drops in a row, each soon after a
connection that was made at the first try, mean that two processes keep taking it from each other."""
_BRIEF_SECONDS = 3.0

PROBE_SECONDS = 0.25
_ACK_SECONDS = 120
_LOGIN_REFUSED = (134, 135)
"""The reason codes for a bad user name or password, and for "not authorized"."""


class TooLarge(ValueError):
    """A message is past the payload limit."""


class _SenderBanned(aiomqtt.MqttError):
    """Ends a connection, so that the next can leave a sender out."""


class Bus:
    """One peer's connection. It delivers in order but may lose messages, so senders repeat what matters.

    `hears` maps each role that may write to this peer to the union of its messages. `watches` lists the roles
    whose `Hello` and `Gone` it receives. The first connection is tried for `connect_seconds` seconds. A `transient`
    broker is expected to go away, so its loss is not logged. With `probe`, it keeps asking whether the broker
    answers: see `unanswered_for`.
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
        self._tls = tls_context(connection.ca_file) if connection.tls else None
        self.connected = False
        self.peers: dict[Peer, Hello] = {}
        self._hello, self._connect_seconds, self._transient = hello, connect_seconds, transient
        self._watches, self._probes = tuple(watches), probe
        self._probed_at: float | None = None
        self.confirmed_at = 0.0
        """By `time.monotonic`, the sending of the latest probe that the broker answered."""
        self.limiter = RateLimiter()
        self._readers = {
            role: Reader(messages, MAX_AGENT_PAYLOAD if role == "agent" else MAX_PAYLOAD)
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
        self._received_at = 0.0

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._stay_connected())
        self._task.add_done_callback(lambda _: self._arrived.set())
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
        self, timeout: float | None = None, linger: float = 0.0
    ) -> list[tuple[Peer, list[Any]]]:
        """All that has arrived, as (sender, messages). It is empty if `timeout` passes first.

        An MQTT packet costs as much as thirty moves, so a busy service lets larger batches gather: it asks
        for `linger` seconds between one batch and the next.
        """
        if linger:
            await asyncio.sleep(self._received_at + linger - time.monotonic())
        elif self._inbox:
            await asyncio.sleep(0)
        if not self._inbox and not self._task.done():
            self._arrived.clear()
            timer = (
                None if timeout is None else asyncio.get_running_loop().call_later(timeout, self._arrived.set)
            )
            await self._arrived.wait()
            if timer is not None:
                timer.cancel()
        if self._task.done():
            self._task.result()
        batch, self._inbox, self._received_at = self._inbox, [], time.monotonic()
        return batch

    def unanswered_for(self) -> float:
        """The seconds for which the broker has not answered a probe. A stalled broker keeps its connections."""
        return 0.0 if self._probed_at is None else time.monotonic() - self._probed_at

    def present(self, role: str) -> list[Peer]:
        return sorted(peer for peer in self.peers if peer.role == role)

    async def _stay_connected(self) -> None:
        loop = asyncio.get_running_loop()
        give_up: float | None = loop.time() + self._connect_seconds
        delay, reported, drops, takeovers, first_try = 0.02, "", 0, 0, True
        while True:
            failure: BaseException | None = None
            admitted, began = False, loop.time()
            try:
                async with self._client() as client:
                    admitted = True
                    # A predictor that hangs should be missed, so that agents turn to another.
                    with contextlib.nullcontext() if self.me.role == "predictor" else pinging(client._client):
                        await self._serve(client)
            except* aiomqtt.MqttError as errors:
                failure = errors.exceptions[0]
            if self.connected and not isinstance(failure, _SenderBanned):
                takeovers = takeovers + 1 if first_try and loop.time() - began < _BRIEF_SECONDS else 0
                if takeovers >= _TAKEOVERS:
                    raise InputError(
                        f'another process is connected to {self.connection.url} as "{self.me.name}", and a name '
                        f"is good for one connection: stop that one, or give this one another, such as {self.me.name}.2"
                    )
                if not self._transient and takeovers <= 1:
                    log.warning("lost the broker; reconnecting", broker=self.connection.url)
            if first_try := self.connected:
                give_up, delay, reported = None, 0.02, ""
            self.connected, self._probed_at = False, None
            self._outbox.clear()
            self._flushed.set()
            if refusal := _refusal(self.connection, failure):
                if give_up is not None:
                    raise InputError(refusal)
                if refusal != reported:
                    log.warning(reported := refusal)
            drops += admitted
            turned_away = not admitted and isinstance(failure, aiomqtt.MqttCodeError)
            forgiven = admitted and drops <= _EARLY_DROPS
            if give_up is not None and (turned_away or (loop.time() >= give_up and not forgiven)):
                raise InputError(
                    f"cannot connect to the broker at {self.connection.url}: {failure}. "
                    "Check that it is running, and check the URL and the login."
                )
            await asyncio.sleep(delay)
            delay = min(delay * 1.5, 1.0)

    def _client(self) -> aiomqtt.Client:
        """A new client for each attempt: a reused one can report success after a refused login."""
        link = self.connection
        hello_topic = topics.hello(link.root, self.me)
        client = aiomqtt.Client(
            link.host,
            link.port,
            username=link.username,
            password=link.password,
            identifier=topics.client_id(link.root, self.me),
            logger=_client_log,
            queue_type=_direct_queue(self._deliver),
            will=None if self._hello is None else aiomqtt.Will(hello_topic, b"", qos=1, retain=True),
            keepalive=prediction.KEEPALIVE if self.me.role == "predictor" else KEEPALIVE,
            tls_context=self._tls,
            socket_options=_SOCKET_OPTIONS,
        )
        client.pending_calls_threshold = 2**31
        client._client.on_disconnect = _ignoring_cancellation(client._on_disconnect)
        return client

    async def _serve(self, client: aiomqtt.Client) -> None:
        self.peers.clear()
        self._early.clear()
        hello_topic = topics.hello(self.connection.root, self.me)
        try:
            async with asyncio.TaskGroup() as tasks:
                self.limiter.changed.clear()
                filters = self._filters()
                tasks.create_task(self._publish(client, hello_topic, filters))
                tasks.create_task(self._follow_bans(client, filters, tasks))
                if self._probes:
                    tasks.create_task(self._probe(client))
                async for _ in client.messages:  # yields nothing, and raises when the connection is lost
                    pass
        except asyncio.CancelledError:
            if self._hello is not None and self.connected:  # a clean disconnect does not fire the will
                with contextlib.suppress(aiomqtt.MqttError):
                    await client.publish(hello_topic, b"", qos=1, retain=True, timeout=0.5)
            raise

    async def _probe(self, client: aiomqtt.Client) -> None:
        """Unsubscribing from what was never subscribed to is answered, needs no right, and changes nothing."""
        task = asyncio.current_task()
        while task is not None and not task.cancelling():  # see `_publish`
            await asyncio.sleep(PROBE_SECONDS)
            self._probed_at = time.monotonic()
            await client.unsubscribe(f"{topics.prefix(self.connection.root)}/probe", timeout=_ACK_SECONDS)
            self.confirmed_at, self._probed_at = self._probed_at, None

    def _filters(self) -> list[str]:
        root, sources = self.connection.root, self.limiter.sources
        # Hellos first: the retained ones then arrive ahead of a flood that is let back in.
        filters = [topics.hello(root, peer) for peer in sources(self._watches)]
        return filters + [topics.between(root, peer, self.me) for peer in sources(self._readers)]

    async def _follow_bans(
        self, client: aiomqtt.Client, filters: list[str], tasks: asyncio.TaskGroup
    ) -> None:
        while True:
            await self.limiter.changed.wait()
            self.limiter.changed.clear()
            if self.limiter.banned:
                # Unsubscribing is not enough. The backlog would still have to be read, and Mosquitto drops
                # even acknowledgements from a full queue.
                raise _SenderBanned
            before, filters = filters, self._filters()
            # Not awaited here: the answers may be lost in a flood that goes on, which must be noticed.
            if added := [(topic, 1) for topic in filters if topic not in before]:
                tasks.create_task(client.subscribe(added, timeout=_ACK_SECONDS))
            if dropped := [topic for topic in before if topic not in filters]:
                tasks.create_task(client.unsubscribe(dropped, timeout=_ACK_SECONDS))

    async def _publish(self, client: aiomqtt.Client, hello_topic: str, filters: list[str]) -> None:
        if filters:
            await client.subscribe([(topic, 1) for topic in filters])
        self.connected = True
        self._accept(self.me, [Connected()])
        self._inbox += self._early
        self._early.clear()
        root, task, published = self.connection.root, asyncio.current_task(), None
        assert task is not None
        # In Python 3.11, aiomqtt's calls swallow a cancellation that comes together with the acknowledgement.
        # The task group cancels only once, and would wait for this task for ever.
        while not task.cancelling():
            if self._hello is not published:
                published = self._hello
                await client.publish(hello_topic, self._encode([published]), qos=1, retain=True)
                continue
            # Nothing waits for a batch to fill: what is queued while one is in flight forms the next.
            if not self._outbox:
                self._flushed.set()
                self._queued.clear()
                await self._queued.wait()
            outbox, self._outbox = self._outbox, {}
            sends = [
                (topics.between(root, self.me, peer), payload)
                for peer, messages in outbox.items()
                for payload in pack(messages)
            ]
            if len(sends) == 1:
                await client.publish(*sends[0], qos=1, timeout=_ACK_SECONDS)
            else:
                async with asyncio.TaskGroup() as tasks:
                    for topic, payload in sends:
                        tasks.create_task(client.publish(topic, payload, qos=1, timeout=_ACK_SECONDS))

    def _deliver(self, message: aiomqtt.Message) -> None:
        sender, rest = topics.parse(self.connection.root, message.topic.value)
        if not topics.NAME.fullmatch(sender.name) or sender in self.limiter.banned:
            return
        payload, is_hello = message.payload, rest == ["hello"]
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

    def _accept(self, sender: Peer, messages: list[Any]) -> None:
        if not self.connected:  # a retained hello can overtake `Connected`, which would then undo it
            self._early.append((sender, messages))
            return
        self._inbox.append((sender, messages))
        self._arrived.set()


def _refusal(link: Connection, failure: BaseException | None) -> str | None:
    """What is wrong, if it is the login or the broker's certificate: trying again will mend neither."""
    cause = failure and failure.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"cannot trust the certificate of the broker at {link.url}: {cause.verify_message.rstrip('.')}. "
            "Use the host name and the ca.crt that came with your login."
        )
    if isinstance(failure, aiomqtt.MqttCodeError) and failure.rc in _LOGIN_REFUSED:
        if link.username is None:
            return (
                f"the broker at {link.url} needs a login: set NEGOBUS_LOGIN to the folder that you were given"
            )
        return (
            f"the broker at {link.url} refused the login of {link.username}: it is wrong, or has been revoked"
        )
    return None


def _ignoring_cancellation(callback: Callable[..., None]) -> Callable[..., None]:
    """aiomqtt's callback raises, and asyncio prints that, if the connection was cancelled while it was made."""

    def call(*arguments: object) -> None:
        with contextlib.suppress(asyncio.CancelledError):
            callback(*arguments)

    return call


def _direct_queue(deliver: Callable[[aiomqtt.Message], None]) -> type[asyncio.Queue[aiomqtt.Message]]:
    """A queue that hands each message straight over. aiomqtt's iterator spends a task on every one."""

    class Direct(asyncio.Queue[aiomqtt.Message]):
        def put_nowait(self, item: aiomqtt.Message) -> None:
            deliver(item)

    return Direct
