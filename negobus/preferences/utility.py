"""Utility functions: one outcome at a time, or numpy arrays over many."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial, reduce
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from negobus.preferences import annealing, search
from negobus.preferences.domain import MEMO_SIZE, Domain, Floats
from negobus.preferences.search import TOLERANCE as TOLERANCE
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Outcome,
    RealIssue,
    Table,
    UtilitySpec,
    Value,
)

T = TypeVar("T")

SEARCHED_VALUES = 5_001
"""Evenly spaced values that a search tries of a real issue, or of an integer issue that has more."""

TARGETS_KEPT = 2_000
"""Answers of `at_least`. An agent that concedes by the step asks for the same ones against each opponent."""


class SortedOutcomes:
    """Outcomes from worst to best: all of a listable space, or what a search found in a larger one."""

    def __init__(self, utilities: Floats, outcome_at: Callable[[int], Outcome]) -> None:
        self.order = search.rising_order(utilities)
        self.utilities = utilities[self.order]
        self.utilities.flags.writeable = False
        self._outcome_at = outcome_at
        self._floats: Sequence[float] = self.utilities.data  # bisect on a buffer beats numpy for one value
        self._outcomes: dict[int, Outcome] = {}

    def __len__(self) -> int:
        return len(self._floats)

    def __getitem__(self, position: int) -> Outcome:
        outcome = self._outcomes.get(position)
        if outcome is None:
            outcome = self._outcome_at(int(self.order[position]))
            if len(self._outcomes) < MEMO_SIZE:
                self._outcomes[position] = outcome
        return outcome

    def first_at_least(self, utility: float) -> int:
        """The position of the worst outcome worth at least `utility`, or `len(self)` if there is none."""
        return bisect_left(self._floats, utility - TOLERANCE)


class Utility:
    """What outcomes are worth to one side, before discounting. It is read-only and shared."""

    # The two memos are read in every turn, and slots are quicker than the `__dict__` that the rest needs.
    __slots__ = ("__dict__", "__weakref__", "_at_least", "_memo")

    def __init__(self, domain: Domain, spec: UtilitySpec) -> None:
        self.domain = domain
        self.spec = spec
        self._memo: dict[Outcome, float] = {}
        self._at_least: dict[float, Outcome] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle leaves out all that can be computed again."""
        return type(self), (self.domain, self.spec)

    def __call__(self, outcome: Sequence[Value] | Mapping[str, Value]) -> float:
        try:
            known: float | None = self._memo.get(outcome)  # type: ignore[call-overload]
        except TypeError:  # a list, a mapping, or a tuple that holds one
            known = None
        if known is not None:
            return known
        if outcome is None:
            raise TypeError("None has no utility: in the opening turn there is no offer yet")
        legal = self.domain.outcome(outcome)
        utility = self._of(legal)
        if len(self._memo) < MEMO_SIZE:
            self._memo[legal] = utility
        return utility

    @cached_property
    def best(self) -> Outcome:
        return self._extreme(1) if isinstance(self.spec, Additive) else self.sorted_outcomes[-1]

    @cached_property
    def worst(self) -> Outcome:
        return self._extreme(-1) if isinstance(self.spec, Additive) else self.sorted_outcomes[0]

    @cached_property
    def maximum(self) -> float:
        return self(self.best)

    @cached_property
    def minimum(self) -> float:
        return self(self.worst)

    @cached_property
    def sorted_outcomes(self) -> SortedOutcomes:
        if self.domain.listable:
            return SortedOutcomes(self.listed(), self.domain.at)
        domain = self.domain
        if isinstance(self.spec, Nonlinear):
            rows = annealing.spread(domain, self.spec)
            return SortedOutcomes(self.of_rows(rows), lambda index: domain.decode(rows[index]))
        codes = [self.codes(issue) for issue in range(len(domain.issues))]
        sums, paths = search.levels(self.spec.offset, codes, [self.worth(*pair) for pair in enumerate(codes)])
        return SortedOutcomes(self.capped(sums), lambda index: domain.decode(paths.rows(index)))

    def at_least(self, target: float) -> Outcome:
        """The worst outcome that is worth at least `target`; the best outcome if none is."""
        least = target - TOLERANCE
        if (outcome := self._at_least.get(least)) is None:
            ranked = self.sorted_outcomes
            # An agent with a random target comes here in every turn, so this saves the calls of `first_at_least`.
            position = bisect_left(ranked._floats, least)
            outcome = ranked[position] if position < len(ranked._floats) else self.best
            if len(self._at_least) < TARGETS_KEPT:
                self._at_least[least] = outcome
        return outcome

    def near(self, target: float, count: int = 1) -> list[Outcome]:
        """The `count` outcomes whose utility is closest to `target`, closest first."""
        sorted_outcomes = self.sorted_outcomes
        middle = sorted_outcomes.first_at_least(target)
        low = max(0, middle - count)
        gaps = np.abs(sorted_outcomes.utilities[low : middle + count] - target)
        return [sorted_outcomes[low + int(i)] for i in np.argsort(gaps, kind="stable")[:count]]

    def of_rows(self, rows: Floats) -> Floats:
        """The utilities of many outcomes at once (see `Domain`)."""
        if isinstance(self.spec, Nonlinear):
            return self.capped(_sum_boxes(self.spec, rows))
        worths = (self.worth(issue, column) for issue, column in enumerate(rows.T))
        return self.capped(reduce(np.add, worths, np.full(len(rows), self.spec.offset)))

    def listed(self) -> Floats:
        """The utility of every outcome of a listable space, in the order of `Domain.at`."""
        columns = self.domain.columns()
        if isinstance(self.spec, Nonlinear):
            return self.capped(_list_boxes(self.spec, columns))
        total = np.array([self.spec.offset])
        for issue, column in enumerate(columns):
            total = np.add.outer(total, self.worth(issue, column)).ravel()
        return self.capped(total)

    def worth(self, issue: int, column: Floats) -> Floats:
        """One issue's term of an additive utility, for a column of rows."""
        xs, ys = self._terms[issue]
        return ys[column.astype(np.intp)] if xs is None else np.interp(column, xs, ys)

    def codes(self, issue: int) -> Floats:
        """The values of one issue that a search of an additive utility tries, as a column of rows."""
        of = self.domain.issues[issue]
        if isinstance(of, DiscreteIssue):
            return self._corners(issue)
        if isinstance(of, RealIssue):
            return np.union1d(np.linspace(of.low, of.high, SEARCHED_VALUES), self._corners(issue))
        even = np.linspace(of.low, of.high, min(self.domain.shape[issue], SEARCHED_VALUES))
        return np.union1d(even.round(), self._corners(issue))

    def capped(self, sums: Floats) -> Floats:
        return sums if self.spec.cap is None else np.minimum(sums, self.spec.cap, out=sums)

    @cached_property
    def _terms(self) -> list[tuple[Floats | None, Floats]]:
        assert isinstance(self.spec, Additive)
        return [_weighted(term) for term in self.spec.terms]

    @cached_property
    def _scorers(self) -> list[Callable[[Any], float]]:
        """For each issue, what gives the worth of one value."""
        return [
            dict(zip(axis, ys.tolist(), strict=True)).__getitem__
            if xs is None
            else partial(_interpolate, xs.tolist(), ys.tolist())
            for axis, (xs, ys) in zip(self.domain.axes, self._terms, strict=True)
        ]

    def _of(self, outcome: Outcome) -> float:
        # Terms are added in the same order as in the arrays, so that both give the same bits.
        spec = self.spec
        if isinstance(spec, Nonlinear):
            total = _boxes_at(spec, outcome)
        else:
            total = spec.offset
            for scorer, value in zip(self._scorers, outcome, strict=True):
                total += scorer(value)
        return total if spec.cap is None else min(total, spec.cap)

    def _corners(self, issue: int) -> Floats:
        """Where a term can peak: at a listed value, a corner of its curve or an end of its range."""
        of, (xs, _) = self.domain.issues[issue], self._terms[issue]
        if isinstance(of, DiscreteIssue):
            return np.arange(len(of.values), dtype=np.float64)
        assert xs is not None
        corners = [np.floor(xs), np.ceil(xs)] if isinstance(of, IntegerIssue) else [xs]
        return np.concatenate([[of.low, of.high], *corners]).clip(of.low, of.high)

    def _extreme(self, sign: int) -> Outcome:
        corners = map(self._corners, range(len(self.domain.issues)))
        row = [codes[np.argmax(sign * self.worth(issue, codes))] for issue, codes in enumerate(corners)]
        return self.domain.decode(np.array(row))


