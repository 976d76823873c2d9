"""The negotiations that are still to be played, and which of them can start now."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import msgspec

from negobus_services.playing.tournament.roster import Replica, Roster
from negobus_services.playing.tournament.rota import Rota, turn_of
from negobus_services.runs.designs import Lineup
from negobus_services.runs.plan import Plan
from negobus_services.runs.series import Series
from negobus_services.runs.settings import Settings
from negobus_services.system import portable

OPEN_ON_ANY_BROKER = 960
"""Each open negotiation has one message in flight, and a stock Mosquitto queues 1,000."""
OPEN_ON_OUR_BROKER = 2_400
"""A broker that the run starts queues far more. More would share packets better, but would not stay in the cache."""
PROCESSES_A_CORE = 48
"""The most seats taken at once, for each core, in a run that gives each seat a new process.

With more, more moves would share a packet, but the processes would push each other out of the processor's cache.
"""
START_BYTES = 256 * 2**20
"""A bound on the total size of the scenarios in a referee's open negotiations, each of which is sent to its agents."""


def most_open(plan: Plan, own_broker: bool) -> int:
    """How many negotiations one referee is given at once."""
    largest = max(len(msgspec.json.encode(scenario)) for scenario in plan.scenarios)
    return min(OPEN_ON_OUR_BROKER if own_broker else OPEN_ON_ANY_BROKER, max(1, START_BYTES // largest))


def _most_seats_taken(settings: Settings) -> float:
    """No more negotiations are opened while so many seats are taken.

    Where only the clock ends a negotiation, each gets a core, or its length would depend on the size of the run.
    Where each seat has a process of its own, more than a few for each core only use up RAM. People, language models
    and remote agents think elsewhere, so a run with any of them has no such bound.
    """
    if any(entrant.kind.thinks_elsewhere or entrant.uses_language for entrant in settings.entrants):
        return math.inf
    cores = portable.cores()
    if settings.play.step_range() is None and settings.play.turns is None:
        return cores * settings.seats
    return cores * PROCESSES_A_CORE if settings.forgets else math.inf


class Backlog:
    """Takes a few negotiations from each pairing in turn, so that a slow or busy agent holds up only its own.

    In a run that forgets, few negotiations are open. It then keeps to the first pairings until they are done, so
    that those few are among the same agents and their moves share packets.

    If memory is carried it takes the series in turn instead, and each waits while one of its negotiations is open.

    With a `rota`, it takes only from the pairings whose entrants are running, and the others wait their turn.
    """

    def __init__(self, plan: Plan, stored: Iterator[int], rota: Rota | None = None) -> None:
        self._rota = rota
        self._plan, self._most_seats = plan, _most_seats_taken(plan.settings)
        self._few_at_a_time = plan.settings.forgets
        self.done = bytearray(plan.size)
        for id in stored:
            self.done[id] = True
        self._retries: deque[int] = deque()
        self._waiting: dict[int, tuple[Lineup, Iterator[int]]] = {}
        """The rest of each series, by the id that it waits for."""
        self.allow(plan.size)

    def allow(self, size: int) -> None:
        """Let the plan's first `size` negotiations be played. `remaining` counts only those."""
        self._size, self.remaining = size, size - self.done.count(True, 0, size)
        plan = self._plan
        queues: Iterable[tuple[tuple[int, ...], Iterable[int]]] = (
            ((plan.entrants_of(ids[0]), ids) for ids in Series(plan))
            if plan.settings.carry_memory
            else ((pair, plan.ids(i)) for i, pair in enumerate(plan.pairings))
        )
        self._queue((pair, takewhile(lambda id: id < size, ids)) for pair, ids in queues)

    def allow_only(self, ids: Sequence[int]) -> None:
        """Let just these be played, and take all others for done. Those of one series must be in order."""
        plan, series = self._plan, Series(self._plan)
        self.done[:] = b"\1" * plan.size
        self._size, self.remaining = plan.size, len(ids)
        queues: defaultdict[int, list[int]] = defaultdict(list)
        for id in ids:
            self.done[id] = False
            queues[series.of(id) if plan.settings.carry_memory else plan.pairing_of(id)].append(id)
        self._queue((plan.entrants_of(queue[0]), iter(queue)) for queue in queues.values())

    def _queue(self, queues: Iterable[tuple[Lineup, Iterator[int]]]) -> None:
        self._queues, self._later = deque(queues), deque[tuple[Lineup, Iterator[int]]]()
        if rota := self._rota:
            self._later.extend(sorted(self._queues, key=lambda queue: turn_of(queue[0], rota.most)))
            self._queues.clear()

    def _call_up(self, rota: Rota, roster: Roster) -> None:
        """Take up the pairings that are next, for as long as their entrants can be started."""
        if roster.forfeited:
            self._queues = deque(queue for queue in self._queues if roster.forfeited.isdisjoint(queue[0]))
        needed = {entrant for pair, _ in (*self._queues, *self._waiting.values()) for entrant in pair}
        needed.update(*map(self._plan.entrants_of, self._retries))
        while self._later:
            pair, ids = self._later.popleft()
            left = [id for id in ids if not self.done[id]]
            if not left or not roster.forfeited.isdisjoint(pair):
                continue
            if not rota.make_room(pair, needed):
                self._later.appendleft((pair, iter(left)))
                return
            needed.update(pair)
            self._queues.append((pair, iter(left)))

    def finish(self, id: int) -> None:
        self.done[id] = True
        self.remaining -= id < self._size
        if id in self._waiting:
            self._queues.append(self._waiting.pop(id))

    def retry(self, id: int) -> None:
        """Play it again, alone on its agents' processes."""
        self._retries.append(id)

    def ready(self, roster: Roster) -> Iterator[tuple[int, tuple[Replica, ...], bool]]:
        """(id, replicas, is a retry) while there is room. Seat each before asking for the next."""
        if self._rota:
            self._call_up(self._rota, roster)
        draining: set[int] = set()
        pair: tuple[int, ...]
        for id in list(self._retries):
            pair = self._plan.entrants_of(id)
            if self.done[id]:  # forfeited meanwhile
                self._retries.remove(id)
            elif (
                draining.isdisjoint(pair)
                and self._has_room(roster)
                and (replicas := roster.pick(pair, alone=True))
            ):
                self._retries.remove(id)
                yield id, replicas, True
            else:
                draining.update(pair)
        # Against a clock, time in a queue would be charged, so a process plays one negotiation at a time.
        alone = self._plan.settings.play.seconds is not None
        blocked, crowded = 0, draining | roster.crowded(range(len(roster.replicas_of)), alone)
        has_room = self._has_room(roster)
        if has_room and self._few_at_a_time:
            self._queues = deque(sorted(self._queues, key=lambda queue: sorted(queue[0])))
        while has_room and blocked < len(self._queues):
            pair, ids = self._queues[0]
            self._queues.rotate(-1)
            blocked, given = blocked + 1, 0
            while crowded.isdisjoint(pair) and (replicas := roster.pick(pair, alone)):
                if (fresh := next((id for id in ids if not self.done[id]), None)) is None:
                    self._queues.pop()
                    blocked = 0
                    break
                in_series, blocked, given = self._plan.settings.carry_memory, 0, given + 1
                if in_series:
                    self._waiting[fresh] = self._queues.pop()
                yield fresh, replicas, False
                if in_series or given >= min(replica.lot(alone) for replica in replicas):
                    break
            if given:
                crowded |= roster.crowded(pair, alone)
                has_room = self._has_room(roster)

    def _has_room(self, roster: Roster) -> bool:
        if self._most_seats == math.inf:
            return True
        return sum(len(replica.open) for replica in roster.replicas.values()) < self._most_seats
