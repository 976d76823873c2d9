"""The outcome space of a scenario."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from negobus.errors import InputError
from negobus.wording import brief, some
from negobus_schemas.scenario import DiscreteIssue, IntegerIssue, Issue, Outcome, RealIssue, Value

Floats = NDArray[np.float64]

REAL_POINTS = 21
"""A real issue is listed as this many evenly spaced points, as in Genius. Offers may lie between them."""

MAX_LISTED = 2_000_000
"""A space with more outcomes is searched, not listed."""

MEMO_SIZE = 20_000

_NUMBERS = (int, float, np.integer, np.floating)
_SCALARS = (str, *_NUMBERS)


class Domain:
    """The issues, and the outcomes that they span.

    An outcome is a tuple with a value for each issue. Many outcomes at once are *rows*: an array with a
    column for each issue, holding a discrete value's position or a numeric value itself.
    """

    def __init__(self, issues: Iterable[Issue]) -> None:
        self.issues = tuple(issues)
        self.names = tuple(issue.name for issue in self.issues)
        self.axes = tuple(_axis(issue) for issue in self.issues)
        self.shape = tuple(len(axis) for axis in self.axes)
        self.size = math.prod(self.shape)
        self.listable = self.size <= MAX_LISTED
        self.continuous = any(isinstance(issue, RealIssue) for issue in self.issues)
        self._checked: dict[Outcome, Outcome] = {}

    @cached_property
    def positions(self) -> tuple[dict[Value, int] | None, ...]:
        """For each discrete issue, where each value stands."""
        return tuple(
            {value: i for i, value in enumerate(issue.values)} if isinstance(issue, DiscreteIssue) else None
            for issue in self.issues
        )

    def outcome(self, values: Sequence[Value] | Mapping[str, Value]) -> Outcome:
        """The outcome with these values, given in order or by issue name. Says what is wrong if illegal."""
        try:
            known = self._checked.get(values) if isinstance(values, tuple) else None
        except TypeError:  # it holds a list, which the checks below will name
            known = None
        if known is not None:
            return known
        ordered = self._in_order(values) if isinstance(values, Mapping) else values
        if len(ordered) != len(self.issues):
            raise InputError(
                f"the outcome has {len(ordered)} values, but there are {len(self.issues)} issues: "
                f"{some(self.names)}"
            )
        return self._shared(tuple(map(_legal_value, self.issues, self.positions, ordered)))

    def named(self, outcome: Outcome) -> dict[str, Value]:
        """The outcome as {issue: value}."""
        return dict(zip(self.names, outcome, strict=True))

    def sample(self, rng: np.random.Generator, count: int) -> list[Outcome]:
        """Outcomes drawn uniformly, with replacement."""
        return [self.decode(row) for row in self.sample_rows(rng, count)]

    def sample_rows(self, rng: np.random.Generator, count: int) -> Floats:
        return self._rows([rng.integers(length, size=count) for length in self.shape])

    def rows_up_to(self, most: int) -> Floats:
        """The rows of all outcomes or, if there are more than `most`, always the same sample of them."""
        if self.size <= most:
            return self.rows_at(np.arange(self.size))
        return self.sample_rows(np.random.default_rng(0), most)

    def rows_at(self, indices: NDArray[np.intp]) -> Floats:
        """The rows at these indices of the listed space, in which the last issue varies fastest."""
        columns = []
        for length in reversed(self.shape):
            indices, column = np.divmod(indices, length)
            columns.append(column)
        return self._rows(columns[::-1])

    def at(self, index: int) -> Outcome:
        """The outcome at one index of the listed space."""
        values = []
        for axis in reversed(self.axes):
            index, position = divmod(index, len(axis))
            values.append(axis[position])
        return self._shared(tuple(reversed(values)))

    def listed(self) -> list[Outcome]:
        """All outcomes of a listable space, in the order of `at`."""
        return list(map(self._shared, product(*self.axes)))

    def encode(self, outcomes: Iterable[Outcome]) -> Floats:
        rows = [
            [value if where is None else where[value] for where, value in zip(self.positions, o, strict=True)]
            for o in outcomes
        ]
        return np.array(rows, dtype=np.float64).reshape(-1, len(self.issues))

    def decode(self, row: Floats) -> Outcome:
        return tuple(map(_decoded, self.issues, row.tolist()))

    def column(self, issue: int, positions: NDArray[np.int64]) -> Floats:
        """One issue's column of the rows, for these positions on its axis."""
        match self.issues[issue]:
            case IntegerIssue(low=low):
                return positions.astype(np.float64) + low
            case RealIssue():
                return np.asarray(self.axes[issue], dtype=np.float64)[positions]
        return positions.astype(np.float64)

    def columns(self) -> list[Floats]:
        """For each issue of a listable space, the column of all its listed values."""
        return [self.column(issue, np.arange(length)) for issue, length in enumerate(self.shape)]

    def _shared(self, legal: Outcome) -> Outcome:
        """One tuple for all who use an outcome. That saves memory, and finding it again compares no values."""
        return self._checked.setdefault(legal, legal) if len(self._checked) < MEMO_SIZE else legal

    def _rows(self, positions: Sequence[NDArray[np.int64]]) -> Floats:
        return np.stack([self.column(issue, column) for issue, column in enumerate(positions)], axis=1)

    def _in_order(self, values: Mapping[str, Value]) -> list[Value]:
        for name in values:
            if name not in self.names:
                raise InputError(f"there is no issue {brief(name)}; the issues are {some(self.names)}")
        for name in self.names:
            if name not in values:
                raise InputError(f"the outcome has no value for issue {name!r}")
        return [values[name] for name in self.names]


def value_count(issue: Issue) -> int:
    """The values that an issue is listed as."""
    if isinstance(issue, IntegerIssue):
        return issue.high - issue.low + 1
    return len(issue.values) if isinstance(issue, DiscreteIssue) else REAL_POINTS


def _axis(issue: Issue) -> Sequence[Value]:
    match issue:
        case DiscreteIssue():
            return issue.values
        case IntegerIssue():
            return range(issue.low, issue.high + 1)
    return tuple(np.linspace(issue.low, issue.high, REAL_POINTS).clip(issue.low, issue.high).tolist())


def _decoded(issue: Issue, code: float) -> Value:
    if isinstance(issue, DiscreteIssue):
        return issue.values[int(code)]
    return int(code) if isinstance(issue, IntegerIssue) else code


def _legal_value(issue: Issue, positions: dict[Value, int] | None, value: Value) -> Value:
    """The value in the issue's own type, so that 3.0 from JavaScript and 3 are one offer."""
    if isinstance(issue, DiscreteIssue):
        assert positions is not None
        if not isinstance(value, _SCALARS) or value not in positions:
            is_quoted = isinstance(value, str) and value in map(str, issue.values)
            raise InputError(
                f"issue {issue.name!r} has no value {brief(value)}; its values are {some(issue.values)}"
                + (". Give the number without quotation marks" if is_quoted else "")
            )
        return issue.values[positions[value]]
    whole = isinstance(issue, IntegerIssue)
    if (
        not isinstance(value, _NUMBERS)
        or not issue.low <= value <= issue.high
        or (whole and value != int(value))
    ):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"issue {issue.name!r} takes {kind} from {issue.low} to {issue.high}, not {brief(value)}"
        )
    return int(value) if whole else float(value)
