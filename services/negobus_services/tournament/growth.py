"""Gives more processes to an agent that the rest of the run would otherwise wait for."""

from collections.abc import Callable, Mapping

from negobus_services.tournament.roster import Roster

LOOK_SECONDS = 4.0
BUSY_SHARE = 0.75
"""A process is busy if it ran, or waited for a core, for this share of the time."""
LEAST_THINK = 0.01
"""Seconds for a negotiation. With quicker ones, another process only makes the batches smaller."""
LEAST_LEFT = 10.0
"""Seconds that the run must still need, since a process is slow to start."""
SPARE = 2
"""Busy processes beyond one for each core."""


class Growth:
    """`busy_seconds` gives the running total of each process that may be copied."""

    def __init__(self, roster: Roster, cores: int, busy_seconds: Callable[[], Mapping[str, float]]) -> None:
        self._roster, self._cores, self._busy_seconds = roster, cores, busy_seconds
        self._first: tuple[float, int] | None = None
        """The time of the first look, and the negotiations that were left then."""
        self._looked_at = -LOOK_SECONDS
        self._totals: Mapping[str, float] = {}

    def due(self, now: float, remaining: int) -> list[tuple[str, str]]:
        """Add replicas to the roster. Gives the name of each, and of the one that the caller is to copy."""
        seconds = now - self._looked_at
        if seconds < LOOK_SECONDS:
            return []
        before, self._totals, self._looked_at = self._totals, self._busy_seconds(), now
        began, at_first = self._first = self._first or (now, remaining)
        if (now - began) * remaining <= LEAST_LEFT * (at_first - remaining):
            return []
        busy = {name for name in before if self._totals.get(name, 0.0) - before[name] >= BUSY_SHARE * seconds}
        behind = [
            (entrant, replicas[0].name)
            for entrant, replicas in enumerate(self._roster.replicas_of)
            if 0 < len(replicas) < self._cores and all(replica.name in busy for replica in replicas)
            if (replicas[0].think or 0.0) >= LEAST_THINK
        ]
        if len(busy) + len(behind) > self._cores + SPARE:  # the cores are full, and will stay so
            return []
        return [(self._roster.add_replica(entrant, now), first) for entrant, first in behind]
