"""The referee's loop: take a batch, apply it, commit the journal, and let the bus publish."""

from contextlib import closing
from pathlib import Path

from negobus.log import get_logger
from negobus.transport.bus import Bus, Connected, Gone
from negobus.transport.connection import Connection
from negobus_schemas import PROTOCOL
from negobus_schemas.presence import Hello
from negobus_schemas.requests import RequesterToReferee
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.seat import AgentToReferee
from negobus_schemas.topics import Peer
from negobus_schemas.watch import OnlookerToReferee
from negobus_services.referee.journal import Journal
from negobus_services.referee.negotiation import restore
from negobus_services.referee.requests import Desk
from negobus_services.referee.timeouts import Clock
from negobus_services.referee.watchers import ONLOOKERS

log = get_logger(__name__)

TICK = 0.1
BUSY = 64

LINGER = 10e-6
"""With BUSY or more negotiations open, the seconds between batches for each of them: less than a move takes."""
LONGEST_LINGER = 0.005


async def serve_referee(connection: Connection, name: str, journal_path: Path, patience: float = 0.0) -> None:
    """Serve until cancelled, beginning with whatever the journal holds open."""
    bus = Bus(
        connection,
        Peer("referee", name),
        {"agent": AgentToReferee, "requester": RequesterToReferee}
        | dict.fromkeys(ONLOOKERS, OnlookerToReferee),
        hello=Hello(PROTOCOL, tuple(RULE_SETS), ("additive", "nonlinear")),
        watches=("agent", "requester", "predictor"),
        patience=patience,
    )
    with closing(Journal(journal_path)) as journal:
        desk = Desk(bus, journal)
        tables = desk.floor.tables
        for table in restore(journal).values():
            log.info("resumed", negotiation=table.id, key=table.assign.key, turn=table.game.turn)
            desk.seat(table, 0.0)
        journal.rewrite(table.records(journal) for table in tables.values())
        async with bus:
            log.info("serving", name=name, broker=connection.url, root=connection.root)
            clock, tick_at = Clock(), 0.0
            while True:
                linger = min(LINGER * len(tables), LONGEST_LINGER) if len(tables) >= BUSY else 0.0
                batch = await bus.receive(TICK, linger)
                now = clock.advance(bus.connected)
                for sender, messages in batch:
                    records = len(journal.pending)
                    _dispatch(desk, sender, messages, now)
                    bus.gate.excuse(sender, len(journal.pending) - records)
                if now >= tick_at:
                    desk.floor.tick(now)
                    tick_at = now + TICK
                desk.stream()
                desk.floor.gallery.serve(now)
                journal.commit()
                if journal.overgrown:
                    journal.rewrite(table.records(journal) for table in tables.values())


def _dispatch(desk: Desk, sender: Peer, messages: list[object], now: float) -> None:
    match messages[:1]:
        case [Connected()]:
            desk.floor.reconnected(now)
        case [Hello()]:
            desk.floor.arrived(sender, now)
        case [Gone()]:
            desk.floor.left(sender, now)
        case _ if sender.role == "agent":
            desk.floor.hear(sender, messages, now)
        case _ if sender.role in ONLOOKERS:
            desk.floor.gallery.hear(sender, messages)
        case _:
            for message in messages:
                desk.hear(sender, message, now)
