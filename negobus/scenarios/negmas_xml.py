"""The XML that NegMAS writes. It looks like Genius', but nothing in it is scaled or capped."""

from typing import Any

import numpy as np

from negobus.errors import InputError
from negobus.preferences.domain import Domain
from negobus.preferences.utility import Utility
from negobus.scenarios.markup import Element
from negobus.scenarios.negmas_utilities import utility
from negobus.scenarios.reading import number
from negobus.wording import brief
from negobus_schemas.scenario import Issue, UtilitySpec

SAVE_AS_YAML = 'NegMAS wrote this file: save it there as YAML instead, with dumpas(folder, type="yml")'

_EVALUATORS = {
    "linear": ("AffineFun", "bias", "slope"),
    "triangular": ("TriangularFun", "start", "end", "middle"),
}
"""For each ftype, the function and what its parameters are."""


def is_from_negmas(root: Element) -> bool:
    objective = root.first("objective")
    return objective is not None and (objective.get("name"), objective.get("index")) == ("any", "1")


def negmas_utility(root: Element, issues: dict[int, Issue]) -> UtilitySpec:
    """`issues` are by their index. A weight with any other index is the bias."""
    objective = root.all("objective")[0]
    if objective.first("utility_function") is not None:
        raise InputError("its hyper-rectangles are in a form that neither Genius nor NegMAS reads")
    elements = {element.index(): element for element in objective.all("issue")}
    weights = {element.index(): element.get("value") for element in objective.all("weight")}
    data = {
        "type": "LinearAdditiveUtilityFunction",
        "values": [_function(elements[index]) if index in elements else None for index in issues],
        "weights": [weights.get(index) for index in issues],
        "bias": sum(number(value, "the bias") for index, value in weights.items() if index not in issues),
    }
    return utility(data, list(issues.values()))


def means_the_same(root: Element, issues: dict[int, Issue], other: UtilitySpec) -> bool:
    """Whether NegMAS gives a sample of outcomes the utilities that `other` does."""
    try:
        own = negmas_utility(root, issues)
    except InputError:
        return True  # NegMAS has no reading to differ from
    domain = Domain(issues.values())
    rows = domain.sample_rows(np.random.default_rng(0), 1000)
    return bool(np.allclose(Utility(domain, own).of_rows(rows), Utility(domain, other).of_rows(rows)))


def _function(issue: Element) -> dict[str, Any]:
    evaluator = issue.first("evaluator")
    if evaluator is None:
        return {
            "type": "TableFun",
            "mapping": {i.get("value"): i.get("evaluation") for i in issue.all("item")},
        }
    ftype = evaluator.get("ftype")
    if ftype not in _EVALUATORS:
        raise InputError(
            f"issue {brief(issue.get('name'))}: an evaluator of ftype {brief(ftype)} is not read"
        )
    kind, *names = _EVALUATORS[ftype]
    return {"type": kind} | {name: evaluator.get(f"parameter{i}") for i, name in enumerate(names)}
