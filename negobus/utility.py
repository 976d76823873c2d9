"""Utility functions: one outcome at a time, or numpy arrays over many."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce

import numpy as np

from negobus import search
from negobus.domain import MEMO_SIZE, Domain, Floats
from negobus_schemas.scenario import (
    Additive,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Outcome,
    Table,
    UtilitySpec,
    Value,
)

TOLERANCE = 1e-12
"""Utilities this close are equal."""


class Ladder:
    """Outcomes from worst to best: all of a listable space, or what a search found in a larger one."""

    def __init__(self, utilities: Floats, outcome_at: Callable[[int], Outcome]) -> None:
        self.order = np.argsort(utilities, kind="stable")
        self.utilities = _frozen(utilities[self.order])
        self._outcome_at = outcome_at
        self._floats: Sequence[float] = self.utilities.data  # bisect on a buffer beats numpy for one value
        self._outcomes: dict[int, Outcome] = {}

    def __len__(self) -> int:
        return len(self._floats)

    def __getitem__(self, rung: int) -> Outcome:
        outcome = self._outcomes.get(rung)
        if outcome is None:
            outcome = self._outcome_at(int(self.order[rung]))
            if len(self._outcomes) < MEMO_SIZE:
                self._outcomes[rung] = outcome
        return outcome

    def rung(self, utility: float) -> int:
        """The lowest rung worth at least `utility`; the ladder's length if there is none."""
        return bisect_left(self._floats, utility - TOLERANCE)


class Utility:
    """What outcomes are worth to one side, before discounting. It is read-only and shared."""

    def __init__(self, domain: Domain, spec: UtilitySpec) -> None:
        self.domain = domain
        self.spec = spec
        self._memo: dict[Outcome, float] = {}

    def __call__(self, outcome: Sequence[Value] | Mapping[str, Value]) -> float:
        if isinstance(outcome, tuple) and (known := self._memo.get(outcome)) is not None:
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
        return self._extreme(1) if isinstance(self.spec, Additive) else self.ladder[-1]

    @cached_property
    def worst(self) -> Outcome:
        return self._extreme(-1) if isinstance(self.spec, Additive) else self.ladder[0]

    @cached_property
    def maximum(self) -> float:
        return self(self.best)

    @cached_property
    def minimum(self) -> float:
        return self(self.worst)

    @cached_property
    def ladder(self) -> Ladder:
        if self.domain.listable:
            return Ladder(self.listed(), self.domain.at)
        ends = [self.worst, self.best] if isinstance(self.spec, Additive) else []
        rows = search.spread(self.domain, self.of_rows, self.domain.encode(ends))
        return Ladder(self.of_rows(rows), lambda index: self.domain.decode(rows[index]))

    def at_least(self, target: float) -> Outcome:
        """The worst outcome that is worth at least `target`; the best outcome if none is."""
        ladder = self.ladder
        rung = ladder.rung(target)
        return ladder[rung] if rung < len(ladder) else self.best

    def near(self, target: float, count: int = 1) -> list[Outcome]:
        """The `count` outcomes whose utility is closest to `target`, closest first."""
        ladder = self.ladder
        middle = ladder.rung(target)
        low = max(0, middle - count)
        gaps = np.abs(ladder.utilities[low : middle + count] - target)
        return [ladder[low + int(i)] for i in np.argsort(gaps, kind="stable")[:count]]

    def of_rows(self, rows: Floats) -> Floats:
        """The utilities of many outcomes at once (see `Domain`)."""
        if isinstance(self.spec, Nonlinear):
            return self._capped(_sum_boxes(self.spec, list(rows.T), (len(rows),)))
        worths = (self.worth(issue, column) for issue, column in enumerate(rows.T))
        return self._capped(reduce(np.add, worths, np.full(len(rows), self.spec.offset)))

    def listed(self) -> Floats:
        """The utility of every outcome of a listable space, in the order of `Domain.at`."""
        shape = self.domain.shape
        columns = [self.domain.column(issue, np.arange(length)) for issue, length in enumerate(shape)]
        if isinstance(self.spec, Nonlinear):
            return self._capped(_sum_boxes(self.spec, np.ix_(*columns), shape).ravel())
        total = np.array([self.spec.offset])
        for issue, column in enumerate(columns):
            total = np.add.outer(total, self.worth(issue, column)).ravel()
        return self._capped(total)

    def worth(self, issue: int, column: Floats) -> Floats:
        """One issue's term of an additive utility, for a column of rows."""
        xs, ys = self._terms[issue]
        return ys[column.astype(np.intp)] if xs is None else np.interp(column, xs, ys)

    @cached_property
    def _terms(self) -> list[tuple[Floats | None, Floats]]:
        assert isinstance(self.spec, Additive)
        return [_weighted(term) for term in self.spec.terms]

    def _of(self, outcome: Outcome) -> float:
        # Terms are added in the same order as in the arrays, so that both give the same bits.
        spec = self.spec
        if isinstance(spec, Nonlinear):
            return float(self.of_rows(self.domain.encode([outcome]))[0])
        total = spec.offset
        for (xs, ys), positions, value in zip(self._terms, self.domain.positions, outcome, strict=True):
            code = float(value) if positions is None else positions[value]
            total += ys.item(int(code)) if xs is None else float(np.interp(code, xs, ys))
        return total if spec.cap is None else min(total, spec.cap)

    def _capped(self, utilities: Floats) -> Floats:
        return utilities if self.spec.cap is None else np.minimum(utilities, self.spec.cap, out=utilities)

    def _extreme(self, sign: int) -> Outcome:
        """Each term peaks at a listed value, a corner of its curve or an end of its range."""
        row = []
        for index, (issue, (xs, _)) in enumerate(zip(self.domain.issues, self._terms, strict=True)):
            if isinstance(issue, DiscreteIssue):
                codes = np.arange(len(issue.values), dtype=np.float64)
            else:
                assert xs is not None
                corners = [np.floor(xs), np.ceil(xs)] if isinstance(issue, IntegerIssue) else [xs]
                codes = np.concatenate([[issue.low, issue.high], *corners]).clip(issue.low, issue.high)
            row.append(codes[np.argmax(sign * self.worth(index, codes))])
        return self.domain.decode(np.array(row))


def shared_domain(issues: tuple[Issue, ...]) -> Domain:
    """One `Domain` for all the negotiations on these issues."""
    return _cached_domain(issues)


def shared_utility(domain: Domain, spec: UtilitySpec) -> Utility:
    """One `Utility` for all the negotiations with this profile, so that its outcomes are sorted once."""
    return (_small_utility if domain.size <= 50_000 else _large_utility)(domain, spec)


_cached_domain = lru_cache(maxsize=64)(Domain)
_small_utility = lru_cache(maxsize=128)(Utility)
_large_utility = lru_cache(maxsize=8)(Utility)


def _weighted(term: Table | Curve) -> tuple[Floats | None, Floats]:
    if isinstance(term, Table):
        return None, term.weight * np.array(term.scores, dtype=np.float64)
    xs, ys = np.array(term.points, dtype=np.float64).T
    return np.ascontiguousarray(xs), term.weight * ys


def _sum_boxes(spec: Nonlinear, columns: Sequence[Floats], shape: tuple[int, ...]) -> Floats:
    total = np.zeros(shape)
    for box in spec.boxes:
        holds = np.array(True)
        for bound in box.bounds:
            column = columns[bound.issue]
            holds = holds & (bound.low <= column) & (column <= bound.high)
        total += box.utility * (holds == box.inside)
    return total / spec.divisor


def _frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
