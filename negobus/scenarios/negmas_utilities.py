"""NegMAS' utility functions, as a sum of one term for each issue or as a sum of boxes."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace

from negobus.errors import InputError, check_limit, place
from negobus.preferences.domain import value_count
from negobus.preferences.validation import MAX_BOXES, MAX_VALUES
from negobus.scenarios.negmas_functions import (
    MAX_PARTS,
    MAX_TABULATED,
    Data,
    added,
    kind_of,
    parameter,
    term,
    weights_of,
)
from negobus.scenarios.reading import check_spelling, mapping, number, sequence, whole_number
from negobus.wording import brief
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Table,
    UtilitySpec,
)

AS_ONE_ISSUE = (
    "In NegMAS, make one issue whose values name the outcomes, and score it with a TableFun "
    "in a LinearAdditiveUtilityFunction"
)

MAX_SCORES = 1_000_000
"""The parts of a sum, times the values that each scores."""

Term = Table | Curve


def undiscounted(data: Data) -> tuple[Data, float]:
    """The function inside any discounting ones, and their discount."""
    check_spelling(data, ("reserved_value", "discount", "weights", "bias"))
    kind = kind_of(data)
    if data.get("constraints") or kind == "UFunConstraint":
        raise InputError("it has constraints, which are code and are not read: save it without them")
    if kind not in ("ExpDiscountedUFun", "LinDiscountedUFun"):
        return data, 1.0
    if kind == "LinDiscountedUFun" and number(data.get("cost") or 0, "the cost"):
        raise InputError(
            "a LinDiscountedUFun subtracts a cost as time passes, and negobus can only multiply by a discount. "
            "Set `cost: 0` to play without it, or use an ExpDiscountedUFun"
        )
    discount = number(data.get("discount") or 1.0, "the discount")
    # The Genius scenarios that come with NegMAS name no factor, and their discounts are over the whole negotiation.
    if discount != 1 and (factor := data.get("factor")) not in (None, "relative_time"):
        raise InputError(
            f"its discount is raised to the power of {brief(factor)}, and negobus discounts over the whole "
            "negotiation. Set `factor: relative_time`, with the share that is left at the deadline as the discount. "
            "For a discount on each offer, write the scenario in TOML with an `offer_discount`"
        )
    inner, inner_discount = undiscounted(mapping(data.get("ufun"), f"the ufun inside {kind}"))
    return inner, inner_discount * discount


def utility(data: Data, issues: Sequence[Issue]) -> UtilitySpec:
    match kind := kind_of(data):
        case "LinearAdditiveUtilityFunction":
            return _linear(data, issues, _per_issue(data.get("values"), issues, "values"), 1.0)
        case "AffineUtilityFunction" | "LinearUtilityFunction":
            data = data | {"bias": 0.0} if kind == "LinearUtilityFunction" else data
            return _linear(data, issues, [{"type": "IdentityFun"}] * len(issues), 1 / len(issues))
        case "ConstUtilityFunction":
            return _additive(issues, [], parameter(data, "value"))
        case "MappingUtilityFunction" if len(issues) == 1 and isinstance(data.get("mapping"), dict):
            return Additive((_term(issues[0], 1.0, _single_issue_table(data)),))
        case "GLAUtilityFunction" | "GPAUtilityFunction" | "PAUtilityFunction":
            return _of_factors(data, issues)
        case "HyperRectangleUtilityFunction":
            return _of_ranges(data, issues)
        case "WeightedUtilityFunction":
            return _weighted_sum(list(_summands(data, 1.0)), issues)
        case "":
            raise InputError("a `type` is missing")
    raise InputError(f"utility functions of type {brief(kind)} are not read. {AS_ONE_ISSUE}")


def _per_issue(entries: object, issues: Sequence[Issue], what: str) -> list[Any]:
    if isinstance(entries, dict):
        by_name = {str(name): entry for name, entry in entries.items()}
        return [by_name.get(issue.name) for issue in issues]
    listed = sequence(entries, f"the list of {what}")
    if len(listed) != len(issues):
        raise InputError(f"it has {len(listed)} {what} for {len(issues)} issues")
    return listed


def _term(issue: Issue, weight: object, function: object) -> Term:
    with place(f"issue {brief(issue.name)}"):
        return term(issue, number(weight, "its weight"), mapping(function, "its function"))


def _linear(data: Data, issues: Sequence[Issue], functions: list[Any], default_weight: float) -> Additive:
    weights = [default_weight] * len(issues) if data.get("weights") is None else data["weights"]
    terms = map(_term, issues, _per_issue(weights, issues, "weights"), functions)
    return Additive(tuple(terms), parameter(data, "bias", 0.0))


def _additive(issues: Sequence[Issue], terms: list[tuple[int, Term]], offset: float) -> Additive:
    """`terms` pairs an issue's position with a term. An issue may have several, or none."""
    by_issue = [[term(issue, 0.0, {"type": "ConstFun"})] for issue in issues]
    for position, one in terms:
        by_issue[position].append(one)
    return Additive(tuple(map(added, by_issue)), offset)


