"""NegMAS YAML: an outcome space, and utility functions whose parts match its issues by position."""

import math
from collections.abc import Sequence
from typing import Any

from negobus.errors import InputError
from negobus.preferences.domain import brief
from negobus.preferences.validation import MAX_ISSUES, MAX_VALUES, check_limit, place
from negobus.scenarios import plain_yaml
from negobus.scenarios.document import Document
from negobus.scenarios.negmas_functions import kind_of, parameter, term, unsupported, weights_of
from negobus.scenarios.reading import check_spelling, distinct, mapping, number, sequence, warn, whole_number
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Profile,
    RealIssue,
    Value,
)

LISTED_ISSUES = ("CategoricalIssue", "DiscreteCardinalIssue", "DiscreteOrdinalIssue")


class NegmasFile(Document):
    def __init__(self, name: str, text: str) -> None:
        self.name, self.role = name, None
        self._data = plain_yaml.parse(text)
        kind = kind_of(self._data) if isinstance(self._data, dict) else ""
        if self._data is None:
            raise InputError("it is empty")
        if not kind and isinstance(self._data, dict) and self._data.keys() & {"issues", "reserved_value"}:
            raise InputError("its `type` is missing, which says whether it is a domain or a profile")
        if kind.endswith("OutcomeSpace"):
            self.role = "domain"
        elif kind.lower().endswith(("utilityfunction", "ufun")):
            self.role = "profile"

    def issues(self) -> tuple[Issue, ...]:
        entries = sequence(self._data.get("issues"), "the list of issues")
        check_limit(len(entries), MAX_ISSUES, "issues")
        entries = [mapping(entry, "an issue") for entry in entries]
        names = distinct(_name(entry, position) for position, entry in enumerate(entries))
        issues, values_left = [], MAX_VALUES
        for name, entry in zip(names, entries, strict=True):
            with place(f"issue {brief(name)}"):
                issues.append(issue := _issue(name, entry, values_left))
            values_left -= len(issue.values) if isinstance(issue, DiscreteIssue) else 0
        return tuple(issues)

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        data, discount = self._data, 1.0
        reservation = _reservation(data)
        if kind_of(data) == "ExpDiscountedUFun":
            discount = number(data.get("discount") or 1.0, "the discount")
            if discount < 1:
                self._warn_of_other_discounting()
            data = mapping(data.get("ufun"), "the ufun inside ExpDiscountedUFun")
            if _reservation(data) not in (None, reservation):
                warn(
                    self.name,
                    "the reserved_value of the inner ufun is ignored for the outer one, as in NegMAS",
                )
        if data.get("constraints") or self._data.get("constraints"):
            raise InputError("it has constraints, which are code and are not read")
        read = _nonlinear if kind_of(data) == "HyperRectangleUtilityFunction" else _additive
        return Profile(self.name, read(data, issues), reservation, discount)

    def _warn_of_other_discounting(self) -> None:
        if (factor := self._data.get("factor")) not in (None, "relative_time"):
            warn(self.name, f"the discount applies once over the whole negotiation, not by {brief(factor)}")
        if str(self._data.get("dynamic_reservation")).lower() == "false":
            warn(self.name, "the reservation value is discounted too, though dynamic_reservation is false")


def _name(entry: dict[Any, Any], position: int) -> str:
    name = entry.get("name")
    return str(name) if isinstance(name, str | int | float) else f"issue {position + 1}"


def _issue(name: str, entry: dict[Any, Any], values_left: int) -> Issue:
    kind, values = kind_of(entry), entry.get("values")
    if kind in LISTED_ISSUES:
        return DiscreteIssue(name, tuple(map(_value, sequence(values, "its list of values"))))
    if kind not in ("ContiguousIssue", "ContinuousIssue"):
        raise unsupported("issues", kind)
    ends = [0, values - 1] if isinstance(values, int) else sequence(values, "its range")
    if len(ends) != 2 and (kind, len(ends)) != ("ContiguousIssue", 3):
        raise InputError(f"the values of a {kind} are its two ends, not {brief(ends)}")
    if kind == "ContinuousIssue":
        return RealIssue(name, *(number(end, "an end of its range") for end in ends))
    low, high, step, *_ = (whole_number(end, "its range") for end in [*ends, entry.get("step", 1)])
    if step == 1:
        return IntegerIssue(name, low, high)
    if step < 1:
        raise InputError(f"its step must be 1 or more, not {step}")
    steps = range(low, high + 1, step)
    check_limit(MAX_VALUES - values_left + len(steps), MAX_VALUES, "values")
    return DiscreteIssue(name, tuple(steps))


def _value(value: object) -> Value:
    if not isinstance(value, str | int | float):
        raise InputError(f"a value must be text or a number, not {brief(value)}")
    return value


def _reservation(data: dict[Any, Any]) -> float | None:
    check_spelling(data, ("reserved_value", "discount", "weights", "bias"))
    value = data.get("reserved_value")
    return None if value in (None, -math.inf) else number(value, "reserved_value")


def _per_issue(entries: object, issues: Sequence[Issue], what: str) -> list[Any]:
    if isinstance(entries, dict):
        by_name = {str(name): entry for name, entry in entries.items()}
        return [by_name.get(issue.name) for issue in issues]
    listed = sequence(entries, f"the list of {what}")
    if len(listed) != len(issues):
        raise InputError(f"it has {len(listed)} {what} for {len(issues)} issues")
    return listed


def _additive(data: dict[Any, Any], issues: Sequence[Issue]) -> Additive:
    kind = kind_of(data)
    if kind == "LinearAdditiveUtilityFunction":
        functions, even = _per_issue(data.get("values"), issues, "values"), 1.0
    elif kind in ("AffineUtilityFunction", "LinearUtilityFunction"):
        functions, even = [{"type": "IdentityFun"}] * len(issues), 1 / len(issues)
    else:
        raise unsupported("utility functions", kind)
    weights = [even] * len(issues) if data.get("weights") is None else data["weights"]
    weights, terms = _per_issue(weights, issues, "weights"), []
    for issue, weight, function in zip(issues, weights, functions, strict=True):
        with place(f"issue {brief(issue.name)}"):
            terms.append(term(issue, number(weight, "its weight"), mapping(function, "its function")))
    return Additive(tuple(terms), 0.0 if kind == "LinearUtilityFunction" else parameter(data, "bias", 0.0))


def _nonlinear(data: dict[Any, Any], issues: Sequence[Issue]) -> Nonlinear:
    ranges, utilities = (sequence(data.get(key), key) for key in ("outcome_ranges", "utilities"))
    if len(ranges) != len(utilities):
        raise InputError(f"it has {len(utilities)} utilities for {len(ranges)} outcome_ranges")
    boxes = [Box(bias, ())] if (bias := parameter(data, "bias", 0.0)) else []
    for entry, utility, weight in zip(ranges, utilities, weights_of(data, len(ranges)), strict=True):
        bounds = tuple(_bound(key, ends) for key, ends in mapping(entry or {}, "a range").items())
        boxes.append(Box(weight * number(utility, "a range's utility"), bounds))
    return Nonlinear(tuple(boxes))


def _bound(position: object, ends: object) -> Bound:
    """NegMAS leaves out both ends of a range."""
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"a range must be its two ends, not {brief(ends)}")
    low, high = (number(end, "an end of a range") for end in ends)
    return Bound(
        whole_number(position, "the issue of a range"),
        math.nextafter(low, math.inf),
        math.nextafter(high, -math.inf),
    )
