"""Makes the negotiations of an agent that has a process for each move in step, so that they share packets.

Such an agent plays only a few at once, and a packet costs as much as a dozen of its moves. So what the referee has
for it waits until that covers most of its brisk negotiations. An agent and its opponents then take turns, each with
one full packet. Where several wait for one another, the first whose wait runs out sets the order.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from negobus_schemas.presence import OWN_PROCESSES, Hello
from negobus_schemas.seat import End, Rejected
from negobus_schemas.topics import Peer

SHARE = 2 / 3
LONGEST_WAIT = 0.05
BRISK_SECONDS = 0.2
"""A negotiation that had a message for the agent this lately is expected to have another soon."""

Send = tuple[Peer, Any]


class _Queue:
    def __init__(self) -> None:
        self.sends: list[Send] = []
        self.due = math.inf
        self._latest: dict[str, float] = {}
        """For each negotiation, when it last had a message."""

    def add(self, send: Send, now: float) -> None:
        if not self.sends:
            self.due = now + LONGEST_WAIT
        self.sends.append(send)
        message = send[1]
        if type(message) is End:
            self._latest.pop(message.id, None)
        elif type(message) is not Rejected:
            self._latest[message[0] if type(message) is tuple else message.id] = now

    def is_ready(self, now: float) -> bool:
        self._latest = {id: at for id, at in self._latest.items() if now - at < BRISK_SECONDS}
        return now >= self.due or len(self.sends) >= SHARE * len(self._latest)


class InStep:
    """`present` holds the hello of each peer that is connected. What waits for one that leaves is lost."""

    def __init__(self, present: Mapping[Peer, Hello]) -> None:
        self._present = present
        self._queues: dict[Peer, _Queue] = {}

    def seconds_left(self, now: float) -> float:
        """Until `release` must be called again."""
        return min([queue.due - now for queue in self._queues.values() if queue.sends], default=math.inf)

    def release(self, sends: Iterable[Send], now: float) -> Iterable[Send]:
        """Those of these and of earlier messages that are to be sent now. Each peer's stay in order."""
        queues = self._queues = {
            peer: self._queues.get(peer) or _Queue()
            for peer, hello in self._present.items()
            if OWN_PROCESSES in hello.features
        }
        if not queues:
            return sends
        released: list[Send] = []
        for send in sends:
            if (queue := queues.get(send[0])) is None:
                released.append(send)
            else:
                queue.add(send, now)
        for queue in queues.values():
            if queue.sends and queue.is_ready(now):
                released += queue.sends
                queue.sends.clear()
        return released
