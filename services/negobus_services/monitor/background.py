"""The monitor that `--monitor` starts beside a run, as a process of its own.

Its arguments are the run's folder and a listening socket. It reads its `Access` from standard input, and
stops when that closes, which it does however the command ends.
"""

import asyncio
import contextlib
import logging
import socket
import sys
from pathlib import Path

import msgspec

from negobus.errors import InputError
from negobus_services.monitor.access import Access
from negobus_services.monitor.service import serve_monitor
from negobus_services.monitor.source import Source


async def _serve(folder: Path, server: socket.socket, access: Access) -> None:
    serving = asyncio.create_task(serve_monitor(Source(folder, None, "watcher"), server, access))
    loop = asyncio.get_running_loop()
    loop.add_reader(sys.stdin, lambda: (loop.remove_reader(sys.stdin), serving.cancel()))
    with contextlib.suppress(asyncio.CancelledError):
        await serving


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    granted = msgspec.json.decode(sys.stdin.buffer.readline(), type=Access)
    with contextlib.suppress(InputError):  # a folder that holds no run, which the command itself reports
        asyncio.run(_serve(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), granted))
