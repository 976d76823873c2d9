"""Which entrants meet in a round robin: in every line-up that the settings allow, or in a balanced sample.

A line-up is the entrants of one negotiation in their order of play, whoever opens. It is written from the
rotation that sorts first. Readers of a stored run work the sample out again, so it must never change.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, permutations, product

from negobus_services.runs.designs import Lineup, most_seats
from negobus_services.runs.settings import Settings

TRIES = 10
"""Each time this many draws in a row repeat a line-up, entrants' counts of seats may differ by one more."""


def rotations(lineup: Lineup) -> list[Lineup]:
    """The line-up with each of its members in seat 0."""
    return [lineup[first:] + lineup[:first] for first in range(len(lineup))]


def canonical(seated: Iterable[int]) -> Lineup:
    return min(rotations(tuple(seated)))


class Lineups:
    """`chosen` holds the line-ups that are played. `sampled` says that the settings allow others too."""

    def __init__(self, settings: Settings, kept: Iterable[Lineup]) -> None:
        self._settings, everyone = settings, range(len(settings.entrants))
        self._focus = [index for index in everyone if settings.in_focus(settings.entrants[index])]
        self._compared = self._focus or list(everyone)
        self._field = [index for index in everyone if not (settings.opponents and index in self._focus)]
        """The entrants that may take the seats beside a compared one."""
        self._repeats = most_seats(settings.design, settings.entrants[self._field[0]], settings.seats) > 1
        wanted = settings.lineups_each()
        self.sampled = wanted is not None and any(islice(self._holding(self._compared[0]), wanted, None))
        if wanted is not None and self.sampled:
            self.chosen = self._sample(wanted, kept)
        else:
            self.chosen = {lineup for own in self._compared for lineup in self._holding(own)}

    def _holding(self, own: int) -> Iterator[Lineup]:
        """Each allowed line-up that holds this compared entrant, once."""
        rest, seen = self._settings.seats - 1, set()
        if self._repeats:
            beside: Iterable[Lineup] = product(self._field, repeat=rest)
        else:
            beside = permutations([index for index in self._field if index != own], rest)
        for others in beside:
            if (lineup := canonical((own, *others))) not in seen:
                seen.add(lineup)
                yield lineup

    def _allows(self, lineup: Lineup) -> bool:
        compared = sum(index in self._compared for index in lineup)
        distinct = self._repeats or len(set(lineup)) == len(lineup)
        return distinct and (compared == 1 if self._settings.opponents else compared > 0)

    def _sample(self, wanted: int, played: Iterable[Lineup]) -> set[Lineup]:
        """A sample that seats each compared entrant `wanted` times or more, and the rest about equally often."""
        settings = self._settings
        kept = [lineup for lineup in map(canonical, played) if self._allows(lineup)]
        share = max(1, wanted * (settings.seats - 1) // len(self._field))
        quotas = dict.fromkeys(self._field, share)
        if not settings.opponents:
            quotas |= dict.fromkeys(self._compared, wanted)
            return _Sample(settings, self._compared, self._field, self._repeats, kept).filled(quotas)
        # One sample serves every agent, so that all meet the same field. -1 stands for the agent.
        kept = [canonical(-1 if index in self._compared else index for index in lineup) for lineup in kept]
        shared = _Sample(settings, [-1], self._field, self._repeats, kept).filled(quotas | {-1: wanted})
        return {canonical((own, *lineup[1:])) for own in self._compared for lineup in shared}


class _Sample:
    """Draws line-ups one by one. Each has one of `compared`, and its other members come from `field`."""

    def __init__(
        self,
        settings: Settings,
        compared: Sequence[int],
        field: Sequence[int],
        repeats: bool,
        kept: Iterable[Lineup],
    ) -> None:
        self._seats, self._compared, self._field, self._repeats = settings.seats, compared, field, repeats
        # Python promises the same stream in later versions for this method alone.
        self._random = random.Random(str(settings.seed)).random
        self._chosen: set[Lineup] = set()
        self._taken: Counter[int] = Counter()
        self._met: Counter[tuple[int, int]] = Counter()
        for lineup in set(kept):
            self._add(lineup)

    def filled(self, quotas: dict[int, int]) -> set[Lineup]:
        """The sample, once each entrant has taken its quota of seats."""
        while any(self._taken[index] < quota for index, quota in quotas.items()):
            drawn = (self._draw(failures) for failures in count())
            self._add(next(lineup for lineup in drawn if lineup not in self._chosen))
        return self._chosen

    def _add(self, lineup: Lineup) -> None:
        self._chosen.add(lineup)
        self._taken.update(lineup)
        self._met.update(permutations(lineup, 2))

    def _draw(self, failures: int) -> Lineup:
        """After `failures` draws that were in the sample already, it strays further from the most even choice."""
        members = [self._pick(self._compared, [], failures)]
        while len(members) < self._seats:
            free = [index for index in self._field if self._repeats or index not in members]
            members.append(self._pick(free, members, failures))
        return canonical(sorted(members, key=lambda _: self._random()))

    def _pick(self, free: Sequence[int], members: list[int], failures: int) -> int:
        """An entrant who has taken the fewest seats, and of those one who has met the members least often."""
        taken = [self._taken[index] + members.count(index) for index in free]
        if slack := failures // TRIES:
            taken = [seats + int((slack + 1) * self._random()) for seats in taken]
        # Where an entrant may sit twice, it can do so only if it may get a little ahead of the others.
        if self._repeats:
            taken = [seats // self._seats for seats in taken]
        best = _least(free, taken)
        if members and not self._repeats and failures < TRIES // 2:
            best = _least(best, [sum(self._met[index, member] for member in members) for index in best])
        return best[int(self._random() * len(best))]


def _least(entrants: Sequence[int], counts: Sequence[int]) -> list[int]:
    fewest = min(counts)
    return [entrant for entrant, number in zip(entrants, counts, strict=True) if number == fewest]
