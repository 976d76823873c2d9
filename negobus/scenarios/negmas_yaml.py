"""NegMAS YAML: an outcome space, and utility functions whose parts match its issues by position."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from negobus.domain import brief
from negobus.errors import InputError
from negobus.scenarios import plain_yaml
from negobus.scenarios.document import Document
from negobus.scenarios.reading import distinct, mapping, number, sequence, whole_number
from negobus.validation import MAX_ISSUES, MAX_VALUES, check_limit, place
from negobus_schemas.scenario import (
    Additive,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Profile,
    RealIssue,
    Table,
    Value,
)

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
            reservation = _reservation(data) if reservation is None else reservation
        if data.get("constraints") or self._data.get("constraints"):
            raise InputError("it has constraints, which are code and are not read")
        return Profile(self.name, _additive(data, issues), reservation, discount)


def _kind(data: dict[Any, Any]) -> str:
    """The class's name, which some files give with its module."""
    kind = data.get("type", data.get("__python_class__"))
    return kind.rpartition(".")[2] if isinstance(kind, str) else ""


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
        raise InputError(
            f"utility functions of type {brief(kind)} are not read: only additive and affine ones"
        )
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
    if isinstance(issue, DiscreteIssue):
        xs = [0.0 if kind == "ConstFun" else number(value, f"a value under {kind}") for value in issue.values]
        return Table(weight, tuple(_scores(function, xs)))
    corners = _corners(function) if kind == "TriangularFun" else []
    xs = sorted({float(issue.low), float(issue.high), *(x for x in corners if issue.low < x < issue.high)})
    return Curve(weight, tuple(zip(xs, _scores(function, xs), strict=True)))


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


def _corners(function: dict[Any, Any]) -> list[float]:
    start, middle, end = (_part(function, key) for key in ("start", "middle", "end"))
    if not start < middle < end:
        raise InputError("a TriangularFun needs start < middle < end")
    return [start, middle, end]


def _scores(function: dict[Any, Any], xs: list[float]) -> list[float]:
    bias = _part(function, "bias", 0.0)
    match kind := _kind(function):
        case "IdentityFun":
            return xs
        case "ConstFun":
            return [bias] * len(xs)
        case "AffineFun" | "LinearFun":
            slope = _part(function, "slope")
            return [x * slope + bias for x in xs]
        case "TriangularFun":
            heights = np.interp(xs, _corners(function), [0.0, _part(function, "scale", 1.0), 0.0])
            return [bias + height for height in heights.tolist()]
    raise InputError(f"functions of type {brief(kind)} are not read")
