"""NegMAS YAML: an outcome space, and utility functions whose parts match its issues by position."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from negobus.domain import Floats, brief
from negobus.errors import InputError
from negobus.scenarios import plain_yaml
from negobus.scenarios.document import Document
from negobus.scenarios.reading import check_spelling, distinct, mapping, number, sequence, warn, whole_number
from negobus.validation import MAX_ISSUES, MAX_VALUES, check_limit, place
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Profile,
    RealIssue,
    Table,
    Value,
)

MAX_PARTS = 1_000
"""Functions that one `AggregatingFun` adds up."""

LISTED_ISSUES = ("CategoricalIssue", "DiscreteCardinalIssue", "DiscreteOrdinalIssue")


class NegmasFile(Document):
    def __init__(self, name: str, text: str) -> None:
        self.name, self.role = name, None
        self._data = plain_yaml.parse(text)
        kind = _kind(self._data) if isinstance(self._data, dict) else ""
        if kind.endswith("OutcomeSpace"):
            self.role = "domain"
        elif kind.lower().endswith(("utilityfunction", "ufun")):
            self.role = "profile"

    def issues(self) -> tuple[Issue, ...]:
        entries = sequence(self._data.get("issues"), "the list of issues")
        check_limit(len(entries), MAX_ISSUES, "issues")
        entries = [mapping(entry, "an issue") for entry in entries]
        names = distinct(_name(entry, position) for position, entry in enumerate(entries))
        issues, room = [], MAX_VALUES
        for name, entry in zip(names, entries, strict=True):
            with place(f"issue {brief(name)}"):
                issues.append(issue := _issue(name, entry, room))
            room -= len(issue.values) if isinstance(issue, DiscreteIssue) else 0
        return tuple(issues)

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        data, discount = self._data, 1.0
        reservation = _reservation(data)
        if _kind(data) == "ExpDiscountedUFun":
            discount = number(data.get("discount") or 1.0, "the discount")
            data = mapping(data.get("ufun"), "the ufun inside ExpDiscountedUFun")
            if _reservation(data) not in (None, reservation):
                warn(
                    self.name,
                    "the reserved_value of the inner ufun is ignored for the outer one, as in NegMAS",
                )
        if data.get("constraints") or self._data.get("constraints"):
            raise InputError("it has constraints, which are code and are not read")
        read = _nonlinear if _kind(data) == "HyperRectangleUtilityFunction" else _additive
        return Profile(self.name, read(data, issues), reservation, discount)


def _kind(data: dict[Any, Any]) -> str:
    """The class's name, which some files give with its module."""
    kind = data.get("type", data.get("__python_class__"))
    return (kind.rpartition(".")[2] or kind) if isinstance(kind, str) else ""


def _name(entry: dict[Any, Any], position: int) -> str:
    name = entry.get("name")
    return str(name) if isinstance(name, str | int | float) else f"issue {position + 1}"


def _issue(name: str, entry: dict[Any, Any], room: int) -> Issue:
    kind, values = _kind(entry), entry.get("values")
    if kind in LISTED_ISSUES:
        return DiscreteIssue(name, tuple(map(_value, sequence(values, "its list of values"))))
    if kind not in ("ContiguousIssue", "ContinuousIssue"):
        raise InputError(f"issues of type {brief(kind)} are not read")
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
    check_limit(MAX_VALUES - room + len(steps), MAX_VALUES, "values")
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
    kind = _kind(data)
    if kind == "LinearAdditiveUtilityFunction":
        functions, even = _per_issue(data.get("values"), issues, "values"), 1.0
    elif kind in ("AffineUtilityFunction", "LinearUtilityFunction"):
        functions, even = [{"type": "IdentityFun"}] * len(issues), 1 / len(issues)
    else:
        raise InputError(f"utility functions of type {brief(kind)} are not read")
    weights = [even] * len(issues) if data.get("weights") is None else data["weights"]
    terms = []
    for issue, weight, function in zip(
        issues, _per_issue(weights, issues, "weights"), functions, strict=True
    ):
        with place(f"issue {brief(issue.name)}"):
            terms.append(_term(issue, number(weight, "its weight"), mapping(function, "its function")))
    return Additive(tuple(terms), 0.0 if kind == "LinearUtilityFunction" else _part(data, "bias", 0.0))


