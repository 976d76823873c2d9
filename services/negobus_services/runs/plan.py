"""The negotiations that a run's settings call for. Each is computed from its id, so none is held in memory."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from negobus.errors import InputError
from negobus.preferences.utility import Utility
from negobus.rules.negotiation import positions
from negobus_schemas.limits import MAX_SEED
from negobus_schemas.play import Terms
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Scenario
from negobus_services.runs.scoring import ScenarioScorer
from negobus_services.runs.settings import Settings

MAX_PLANNED = 100_000_000

Ids = TypeVar("Ids", int, NDArray[np.int32])


class PlannedNegotiation(NamedTuple):
    """One planned negotiation. `scenario` and `entrants` are positions in the run's lists.

    Its seats name no agent yet: the scheduler picks the replicas.
    """

    id: int
    scenario: int
    entrants: tuple[int, int]
    repeat: int
    terms: Terms
    seats: tuple[Seat, ...]


def parse_id(text: str) -> int | None:
    """The id that the text spells, if any run could have it."""
    return int(text) if text.isdecimal() and len(text) <= len(str(MAX_PLANNED)) else None


def digest(scenario: Scenario) -> str:
    """Changes with the scenario's content, and not with what it or its profiles are called."""
    profiles = [msgspec.structs.replace(profile, name="") for profile in scenario.profiles]
    return hashlib.sha256(msgspec.json.encode([scenario.issues, profiles])).hexdigest()


class Plan:
    def __init__(self, settings: Settings, scenarios: Sequence[Scenario]) -> None:
        assert settings.seed is not None
        self.settings, self.scenarios = settings, scenarios
        self.scorers = [ScenarioScorer(scenario) for scenario in scenarios]
        self._titles = [entrant.title for entrant in settings.entrants]
        self._focus = [settings.in_focus(entrant) for entrant in settings.entrants]
        self.pairings = [(0, 1)] if settings.single else self._pairings()
        self._orders = 1 if settings.single or settings.fixed_profiles else 2
        self.size = len(scenarios) * settings.repeats * len(self.pairings) * self._orders
        if self.size > MAX_PLANNED:
            raise InputError(f"that is {self.size:,} negotiations, and a run holds {MAX_PLANNED:,} at most")

    @cached_property
    def digests(self) -> list[str]:
        return [digest(scenario) for scenario in self.scenarios]

    def ids(self, pairing: int) -> Iterator[int]:
        """The ids of one pairing's negotiations, scenario by scenario."""
        for first in range(pairing * self._orders, self.size, len(self.pairings) * self._orders):
            yield from range(first, first + self._orders)

    def scenario_of(self, id: Ids) -> Ids:
        """Ids are ordered by scenario, then repeat, then pairing, then profile order."""
        return id // (self.size // len(self.scenarios))

    def pairing_of(self, id: Ids) -> Ids:
        return id // self._orders % len(self.pairings)

    def entrants_of(self, id: int) -> tuple[int, int]:
        return self.pairings[self.pairing_of(id)]

    def utilities(self, planned: PlannedNegotiation) -> list[Utility]:
        """In seat order."""
        by_profile = self.scorers[planned.scenario].utilities
        return [by_profile[position] for position in positions(planned.seats)]

    def __getitem__(self, id: int) -> PlannedNegotiation:
        if not 0 <= id < self.size:
            raise IndexError(id)
        settings = self.settings
        scenario, repeat = divmod(id // (self._orders * len(self.pairings)), settings.repeats)
        pair = self.entrants_of(id)
        ranks = [(not self._focus[index], index) for index in pair]
        order = int(ranks[0] > ranks[1]) if settings.fixed_profiles else id % self._orders
        draws = self._draws(scenario, pair, order, repeat)
        seats = []
        for seat, index in enumerate(pair):
            entrant, profile = settings.entrants[index], seat ^ order
            seed, user_seed, share = draws[3 * seat : 3 * seat + 3]
            reservation = None
            if settings.fresh_reservations:
                reservation = self.scorers[scenario].reservation(profile, share / MAX_SEED)
            seats.append(
                Seat(
                    agent="",
                    seed=seed,
                    params=entrant.params,
                    profile=profile,
                    reservation=reservation,
                    ranking=settings.ranking,
                    elicitation_cost=settings.elicitation_cost,
                    user_seed=user_seed,
                    shown_as=entrant.name if settings.reveal_names else None,
                )
            )
        steps = self._step_limit(draws[6] / MAX_SEED)
        terms = Terms(settings.rules, steps, settings.seconds, settings.turn_seconds, settings.start_seconds)
        return PlannedNegotiation(id, scenario, pair, repeat, terms, tuple(seats))

    def _pairings(self) -> list[tuple[int, int]]:
        settings, count = self.settings, len(self._titles)
        return [
            (a, b)
            for a in range(count)
            for b in range(count)
            if (a != b or settings.self_play) and (not settings.focus or self._focus[a] or self._focus[b])
        ]

    def _draws(self, scenario: int, pair: tuple[int, int], order: int, repeat: int) -> list[int]:
        """Seven independent 53-bit numbers, so the seed that an agent is given reveals none of the others."""
        names: list[str | None] = [self._titles[index] for index in pair]
        if self._focus[pair[0]] != self._focus[pair[1]]:
            names[self._focus[pair[1]]] = None  # so every focus agent meets this opponent on the same draws
        source = [str(self.settings.seed), self.digests[scenario], names, order, repeat]
        stream = hashlib.shake_256(msgspec.json.encode(source)).digest(56)
        return [int.from_bytes(stream[i : i + 8]) & MAX_SEED for i in range(0, 56, 8)]

    def _step_limit(self, share: float) -> int | None:
        limits = self.settings.step_range()
        if limits is None:
            return None
        low, high = limits
        return min(high, max(low, int(low * math.exp(share * math.log((high + 1) / low)))))
