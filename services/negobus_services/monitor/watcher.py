"""The watching end of the wire: keeps a lease with each referee, and hands on each event once, in order."""

import os
import secrets
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from negobus.errors import InputError
from negobus.transport.bus import Bus, Connected, Gone
from negobus.transport.connection import Connection
from negobus_schemas.play import Ending, Event, Fault
from negobus_schemas.presence import Hello
from negobus_schemas.scenario import Scenario
from negobus_schemas.topics import Peer
from negobus_schemas.watch import (
    LEASE_SECONDS,
    Disclosed,
    RefereeToSpectator,
    RefereeToWatcher,
    Seated,
    Shown,
    Survey,
    Surveyed,
    Traced,
    Verdict,
    Watch,
    Watching,
)
from negobus_services.monitor.record import NegotiationInfo, Secrets
from negobus_services.system.beacon import Beacon

Role = Literal["watcher", "spectator"]

RENEW_SECONDS = 1.0
ENDED_KEPT = 10_000


class Update(NamedTuple):
    """What is new in one negotiation. `opens` marks its first update."""

    info: NegotiationInfo
    opens: bool
    events: Sequence[Event]
    ending: Ending | None


@dataclass
class _Sighting:
    info: NegotiationInfo
    referee: Peer
    events: int = 0


@dataclass
class _Lease:
    asked: float = 0.0
    heard: float = 0.0
    answered: bool = True
    session: int | None = None
    seated: set[str] = field(default_factory=set)
    """What the referee has introduced since it last answered."""
    scenarios: dict[int, Scenario] = field(default_factory=dict)
    disclosed: Disclosed | None = None


def connection_to(beacon: Beacon) -> Connection:
    """The beacon's broker, with the login that the environment holds."""
    connection = Connection.parse(beacon.broker, beacon.topic_root)
    if beacon.username is not None and connection.username in (None, beacon.username):
        raise InputError(
            f"the run's broker, {beacon.broker}, needs a login, and the run's own is in use: "
            "set NEGOBUS_LOGIN to a watcher's"
        )
    return connection


