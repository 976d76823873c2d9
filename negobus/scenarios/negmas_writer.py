"""Writing NegMAS YAML."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import yaml

from negobus.errors import InputError, check_limit, place
from negobus.preferences.domain import value_count
from negobus.scenarios.negmas_functions import MAX_PARTS, MAX_TABULATED
from negobus.scenarios.reading import warn
from negobus.scenarios.writing import bare_name, file_names, may_exceed, merged_bounds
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


def files(scenario: Scenario) -> dict[str, str]:
    continuous = any(isinstance(issue, RealIssue) for issue in scenario.issues)
    documents = [
        {
            "type": "CartesianOutcomeSpace" if continuous else "DiscreteCartesianOutcomeSpace",
            "name": scenario.name,
            "issues": [_issue(issue) for issue in scenario.issues],
        }
    ]
    for profile in scenario.profiles:
        with place(f"profile {brief(profile.name)}"):
            documents.append(_profile(profile, scenario))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    texts = (yaml.dump(document, Dumper=dumper, sort_keys=False) for document in documents)
    return dict(zip(file_names(scenario, ".yml"), texts, strict=True))


def _issue(issue: Issue) -> dict[str, Any]:
    if isinstance(issue, DiscreteIssue):
        whole = all(isinstance(value, int) for value in issue.values)
        kind, values = "DiscreteCardinalIssue" if whole else "CategoricalIssue", list(issue.values)
    elif isinstance(issue, IntegerIssue):
        kind, values = "ContiguousIssue", [issue.low, issue.high]
    else:
        kind, values = "ContinuousIssue", [float(issue.low), float(issue.high)]
    return {"type": kind, "name": issue.name, "values": values}


def _profile(profile: Profile, scenario: Scenario) -> dict[str, Any]:
    spec = profile.known_utility
    if spec.cap is not None and may_exceed(spec, scenario, spec.cap):
        raise InputError(
            f"its utility is capped at {spec.cap:g} and may go above that, and NegMAS has no cap. "
            "To do without it, convert to TOML first and delete the `cap` lines"
        )
    if profile.ranking is not None or profile.elicitation_cost:
        warn(profile.name, "NegMAS has no ranking or elicitation cost, so they are left out")
    reservation = -math.inf if profile.reservation is None else profile.reservation
    head = {"name": bare_name(profile), "reserved_value": reservation}
    function = _additive(spec, scenario.issues) if isinstance(spec, Additive) else _nonlinear(spec)
    if profile.discount == 1:
        return head | function
    discounting = {"discount": profile.discount, "factor": "relative_time", "dynamic_reservation": True}
    return {"type": "ExpDiscountedUFun", **head, **discounting, "ufun": head | function}


def _additive(spec: Additive, issues: Sequence[Issue]) -> dict[str, Any]:
    return {
        "type": "LinearAdditiveUtilityFunction",
        **({"bias": spec.offset} if spec.offset else {}),
        "weights": [term.weight for term in spec.terms],
        "values": list(map(_function, issues, spec.terms)),
    }


def _function(issue: Issue, term: Table | Curve) -> dict[str, Any]:
    if isinstance(issue, DiscreteIssue):
        assert isinstance(term, Table)
        return {"type": "TableFun", "mapping": dict(zip(issue.values, term.scores, strict=True))}
    assert isinstance(term, Curve)
    xs = sorted({issue.low, issue.high, *(x for x, _ in term.points if issue.low < x < issue.high)})
    if len(xs) > 2 and isinstance(issue, IntegerIssue) and value_count(issue) <= max(MAX_TABULATED, len(xs)):
        values = range(issue.low, issue.high + 1)
        return {"type": "TableFun", "mapping": dict(zip(values, _scores(term, values), strict=True))}
    ys = _scores(term, xs)
    if len(xs) <= 2:
        slope = (ys[-1] - ys[0]) / ((xs[-1] - xs[0]) or 1)
        return {"type": "AffineFun", "slope": slope, "bias": ys[0] - slope * xs[0]}
    # Any curve is a sum of triangles, each peaking at one corner with its feet on the corners beside it.
    check_limit(len(xs), MAX_PARTS, f"points in the curve of issue {brief(issue.name)}")
    feet = [xs[0] - 1, *xs, xs[-1] + 1]
    triangles = [
        {"type": "TriangularFun", "start": start, "middle": middle, "end": end}
        for start, middle, end in zip(feet, feet[1:], feet[2:], strict=False)
    ]
    return {"type": "AggregatingFun", "weights": ys, "funs": triangles}


def _scores(curve: Curve, xs: Sequence[float]) -> list[float]:
    return [float(y) for y in np.interp(xs, *np.array(curve.points).T)]


def _nonlinear(spec: Nonlinear) -> dict[str, Any]:
    """NegMAS leaves out the ends of a range, and knows only the inside of a box."""
    ranges = [
        {
            b.issue: [math.nextafter(b.low, -math.inf), math.nextafter(b.high, math.inf)]
            for b in merged_bounds(box)
        }
        for box in spec.boxes
    ]
    return {
        "type": "HyperRectangleUtilityFunction",
        "bias": sum(box.utility for box in spec.boxes if not box.inside) / spec.divisor,
        "utilities": [(box.utility if box.inside else -box.utility) / spec.divisor for box in spec.boxes],
        "outcome_ranges": ranges,
    }
