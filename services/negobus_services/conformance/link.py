"""The checker's link to one agent: two referees' connections, and what has arrived on them."""

import asyncio
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from negobus.errors import RunError
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus.transport.payloads import Gone, Malformed
from negobus_schemas.presence import Hello
from negobus_schemas.seat import AgentToReferee
from negobus_schemas.topics import Peer, Role
from negobus_services.processes.launcher.stack import Stack
from negobus_services.relay.process import wait
from negobus_services.runs.entrants import Entrant
from negobus_services.system.exits import how_it_ended

TICK = 0.05
PREDICTOR_SECONDS = 120
LINES_SHOWN = 12
TYPES = (
    "Give each message its `type` and its fields their own types: "
    '`id` is text, and `turn` is a number, so 1 and not "1".'
)
UNREADABLE = f"Send every payload as a UTF-8 JSON array, even of one message: [{{...}}]. {TYPES}"
NO_HELLO_LINE = (
    'First print the line {"type": "hello", "protocol": 1}, and then answer each line that you read. '
    "Flush your output after every line."
)
FORFEITED = (
    "Mend the cause that it gives. In a contest, the team would forfeit all its negotiations for this."
)
GAVE_UP = (
    "Mend the cause that it gives. If it is not meant for these rules or this kind of utility, take them out of its "
    "hello: in Python, out of `rules` or `utilities` on its class, or `negobus_rules` on a NegMAS negotiator."
)
EXITED = (
    "Mend whatever made it exit. One process connects, plays every negotiation, "
    "connects again when the connection is lost, and runs until it is killed."
)


class Failure(Exception):
    """The agent did something wrong. The text says what. Without a `fix`, the check's own applies.

    `mistake` is that text without the circumstances that `during` puts before it.
    """

    def __init__(self, problem: str, fix: str | None = None, mistake: str | None = None) -> None:
        super().__init__(problem)
        self.fix, self.mistake = fix, mistake or problem


class GaveUp(Failure):
    """The agent answered `failed`, as Python's do for an exception."""


class Stalled(Failure):
    """The agent fell silent, or its process ended. It may not be able to play on."""


class Forfeited(Stalled):
    """A team's relay has stopped it for good."""


class Skipped(Exception):
    """The check cannot be made here. The text says why."""


@contextmanager
def during(circumstance: str, fix: str | None = None) -> Iterator[None]:
    """Say in a failure what was going on, and give it this fix unless it has one."""
    try:
        yield
    except Failure as failure:
        raise type(failure)(f"{circumstance}: {failure}", failure.fix or fix, failure.mistake) from None


def referee_bus(connection: Connection, number: int, *watches: Role) -> Bus:
    return Bus(connection, Peer("referee", f"check.{number}"), {"agent": AgentToReferee}, watches=watches)


class AgentLink:
    """`own_broker` says that the stack runs the broker."""

    def __init__(self, buses: Sequence[Bus], name: str, stack: Stack, entrant: Entrant, own_broker: bool):
        self.buses, self.stack, self.own_broker = buses, stack, own_broker
        self.launched, self.is_team = entrant.kind.has_process, entrant.kind.is_team
        self.relayed = entrant.kind.speaks_lines
        self.is_program = not self.launched or entrant.kind.is_program
        """False for a Python class, whose messages and arithmetic are negobus's own, and for a team."""
        self.agent = Peer("agent", name)
        self.hello = Hello(0)
        self.hellos = self.departures = 0
        self.inbox: defaultdict[str, deque[tuple[Bus, Any]]] = defaultdict(deque)
        """Messages by the negotiation that they name, each with the referee that it was sent to."""
        self.others: set[str] = set()
        """Agents that said hello under another name."""
        self._unreadable: str | None = None
        self._arrived = asyncio.Event()
        self._shown = 0
        self._excused = 0.0

    def now(self) -> float:
        """A clock that stands while a busy machine keeps the agent from running, as a run's clocks do."""
        self._excused += max(self.stack.held_up().values(), default=0.0)
        return time.monotonic() - self._excused

    async def listen(self, bus: Bus) -> None:
        while True:
            for sender, messages in await bus.receive():
                if sender == self.agent:
                    for message in messages:
                        self._record(bus, message)
                elif sender.role == "agent":
                    self.others.add(sender.name)
            self._arrived.set()

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for the condition, and give False if the time passes first.

        An unreadable message or the agent's exit is a failure.
        """
        give_up = self.now() + seconds
        while True:
            if (reason := self._unreadable) is not None:
                self._unreadable = None
                problem = reason.removeprefix("unreadable message: ")
                raise Failure(
                    f"it sent what a referee cannot read: {problem}", TYPES if self.relayed else UNREADABLE
                )
            if condition():
                return True
            for _, code in self.stack.poll():
                raise Stalled(f"its process {how_it_ended(code)}", EXITED)
            if self.now() > give_up:
                return False
            self._arrived.clear()
            await wait(self._arrived, TICK)

    def output(self) -> tuple[str, ...]:
        """The last lines of what the agent has printed since the call before."""
        if not self.launched:
            return ()
        with self.stack.log_of(self.agent.name).open("rb") as log:
            log.seek(max(self._shown, log.seek(0, os.SEEK_END) - 4096))
            lines = log.read().decode(errors="replace").strip().splitlines()
            self._shown = log.tell()
        return tuple(lines[-LINES_SHOWN:])

    def has_printed(self, text: str) -> bool:
        return self.launched and text.encode() in self.stack.log_of(self.agent.name).read_bytes()

    async def start_predictor(self) -> None:
        self.stack.start_predictor(others=False)
        if not await self.until(lambda: self.buses[0].present("predictor"), PREDICTOR_SECONDS):
            raise RunError("the predictor did not start: `negobus serve predictor` will say why")

    async def wait_for_hello(self, after: int, seconds: float) -> bool:
        """Wait for a hello beyond the first `after`, and for both referees to be connected."""
        return await self.until(lambda: self.hellos > after and all(b.connected for b in self.buses), seconds)

    def _record(self, bus: Bus, message: Any) -> None:
        if isinstance(message, Malformed):
            self._unreadable = message.reason
        elif isinstance(message, Gone):
            self.departures += 1
        elif isinstance(message, Hello):
            self.hello, self.hellos = message, self.hellos + 1
        else:
            self.inbox[message.id].append((bus, message))
