"""Answers /metrics and /healthz for the service in this process.

The answers come from a thread of their own, so a service whose event loop hangs still says that it is unwell.
No label holds a name or a key: each takes its values from a fixed list, such as the roles or the types of message.
"""

import asyncio
import contextlib
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import REGISTRY, MetricsHandler, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from negobus.transport.bus import Bus, observer
from negobus.transport.payloads import Connected
from negobus_schemas.topics import Peer
from negobus_services.system import health

STALLED_SECONDS = 10.0
"""A service is unwell once its event loop, or the broker, has not answered for this long."""
THINKING_SECONDS = 60.0
"""The same for an agent's event loop, on which it may think for a whole turn."""


class _Handler(MetricsHandler):
    timeout = 10  # seconds, for a client that connects and says nothing

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                super().do_GET()
            case "/healthz" if problems := health.problems():
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join(problems))
            case "/healthz":
                self._answer(HTTPStatus.OK, "ok")
            case _:
                self._answer(HTTPStatus.NOT_FOUND, "Ask for /metrics or /healthz.")

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = f"{text}\n".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a scraper that gives up is nothing to log
            super().handle()


class _Health(Collector):
    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("negobus_healthy", "1 if /healthz says ok, else 0.", not health.problems())


class Buses(Collector):
    """Counts what this process's connections to the broker receive, and checks that they are alive."""

    def __init__(self) -> None:
        self._open: list[Bus] = []
        self._received: dict[str, Counter[type]] = {}
        """By the sender's role."""
        self._beat = time.monotonic()

    def opened(self, bus: Bus) -> None:
        self._open.append(bus)
        self._keep_beating(bus)

    def closed(self, bus: Bus) -> None:
        self._open.remove(bus)

    def received(self, sender: Peer, messages: list[Any]) -> None:
        self._received.setdefault(sender.role, Counter()).update(map(type, messages))

    def problem(self) -> str | None:
        if not (buses := tuple(self._open)):
            return "not connected to the broker"
        for bus in buses:
            allowed = THINKING_SECONDS if bus.me.role == "agent" else STALLED_SECONDS
            if (stalled := time.monotonic() - self._beat) > allowed:
                return f"stalled: it has read no message for {stalled:.0f} s"
            if not bus.connected:
                return "not connected to the broker"
            if (unanswered := bus.unanswered_for()) > STALLED_SECONDS:
                return f"the broker has not answered for {unanswered:.0f} s"
        return None

    def collect(self) -> Iterator[Metric]:
        buses, connections, received = tuple(self._open), 0, Counter[tuple[str, str]]()
        for role, counts in self._received.copy().items():
            for kind, count in dict.copy(counts).items():  # one step, so the other thread cannot interfere
                if kind is Connected:
                    connections += count
                else:
                    received[role, _name_of(kind)] += count
        is_connected = bool(buses) and all(bus.connected for bus in buses)
        yield GaugeMetricFamily("negobus_broker_connected", "1 while connected to the broker.", is_connected)
        yield CounterMetricFamily(
            "negobus_broker_connections", "Connections made to the broker.", connections
        )
        messages = CounterMetricFamily(
            "negobus_messages_received", "Messages, by their sender's role and type.", labels=["role", "type"]
        )
        for labels, count in sorted(received.items()):
            messages.add_metric(labels, count)
        yield messages

    def _keep_beating(self, bus: Bus) -> None:
        if bus in self._open:
            self._beat = time.monotonic()
            asyncio.get_running_loop().call_later(1.0, self._keep_beating, bus)


def _name_of(kind: Any) -> str:
    """A message's `type` on the wire. Short moves are arrays, and what the bus itself reports has only a class."""
    return "short" if kind is tuple else str(kind.__struct_config__.tag or kind.__name__.lower())


@contextlib.contextmanager
def answering(listening: socket.socket, collector: Collector, check: health.Check) -> Iterator[None]:
    """Answer on this socket. The `collector` and the `check` join those that the process has already."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    with contextlib.ExitStack() as stack:
        stack.enter_context(health.checking(check))
        for each in (collector, _Health()):
            REGISTRY.register(each)
            stack.callback(REGISTRY.unregister, each)
        server = ThreadingHTTPServer(listening.getsockname()[:2], _Handler, bind_and_activate=False)
        server.socket.close()
        server.socket = listening
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        yield


@contextlib.contextmanager
def answering_for_buses(listening: socket.socket) -> Iterator[None]:
    """As `answering`, for a service that opens its connection to the broker inside this block."""
    buses = Buses()
    token = observer.set(buses)
    try:
        with answering(listening, buses, buses.problem):
            yield
    finally:
        observer.reset(token)
