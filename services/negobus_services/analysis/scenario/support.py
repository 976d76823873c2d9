"""Which outcomes would pass, if each side agreed to whatever meets its reservation value."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.utility import TOLERANCE, Utility
from negobus.rules.protocol import protocol_for, terms_under
from negobus_schemas.play import Terms
from negobus_schemas.scenario import Outcome, Scenario


class Support:
    """The protocol says whose consent makes a deal. The arrays need a listable space, and follow `Domain.at`."""

    def __init__(self, scenario: Scenario, utilities: Sequence[Utility]) -> None:
        self._utilities, self._sides = utilities, range(len(utilities))
        self._protocol = protocol_for(terms_under(scenario, self._sides, Terms(steps=1)), len(utilities))
        # In amounts of money, a sum's rounding error is larger than the usual tolerance.
        self._floors = [
            (profile.reservation or 0.0) - max(TOLERANCE, 1e-15 * max(abs(u.minimum), abs(u.maximum)))
            for profile, u in zip(scenario.profiles, utilities, strict=True)
        ]

    def against(self, outcome: Outcome) -> list[int]:
        """The sides that would rather have no deal."""
        return [side for side in self._sides if self._utilities[side](outcome) < self._floors[side]]

    def passes(self, outcome: Outcome) -> bool:
        return self._protocol.has_support(set(self._sides).difference(self.against(outcome)))

    @cached_property
    def acceptable(self) -> NDArray[np.bool_]:
        """Whether each outcome meets enough reservation values to pass."""
        groups, group_of = np.unique(self._supporters, return_inverse=True)
        enough = [
            self._protocol.has_support({side for side in self._sides if group >> side & 1})
            for group in groups.tolist()
        ]
        return np.array(enough)[group_of]

    @cached_property
    def unanimous(self) -> NDArray[np.bool_]:
        """Whether each outcome meets every reservation value."""
        return np.asarray(self._supporters == 2 ** len(self._sides) - 1)

    def best_that_passes(self) -> Outcome | None:
        """Of the acceptable outcomes, the one with the largest sum of utilities."""
        if not self.acceptable.any():
            return None
        welfare = sum(utility.listed() for utility in self._utilities)
        return self._utilities[0].domain.at(int(np.where(self.acceptable, welfare, -np.inf).argmax()))

    @cached_property
    def _supporters(self) -> NDArray[np.int64]:
        """For each outcome, a bit for each side whose reservation value it meets."""
        bits = np.zeros(self._utilities[0].domain.size, dtype=np.int64)
        for side in self._sides:
            bits[self._utilities[side].listed() >= self._floors[side]] |= 1 << side
        return bits