class Onlooker:
    """Enter `bus`, say what you `want`, and `poll`. The broker of a `local` run goes when that run ends."""

    def __init__(self, connection: Connection, role: Role, local: bool = False) -> None:
        name = connection.username or f"{os.getpid()}-{secrets.token_hex(3)}"
        hears = {"referee": RefereeToWatcher if role == "watcher" else RefereeToSpectator}
        watches = ("agent", "referee", "predictor")
        self.bus = Bus(connection, Peer(role, name), hears, watches=watches, transient=local)
        self.surveys: dict[Peer, Surveyed] = {}
        self.steps = 0
        """Those played since each referee's first survey."""
        self.lapses = 0
        """The times that a referee has had to begin again unasked. Whatever ended meanwhile was missed."""
        self.heard = False
        self._watch: Watch | None = None
        self._leases: dict[Peer, _Lease] = {}
        self._sightings: dict[str, _Sighting] = {}
        self._ended: OrderedDict[str, None] = OrderedDict()

    def want(self, watch: Watch | None) -> None:
        self._watch = watch
        self._begin_again()

    def forget(self, id: str) -> None:
        """If this negotiation is wanted again, hand it on from its start."""
        self._sightings.pop(id, None)
        self._ended.pop(id, None)

    def survey(self) -> None:
        for referee in self._leases:
            self.bus.send(referee, Survey())

    async def poll(self) -> list[Update]:
        """What has arrived, within a short wait."""
        batch = await self.bus.receive(RENEW_SECONDS / 4)
        now, updates = time.monotonic(), []
        for sender, messages in batch:
            for message in messages:
                if (update := self._hear(sender, message, now)) is not None:
                    updates.append(update)
        for referee, lease in self._leases.items():
            # The answer queues behind the events, so one who falls behind lets the lease lapse.
            waited = now - lease.asked if lease.answered else now - max(lease.asked, lease.heard)
            if waited >= (RENEW_SECONDS if lease.answered else LEASE_SECONDS):
                self._ask(referee, lease)
        return updates

    def _hear(self, sender: Peer, message: object, now: float) -> Update | None:
        if isinstance(message, Connected):
            self.lapses += bool(self._leases)
            self._leases.clear()
            self.surveys.clear()
            self._begin_again()
        elif sender.role != "referee":
            pass
        elif isinstance(message, Gone):
            self._leases.pop(sender, None)
            self.surveys.pop(sender, None)
        elif isinstance(message, Hello):
            self._ask(sender, self._leases.setdefault(sender, _Lease()))
        elif (lease := self._leases.get(sender)) is not None:
            lease.heard, self.heard = now, True
            return self._hear_referee(sender, lease, message)
        return None

    def _hear_referee(self, referee: Peer, lease: _Lease, message: object) -> Update | None:
        match message:
            case Traced():
                return self._extend(message.id, message.first, message.events, message.ending)
            case Shown():
                return self._extend(message.id, message.first, message.moves, _as_ending(message.ending))
            case Disclosed():
                lease.disclosed = message
                if message.scenario is not None:
                    lease.scenarios[message.scenario_number] = message.scenario
            case Seated():
                return self._seat(referee, lease, message)
            case Surveyed():
                self.steps += max(0, message.steps - self.surveys.get(referee, message).steps)
                self.surveys[referee] = message
            case Watching():
                if message.fresh:
                    self.lapses += lease.session == message.session
                    self._sightings = {
                        id: sighting
                        for id, sighting in self._sightings.items()
                        if sighting.referee != referee or id in lease.seated
                    }
                lease.session, lease.answered = message.session, True
                lease.seated.clear()
        return None

    def _seat(self, referee: Peer, lease: _Lease, seated: Seated) -> Update | None:
        lease.seated.add(seated.id)
        if seated.id in self._sightings or seated.id in self._ended:
            return None
        known = None
        if self.bus.me.role == "watcher":
            disclosed = lease.disclosed
            if not disclosed or disclosed.id != seated.id or disclosed.scenario_number not in lease.scenarios:
                self._begin_again()
                return None
            known = Secrets(lease.scenarios[disclosed.scenario_number], disclosed.seats)
        info = NegotiationInfo(seated, self.bus.connection.root, referee.name, known)
        self._sightings[seated.id] = _Sighting(info, referee)
        return Update(info, True, (), None)

    def _extend(self, id: str, first: int, events: Sequence[Event], ending: Ending | None) -> Update | None:
        sighting = self._sightings.get(id)
        if sighting is None or self._watch is None:
            return None
        if first > sighting.events:
            lease = self._leases[sighting.referee]
            if lease.session == self._watch.session:  # else it is being sent again already
                self._begin_again()
            return None
        fresh = events[sighting.events - first :]
        sighting.events += len(fresh)
        if ending is not None:
            del self._sightings[id]
            self._ended[id] = None
            if len(self._ended) > ENDED_KEPT:
                self._ended.popitem(last=False)
        return Update(sighting.info, False, fresh, ending) if fresh or ending else None

    def _begin_again(self) -> None:
        if self._watch is not None:
            self._watch = msgspec.structs.replace(self._watch, session=secrets.randbits(32))
        for referee, lease in self._leases.items():
            self._ask(referee, lease)

    def _ask(self, referee: Peer, lease: _Lease) -> None:
        if self._watch is not None:
            lease.asked, lease.answered = time.monotonic(), False
            self.bus.send(referee, self._watch)


def _as_ending(verdict: Verdict | None) -> Ending | None:
    if verdict is None:
        return None
    fault = None if verdict.faulted is None else Fault(verdict.faulted, "")
    return Ending(verdict.kind, verdict.agreement, verdict.steps, (), verdict.at, fault)
