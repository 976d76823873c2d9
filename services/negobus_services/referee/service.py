"""The referee's loop: take a batch of messages, apply it, write the journal, and only then send."""

import time
from collections.abc import Sequence
from contextlib import closing
from itertools import chain, starmap
from pathlib import Path

import psutil

from negobus.log import get_logger
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus_schemas import PROTOCOL
from negobus_schemas.claims import LEDGER, RefereeToReferee
from negobus_schemas.presence import GROUPS, MULTILATERAL, OPPONENT_MODEL, Hello
from negobus_schemas.recording import RecorderToReferee
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.seat import AgentToReferee, ShortOffer
from negobus_schemas.topics import Peer
from negobus_schemas.watch import OnlookerToReferee
from negobus_services.referee.batching import ENOUGH_BYTES, Batching
from negobus_services.referee.in_step import InStep
from negobus_services.referee.journal import Closed, Journal
from negobus_services.referee.ledger import Ledger
from negobus_services.referee.misspellings import RequestReader
from negobus_services.referee.negotiation import OpenNegotiation
from negobus_services.referee.outbox import Outbox
from negobus_services.referee.referee import Referee
from negobus_services.referee.watchers import WATCHING_ROLES
from negobus_services.system import health
from negobus_services.system.clock import Clock

log = get_logger(__name__)

TICK = 0.1
SLOW_BROKER = 0.5
"""The referee's clock stands still while the broker has not answered for this many seconds."""
STALL = 0.5
"""The seconds that the clock must lose in one stretch for that to count as a stall."""


async def serve_referee(
    connection: Connection,
    name: str,
    journal_path: Path,
    connect_seconds: float = 0.0,
    forget_recorders: Sequence[str] = (),
    forget_referees: Sequence[str] = (),
) -> None:
    """Serve until cancelled, beginning with whatever the journal holds open."""
    standing = not connect_seconds
    if standing:  # a run's own referee has no operator, and must start quickly
        from negobus_services.referee.observer import observe
    bus = _bus_for(connection, name, connect_seconds)
    with (
        closing(Journal(journal_path, in_a_run=not standing)) as journal,
        closing(Outbox(journal_path, standing)) as outbox,
        closing(Ledger(Path(f"{journal_path}.ledger") if standing else None)) as ledger,
        health.checking(lambda: outbox.why_full() or ledger.why_lost),
    ):
        if forget_recorders:
            outbox.forget(forget_recorders)
        for other in forget_referees:
            ledger.forget_referee(other)
        referee = Referee(outbox.why_full, ledger, name)
        negotiations = referee.negotiations.values()
        referee.restore(starmap(OpenNegotiation.restored, journal.read_open()))
        for resumed in negotiations:
            log.info("resumed", negotiation=resumed.id, key=resumed.assign.key, turn=resumed.game.turn)
        journal.rewrite(negotiation.records() for negotiation in negotiations)
        async with bus:
            if standing:  # a run's own referee need not say so, and a first log line takes 0.1 s
                where = {
                    "broker": connection.url,
                    "root": connection.root,
                    "journal": str(journal_path.absolute()),
                }
                log.info("serving", name=name, **where)
            batching, clock, tick_at, stalled_for = Batching(psutil.cpu_percent), Clock(), 0.0, 0.0
            # A run gives an agent one negotiation at a time if it is against the clock. Other requesters may not.
            in_step = InStep({} if standing else bus.peers)
            while True:
                timeout = min(TICK, in_step.seconds_left(time.monotonic()))
                batch = await bus.receive(timeout, batching.linger, ENOUGH_BYTES)
                now = clock.advance(bus.connected and bus.unanswered_for() < SLOW_BROKER)
                effects = (
                    [referee.stalled(now)]
                    if bus.connected and stalled_for < STALL <= stalled_for + clock.lost
                    else []
                )
                stalled_for = stalled_for + clock.lost if clock.lost and bus.connected else 0.0
                for sender, messages in batch:
                    if not outbox.handle(sender, messages, now):
                        effects.append(referee.handle(sender, messages, now))
                        bus.limiter.refund(sender, effects[-1].changes())
                if now >= tick_at:
                    effects.append(referee.tick(now, time.monotonic() - bus.confirmed_at))
                    tick_at = now + TICK
                effects.append(referee.stream(now))
                # The ledger and the outbox may hold only what the journal has ended, and must hold what it has closed.
                records = [record for out in effects for record in out.records]
                journal.append([record for record in records if type(record) is not Closed])
                if ledger.has_changes:  # a deal that has been announced must outlast a power cut
                    journal.sync()
                    ledger.commit()
                outbox.keep([negotiation for out in effects for negotiation in out.concluded])
                journal.append([record for record in records if type(record) is Closed])
                if standing and ledger.is_used:
                    bus.leave_hello(LEDGER)
                sends = chain(outbox.feed(now), *(out.sends for out in effects))
                bus.send_all(in_step.release(sends, time.monotonic()))
                if standing:
                    observe(effects, negotiations, outbox)
                batching.observe(
                    sum(len(messages) for _, messages in batch), now, len(negotiations), len(bus.peers)
                )
                if journal.overgrown:
                    journal.rewrite(negotiation.records() for negotiation in negotiations)


def _bus_for(connection: Connection, name: str, connect_seconds: float) -> Bus:
    """Only standing referees keep a ledger on disk, so only they hear one another and offer to keep groups."""
    hears = {
        "agent": AgentToReferee | ShortOffer,
        "requester": RequestReader(),
        "recorder": RecorderToReferee,
    }
    peers = {} if connect_seconds else {"referee": RefereeToReferee}
    features = (MULTILATERAL, OPPONENT_MODEL, *([GROUPS] if peers else []))
    return Bus(
        connection,
        Peer("referee", name),
        hears | peers | dict.fromkeys(WATCHING_ROLES, OnlookerToReferee),
        hello=Hello(PROTOCOL, tuple(RULE_SETS), ("additive", "nonlinear"), features=features),
        watches=("agent", "requester", "predictor", "recorder", *(["referee", LEDGER] if peers else [])),
        connect_seconds=connect_seconds,
        probe=True,
    )
