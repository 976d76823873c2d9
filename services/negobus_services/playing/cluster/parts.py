"""Cuts what a run still lacks into parts that each keep a worker's thread busy for a few seconds."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile

from negobus_services.playing.tournament.rota import most_running, take_turns, turn_of
from negobus_services.runs.plan import Plan
from negobus_services.runs.series import Series

PART_SECONDS = 4.0
"""Longer parts waste less time between them. Shorter ones are stored sooner, and lose less to a killed worker."""
LEAST_SECONDS = 0.5
PARTS_A_SECOND = 40
"""On a large cluster, parts grow so that no more than this many come back each second."""
LARGEST = 5_000
FIRST_GUESS = 0.5
"""The seconds that an entrant is taken to need for a negotiation, until one of its parts has come back."""
LEAST_THINK = 0.001


class Parts:
    """A series is played in order, so while one part holds some of it, the rest waits."""

    def __init__(self, plan: Plan, stored: Iterable[int]) -> None:
        self._plan, self._done = plan, bytearray(plan.size)
        for id in stored:
            self._done[id] = True
        self._costs = [FIRST_GUESS] * len(plan.settings.entrants)
        self._again: deque[list[int]] = deque()
        self._waiting: dict[int, list[int]] = {}
        """The rest of each series, by the id that it waits for."""
        self.allow(plan.size)

    def allow(self, size: int) -> None:
        """Let the plan's first `size` negotiations be played. `remaining` counts those that are not stored."""
        self.remaining = self._unsent = size - self._done.count(True, 0, size)
        pieces = ([id for id in ids if not self._done[id]] for ids in self._pieces(size))
        self._fresh = filter(None, pieces)

    def take(self, threads: int) -> list[int]:
        """The ids of the next part, if any can be played now. Near the end, parts shrink so that all end together."""
        left = self._unsent * self._plan.settings.seats * sum(self._costs) / len(self._costs)
        seconds = min(max(PART_SECONDS, threads / PARTS_A_SECOND), max(LEAST_SECONDS, left / (2 * threads)))
        most, part = min(LARGEST, math.ceil(self.remaining / threads)), list[int]()
        while seconds > 0 and len(part) < most and (ids := self._next()):
            cost = sum(self._costs[entrant] for entrant in self._plan.entrants_of(ids[0]))
            count = min(len(ids), most - len(part), math.ceil(seconds / cost))
            part += ids[:count]
            seconds -= count * cost
            if count < len(ids):
                self._waiting[part[-1]] = ids[count:]
        self._unsent -= len(part)
        return part

    def give_back(self, part: Sequence[int]) -> None:
        """Take back a part that was not played. It is the next to go out."""
        self._unsent += len(part)
        series, pieces = Series(self._plan), dict[int, list[int]]()
        for id in part:
            pieces.setdefault(series.of(id) if self._plan.settings.carry_memory else id, []).append(id)
        self._again.extendleft(ids + self._waiting.pop(ids[-1], []) for ids in reversed(pieces.values()))

    def finish(self, thinking: Sequence[tuple[int, Sequence[float]]], seconds: float) -> None:
        """Note that a part is stored, and update each entrant's cost.

        The part's time is divided by how long each entrant thought.
        """
        weights, counts = dict[int, float](), Counter[int]()
        for id, think in thinking:
            self._done[id] = True
            if id in self._waiting:
                self._again.append(self._waiting.pop(id))
            for entrant, own in zip(self._plan.entrants_of(id), think, strict=True):
                weights[entrant] = weights.get(entrant, 0.0) + own + LEAST_THINK
                counts[entrant] += 1
        self.remaining -= len(thinking)
        scale = seconds / sum(weights.values())
        for entrant, weight in weights.items():
            # A measured cost falls only step by step, since the next scenario may be a larger one.
            least = 0.0 if self._costs[entrant] == FIRST_GUESS else self._costs[entrant] / 3
            self._costs[entrant] = max(scale * weight / counts[entrant], least, 1e-5)

    def _next(self) -> list[int] | None:
        return self._again.popleft() if self._again else next(self._fresh, None)

    def _pieces(self, size: int) -> Iterator[Sequence[int]]:
        """Whole series, or single negotiations. With many entrants, those of the same few come together."""
        plan, settings = self._plan, self._plan.settings
        most = most_running(1, 1, settings.seats)
        if settings.carry_memory:
            return iter(sorted(Series(plan), key=lambda ids: turn_of(plan.entrants_of(ids[0]), most)))
        if not take_turns(len(settings.entrants), most):
            return zip(range(size), strict=True)
        order = sorted(range(len(plan.pairings)), key=lambda pairing: turn_of(plan.pairings[pairing], most))
        return zip(chain.from_iterable(takewhile(size.__gt__, plan.ids(p)) for p in order), strict=True)
