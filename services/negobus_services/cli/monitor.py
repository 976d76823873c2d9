"""`negobus monitor`, and the `--monitor` of the commands that play."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import msgspec
from typer import Argument, Option

from negobus.errors import InputError
from negobus.transport.connection import Connection, is_broker_set
from negobus_services.cli import options
from negobus_services.cli.foreground import serve
from negobus_services.cli.seats import in_terminal
from negobus_services.playing.starting.setup import Setup
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store
from negobus_services.system import live_runs, output, portable
from negobus_services.system.ports import LOOPBACK, listen
from negobus_services.web import LAST_EVENTS_SECONDS, entrance

EXAMPLE = options.example("negobus monitor runs/first --port 8765")

PAGE_SECONDS = 30


def monitor(
    run: Annotated[
        Path | None, Argument(metavar="[RUN]", help="A run's folder; by default the newest that is playing.")
    ] = None,
    port: options.Port = None,
    host: Annotated[
        str,
        Option(metavar="ADDRESS", help="Where to listen. Everyone but you needs a token."),
    ] = LOOPBACK,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name under which visitors reach this server.")
    ] = None,
    spectator: options.Spectator = False,
    show_text: Annotated[bool, Option("--show-text", help="Let spectators read the text of moves.")] = False,
    broker: options.WatchedBroker = None,
    topic_root: options.TopicRoot = None,
) -> None:
    """Show a live or a stored run in the browser."""
    from negobus_services.web.monitor.service import serve_monitor
    from negobus_services.web.monitor.source import Source

    connection = None
    if run is not None and broker is None and not os.environ.get("NEGOBUS_BROKER"):
        Store(run).close()
    elif run is None and broker is None and (playing := live_runs.find()):
        run = Path(playing[0].folder)
    elif broker is not None or is_broker_set():
        connection = Connection.parse(broker, topic_root)
    else:
        raise InputError("no run is playing on this machine: name a run's folder, or give --broker URL")
    with listen(host, port) as server:
        access, links = entrance.for_monitor(server, host, allow_host or (), spectator)
        _announce(links)
        source = Source(run, connection, "spectator" if spectator else "watcher", show_text=show_text)
        serve(serve_monitor(source, server, access))


@contextlib.contextmanager
def monitoring(wanted: bool, folder: Path, settings: Settings, setup: Setup) -> Iterator[str | None]:
    """Keep a monitor beside the run, if it is `wanted`. Gives the monitor's address."""
    humans = any(entrant.kind.is_person for entrant in settings.entrants)
    if not wanted:
        if setup.pages.port is not None and not humans:
            raise InputError("--port is for a page: add --monitor, or seat a human")
        yield None
        return
    # A firewall or a proxy is set up for the seats' port, so where people play, --port is theirs.
    with listen(LOOPBACK, 0 if humans else setup.pages.port) as server:
        path = "negotiations/0" if settings.single else ""
        access, links = entrance.beside_a_run(server, LOOPBACK, path, humans)
        module, flags = "negobus_services.web.monitor.background", ["--show-text"] * setup.pages.show_text
        background = subprocess.Popen(
            [sys.executable, "-Pm", module, str(folder), str(server.fileno()), *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            **portable.passing(server),
            **portable.OWN_GROUP,
        )
    assert background.stdin is not None and background.stdout is not None
    try:
        background.stdin.write(msgspec.json.encode(access) + b"\n")
        _announce(links)
        if setup.pages.pace and not settings.play.seconds:  # the runner refuses the two together
            setup.check(settings)  # nobody should have to open a page to learn of a mistake
            for entrant in settings.entrants:
                entrant.check()
            _wait_for_page(background.stdout, in_terminal())
        yield links[0][1]
    finally:
        background.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            background.wait(LAST_EVENTS_SECONDS + 2)
        background.kill()
        background.wait()
        background.stdout.close()


def _wait_for_page(opened: IO[bytes], has_keyboard: bool) -> None:
    """Until the monitor's process writes to `opened`. A script cannot press Enter, so its wait is limited."""
    otherwise = "when you press Enter" if has_keyboard else f"in {PAGE_SECONDS} s"
    output.note(f"Play begins when the page is open, or {otherwise}.")
    begin, give_up = threading.Event(), time.monotonic() + PAGE_SECONDS
    for source in (opened, sys.stdin) if has_keyboard else (opened,):
        portable.on_input(source.fileno(), begin.set)
    # In short waits, because on Windows Ctrl-C interrupts none.
    while not begin.wait(0.2) and (has_keyboard or time.monotonic() < give_up):
        pass


def _announce(links: list[tuple[str, str]]) -> None:
    output.note(*map(" ".join, links))