def shared_domain(issues: tuple[Issue, ...]) -> Domain:
    """One `Domain` for all the negotiations on these issues."""
    return _cached_domain(issues)


def shared_utility(domain: Domain, spec: UtilitySpec) -> Utility:
    """One `Utility` for all the negotiations with this profile, so that its outcomes are sorted once."""
    return (_small_utility if domain.size <= 50_000 else _large_utility)(domain, spec)


def _while_held(make: Callable[..., T]) -> Callable[..., T]:
    """`make`, but equal arguments give the same object for as long as anything else holds on to it."""
    alive: WeakValueDictionary[object, Any] = WeakValueDictionary()
    return lambda *arguments: alive.get(arguments) or alive.setdefault(arguments, make(*arguments))


_cached_domain = lru_cache(maxsize=64)(_while_held(Domain))
_small_utility = lru_cache(maxsize=128)(_while_held(Utility))
_large_utility = lru_cache(maxsize=8)(Utility)


def _weighted(term: Table | Curve) -> tuple[Floats | None, Floats]:
    if isinstance(term, Table):
        return None, term.weight * np.array(term.scores, dtype=np.float64)
    xs, ys = np.array(term.points, dtype=np.float64).T
    return np.ascontiguousarray(xs), term.weight * ys


def _interpolate(xs: list[float], ys: list[float], x: float) -> float:
    """As `np.interp` does it, which is slow for one value."""
    left = bisect_right(xs, x) - 1
    if left < 0:
        return ys[0]
    if left == len(xs) - 1 or xs[left] == x:
        return ys[left]
    return (ys[left + 1] - ys[left]) / (xs[left + 1] - xs[left]) * (x - xs[left]) + ys[left]


