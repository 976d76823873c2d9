"""The negotiations that are still to be played, and which of them can start now."""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from negobus_services.runs.plan import Plan
from negobus_services.tournament.roster import Replica, Roster

OPEN_ON_ANY_BROKER = 960
"""Each open negotiation has one message in flight, and a stock Mosquitto queues 1,000."""
OPEN_ON_OUR_BROKER = 4_000
"""Ours queues far more. The more are open, the more moves share a packet."""
START_BYTES = 256 * 2**20
"""What all the starts of a referee's open negotiations may come to."""


def most_open(plan: Plan, own_broker: bool) -> int:
    """How many negotiations one referee is given at once."""
    largest = max(len(msgspec.json.encode(scenario)) for scenario in plan.scenarios)
    return min(OPEN_ON_OUR_BROKER if own_broker else OPEN_ON_ANY_BROKER, max(1, START_BYTES // largest))


class Backlog:
    """Takes the pairings in turn, so that a slow or busy agent holds up only its own negotiations."""

    def __init__(self, plan: Plan, stored: Iterator[int]) -> None:
        self._plan = plan
        self.done = bytearray(plan.size)
        for id in stored:
            self.done[id] = True
        self._retries: deque[int] = deque()
        self.allow(plan.size)

    def allow(self, size: int) -> None:
        """Let the plan's first `size` negotiations be played. `remaining` counts only those."""
        self._size, self.remaining = size, size - self.done.count(True, 0, size)
        pairings = enumerate(self._plan.pairings)
        self._pairings = deque(
            (pair, takewhile(lambda id: id < size, self._plan.ids(i))) for i, pair in pairings
        )

    def finish(self, id: int) -> None:
        self.done[id] = True
        self.remaining -= id < self._size

    def retry(self, id: int) -> None:
        """Play it again, alone on its agents' processes."""
        self._retries.append(id)

    def ready(self, roster: Roster) -> Iterator[tuple[int, tuple[Replica, ...], bool]]:
        """(id, replicas, is a retry) while there is room. Seat each before asking for the next."""
        draining: set[int] = set()
        for id in list(self._retries):
            pair = self._plan.entrants_of(id)
            if self.done[id]:  # forfeited meanwhile
                self._retries.remove(id)
            elif draining.isdisjoint(pair) and (replicas := roster.pick(pair, alone=True)):
                self._retries.remove(id)
                yield id, replicas, True
            else:
                draining.update(pair)
        # Against a clock, time in a queue would be charged, so a process plays one negotiation at a time.
        alone = self._plan.settings.seconds is not None
        blocked = 0
        while blocked < len(self._pairings):
            pair, ids = self._pairings[0]
            self._pairings.rotate(-1)
            replicas = roster.pick(pair, alone) if draining.isdisjoint(pair) else None
            if replicas is None:
                blocked += 1
            elif (fresh := next((id for id in ids if not self.done[id]), None)) is None:
                self._pairings.pop()
            else:
                blocked = 0
                yield fresh, replicas, False
