"""Each side's share of the surplus: its gain over its reservation value, out of the most that a deal could give it.

Advantage divides by the gain from a side's best outcome, which the others might never accept. A buyer who takes $18
of a $20 surplus has a share of 0.9, though its best outcome is to pay nothing.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from negobus.preferences.analysis import Front
from negobus.preferences.domain import REAL_POINTS, Floats
from negobus.preferences.scoring import ScenarioScorer
from negobus_schemas.scenario import DiscreteIssue, IntegerIssue

NEARBY = 4
"""How many points of an inexact front, on each side of a reservation value, are moved onto that value."""


class Surplus:
    """`has_support` says whether the consent of the profiles at some positions makes a deal."""

    def __init__(self, scorer: ScenarioScorer, has_support: Callable[[set[int]], bool]) -> None:
        self._scorer, self._has_support = scorer, has_support
        self._last: tuple[list[float], list[float]] = [], []

    def shares(
        self, payoffs: Sequence[float], profiles: Sequence[int], reservation: Sequence[float]
    ) -> tuple[float | None, ...]:
        """Each seat's share.

        All lists are in seat order. A seat has None if no deal that could pass pays it more than its reservation
        value.
        """
        return tuple(
            None if gain is None else (payoff - value) / gain
            for payoff, value, gain in zip(
                payoffs, reservation, self.gains(profiles, reservation), strict=True
            )
        )

    def gains(self, profiles: Sequence[int], reservation: Sequence[float]) -> list[float | None]:
        """The most that each seat could gain over its reservation value, which is what its share is out of."""
        floor = [reservation[profiles.index(profile)] for profile in range(len(profiles))]
        if floor != self._last[0]:
            self._last = floor, self._largest_gains(floor)
        largest = self._last[1]
        return [largest[profile] if largest[profile] > dust(floor[profile]) else None for profile in profiles]

    def _largest_gains(self, floor: list[float]) -> list[float]:
        """Each side's largest gain among the outcomes that meet enough reservation values to pass.

        The best are on the Pareto front.
        """
        front = self._scorer.front
        if not isinstance(front, Front):
            return self._best_passing(front.points, floor)
        if self._needs_both:  # the usual case, which must be quick when each negotiation has its own values
            largest = front.largest_gains(floor, list(map(dust, floor)))
        else:
            largest = self._best_passing(front.points, floor)
        if not front.exact and self._numeric_issues:
            return list(map(max, largest, self._best_passing(self._between_points(front, floor), floor)))
        return largest

    @cached_property
    def _needs_both(self) -> bool:
        return not (self._has_support({0}) or self._has_support({1}))

    @cached_property
    def _numeric_issues(self) -> list[int]:
        issues = self._scorer.utilities[0].domain.issues
        return [index for index, issue in enumerate(issues) if not isinstance(issue, DiscreteIssue)]

    def _best_passing(self, points: Floats, floor: list[float]) -> list[float]:
        gains, sides = points - floor, range(len(floor))
        # The sides that an outcome satisfies are the bits of a number, so each coalition is asked about once.
        coalitions = (gains >= [-dust(value) for value in floor]) @ (1 << np.array(sides))
        passing = np.bincount(coalitions) > 0
        for bits in np.flatnonzero(passing).tolist():
            passing[bits] = self._has_support({side for side in sides if bits >> side & 1})
        largest: list[float] = gains[passing[coalitions]].max(axis=0, initial=0.0).tolist()
        return largest

    def _between_points(self, front: Front, floor: list[float]) -> Floats:
        """The utilities of outcomes that leave one side at just its reservation value.

        The front holds only some values of a real or a wide issue, such as a price, and a side's limit is seldom
        among them. So nearby points are moved along each such issue, as far as the slope there says.
        """
        utilities, found = self._scorer.utilities, []
        for side, utility in enumerate(utilities):
            crossing = int(np.abs(front.points[:, side] - floor[side]).argmin())
            nearby = slice(max(0, crossing - NEARBY), crossing + NEARBY + 1)
            rows, worths = front.rows[nearby], front.points[nearby, side]
            for index in self._numeric_issues:
                issue = utility.domain.issues[index]
                assert not isinstance(issue, DiscreteIssue)
                is_whole = isinstance(issue, IntegerIssue)
                step = 1 if is_whole else (issue.high - issue.low) / (REAL_POINTS - 1)
                for direction, rounded in ((step, np.floor), (-step, np.ceil)):
                    moved = rows.copy()
                    moved[:, index] = np.clip(rows[:, index] + direction, issue.low, issue.high)
                    rise, run = utility.of_rows(moved) - worths, moved[:, index] - rows[:, index]
                    values = rows[:, index] + (floor[side] - worths) * run / np.where(rise, rise, np.inf)
                    values = rounded(values.round(3)) if is_whole else values
                    moved[:, index] = np.clip(values, issue.low, issue.high)
                    found.append(moved)
        rows = np.vstack(found)
        return np.column_stack([utility.of_rows(rows) for utility in utilities])


def dust(amount: float) -> float:
    """The largest difference from this amount that may be owed to rounding alone."""
    return 1e-9 * max(1.0, abs(amount))