def _part(data: dict[Any, Any], key: str, default: float | None = None) -> float:
    return number(data.get(key, default), f"the {key}")


def _term(issue: Issue, weight: float, function: dict[Any, Any]) -> Table | Curve:
    kind = _kind(function)
    if kind in ("TableFun", ""):
        return _looked_up(
            issue, weight, mapping(function.get("mapping"), "its mapping") if kind else function
        )
    if kind != "AggregatingFun":
        _simple_scores(
            function, np.zeros(0)
        )  # an unknown type is named before the values that it cannot take
    if isinstance(issue, DiscreteIssue):
        xs = [0.0 if kind == "ConstFun" else number(value, f"a value under {kind}") for value in issue.values]
        return Table(weight, tuple(_scores(function, np.array(xs)).tolist()))
    corners = (x for part in _parts(function) for x in _corners(part) if issue.low < x < issue.high)
    xs = sorted({float(issue.low), float(issue.high), *corners})
    return Curve(weight, tuple(zip(xs, _scores(function, np.array(xs)).tolist(), strict=True)))


def _looked_up(issue: Issue, weight: float, table: dict[Any, Any]) -> Table | Curve:
    if isinstance(issue, RealIssue):
        raise InputError("a table cannot score a continuous issue")
    # Quoting a number in one file and not in the other leaves it the same value.
    by_text = {str(key): score for key, score in table.items()}

    def score(value: Value) -> float:
        found = table.get(value, by_text.get(str(value)))
        return found if isinstance(found, float) else number(found, f"the score of {brief(value)}")

    if isinstance(issue, DiscreteIssue):
        return Table(weight, tuple(map(score, issue.values)))
    return Curve(weight, tuple((float(x), score(x)) for x in range(issue.low, issue.high + 1)))


def _parts(function: dict[Any, Any]) -> list[dict[Any, Any]]:
    if _kind(function) != "AggregatingFun":
        return [function]
    parts = sequence(function.get("funs"), "the list of funs")
    check_limit(len(parts), MAX_PARTS, "funs in an AggregatingFun")
    return [mapping(part, "each of its funs") for part in parts]


def _corners(function: dict[Any, Any]) -> list[float]:
    if _kind(function) != "TriangularFun":
        return []
    start, middle, end = (_part(function, key) for key in ("start", "middle", "end"))
    if not start < middle < end:
        raise InputError("a TriangularFun needs start < middle < end")
    return [start, middle, end]


def _weights(data: dict[Any, Any], count: int) -> list[float]:
    weights = sequence(data.get("weights") or [1.0] * count, "the list of weights")
    if len(weights) != count:
        raise InputError(f"it has {len(weights)} weights for {count} parts")
    return [number(weight, "a weight") for weight in weights]


def _scores(function: dict[Any, Any], xs: Floats) -> Floats:
    if _kind(function) != "AggregatingFun":
        return _simple_scores(function, xs)
    # NegMAS applies `normalize` when it builds the function, and saves the weights that came of it.
    parts, total = _parts(function), np.full(len(xs), _part(function, "bias", 0.0))
    for weight, part in zip(_weights(function, len(parts)), parts, strict=True):
        total += weight * _simple_scores(part, xs)
    return total


def _simple_scores(function: dict[Any, Any], xs: Floats) -> Floats:
    check_spelling(function, ("bias", "scale"))
    bias = _part(function, "bias", 0.0)
    match kind := _kind(function):
        case "IdentityFun":
            return xs
        case "ConstFun":
            return np.full(len(xs), bias)
        case "AffineFun" | "LinearFun":
            return xs * _part(function, "slope") + bias
        case "TriangularFun":
            return bias + _part(function, "scale", 1.0) * np.interp(xs, _corners(function), [0.0, 1.0, 0.0])
    raise InputError(f"functions of type {brief(kind)} are not read")


def _nonlinear(data: dict[Any, Any], issues: Sequence[Issue]) -> Nonlinear:
    ranges, utilities = (sequence(data.get(key), key) for key in ("outcome_ranges", "utilities"))
    if len(ranges) != len(utilities):
        raise InputError(f"it has {len(utilities)} utilities for {len(ranges)} outcome_ranges")
    boxes = [Box(bias, ())] if (bias := _part(data, "bias", 0.0)) else []
    for entry, utility, weight in zip(ranges, utilities, _weights(data, len(ranges)), strict=True):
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
