"""Makes the negotiations of an agent that has a process for each move in step, so that they share packets.

Such an agent plays only a few at once, and a packet costs as much as a dozen of its moves. So what the referee has
for it waits until that covers most of its brisk negotiations. An agent and its opponents then take turns, each with
one full packet.
"""

import math
from collections import defaultdict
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
        self.brisk: dict[str, float] = {}
        """For each negotiation, when it last had a message."""

    def add(self, send: Send, now: float) -> None:
        self.due = min(self.due, now + LONGEST_WAIT)
        self.sends.append(send)
        message = send[1]
        if type(message) is End:
            self.brisk.pop(message.id, None)
        elif type(message) is not Rejected:
            self.brisk[message[0] if type(message) is tuple else message.id] = now

    def drop_slow(self, now: float) -> None:
        if self.brisk and now - min(self.brisk.values()) >= BRISK_SECONDS:
            self.brisk = {id: at for id, at in self.brisk.items() if now - at < BRISK_SECONDS}

    def share(self) -> float:
        return len(self.sends) / max(1, len(self.brisk))

    def take(self) -> list[Send]:
        sends, self.sends, self.due = self.sends, [], math.inf
        return sends


class InStep:
    """`present` holds the hello of each peer that is connected."""

    def __init__(self, present: Mapping[Peer, Hello]) -> None:
        self._present = present
        self._queues: defaultdict[Peer, _Queue] = defaultdict(_Queue)

    def seconds_left(self, now: float) -> float:
        """Until `release` must be called again."""
        return min([queue.due for queue in self._queues.values()], default=math.inf) - now

    def release(self, sends: Iterable[Send], now: float) -> Iterable[Send]:
        """Those of these and of earlier messages that are to be sent now. Each peer's stay in order."""
        paced = {peer for peer, hello in self._present.items() if OWN_PROCESSES in hello.features}
        if not paced and not self._queues:
            return sends
        released: list[Send] = []
        for send in sends:
            if send[0] in paced or send[0] in self._queues:
                self._queues[send[0]].add(send, now)
            else:
                released.append(send)
        for peer, queue in list(self._queues.items()):
            queue.drop_slow(now)
            if now >= queue.due or queue.share() >= SHARE:
                released += queue.take()
            if not queue.sends and not queue.brisk:
                del self._queues[peer]
        queues = self._queues.values()
        waiting = sum([len(queue.sends) for queue in queues])
        if waiting and waiting >= len(set().union(*(queue.brisk for queue in queues))):
            released += max(queues, key=_Queue.share).take()  # they all wait for one another
        return released
