"""Genius XML, read to the utilities that Genius 10.4 gives."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from negobus.errors import InputError, check_limit, place
from negobus.preferences.validation import MAX_ISSUES, check_issue
from negobus.scenarios import markup, negmas_xml
from negobus.scenarios.document import Document, Role
from negobus.scenarios.markup import Element
from negobus.scenarios.reading import distinct, number, warn, whole_number
from negobus.wording import brief
from negobus_schemas.limits import MAX_RANKING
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
    UtilitySpec,
)

SMALLEST_MAXIMUM = 1e-5
"""An issue whose evaluations all lie below this is worth nothing."""

DEFAULT_COMPARISONS = 10

KINDS: dict[type, str] = {DiscreteIssue: "discrete", IntegerIssue: "integer", RealIssue: "real"}

PARAMETERS = {"constant": 1, "linear": 2, "triangular": 3}

Points = tuple[tuple[float, float], ...]


class GeniusFile(Document):
    """Only the opening tag is read at first, so that a broken profile is refused and not passed over."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self._text = name, text
        roles: dict[str, Role] = {"negotiation_template": "domain", "utility_space": "profile"}
        self.role = roles.get(markup.parse(text, root_only=True).tag)
        self._indices: list[int] = []

    def issues(self) -> tuple[Issue, ...]:
        elements = _below(markup.parse(self._text), "issue")
        check_limit(len(elements), MAX_ISSUES, "issues")
        # Genius tells issues apart by index, so their names may repeat.
        names = distinct(element.get("name") or f"issue {element.get('index')}" for element in elements)
        issues: dict[int, Issue] = {}
        for name, element in zip(names, elements, strict=True):
            with place(f"issue {brief(name)}"):
                index = element.index()
                if index in issues:
                    raise InputError(f"its index {index} is also that of issue {brief(issues[index].name)}")
                issues[index] = _issue(name, element)
        self._indices = list(issues)
        return tuple(issues.values())

    def profile(self, domain: Document, issues: Sequence[Issue]) -> Profile:
        assert isinstance(domain, GeniusFile)
        root, by_index = markup.parse(self._text), dict(zip(domain._indices, issues, strict=True))
        kind = (root.get("type") or "").lower()
        if kind == "constraint":
            raise InputError(
                'profiles of type="constraint" hold ranks and rules, not utilities, and are not read'
            )
        discount = self._setting(root, "discount_factor", 1.0)
        utility: UtilitySpec
        if kind == "nonlinear":
            utility = _nonlinear(root, list(by_index))
        elif negmas_xml.is_from_negmas(root):
            utility = self._written_by_negmas(root, by_index)
        else:
            utility = _additive(root, by_index)
        profile = Profile(
            self.name,
            utility,
            self._setting(root, "reservation", 0.0),
            discount if 0 < discount <= 1 else 1.0,
        )
        if kind != "uncertain":
            return profile
        asked = int(self._setting(root, "comparisons", DEFAULT_COMPARISONS))
        ranking = min(max(asked, 2), MAX_RANKING)
        if ranking != asked:
            warn(
                self.name, f"a ranking holds from 2 to {MAX_RANKING:,} outcomes, so {asked} becomes {ranking}"
            )
        return replace(
            profile, ranking=ranking, elicitation_cost=self._setting(root, "elicitation_cost", 0.0)
        )

    def _written_by_negmas(self, root: Element, issues: dict[int, Issue]) -> UtilitySpec:
        """The utility in XML that NegMAS wrote: as Genius reads it or, where Genius fails, as NegMAS does."""
        if root.first("cost") is not None:
            warn(self.name, "its <cost> is ignored, as it is when Genius or NegMAS reads the file")
        try:
            as_genius = _additive(root, issues)
        except InputError:
            try:
                return negmas_xml.negmas_utility(root, issues)
            except InputError as error:
                raise InputError(f"{error}. {negmas_xml.SAVE_AS_YAML}") from None
        if not negmas_xml.means_the_same(root, issues, as_genius):
            warn(
                self.name,
                f"it is read as in Genius, and NegMAS gives it other utilities. {negmas_xml.SAVE_AS_YAML}",
            )
        return as_genius

    def _setting(self, root: Element, tag: str, default: float) -> float:
        """The number in a tag. As in Genius, each parent's first such element counts, and the last parent wins."""
        found = [element for parent in root.walk() if (element := parent.first(tag)) is not None]
        if not found:
            return default
        try:
            return number(found[-1].get("value") or found[-1].text, f"<{tag}>")
        except InputError as error:
            warn(self.name, f"{error}; it is read as {default:g}, as in Genius")
            return default


def _below(parent: Element, tag: str) -> list[Element]:
    """The elements with this tag in the tree of objectives, without those inside similarity functions."""
    found = []
    for child in parent.children:
        if child.tag == tag:
            found.append(child)
        elif child.tag in ("utility_space", "objective"):
            found += _below(child, tag)
    return found


def _kind(element: Element) -> str:
    kind = (element.get("type") or "").lower()
    return kind if kind in KINDS.values() else "discrete"


def _attribute(element: Element, name: str) -> float:
    return number(element.get(name), f"the {name} of <{element.tag}>")


def _child(element: Element, tag: str) -> Element:
    child = element.first(tag)
    if child is None:
        raise InputError(f"it has no <{tag}>")
    return child


def _value(item: Element) -> str:
    value = item.get("value")
    if value is None:
        raise InputError("an <item> has no value")
    return value


def _issue(name: str, element: Element) -> Issue:
    ends = ("lowerbound", "upperbound")
    issue: Issue
    match _kind(element):
        case "integer":
            issue = IntegerIssue(name, *(whole_number(element.get(e), f"the {e} of <issue>") for e in ends))
        case "real":
            issue = RealIssue(name, *(_attribute(_child(element, "range"), end) for end in ends))
        case _:
            issue = DiscreteIssue(name, tuple(map(_value, element.all("item"))))
    check_issue(issue)
    return issue


