"""TCP ports for the brokers and pages that negobus starts."""

import contextlib
import errno
import random
import socket

from negobus.errors import InputError

LOOPBACK = "127.0.0.1"
PAGE_PORT = 8765


def listen(host: str, port: int | None) -> socket.socket:
    """A listening socket. Without a `port` it takes PAGE_PORT or, if that is in use, any free one."""
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        server = socket.create_server((host, PAGE_PORT if port is None else port), family=family)
    except (OSError, TypeError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return listen(host, 0)
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}, port {port or PAGE_PORT}: {reason}") from None
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def http_address(host: str, port: int) -> str:
    """A server's URL, with no path. An IPv6 address goes in brackets."""
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def free_port() -> int:
    """A port below the range that outgoing connections use, so that it stays free while a broker restarts."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind((LOOPBACK, port))
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(0.1)  # Windows takes two seconds to refuse
        return probe.connect_ex((LOOPBACK, port)) == 0