def _single_issue_table(data: Data) -> Data:
    """A MappingUtilityFunction over one issue, as a TableFun. Its keys are whole outcomes, so they are unwrapped."""
    table = {key[0] if isinstance(key, tuple) and key else key: u for key, u in data["mapping"].items()}
    default = data.get("default")
    return {"type": "TableFun", "mapping": table, "default": None if default == -math.inf else default}


def _of_factors(data: Data, issues: Sequence[Issue]) -> Additive:
    """A polynomial in factors, each of which scores some issues. It is additive if no term joins two issues."""
    if kind_of(data) == "PAUtilityFunction":
        factors = [[[i], fun] for i, fun in enumerate(_per_issue(data.get("values"), issues, "values"))]
    else:
        factors = _rows(data, "factors", 3 if kind_of(data) == "GLAUtilityFunction" else 2)
    if kind_of(data) == "GLAUtilityFunction":
        products = [(factor[2], [(factor, 1.0)]) for factor in factors]
    else:
        products = []
        for weight, powers in _rows(data, "terms", 2):
            pairs = zip(factors, _of_length(powers, len(factors), "a term's powers"), strict=True)
            products.append(
                (weight, [(factor, number(power, "a power")) for factor, power in pairs if power])
            )
    _check_work(len(products), issues, "terms")
    terms, offset = [], parameter(data, "bias", 0.0)
    for weight, used in products:
        if not used:
            offset += number(weight, "a coefficient")
            continue
        (positions, function, *_), power = used[0]
        if len(used) > 1 or len(sequence(positions, "a factor's issues")) != 1:
            raise InputError(f"its {kind_of(data)} joins several issues in one term. {AS_ONE_ISSUE}")
        position = _position(positions[0], issues)
        terms.append((position, _power(issues[position], _term(issues[position], weight, function), power)))
    return _additive(issues, terms, offset)


