"""Adds up the rows of one scenario, for each entrant and for each entrant against each opponent."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Floats
from negobus.preferences.utility import TOLERANCE
from negobus.rules import turns
from negobus_services.analysis.measures import Measure
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import TimedRow

CHUNK = 4096
# What is summed for each seat. VALUE is that of the measure. OPENED and HELD_UP count only for the first seat,
# so over all entrants they count negotiations.
GAMES, ADVANTAGE, UTILITY, WELFARE, AGREED, PARETO, NASH, HAS_NASH = range(8)
VALUE, HAS_VALUE, FAULTS, THINK, NEGATIVE_NO_DEAL, TAU, HAS_TAU, HELD_UP = range(8, 16)
HAS_PAYOFF, HAS_ADVANTAGE, HAS_WELFARE, HAS_PARETO, OPENED = range(16, SUMS := 21)

HELD_UP_SHARE = 0.25
"""A negotiation counts as held up if its agents together waited for a core for this share of its time limit."""

_RANKED_BY = [ADVANTAGE, VALUE]
_GRID = 2.0**26
"""Multiples of 1 / _GRID add up with no rounding. What is left of each score is tiny, and is added apart.

So the order in which the entrants were entered changes no digit of a mark.
"""


class Sums:
    """`least` and `most` are the measure's range, widened to hold every value so far.

    With `keep`, `kept` gathers the ids, the advantages and the measure's values, in rows.
    """

    def __init__(self, plan: Plan, measure: Measure, keep: bool) -> None:
        self._plan, self._measure, self._seats = plan, measure, plan.settings.seats
        self.least, self.most = measure.low, measure.high * (self._seats if measure.summed else 1)
        self.kept = [np.zeros((1 + 2 * self._seats, 0))] if keep else []

    def of(self, rows: Iterator[TimedRow], present: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Each sum by entrant, and by entrant and opponent. It covers those who are `present`, in rising order."""
        count = len(present)
        # A seat has one next seat, so the sums by that one add up to the entrant's own.
        by_next, by_later = np.zeros((2, count, count, SUMS + len(_RANKED_BY)))
        for seats, chunk in self._chunks(rows):
            columns = np.array(chunk, dtype=np.float64).T
            advantages, utilities, think, values, taus = columns[: 5 * seats].reshape(5, seats, -1)
            ids, agreed, pareto, nash, culprit, lost = columns[5 * seats :]
            if self.kept:
                self.kept.append(np.vstack([ids, advantages, values]))
            seated = self._plan.pairing_table[self._plan.pairing_of(ids.astype(np.int32)), :seats]
            entrants = np.searchsorted(present, seated.T)
            self.least = float(np.fmin.reduce(values, axis=None, initial=self.least))
            self.most = float(np.fmax.reduce(values, axis=None, initial=self.most))
            for seat in range(seats):
                parts = {
                    GAMES: np.ones(len(chunk)),
                    OPENED: np.full(len(chunk), seat == 0),
                    **_where_known(ADVANTAGE, HAS_ADVANTAGE, advantages[seat]),
                    **_where_known(UTILITY, HAS_PAYOFF, utilities[seat]),
                    **_where_known(WELFARE, HAS_WELFARE, utilities.sum(axis=0)),
                    AGREED: agreed,
                    **_where_known(PARETO, HAS_PARETO, pareto),
                    **_where_known(NASH, HAS_NASH, nash),
                    **_where_known(VALUE, HAS_VALUE, values[seat]),
                    **_where_known(TAU, HAS_TAU, taus[seat]),
                    FAULTS: culprit == seat,
                    HELD_UP: (lost > HELD_UP_SHARE * (self._plan.settings.play.seconds or np.inf))
                    & (seat == 0),
                    THINK: think[seat],
                    NEGATIVE_NO_DEAL: (agreed == 0) & (advantages[seat] < -TOLERANCE),
                }
                summands = _split(np.column_stack([parts[index] for index in range(SUMS)]))
                own, others = entrants[seat], entrants[turns.others(seat, seats)]
                np.add.at(by_next, (own, others[0]), summands)
                for later in range(1, len(others)):
                    first = (others[later] != others[:later]).all(axis=0)  # a copy of an opponent counts once
                    np.add.at(by_later, (own[first], others[later][first]), summands[first])
        return _joined(by_next.sum(axis=1)), _joined(by_next + by_later)

    def _chunks(self, rows: Iterator[TimedRow]) -> Iterator[tuple[int, list[tuple[float | None, ...]]]]:
        """Some rows' numbers, with the number of seats that they share. In a recording that may vary."""
        while some := list(islice(rows, CHUNK)):
            for seats in sorted({len(timed.think) for timed in some}):
                yield seats, [self._numbers(timed) for timed in some if len(timed.think) == seats]

    def _numbers(self, timed: TimedRow) -> tuple[float | None, ...]:
        row, think = timed
        return (
            *row.advantages,
            *row.utilities,
            *think,
            *self._measure.of(row),
            *row.model_accuracy,
            row.id,
            row.ending == "agreement",
            row.distance_to_pareto,
            row.distance_to_nash,
            None if row.fault is None else row.fault.seat,
            sum(row.held_up or ()),
        )


def means(sums: Floats) -> Floats:
    """The mean advantage and the mean of the measure, along the last axis. NaN where there is no value."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return sums[..., _RANKED_BY] / sums[..., [HAS_ADVANTAGE, HAS_VALUE]]


def mean(sums: Sequence[float], total: int, count: int) -> float | None:
    """One of an entrant's sums, divided by the count of the values that were known."""
    return sums[total] / sums[count] if sums[count] else None


def _where_known(total: int, count: int, values: Floats) -> dict[int, Any]:
    """What to add for values that may be missing, which makes them NaN."""
    known = ~np.isnan(values)
    return {total: np.where(known, values, 0.0), count: known}


def _split(summands: Floats) -> Floats:
    """With the scores rounded to the grid, and what is left of them in further columns."""
    scores = summands[:, _RANKED_BY]
    summands[:, _RANKED_BY] = rounded = np.round(scores * _GRID) / _GRID
    return np.hstack([summands, scores - rounded])


def _joined(sums: Floats) -> Floats:
    sums[..., _RANKED_BY] += sums[..., SUMS:]
    return sums[..., :SUMS]
