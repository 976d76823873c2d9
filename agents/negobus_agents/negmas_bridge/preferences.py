"""Our outcome spaces and utilities as NegMAS objects. Negotiators write to them, so none is shared."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from negmas.outcomes import make_issue, make_os
from negmas.preferences import LinearAdditiveUtilityFunction, MappingUtilityFunction

from negobus.preferences.domain import Domain
from negobus.preferences.utility import TOLERANCE, Utility, shared_utility
from negobus_schemas.scenario import Additive, Curve, DiscreteIssue, Issue, RealIssue, Table, Value


class AdditiveFunction(LinearAdditiveUtilityFunction):  # type: ignore[misc]
    """NegMAS's class without its type check on each read of the reservation value, which takes 50 µs."""

    @LinearAdditiveUtilityFunction.reserved_value.getter  # type: ignore[untyped-decorator]
    def reserved_value(self) -> Any:
        value = self._reserved_value
        return value if isinstance(value, float | int) else super().reserved_value


def outcome_space(domain: Domain) -> Any:
    return make_os([make_issue(_values(issue), name=issue.name) for issue in domain.issues], name="scenario")


def ufun(utility: Utility, reservation: float, space: Any) -> Any:
    """A linear additive function wherever it is one, since some negotiators read its weights."""
    spec = utility.spec
    if not isinstance(spec, Additive) or _is_capped(utility.domain, spec):
        return MappingUtilityFunction(utility.__call__, outcome_space=space, reserved_value=reservation)
    return AdditiveFunction(
        list(map(_scores, utility.domain.issues, spec.terms)),
        [term.weight for term in spec.terms],
        spec.offset,
        outcome_space=space,
        reserved_value=reservation,
    )


def _values(issue: Issue) -> list[Value] | tuple[float, float]:
    if isinstance(issue, DiscreteIssue):
        return list(issue.values)
    return (float(issue.low), float(issue.high)) if isinstance(issue, RealIssue) else (issue.low, issue.high)


def _scores(issue: Issue, term: Table | Curve) -> dict[Value, float] | Callable[[float], float]:
    if isinstance(term, Table):
        assert isinstance(issue, DiscreteIssue)
        return dict(zip(issue.values, term.scores, strict=True))
    xs, ys = np.array(term.points).T
    return lambda value: float(np.interp(value, xs, ys))


def _is_capped(domain: Domain, spec: Additive) -> bool:
    if spec.cap is None:
        return False
    return shared_utility(domain, msgspec.structs.replace(spec, cap=None)).maximum > spec.cap + TOLERANCE
