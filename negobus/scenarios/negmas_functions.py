"""NegMAS' value functions, each of which scores one issue, as tables and curves."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from negobus.errors import InputError, check_limit
from negobus.preferences.domain import Floats, value_count
from negobus.preferences.validation import MAX_VALUES
from negobus.scenarios.reading import check_spelling, mapping, number, sequence
from negobus.wording import brief
from negobus_schemas.scenario import Curve, DiscreteIssue, IntegerIssue, Issue, RealIssue, Table, Value

MAX_PARTS = 1_000
"""Functions that add up to one issue's score."""

MAX_TABULATED = 1_000
"""Values of an integer issue that is scored one value at a time."""

MAX_DEGREE = 32

Data = dict[Any, Any]
Score = Callable[[Floats], Floats]


class _Shape(NamedTuple):
    """It is straight between its `corners`, and curved if they are None."""

    score: Score
    corners: list[float] | None


_CONSTANT = _Shape(np.ones_like, [])

_MODES = {
    "MultiModalTrapezoidalFun": ("TrapezoidalFun", "start", "rise_end", "fall_start", "end"),
    "MultiModalGaussianFun": ("GaussianFun", "center", "sigma"),
}
"""Functions that add up several of another kind. They hold a list for each of its parameters."""


def kind_of(data: Data) -> str:
    """The class's name, which some files give with its module."""
    kind = data.get("type", data.get("__python_class__"))
    return (kind.rpartition(".")[2] or kind) if isinstance(kind, str) else ""


def unsupported(what: str, kind: str) -> InputError:
    return InputError(f"{what} of type {brief(kind)} are not read" if kind else "a `type` is missing")


def parameter(data: Data, key: str, default: float | None = None) -> float:
    return number(data.get(key, default), f"the {key}")


def weights_of(data: Data, count: int) -> list[float]:
    weights = sequence(data.get("weights") or [1.0] * count, "the list of weights")
    if len(weights) != count:
        raise InputError(f"it has {len(weights)} weights for {count} parts")
    return [number(weight, "a weight") for weight in weights]


def term(issue: Issue, weight: float, function: Data) -> Table | Curve:
    kind = kind_of(function)
    if kind in ("TableFun", ""):
        return _looked_up(issue, weight, function if kind else {"mapping": function})
    parts = list(islice(_parts(function, 1.0), MAX_PARTS + 1))
    check_limit(len(parts), MAX_PARTS, "or more functions in its sum")
    shapes = [(share, part) for share, part in parts if isinstance(part, _Shape)]
    tables = [_looked_up(issue, weight * share, part) for share, part in parts if isinstance(part, dict)]
    computed = _computed(issue, weight, kind, shapes)
    return added([computed, *tables]) if tables else computed


def added(terms: Sequence[Table | Curve]) -> Table | Curve:
    """The sum of some terms of one issue."""
    if tables := [term for term in terms if isinstance(term, Table)]:
        return Table(1.0, tuple(np.sum([t.weight * np.array(t.scores) for t in tables], axis=0).tolist()))
    curves = [term for term in terms if isinstance(term, Curve)]
    xs = sorted({x for curve in curves for x, _ in curve.points})
    worths = np.sum([curve.weight * np.interp(xs, *np.array(curve.points).T) for curve in curves], axis=0)
    return Curve(1.0, tuple(zip(xs, worths.tolist(), strict=True)))


def _computed(issue: Issue, weight: float, kind: str, parts: list[tuple[float, _Shape]]) -> Table | Curve:
    if not isinstance(issue, DiscreteIssue):
        xs = _sample_points(issue, kind, [shape for _, shape in parts])
    elif all(shape is _CONSTANT for _, shape in parts):
        xs = [0.0] * len(issue.values)
    else:
        xs = [number(value, f"a value under {kind}") for value in issue.values]
    column = np.array(xs)
    with np.errstate(all="ignore"):  # a score that is not finite is refused with the rest of the profile
        scores = sum((share * shape.score(column) for share, shape in parts), np.zeros(len(xs))).tolist()
    if isinstance(issue, DiscreteIssue):
        return Table(weight, tuple(scores))
    return Curve(weight, tuple(zip(xs, scores, strict=True)))


def _looked_up(issue: Issue, weight: float, function: Data) -> Table | Curve:
    if isinstance(issue, RealIssue):
        raise InputError("a table cannot score a continuous issue")
    check_limit(value_count(issue), MAX_VALUES, "values for its table to score")
    table = mapping(function.get("mapping"), "its mapping")
    # Quoting a number in one file and not in the other leaves it the same value.
    by_text = {str(key): score for key, score in table.items()}

    def score(value: Value) -> float:
        found = table.get(value, by_text.get(str(value), function.get("default")))
        return found if isinstance(found, float) else number(found, f"the score of {brief(value)}")

    if isinstance(issue, DiscreteIssue):
        return Table(weight, tuple(map(score, issue.values)))
    return Curve(weight, tuple((float(x), score(x)) for x in range(issue.low, issue.high + 1)))