def _check_work(count: int, issues: Sequence[Issue], what: str) -> None:
    """Refuse a sum of too many parts to tabulate, since each of them may need a score for every value."""
    values = sum(
        min(value_count(i), MAX_VALUES if isinstance(i, DiscreteIssue) else MAX_TABULATED) for i in issues
    )
    check_limit(count, min(MAX_PARTS, max(2, MAX_SCORES // values)), what)


def _of_length(value: object, length: int, what: str) -> list[Any]:
    if not isinstance(value, list) or len(value) != length:
        raise InputError(f"{what} must be a list of {length}, not {brief(value)}")
    return value


def _rows(data: Data, key: str, length: int) -> list[list[Any]]:
    rows = sequence(data.get(key), f"the list of {key}")
    check_limit(len(rows), MAX_PARTS, key)
    return [_of_length(row, length, f"each of its {key}") for row in rows]


def _position(value: object, issues: Sequence[Issue]) -> int:
    position = whole_number(value, "the position of an issue")
    if not 0 <= position < len(issues):
        raise InputError(f"it scores issue {position}, and the issues run from 0 to {len(issues) - 1}")
    return position


def _power(issue: Issue, base: Term, power: float) -> Term:
    if power == 1:
        return base
    with np.errstate(all="ignore"):  # a score that is not finite is refused with the rest of the profile
        if isinstance(base, Table):
            return Table(base.weight, tuple(np.power(base.scores, power).tolist()))
        xs, scores = _at_each_integer(issue, base, "a power of a score")
        return Curve(base.weight, tuple(zip(xs, np.power(scores, power).tolist(), strict=True)))


def _at_each_integer(issue: Issue, curve: Term, what: str) -> tuple[list[float], list[float]]:
    if not isinstance(issue, IntegerIssue) or isinstance(curve, Table) or value_count(issue) > MAX_TABULATED:
        raise InputError(
            f"{what} needs issue {brief(issue.name)} to be a range of up to {MAX_TABULATED:,} integers. "
            + AS_ONE_ISSUE
        )
    xs = [float(x) for x in range(issue.low, issue.high + 1)]
    return xs, np.interp(xs, *np.array(curve.points).T).tolist()


def _summands(data: Data, share: float) -> Iterator[tuple[float, Data]]:
    """The functions that a weighted sum adds up, through any sums inside it."""
    ufuns = sequence(data.get("ufuns"), "the list of ufuns")
    for weight, entry in zip(weights_of(data, len(ufuns)), ufuns, strict=True):
        inner, discount = undiscounted(mapping(entry, "each of its ufuns"))
        if discount != 1:
            raise InputError("a part of its sum has a discount: put the ExpDiscountedUFun around the sum")
        if kind_of(inner) == "WeightedUtilityFunction":
            yield from _summands(inner, share * weight)
        else:
            yield share * weight, inner


def _weighted_sum(summands: list[tuple[float, Data]], issues: Sequence[Issue]) -> UtilitySpec:
    _check_work(len(summands), issues, "ufuns in its sum")
    terms, boxes, offset = [], [], 0.0
    for share, data in summands:
        spec = utility(data, issues)
        if isinstance(spec, Nonlinear):
            boxes += [replace(box, utility=share * box.utility) for box in spec.boxes]
        else:
            terms += [(i, replace(one, weight=share * one.weight)) for i, one in enumerate(spec.terms)]
            offset += share * spec.offset
    additive = _additive(issues, terms, offset)
    if not boxes:
        return additive
    # A utility is either terms or boxes, so each value of each term becomes a box.
    for position, one in enumerate(additive.terms if terms else ()):
        xs, worths = _at_each_integer(issues[position], one, "a sum of ranges and other utilities")
        boxes += [Box(worth, (Bound(position, x, x),)) for x, worth in zip(xs, worths, strict=True) if worth]
    return Nonlinear((*boxes, Box(offset, ())))


def _of_ranges(data: Data, issues: Sequence[Issue]) -> Nonlinear:
    ranges, utilities = (sequence(data.get(key), key) for key in ("outcome_ranges", "utilities"))
    if len(ranges) != len(utilities):
        raise InputError(f"it has {len(utilities)} utilities for {len(ranges)} outcome_ranges")
    boxes = [Box(bias, ())] if (bias := parameter(data, "bias", 0.0)) else []
    for entry, worth, weight in zip(ranges, utilities, weights_of(data, len(ranges)), strict=True):
        choices = [_bounds(issues, *item) for item in mapping(entry or {}, "a range").items()]
        check_limit(len(boxes) + math.prod(map(len, choices)), MAX_BOXES, "or more boxes")
        boxes += [Box(weight * number(worth, "a range's utility"), bounds) for bounds in product(*choices)]
    return Nonlinear(tuple(boxes))


def _bounds(issues: Sequence[Issue], key: object, allowed: object) -> list[Bound]:
    """The bounds on one issue. Two numbers are a range, whose ends NegMAS excludes. Any others are single values."""
    position = _position(key, issues)
    if isinstance(issue := issues[position], DiscreteIssue):
        raise InputError(
            f"a range bounds issue {brief(issue.name)}, which is not integer or real. {AS_ONE_ISSUE}"
        )
    xs = [number(x, "a value in a range") for x in (allowed if isinstance(allowed, list) else [allowed])]
    if len(xs) == 2:
        return [Bound(position, math.nextafter(xs[0], math.inf), math.nextafter(xs[1], -math.inf))]
    return [Bound(position, x, x) for x in dict.fromkeys(xs)]
