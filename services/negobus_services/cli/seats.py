"""What the commands that seat people share."""

import contextlib
import sys
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING

from negobus.transport.connection import Connection
from negobus_services.runs.entrants import Entrant
from negobus_services.system import output, portable

if TYPE_CHECKING:
    from negobus.agent.private import OwnProfile
    from negobus_services.web.seat.service import Seats


def in_terminal() -> bool:
    """Whether someone is there to read what the command says, and to press a key."""
    return sys.stdin is not None and sys.stdin.isatty() and output.err.is_terminal


def hosting_player(
    entrant: Entrant,
    connection: Connection,
    name: str,
    host: str | None,
    port: int | None,
    url: str | None,
    own: "OwnProfile | None",
) -> Coroutine[None, None, None]:
    """`serve agent` for `human` and `http`."""
    from negobus_services.web.seat.service import Seats, player_for
    from negobus_services.web.site import Site

    entrant.check()
    player = player_for(entrant.kind)(name)
    player.own = own
    seats = Seats(Site(host, port, url), [player])
    who, place = ("person", "page") if entrant.kind.has_page else ("agent", "URL")
    use = f"Seat this {who} as remote:{name}" if own is None else f"{name} takes private seats"
    output.note(f"{use}. The seat's {place} is at {seats.links[name]}")
    if own is None:
        output.note(
            f"""To tell them their role and the story, seat them as 'remote:{name}{{"briefing": true}}'"""
        )
    return seats.serve(connection)


def keep_pages(seats: "Seats | None", monitor: str | None) -> None:
    """Keep the run's pages up after its last game. `monitor` is the address of its monitor, if it has one.

    In a terminal they stay until Ctrl-C. Anywhere else they stay only until each person has read their ending.
    So does a seat that a program plays, since a script may be waiting for the command to end.
    """
    if seats is not None and not any(person.seat for person in seats.people):
        seats = None
    has_pages = seats is not None and seats.has_pages
    pages = ["the seat's page"] * has_pages + [f"the monitor at {monitor}"] * (monitor is not None)
    sys.stdout.flush()
    with contextlib.suppress(KeyboardInterrupt):
        if pages and in_terminal():
            output.note("", f"Press Ctrl-C to close {' and '.join(pages)}")
            if seats is not None:
                portable.run(seats.serve_endings(for_ever=True))
            while True:
                time.sleep(3600)
        elif seats is not None:
            if has_pages:
                output.note("The seat's page stays open until its ending has been read. Ctrl-C closes it.")
            portable.run(seats.serve_endings(for_ever=False))
