"""Our outcome spaces and utilities as NegMAS objects. Negotiators write to them, so none is shared.

The subclasses here keep the names of NegMAS's classes, because a function's `type` is read from its class's name.
"""

import math
from typing import Any

import numpy as np
from negmas import preferences as negmas
from negmas.outcomes import CategoricalIssue, make_issue, make_os
from negmas.preferences.value_fun import AffineFun, TableFun

from negobus.preferences.domain import Domain
from negobus.preferences.utility import Utility
from negobus.scenarios.writing import merged_bounds
from negobus_agents.negmas_bridge.value_functions import value_function
from negobus_schemas.scenario import Additive, Box, DiscreteIssue, Issue, Nonlinear, Outcome, RealIssue, Value


class LinearAdditiveUtilityFunction(negmas.LinearAdditiveUtilityFunction):  # type: ignore[misc]
    """Adds our cap, and skips NegMAS's type check on each read of the reservation value, which takes 50 µs."""

    cap: float | None = None

    @negmas.LinearAdditiveUtilityFunction.reserved_value.getter  # type: ignore[untyped-decorator]
    def reserved_value(self) -> Any:
        value = self._reserved_value
        return value if isinstance(value, float | int) else super().reserved_value

    def eval(self, offer: Outcome | None) -> Any:
        """NegMAS's sum, with no call for each table. It is not cached, since negotiators change the tables."""
        if offer is None:
            return self.reserved_value
        utility = self._bias
        try:
            for value, weight, scores in zip(offer, self._weights, self.values):  # noqa: B905
                utility += weight * (scores.mapping[value] if type(scores) is TableFun else scores(value))
        except (TypeError, FloatingPointError):  # NegMAS has its own answers to these
            utility = super().eval(offer)
        return utility if self.cap is None else min(utility, self.cap)


class HyperRectangleUtilityFunction(negmas.HyperRectangleUtilityFunction):  # type: ignore[misc]
    """Has the boxes for a negotiator to read, but takes its values from `utility`, which also knows the cap."""

    utility: Utility
    minmax = negmas.UtilityFunction.minmax  # the boxes' own method knows no cap, and can take minutes

    def eval(self, offer: Outcome | None) -> Any:
        return self.reserved_value if offer is None else self.utility(offer)


class ExpDiscountedUFun(negmas.ExpDiscountedUFun):  # type: ignore[misc]
    """Finds the same extreme outcomes as NegMAS, which with a real issue rates 100,000 samples one by one."""

    _cached_extreme_outcomes: tuple[Outcome, Outcome] | None

    def extreme_outcomes(self, *where: Any, **options: Any) -> Any:
        inner, space = self.ufun, self.outcome_space
        is_plain = type(inner) is LinearAdditiveUtilityFunction and inner.cap is None
        is_first = self._cached_extreme_outcomes is None and self._can_cache_extreme_outcomes()
        is_limited = where or options or self._constraints or inner._constraints
        if is_plain and is_first and not is_limited and space is not None and not space.is_discrete():
            self._cached_extreme_outcomes = _sampled_extremes(inner, space.issues)
        return super().extreme_outcomes(*where, **options)


def _sampled_extremes(function: Any, issues: Any) -> tuple[Outcome, Outcome] | None:
    """The worst and the best of the samples that NegMAS would draw. On a tie it leaves the draws to NegMAS."""
    before = np.random.get_state(legacy=False)
    columns = [issue.rand_outcomes(100_000, with_replacement=True) for issue in issues]
    sums: Any = 0.0
    for column, weight, scores in zip(columns, function.weights, function.values, strict=True):
        rate = scores.mapping.__getitem__ if type(scores) is TableFun else scores
        sums += weight * np.fromiter(map(rate, column), float)
    ends = [np.flatnonzero(np.isclose(sums, end, rtol=1e-12, atol=1e-12)) for end in (sums.min(), sums.max())]
    if any(len(rows) != 1 for rows in ends):
        np.random.set_state(before)
        return None
    worst, best = (tuple(column[rows[0]] for column in columns) for rows in ends)
    return worst, best


def outcome_space(domain: Domain) -> Any:
    return make_os(list(map(_issue, domain.issues)), name="scenario")


def ufun(utility: Utility, reservation: float, space: Any) -> Any:
    """The class that NegMAS has for this kind of utility, since negotiators read its parts."""
    common = {"outcome_space": space, "reserved_value": reservation}
    if isinstance(utility.spec, Nonlinear):
        return _boxes(utility, utility.spec, common)
    return _additive(utility, utility.spec, common)


def discounted(function: Any, discount: float) -> Any:
    """As NegMAS reads the profile from the file that `scenario convert --format negmas` writes."""
    if discount == 1:
        return function
    kind = negmas.ExpDiscountedUFun if function.outcome_space.is_discrete() else ExpDiscountedUFun
    return kind(function, discount, factor="relative_time", reserved_value=function.reserved_value)


def _issue(issue: Issue) -> Any:
    """`make_issue` refuses a list of numbers that holds both whole ones and fractions."""
    if isinstance(issue, DiscreteIssue) and set(map(type, issue.values)) == {int, float}:
        return CategoricalIssue(list(issue.values), name=issue.name)
    return make_issue(_values(issue), name=issue.name)


def _values(issue: Issue) -> list[Value] | tuple[float, float]:
    if isinstance(issue, DiscreteIssue):
        return list(issue.values)
    return (float(issue.low), float(issue.high)) if isinstance(issue, RealIssue) else (issue.low, issue.high)


def _additive(utility: Utility, spec: Additive, common: dict[str, Any]) -> Any:
    functions = list(map(value_function, utility.domain.issues, spec.terms))
    weights = [term.weight for term in spec.terms]
    if spec.cap is None and _weighs_the_values_themselves(functions, common["outcome_space"]):
        if spec.offset:
            function = negmas.AffineUtilityFunction(weights, spec.offset, **common)
        else:
            function = negmas.LinearUtilityFunction(weights, **common)
        function._values = [AffineFun(1.0, 0.0)] * len(weights)  # the same lines, but with a slope to read
        return function
    function = LinearAdditiveUtilityFunction(functions, weights, spec.offset, **common)
    if spec.cap is not None and utility.maximum >= spec.cap:
        function.cap = spec.cap
    return function


def _weighs_the_values_themselves(functions: list[Any], space: Any) -> bool:
    """Whether each value is its own score. On ranges from 0 to 1 that is only a normalised line."""
    lines = {(getattr(function, "slope", None), getattr(function, "bias", None)) for function in functions}
    return lines == {(1, 0)} and any((issue.min_value, issue.max_value) != (0, 1) for issue in space.issues)


def _boxes(utility: Utility, spec: Nonlinear, common: dict[str, Any]) -> Any:
    """NegMAS knows only the inside of a box, so a box's outside becomes a bias less its inside."""
    function = HyperRectangleUtilityFunction(
        list(map(_ranges, spec.boxes)),
        [(box.utility if box.inside else -box.utility) / spec.divisor for box in spec.boxes],
        bias=sum(box.utility for box in spec.boxes if not box.inside) / spec.divisor,
        **common,
    )
    function.utility = utility
    return function


def _ranges(box: Box) -> dict[int, tuple[float, float]]:
    """NegMAS leaves out both ends of a range, and we include them."""
    return {
        bound.issue: (math.nextafter(bound.low, -math.inf), math.nextafter(bound.high, math.inf))
        for bound in merged_bounds(box)
    }
