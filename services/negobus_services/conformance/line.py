"""The checker's line to one agent: two referees' connections, and what has arrived on them."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

from negobus.bus import Bus, Gone
from negobus.errors import RunError
from negobus.payloads import Malformed
from negobus_schemas.presence import Hello
from negobus_schemas.topics import Peer
from negobus_services.launcher.stack import Stack

TICK = 0.05
PREDICTOR_SECONDS = 120


class Failure(Exception):
    """The agent did something wrong. The text says what."""


class Skipped(Exception):
    """The check cannot be made here. The text says why."""


class Line:
    """`launched` says that the stack runs the agent, and `own_broker` that it runs the broker."""

    def __init__(
        self, buses: Sequence[Bus], name: str, stack: Stack, launched: bool, own_broker: bool
    ) -> None:
        self.buses, self.stack, self.launched, self.own_broker = buses, stack, launched, own_broker
        self.agent = Peer("agent", name)
        self.hello: Hello | None = None
        self.hellos = self.departures = 0
        self.inbox: defaultdict[str, deque[tuple[Bus, Any]]] = defaultdict(deque)
        """Messages by the negotiation that they name, each with the referee that it was sent to."""
        self.others: set[str] = set()
        """Agents that said hello under another name."""
        self._unreadable: str | None = None
        self._arrived = asyncio.Event()

    async def listen(self, bus: Bus) -> None:
        while True:
            for sender, messages in await bus.receive():
                if sender == self.agent:
                    for message in messages:
                        self._file(bus, message)
                elif sender.role == "agent":
                    self.others.add(sender.name)
            self._arrived.set()

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        """False if the time passes first. An unreadable message or the agent's exit is a failure."""
        give_up = time.monotonic() + seconds
        while True:
            if (reason := self._unreadable) is not None:
                self._unreadable = None
                raise Failure(f"it sent what a referee cannot read: {reason}")
            if condition():
                return True
            for name, code in self.stack.poll():
                how = f"exited with code {code}" if code >= 0 else f"died of signal {-code}"
                raise Failure(f"its process {how}. Its last output: {self.stack.last_words(name)}")
            if time.monotonic() > give_up:
                return False
            self._arrived.clear()
            timer = asyncio.get_running_loop().call_later(TICK, self._arrived.set)
            await self._arrived.wait()
            timer.cancel()

    async def start_predictor(self) -> None:
        self.stack.start_predictor(others=False)
        if not await self.until(lambda: self.buses[0].present("predictor"), PREDICTOR_SECONDS):
            raise RunError("the predictor did not start: `negobus serve predictor` will say why")

    async def greeted(self, after: int, seconds: float) -> bool:
        """Wait for a hello beyond the first `after`, and for both referees to be connected."""
        return await self.until(lambda: self.hellos > after and all(b.connected for b in self.buses), seconds)

    def _file(self, bus: Bus, message: Any) -> None:
        if isinstance(message, Malformed):
            self._unreadable = message.reason
        elif not isinstance(message, Hello | Gone):
            self.inbox[message.id].append((bus, message))
        elif isinstance(message, Gone):
            self.departures += 1
        else:
            self.hello = message
            self.hellos += 1