def _additive(root: Element, issues: dict[int, Issue]) -> Additive:
    elements = {element.index(): element for element in _below(root, "issue")}
    weights = {element.index(): element.get("value") for element in _below(root, "weight")}
    terms: list[Table | Curve] = []
    for index, issue in issues.items():
        with place(f"issue {brief(issue.name)}"):
            if index not in elements:
                raise InputError(f"the profile has no issue with its index, {index}")
            element = elements[index]
            if _kind(element) != KINDS[type(issue)]:
                kind = brief(element.get("type") or "discrete")
                raise InputError(
                    f"it is {KINDS[type(issue)]} in the domain, but of type {kind} in the profile"
                )
            weight = number(weights.get(index), "its weight")
            if isinstance(issue, DiscreteIssue):
                terms.append(Table(weight, _scores(element, issue)))
            elif isinstance(issue, IntegerIssue):
                terms.append(Curve(weight, _integer_points(element, issue)))
            else:
                terms.append(Curve(weight, _evaluator_points(_child(element, "evaluator"), issue)))
    return Additive(tuple(terms), cap=1.0)


def _scores(element: Element, issue: DiscreteIssue) -> tuple[float, ...]:
    evaluations: dict[object, float] = {}
    for item in element.all("item"):
        if item.get("evaluation") not in (None, "null"):
            value = _value(item)
            evaluations[value] = number(item.get("evaluation"), f"the evaluation of {brief(value)}")
    for wanted in issue.values:
        if wanted not in evaluations:
            raise InputError(f"the value {brief(wanted)} has no evaluation")
    largest = max(evaluations.values())
    return tuple(
        evaluations[value] / largest if largest >= SMALLEST_MAXIMUM else 0.0 for value in issue.values
    )


def _integer_points(element: Element, issue: IntegerIssue) -> Points:
    origin, evaluator = _attribute(element, "lowerbound"), element.first("evaluator")
    if evaluator is None:
        return clamped_line(issue, 0.0, 0.0, origin)
    return clamped_line(issue, _attribute(evaluator, "offset"), _attribute(evaluator, "slope"), origin)


def _evaluator_points(evaluator: Element, issue: RealIssue) -> Points:
    ftype = (evaluator.get("ftype") or "").lower()
    if ftype not in PARAMETERS:
        raise InputError(f"its ftype must be linear, triangular or constant, not {brief(ftype)}")
    return real_points(
        issue, ftype, [_attribute(evaluator, f"parameter{i}") for i in range(PARAMETERS[ftype])]
    )


def real_points(issue: RealIssue, ftype: str, parameters: Sequence[float]) -> Points:
    if ftype == "constant":
        return ((issue.low, parameters[0]),)
    if ftype == "linear":
        return clamped_line(issue, parameters[0], parameters[1], 0.0)
    return _traced(issue, partial(_triangle, *parameters), parameters)


def clamped_line(issue: IntegerIssue | RealIssue, offset: float, slope: float, origin: float) -> Points:
    points = {float(x): min(1.0, max(0.0, offset + slope * (x - origin))) for x in (issue.low, issue.high)}
    for level in (0.0, 1.0) if slope else ():
        x = origin + (level - offset) / slope
        if issue.low < x < issue.high:
            points[x] = level
    return tuple(sorted(points.items()))


def _triangle(low: float, high: float, peak: float, x: float) -> float:
    if low <= x < peak:
        return (x - low) / (peak - low)
    return 1 - (x - peak) / (high - peak) if low <= x < high else 0.0


def _traced(issue: RealIssue, score: Callable[[float], float], corners: Sequence[float]) -> Points:
    """The points of a curve that follows `score`. Where the score jumps, a point is added just before the jump."""
    xs = {issue.low, issue.high}
    for x in corners:
        if issue.low < x <= issue.high:
            before = math.nextafter(x, -math.inf)
            xs |= {x, before} if abs(score(x) - score(before)) > 1e-9 else {x}
    return tuple((x, score(x)) for x in sorted(xs))


def _nonlinear(root: Element, indices: list[int]) -> Nonlinear:
    utility = _child(_child(root, "objective"), "utility")
    positions = {index: position for position, index in enumerate(indices)}
    boxes = tuple(_boxes(_child(utility, "ufun"), positions, 1.0))
    return Nonlinear(boxes, _attribute(utility, "maxutility"), cap=1.0)


def _boxes(ufun: Element, positions: dict[int, int], scale: float) -> Iterator[Box]:
    """The boxes in a <ufun>. An inner <ufun>'s weight scales its boxes, and the outermost one's is ignored."""
    aggregation = (ufun.get("aggregation") or "sum").lower()
    if aggregation != "sum":
        raise InputError(f'only aggregation="sum" is read, not {brief(aggregation)}')
    for rectangle in ufun.all("hyperrectangle"):
        excludes = rectangle.all("excludes")
        bounds = tuple(_bound(element, positions) for element in excludes or rectangle.all("includes"))
        yield Box(scale * _weight(rectangle) * _attribute(rectangle, "utility"), bounds, inside=not excludes)
    for inner in ufun.all("ufun"):
        yield from _boxes(inner, positions, scale * _weight(inner))


def _weight(element: Element) -> float:
    return 1.0 if element.get("weight") is None else _attribute(element, "weight")


def _bound(element: Element, positions: dict[int, int]) -> Bound:
    index = element.index()
    if index not in positions:
        raise InputError(f"a <hyperRectangle> bounds index {index}, and the domain has no such issue")
    return Bound(positions[index], _attribute(element, "min"), _attribute(element, "max"))
