"""Pings the broker while the event loop is blocked, as it is for the whole of a slow agent's turn.

The keep-alive can then be short. A busy process stays connected, and one that is frozen or cut off is soon missed.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

KEEPALIVE = 10
"""Seconds. A broker drops a client that it has not heard for one and a half times as long."""

_PINGREQ = b"\xc0\x00"


@contextlib.contextmanager
def pinging(paho: Any) -> Iterator[None]:
    """Ping through this paho client from a thread. A lock keeps the thread and the loop off the socket at once."""
    lock, stopped, written = threading.RLock(), threading.Event(), time.monotonic()

    def locked(use_socket: Callable[[], int], writes: bool) -> Callable[[], int]:
        def call() -> int:
            nonlocal written
            with lock:
                written = time.monotonic() if writes else written
                return use_socket()

        return call

    def ping() -> None:
        while not stopped.wait(KEEPALIVE / 3):
            with lock, contextlib.suppress(OSError):
                # A packet that paho has half written must not get a ping in its middle.
                half_written = any(packet["pos"] for packet in list(paho._out_packet)[:1])
                if (
                    time.monotonic() - written > KEEPALIVE / 3
                    and not half_written
                    and (link := paho.socket())
                ):
                    link.send(_PINGREQ)

    paho.loop_read, paho.loop_write = locked(paho.loop_read, False), locked(paho.loop_write, True)
    threading.Thread(target=ping, name="negobus keep-alive", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
