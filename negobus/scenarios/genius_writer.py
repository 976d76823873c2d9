"""Writing Genius XML, whose scores are scaled by their largest and whose utilities stop at 1."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from negobus.errors import InputError, check_limit, place
from negobus.preferences.domain import Domain, Floats, value_count
from negobus.preferences.utility import TOLERANCE, Utility
from negobus.preferences.validation import MAX_VALUES
from negobus.scenarios.genius import DEFAULT_COMPARISONS, KINDS, clamped_line, real_points
from negobus.scenarios.reading import warn
from negobus.scenarios.writing import file_names, may_exceed
from negobus.wording import brief
from negobus_schemas.scenario import (
    Additive,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Profile,
    RealIssue,
    Scenario,
    Table,
)

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
LARGEST_INTEGER = 2**31 - 1


class _Evaluator(NamedTuple):
    weight: float
    attributes: dict[str, object]


def files(scenario: Scenario) -> dict[str, str]:
    for profile in scenario.profiles:
        cap = math.inf if profile.known_utility.cap is None else profile.known_utility.cap
        if cap != 1 and may_exceed(profile.known_utility, scenario, min(cap, 1)):
            raise InputError(
                f"Genius caps utilities at 1, and profile {brief(profile.name)} "
                + ("may go above that" if cap > 1 else f"is capped at {cap:g}")
            )
    issues = [_as_written(scenario, position) for position in range(len(scenario.issues))]
    template = Element("negotiation_template")
    _objective(_add(template, "utility_space", number_of_issues=len(issues)), issues)
    roots = [template]
    for profile in scenario.profiles:
        with place(f"profile {brief(profile.name)}"):
            roots.append(_profile(profile, Domain(scenario.issues), issues))
    return dict(zip(file_names(scenario, ".xml"), map(_text, roots), strict=True))


def _text(root: Element) -> str:
    indent(root)
    text = tostring(root, encoding="unicode")
    if found := _NOT_IN_XML.search(text):
        raise InputError(f"a name or value holds the character {brief(found[0])}, which XML cannot")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def _as_written(scenario: Scenario, position: int) -> Issue:
    """The issue as Genius can hold it. Listed numbers, and integers not scored by a line, become lists of text."""
    issue = scenario.issues[position]
    if isinstance(issue, RealIssue) or (
        isinstance(issue, DiscreteIssue) and all(isinstance(value, str) for value in issue.values)
    ):
        return issue
    specs = [profile.known_utility for profile in scenario.profiles]
    if isinstance(issue, IntegerIssue):
        if max(-issue.low, issue.high) > LARGEST_INTEGER:
            raise InputError(
                f"issue {brief(issue.name)} goes past {LARGEST_INTEGER:,}, Genius' largest integer"
            )
        curves = [_shifted(spec, scenario.issues)[position] for spec in specs if isinstance(spec, Additive)]
        if all(isinstance(curve, Curve) and _fit(issue, curve) for curve in curves):
            return issue
        with place(f"the scores of issue {brief(issue.name)} are not a line, so it must be listed"):
            check_limit(value_count(issue), MAX_VALUES, "values")
    values = Domain([issue]).axes[0]
    if len(set(map(str, values))) != len(set(values)):
        raise InputError(f"issue {brief(issue.name)} has a number and a text that are written alike")
    warn(scenario.name, f"the numbers of issue {brief(issue.name)} are written as text, as Genius needs")
    return DiscreteIssue(issue.name, tuple(map(str, values)))


def _objective(space: Element, issues: Sequence[Issue]) -> Element:
    objective = _add(
        space, "objective", index=0, name="root", description="", type="objective", etype="objective"
    )
    for index, issue in enumerate(issues, 1):
        kind = KINDS[type(issue)]
        element = _add(objective, "issue", index=index, name=issue.name, type=kind, etype=kind, vtype=kind)
        if isinstance(issue, DiscreteIssue):
            for number, value in enumerate(issue.values, 1):
                _add(element, "item", index=number, value=value)
        elif isinstance(issue, IntegerIssue):
            element.attrib |= {"lowerbound": str(issue.low), "upperbound": str(issue.high)}
        else:
            _add(element, "range", lowerbound=issue.low, upperbound=issue.high)
    return objective


def _profile(profile: Profile, domain: Domain, issues: Sequence[Issue]) -> Element:
    root, uncertain = Element("utility_space"), profile.ranking is not None or profile.elicitation_cost > 0
    objective = _objective(root, issues)
    if isinstance(profile.known_utility, Additive):
        _add_terms(
            objective, Utility(domain, Additive(_shifted(profile.known_utility, domain.issues))), issues
        )
    elif uncertain:
        raise InputError("Genius has no profile that is both nonlinear and uncertain")
    else:
        root.set("type", "nonlinear")
        _add_boxes(objective, profile.known_utility, issues)
    _add(root, "discount_factor", value=profile.discount)
    _add(root, "reservation", value=profile.reservation or 0.0)
    if uncertain:
        root.set("type", "UNCERTAIN")
        _add(root, "comparisons").text = str(profile.ranking or DEFAULT_COMPARISONS)
        _add(root, "errors").text = "0"
        _add(root, "elicitation_cost").text = str(profile.elicitation_cost)
    return root


def _shifted(spec: Additive, issues: Sequence[Issue]) -> tuple[Table | Curve, ...]:
    """The same utility without an offset.

    A curve that Genius cannot express is lowered to start from 0. The difference is added to one term:
    a table if there is one, since a table can hold anything.
    """
    terms, offset = list(spec.terms), spec.offset
    for position, (issue, term) in enumerate(zip(issues, terms, strict=True)):
        if isinstance(term, Curve) and not isinstance(issue, DiscreteIssue) and not _fit(issue, term):
            lowest = float(_worths(term, _corners(issue, term)).min())
            terms[position], offset = _raised(term, -lowest), offset + lowest
    if offset:
        able = [p for p, term in enumerate(terms) if isinstance(term, Table)] or [
            p for p, (i, t) in enumerate(zip(issues, terms, strict=True)) if _can_write(i, _raised(t, offset))
        ]
        first = able[0] if able else 0
        terms[first] = _raised(terms[first], offset)
    return tuple(terms)


def _can_write(issue: Issue, term: Table | Curve) -> bool:
    return isinstance(issue, DiscreteIssue) or isinstance(term, Table) or _fit(issue, term) is not None


def _raised(term: Table | Curve, by: float) -> Table | Curve:
    if isinstance(term, Table):
        return Table(1.0, tuple(term.weight * score + by for score in term.scores))
    return Curve(1.0, tuple((x, term.weight * y + by) for x, y in term.points))


def _add_terms(objective: Element, utility: Utility, issues: Sequence[Issue]) -> None:
    assert isinstance(utility.spec, Additive)
    for position, (issue, term) in enumerate(zip(issues, utility.spec.terms, strict=True)):
        element = objective[position]
        if isinstance(issue, DiscreteIssue):
            if isinstance(term, Table) and max(term.scores) == 1:
                weight, scores = term.weight, list(term.scores)
            else:
                column = utility.domain.column(position, np.arange(len(issue.values)))
                worths = utility.worth(position, column)
                weight = _scale(worths)
                scores = (worths / (weight or 1)).tolist()
            for item, score in zip(element, scores, strict=True):
                item.set("evaluation", str(score))
        else:
            evaluator = _fit(issue, term) if isinstance(term, Curve) else None
            if evaluator is None:
                raise InputError(
                    f"issue {brief(issue.name)}: Genius scores a real issue only by a line or a triangle"
                )
            weight = evaluator.weight
            _add(element, "evaluator", **evaluator.attributes)
        _add(objective, "weight", index=position + 1, value=weight)


def _scale(worths: Floats) -> float:
    """The worth that Genius will see as a score of 1."""
    return float(worths[np.argmax(np.abs(worths))])


def _corners(issue: IntegerIssue | RealIssue, *curves: Curve) -> Floats:
    """The values at which to compare curves. If they agree there, they agree at every value of the issue."""
    xs = np.array(
        [issue.low, issue.high, *(x for curve in curves for x, _ in curve.points)], dtype=np.float64
    )
    xs = np.concatenate([np.floor(xs), np.ceil(xs)]) if isinstance(issue, IntegerIssue) else xs
    return np.unique(xs.clip(issue.low, issue.high))


def _worths(curve: Curve, xs: Floats) -> Floats:
    scores: Floats = np.interp(xs, *np.array(curve.points).T)
    return curve.weight * scores


def _fit(issue: IntegerIssue | RealIssue, curve: Curve) -> _Evaluator | None:
    """An evaluator that reads back as this curve, if there is one."""
    xs = _corners(issue, curve)
    worths = _worths(curve, xs)
    weight = _scale(worths)
    for attributes, drawn in _candidates(issue, xs.tolist(), (worths / (weight or 1)).tolist()):
        fitted = Curve(weight, drawn)
        both = _corners(issue, curve, fitted)
        if np.abs(_worths(curve, both) - _worths(fitted, both)).max() <= TOLERANCE * max(1, abs(weight)):
            return _Evaluator(weight, attributes)
    return None


def _candidates(
    issue: IntegerIssue | RealIssue, xs: list[float], ys: list[float]
) -> Iterator[tuple[dict[str, object], tuple[tuple[float, float], ...]]]:
    """Evaluators through the steepest stretches of the points, each with the curve that it reads back as."""
    slopes = [
        ((y1 - y0) / (x1 - x0), x0, y0)
        for (x0, y0), (x1, y1) in pairwise(zip(xs, ys, strict=True))
        if x1 > math.nextafter(x0, math.inf)
    ] or [(0.0, xs[0], ys[0])]
    slope, x, y = max(slopes, key=lambda stretch: abs(stretch[0]))
    if isinstance(issue, IntegerIssue):
        offset = y + slope * (issue.low - x)
        yield (
            {"ftype": "linear", "slope": slope, "offset": offset},
            clamped_line(issue, offset, slope, issue.low),
        )
        return
    peak = xs[ys.index(max(ys))]
    (rise, *rising), (fall, *falling) = max(slopes), min(slopes)
    low = rising[0] - rising[1] / rise if rise > 0 else peak
    high = falling[0] - falling[1] / fall if fall < 0 else math.nextafter(peak, math.inf)
    for ftype, parameters in (("linear", [y - slope * x, slope]), ("triangular", [low, high, peak])):
        named = {f"parameter{i}": parameter for i, parameter in enumerate(parameters)}
        yield {"ftype": ftype, **named}, real_points(issue, ftype, parameters)


def _add_boxes(objective: Element, spec: Nonlinear, issues: Sequence[Issue]) -> None:
    utility = _add(objective, "utility", maxutility=spec.divisor)
    ufun = _add(utility, "ufun", type="PlainUfun", weight=1, aggregation="sum")
    for box in spec.boxes:
        if not box.inside and not box.bounds:
            continue  # no bound can fail, but Genius would take it for a box that always holds
        rectangle = _add(ufun, "hyperRectangle", utility=box.utility)
        for bound in box.bounds:
            if not isinstance(issue := issues[bound.issue], IntegerIssue):
                raise InputError(
                    f"Genius bounds only integer issues, and {brief(issue.name)} is not written as one"
                )
            low, high = max(math.ceil(bound.low), issue.low - 1), min(math.floor(bound.high), issue.high + 1)
            _add(
                rectangle, "INCLUDES" if box.inside else "EXCLUDES", index=bound.issue + 1, min=low, max=high
            )
