"""A client's side of its exchange with referees. Whatever is unanswered is sent again, until it has an ending."""

import asyncio
import time
import zlib
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.transport.bus import Bus
from negobus_schemas.play import Ending
from negobus_schemas.presence import GROUPS, Hello
from negobus_schemas.requests import Assign, Cancel, Opened, Refused, Result, Stored
from negobus_schemas.topics import Peer

log = get_logger(__name__)

TICK = 0.25
RESEND = 2.0
"""Seconds until an unanswered assignment is sent again."""
RECHECK = 30.0
"""The same for one that has been opened, in case its result went astray."""
MOST_OPEN = 768
"""Each open negotiation may have a message in flight, and a stock Mosquitto drops what exceeds its queue of 1,000."""
SCENARIOS_SENT = 32
"""A referee is trusted to remember this many. It keeps a few more, for all its requesters together."""
WARN_SECONDS = 10.0


class Ended(NamedTuple):
    id: str
    ending: Ending


@dataclass(slots=True, eq=False)
class Request:
    """One negotiation that is awaited. `answer` gets its ending, or the reason why it cannot be played."""

    assign: Assign
    answer: asyncio.Future[Ended | InputError] = field(default_factory=asyncio.Future)
    referee: Peer | None = None
    """It never turns to another unless this one says so, since this one may have made a deal."""
    id: str | None = None
    resend_at: float = 0.0
    cancelled: bool = False

    @property
    def agents(self) -> tuple[str, ...]:
        return _agents_in(self.assign)


def _agents_in(assign: Assign) -> tuple[str, ...]:
    return tuple(seat.agent for seat in assign.seats)