def _boxes_at(spec: Nonlinear, outcome: Sequence[Any]) -> float:
    total = 0.0
    for box in spec.boxes:
        holds = True
        for bound in box.bounds:
            if not bound.low <= outcome[bound.issue] <= bound.high:
                holds = False
                break
        if holds == box.inside:
            total += box.utility
    return total / spec.divisor


def _sum_boxes(spec: Nonlinear, rows: Floats) -> Floats:
    columns, total = np.ascontiguousarray(rows.T), np.zeros(len(rows))

    @lru_cache(maxsize=max(1, 2**25 // (len(rows) + 1)))  # boxes share bounds, where issues have few values
    def within(bound: Bound) -> NDArray[np.bool_]:
        column: Floats = columns[bound.issue]
        return (bound.low <= column) & (column <= bound.high)

    everywhere = np.ones(len(rows), dtype=bool)
    for box in spec.boxes:
        holds = reduce(np.logical_and, map(within, box.bounds), everywhere)
        total += box.utility * (holds if box.inside else ~holds)
    return total / spec.divisor


def _list_boxes(spec: Nonlinear, columns: Sequence[Floats]) -> Floats:
    """A box is a block of the listed space. An issue with one value gets no axis, as numpy allows few."""
    varied = [issue for issue, column in enumerate(columns) if len(column) > 1]
    total = np.zeros([1, *(len(columns[issue]) for issue in varied)])
    for box in spec.boxes:
        spans = {issue: (0, len(columns[issue])) for issue in (bound.issue for bound in box.bounds)}
        for bound in box.bounds:
            column, (start, stop) = columns[bound.issue], spans[bound.issue]
            spans[bound.issue] = (
                max(start, int(column.searchsorted(bound.low))),
                min(stop, int(column.searchsorted(bound.high, "right"))),
            )
        empty = any(start >= stop for start, stop in spans.values())
        block = total[(slice(0 if empty else 1), *(slice(*spans.get(issue, [None])) for issue in varied))]
        if box.inside:
            block += box.utility
        else:
            untouched = block.copy()
            total += box.utility
            block[...] = untouched
    return total.ravel() / spec.divisor