def _sample_points(issue: IntegerIssue | RealIssue, kind: str, shapes: list[_Shape]) -> list[float]:
    """The values at which to score the issue, so that straight lines between them give every other score."""
    if all(shape.corners is not None for shape in shapes):
        corners = (x for shape in shapes for x in shape.corners or () if issue.low < x < issue.high)
        return sorted({float(issue.low), float(issue.high), *corners})
    if isinstance(issue, RealIssue):
        raise InputError(
            f"its {kind} is curved, and a continuous issue is scored only by straight lines. "
            "List the values that may be offered, or make it a ContiguousIssue"
        )
    check_limit(value_count(issue), MAX_TABULATED, f"values under its curved {kind}")
    return [float(x) for x in range(issue.low, issue.high + 1)]


def _parts(function: Data, share: float) -> Iterator[tuple[float, _Shape | Data]]:
    """The shapes and tables that the function adds up. NegMAS has applied `normalize` before it saves."""
    if kind_of(function) in _MODES:
        function = _as_sum(function)
    check_spelling(function, ("bias", "scale", "base"))
    if bias := parameter(function, "bias", 0.0):
        yield share * bias, _CONSTANT
    match kind_of(function):
        case "AggregatingFun":
            inner = sequence(function.get("funs"), "the list of funs")
            for weight, part in zip(weights_of(function, len(inner)), inner, strict=True):
                yield from _parts(mapping(part, "each of its funs"), share * weight)
        case "BiasedFun":
            yield from _parts(mapping(function.get("fun"), "its fun"), share)
        case "TableFun":
            yield share, function
        case "ConstFun":
            pass
        case _:
            yield share * parameter(function, "scale", 1.0), _shape(function)


def _as_sum(function: Data) -> Data:
    kind, *names = _MODES[kind_of(function)]
    lists = {name: sequence(function.get(f"{name}s"), f"the list of {name}s") for name in names}
    for name, key in (("bias", "biases"), ("scale", "scales")):
        if function.get(key):
            lists[name] = sequence(function[key], f"the list of {key}")
    if len(set(map(len, lists.values()))) > 1:
        raise InputError(f"the lists of its {kind_of(function)} differ in length")
    funs = [dict(zip(lists, row, strict=True), type=kind) for row in zip(*lists.values(), strict=True)]
    kept = {key: function[key] for key in ("weights", "bias") if key in function}
    return {"type": "AggregatingFun", "funs": funs, **kept}


def _shape(function: Data) -> _Shape:
    """The function without its bias and its scale."""
    given = partial(parameter, function)
    match kind := kind_of(function):
        case "IdentityFun":
            return _Shape(lambda xs: xs, [])
        case "AffineFun" | "LinearFun":
            return _Shape(partial(np.multiply, given("slope")), [])
        case "TriangularFun":
            return _triangle(given("start"), given("middle"), given("end"))
        case "TrapezoidalFun":
            return _trapezoid(given("start"), given("rise_end"), given("fall_start"), given("end"))
        case "QuadraticFun":
            return _polynomial([given("a1"), given("a2")])
        case "PolynomialFun":
            return _polynomial(sequence(function.get("coefficients"), "the list of coefficients"))
        case "ExponentialFun":
            base, tau = given("base", math.e), given("tau")
            return _Shape(lambda xs: base ** (tau * xs), None)
        case "LogFun":
            base, tau = given("base", math.e), given("tau")
            return _Shape(lambda xs: np.log(tau * xs) / np.log(base), None)
        case "GaussianFun":
            center, sigma = given("center"), given("sigma")
            return _Shape(lambda xs: np.exp(-(((xs - center) / sigma) ** 2) / 2), None)
        case "SinFun" | "CosFun":
            wave = np.sin if kind == "SinFun" else np.cos
            height, rate, phase = given("amplitude", 1.0), given("multiplier", 1.0), given("phase", 0.0)
            return _Shape(lambda xs: height * wave(rate * xs + phase), None)
        case "LambdaFun":
            raise InputError(
                "functions of type 'LambdaFun' are not read: they are Python code. "
                "In NegMAS, put a TableFun of its scores in its place"
            )
    raise unsupported("functions", kind)


def _polynomial(coefficients: list[Any]) -> _Shape:
    """The first coefficient is that of x."""
    check_limit(len(coefficients), MAX_DEGREE, "coefficients")
    falling = [number(coefficient, "a coefficient") for coefficient in reversed(coefficients)]
    return _Shape(lambda xs: np.polyval([*falling, 0.0], xs).astype(np.float64), None)


def _triangle(start: float, middle: float, end: float) -> _Shape:
    """A TriangularFun. As in NegMAS, `start` and `end` score 0 even where they coincide with `middle`."""
    if not (start <= middle <= end and start < end):
        raise InputError("a TriangularFun needs its start, middle and end in rising order")
    peak = min(max(middle, math.nextafter(start, end)), math.nextafter(end, start))
    return _polyline({start: 0.0, peak: 1.0, end: 0.0})


def _trapezoid(start: float, rise_end: float, fall_start: float, end: float) -> _Shape:
    """A TrapezoidalFun. As in NegMAS, `start` or `end` scores 1 where it coincides with an end of the plateau."""
    if not start <= rise_end <= fall_start <= end:
        raise InputError("a TrapezoidalFun needs its start, rise_end, fall_start and end in rising order")
    left = min(start, math.nextafter(rise_end, -math.inf))
    right = max(end, math.nextafter(fall_start, math.inf))
    return _polyline({left: 0.0, rise_end: 1.0, fall_start: 1.0, right: 0.0})


def _polyline(points: dict[float, float]) -> _Shape:
    return _Shape(lambda xs: np.interp(xs, list(points), list(points.values())), list(points))
