"""NegMAS' value functions, each of which scores one issue, as tables and curves."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from negobus.errors import InputError
from negobus.preferences.domain import Floats, brief, value_count
from negobus.preferences.validation import check_limit
from negobus.scenarios.reading import check_spelling, mapping, number, sequence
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
        table = mapping(function.get("mapping"), "its mapping") if kind else function
        return _looked_up(issue, weight, table)
    parts = list(islice(_parts(function, 1.0), MAX_PARTS + 1))
    check_limit(len(parts), MAX_PARTS, "or more functions in its sum")
    if isinstance(issue, DiscreteIssue):
        xs = [0.0 if kind == "ConstFun" else number(value, f"a value under {kind}") for value in issue.values]
    else:
        xs = _sample_points(issue, kind, [shape for _, shape in parts])
    column = np.array(xs)
    with np.errstate(all="ignore"):  # a score that is not finite is refused with the rest of the profile
        scores = sum((share * shape.score(column) for share, shape in parts), np.zeros(len(xs))).tolist()
    if isinstance(issue, DiscreteIssue):
        return Table(weight, tuple(scores))
    return Curve(weight, tuple(zip(xs, scores, strict=True)))


def _looked_up(issue: Issue, weight: float, table: Data) -> Table | Curve:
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


def _sample_points(issue: IntegerIssue | RealIssue, kind: str, shapes: list[_Shape]) -> list[float]:
    """Straight lines between the scores of these values give the scores of all the others."""
    if all(shape.corners is not None for shape in shapes):
        corners = (x for shape in shapes for x in shape.corners or () if issue.low < x < issue.high)
        return sorted({float(issue.low), float(issue.high), *corners})
    if isinstance(issue, RealIssue):
        raise InputError(f"its {kind} is curved, and a continuous issue is scored only by straight lines")
    check_limit(value_count(issue), MAX_TABULATED, f"values under its curved {kind}")
    return [float(x) for x in range(issue.low, issue.high + 1)]


def _parts(function: Data, share: float) -> Iterator[tuple[float, _Shape]]:
    """The shapes that the function adds up. NegMAS applies `normalize` before it saves, so that is not read."""
    check_spelling(function, ("bias", "scale", "base"))
    if bias := parameter(function, "bias", 0.0):
        yield share * bias, _Shape(np.ones_like, [])
    match kind_of(function):
        case "AggregatingFun":
            inner = sequence(function.get("funs"), "the list of funs")
            for weight, part in zip(weights_of(function, len(inner)), inner, strict=True):
                yield from _parts(mapping(part, "each of its funs"), share * weight)
        case "BiasedFun":
            yield from _parts(mapping(function.get("fun"), "its fun"), share)
        case "ConstFun":
            pass
        case _:
            yield share * parameter(function, "scale", 1.0), _shape(function)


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
            raise InputError("functions of type 'LambdaFun' are not read: they are Python code")
    raise unsupported("functions", kind)


def _polynomial(coefficients: list[Any]) -> _Shape:
    """The first coefficient is that of x."""
    check_limit(len(coefficients), MAX_DEGREE, "coefficients")
    falling = [number(coefficient, "a coefficient") for coefficient in reversed(coefficients)]
    return _Shape(lambda xs: np.polyval([*falling, 0.0], xs).astype(np.float64), None)


def _triangle(start: float, middle: float, end: float) -> _Shape:
    """Both feet score 0, even under an upright side."""
    if not (start <= middle <= end and start < end):
        raise InputError("a TriangularFun needs its start, middle and end in rising order")
    peak = min(max(middle, math.nextafter(start, end)), math.nextafter(end, start))
    return _polyline({start: 0.0, peak: 1.0, end: 0.0})


def _trapezoid(start: float, rise_end: float, fall_start: float, end: float) -> _Shape:
    """The foot of an upright side scores 1."""
    if not start <= rise_end <= fall_start <= end:
        raise InputError("a TrapezoidalFun needs its start, rise_end, fall_start and end in rising order")
    left = min(start, math.nextafter(rise_end, -math.inf))
    right = max(end, math.nextafter(fall_start, math.inf))
    return _polyline({left: 0.0, rise_end: 1.0, fall_start: 1.0, right: 0.0})


def _polyline(points: dict[float, float]) -> _Shape:
    return _Shape(lambda xs: np.interp(xs, list(points), list(points.values())), list(points))
