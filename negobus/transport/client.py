"""aiomqtt's client, made cheaper for each packet.

It uses private parts of aiomqtt and paho, so `pyproject.toml` admits only the versions that are tested.
"""

import asyncio
import contextlib
import logging
import socket
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import aiomqtt

from negobus.transport.connection import Connection
from negobus.transport.keepalive import pinging

ACK_SECONDS = 120

_log = logging.getLogger("negobus.mqtt")
_log.setLevel(logging.CRITICAL)  # it reports each retry, and we report the outage once

_T = TypeVar("_T")


class Client(aiomqtt.Client):
    """One attempt to connect: a client that is used again can report success after a refused login.

    Each message goes straight to `deliver`, as its topic and payload. aiomqtt would spend a task on it.
    """

    def __init__(self, connection: Connection, deliver: Callable[[str, bytes], None], **options: Any) -> None:
        super().__init__(
            connection.host,
            connection.port,
            username=connection.username,
            password=connection.password,
            logger=_log,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **options,
        )
        self._deliver = deliver
        self._unacknowledged: set[int] = set()
        self._acknowledged = asyncio.Event()
        self.largest_in_flight = self.largest_accepted = 0
        """The bytes of the largest payload in the current call of `publish_all`, and in those that have ended."""

    def pinging(self) -> contextlib.AbstractContextManager[None]:
        return pinging(self._client)

    async def until_lost(self) -> None:
        """Raises when the connection is lost."""
        async for _ in self.messages:
            pass

    async def publish_all(self, packets: Iterable[tuple[str, bytes, int]]) -> None:
        """Publish each (topic, payload, QoS), and wait until the broker has all with QoS 1. One call at a time."""
        for topic, payload, qos in packets:
            self.largest_in_flight = max(self.largest_in_flight, len(payload))
            sent = self._client.publish(topic, payload, qos=qos)
            if sent.rc:
                raise aiomqtt.MqttCodeError(sent.rc, "Could not publish message")
            if qos:
                self._unacknowledged.add(sent.mid)
        if self._unacknowledged:
            self._acknowledged.clear()
            await self._wait_for(self._acknowledged.wait(), ACK_SECONDS)
        self.largest_accepted, self.largest_in_flight = max(self.largest_accepted, self.largest_in_flight), 0

    async def ask_together(self, topic: str, requests: int) -> None:
        """Send this many requests at once, and wait for their answers. Each unsubscribes from an unused topic."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(requests):
                tasks.create_task(self.unsubscribe(topic, timeout=ACK_SECONDS))
            self._cork(True)
            await asyncio.sleep(0)  # the tasks queue their packets
            self._write()
            self._cork(False)

    def _cork(self, on: bool) -> None:
        """While it is on, Linux gathers what is written into one segment. Other systems send each write at once."""
        if sys.platform == "linux" and isinstance(sock := self._client.socket(), socket.socket):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, on)

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        if mid in self._unacknowledged:
            self._unacknowledged.remove(mid)
            if not self._unacknowledged:
                self._acknowledged.set()
        else:
            super()._on_publish(client, userdata, mid, reason_code, properties)

    def _on_message(self, client: Any, userdata: Any, message: Any) -> None:
        self._deliver(message.topic, message.payload)

    def _on_disconnect(self, *arguments: Any, **more: Any) -> None:
        """aiomqtt's raises, and asyncio prints that, if the connection was cancelled while it was made."""
        with contextlib.suppress(asyncio.CancelledError):
            super()._on_disconnect(*arguments, **more)

    async def _wait_for(self, fut: Awaitable[_T], timeout: float | None) -> _T:
        """aiomqtt's uses `asyncio.wait_for`, which in Python 3.11 loses a cancellation that comes with the answer."""
        try:
            async with asyncio.timeout(self.timeout if timeout is None else timeout):
                return await fut
        except TimeoutError:
            raise aiomqtt.MqttError("Operation timed out") from None

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt first waits until the socket can be written to. It nearly always can, so we just try."""
        if self._connected.done():
            self._loop.call_soon(self._write)
        else:  # paho connects on another thread
            super()._on_socket_register_write(client, userdata, sock)

    def _write(self) -> None:
        try:
            self._client.loop_write()
        except Exception as error:
            if not self._disconnected.done():
                self._disconnected.set_exception(error)
        else:
            if self._client.want_write() and (sock := self._client.socket()):
                self._loop.add_writer(sock.fileno(), self._write)