class Exchange:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._requests: dict[tuple[str, int], Request] = {}
        self._queued: dict[tuple[str, ...], deque[Sequence[Request]]] = {}
        """Orders that wait for room, by their agents, so that one busy agent holds up only its own."""
        self._sent: set[Request] = set()
        self._load: Counter[str] = Counter()
        self._scenarios_sent: set[tuple[Peer, str | None]] = set()
        self._warned_at = time.monotonic() - WARN_SECONDS + RESEND
        self._stopped: str | None = None

    def submit(self, assigns: Sequence[Assign]) -> list[Request]:
        """Queue these negotiations, to be opened together. One that is being awaited already is shared."""
        if self._stopped is not None:
            raise InputError(self._stopped)
        requests = [self._requests.get((assign.key, assign.attempt)) or Request(assign) for assign in assigns]
        for request, assign in zip(requests, assigns, strict=True):
            if (request.agents, request.assign.scenario) != (_agents_in(assign), assign.scenario):
                raise InputError(f"the key {assign.key!r} is in use, with other agents or another scenario")
        if new := [
            request for request, assign in zip(requests, assigns, strict=True) if request.assign is assign
        ]:
            self._requests |= {(request.assign.key, request.assign.attempt): request for request in new}
            agents = tuple(agent for request in new for agent in request.agents)
            self._queued.setdefault(agents, deque()).append(new)
            self._admit()
        return requests

    def cancel(self, key: str) -> bool:
        """Abort the negotiation of this key, or those of this group. False if none is awaited."""
        found = [
            request
            for request in self._requests.values()
            if key == (request.assign.group.key if request.assign.group else request.assign.key)
        ]
        for request in found:
            request.cancelled = True
            self._send(request)  # also if it waits for room: an earlier run of the program may have opened it
        return bool(found)

    async def run(self) -> None:
        """Take the referees' answers and repeat what is unanswered, until cancelled.

        If the connection fails for good, all who wait are told why.
        """
        tick_at = 0.0
        try:
            while True:
                for sender, messages in await self._bus.receive(TICK):
                    for message in messages:
                        self._hear(sender, message)
                self._admit()
                if (now := time.monotonic()) >= tick_at:
                    tick_at = now + TICK
                    for request in [request for request in self._sent if now >= request.resend_at]:
                        self._send(request)
        except InputError as error:
            self._stopped = str(error)
        finally:
            self._stopped = self._stopped or "the client has been closed"
            for request in list(self._requests.values()):
                self._finish(request, InputError(self._stopped))

    def _admit(self) -> None:
        if not self._queued:
            return
        if not (referees := self._referees()):
            self._warn("waiting for a referee: start one with `negobus serve referee`")
            return
        for agents, queue in list(self._queued.items()):
            while queue and self._has_room(agents, len(queue[0])):
                for request in queue.popleft():
                    self._send(request, referees)
            if not queue:
                del self._queued[agents]

    def _has_room(self, agents: tuple[str, ...], negotiations: int) -> bool:
        """An order that exceeds a limit by itself is let in when it would be alone."""
        if self._sent and len(self._sent) + negotiations > MOST_OPEN:
            return False
        hellos = ((name, self._bus.peers.get(Peer("agent", name))) for name in agents)
        return all(
            hello is None or not self._load[name] or self._load[name] + agents.count(name) <= hello.capacity
            for name, hello in hellos
        )

    def _referees(self) -> list[Peer]:
        """The referees that take orders.

        One without that feature is a run's own, or is of a release that would ignore a group.
        """
        return [peer for peer in self._bus.present("referee") if GROUPS in self._bus.peers[peer].features]

    def _send(self, request: Request, referees: Sequence[Peer] = ()) -> None:
        assign, is_first = request.assign, request not in self._sent
        if request.answer.done() or not (request.referee or (referees := referees or self._referees())):
            return
        if request.referee is None:
            key = assign.group.key if assign.group else assign.key
            request.referee = referees[zlib.crc32(key.encode()) % len(referees)]
        if is_first:
            self._sent.add(request)
            self._load.update(request.agents)
            assign = self._shortened(request.referee, assign)
        elif request.referee not in self._bus.peers:
            self._warn("waiting for a referee to come back", referee=request.referee.name)
        self._bus.send(request.referee, assign)
        if request.cancelled:
            self._bus.send(request.referee, Cancel(assign.key, assign.attempt))
        is_settled = request.id is not None and not request.cancelled
        request.resend_at = time.monotonic() + (RECHECK if is_settled else RESEND)

    def _shortened(self, referee: Peer, assign: Assign) -> Assign:
        """The assignment, without its scenario if the referee has been sent that before."""
        if (referee, assign.scenario_id) in self._scenarios_sent:
            return replace(assign, scenario=None)
        if len(self._scenarios_sent) >= SCENARIOS_SENT:
            self._scenarios_sent.clear()
        self._scenarios_sent.add((referee, assign.scenario_id))
        return assign

    def _hear(self, sender: Peer, message: Any) -> None:
        if isinstance(message, Hello) and sender.role == "referee":  # it, or this client, has been away
            self._scenarios_sent.clear()
            for held in [request for request in self._sent if request.referee == sender]:
                held.id = None
                self._send(held)
        if isinstance(message, Result):  # the referee's ledger keeps the ending, for whoever asks again
            self._bus.send(sender, Stored(message.key, message.attempt))
        if not isinstance(message, Opened | Result | Refused):
            return
        request = self._requests.get((message.key or "", message.attempt))
        if request is None or request.referee != sender:
            return
        match message:
            case Opened():
                request.id = message.id
                if request.cancelled:  # the first may have come while the referees were conferring
                    self._bus.send(sender, Cancel(message.key, message.attempt))
                else:
                    request.resend_at = time.monotonic() + RECHECK
            case Result() if message.id == request.id:
                self._finish(request, Ended(message.id, message.ending))
            case Result() | Refused(code="unknown_scenario"):
                self._send(request)
            case Refused(id=str(id), ending=Ending() as ending):
                self._finish(request, Ended(id, ending))
            case Refused(code="invalid" | "finished"):
                self._finish(request, InputError(f"the referee refused {message.key!r}: {message.reason}"))
            case Refused(code="elsewhere", referee=str(name)):
                request.referee, request.id = Peer("referee", name), None
                self._send(request)
            case Refused(code="full" | "unavailable"):
                self._warn("waiting", reason=message.reason)

    def _finish(self, request: Request, answer: Ended | InputError) -> None:
        del self._requests[request.assign.key, request.assign.attempt]
        request.answer.set_result(answer)
        if request in self._sent:
            self._sent.remove(request)
            self._load -= Counter(request.agents)

    def _warn(self, event: str, **fields: str) -> None:
        if (now := time.monotonic()) - self._warned_at >= WARN_SECONDS:
            self._warned_at = now
            log.warning(event, **fields)
