"""A negotiator gets the classes, and the values, that NegMAS's own reader gives for the same files."""

import numpy as np
import pytest

from negobus import Domain, Utility, load_scenario
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Nonlinear,
    RealIssue,
)
from tests.harness import needs_negmas

needs_negmas()

from negmas import preferences as theirs  # noqa: E402
from negmas.inout import Scenario as NegmasScenario  # noqa: E402
from negmas.outcomes import make_issue, make_os  # noqa: E402
from negmas.preferences import value_fun as fun  # noqa: E402

from negobus_agents.negmas_bridge.preferences import discounted, outcome_space, ufun  # noqa: E402


def bridged(utility):
    converted = ufun(utility, 0.25, outcome_space(utility.domain))
    outcomes = [*utility.domain.sample(np.random.default_rng(0), 50), utility.best, utility.worst]
    assert [converted(o) for o in outcomes] == pytest.approx([utility(o) for o in outcomes], abs=1e-12)
    assert converted(None) == 0.25
    return converted


def through_files(folder, values, make):
    space = make_os([make_issue(values, name="only")], name="domain")
    ufuns = tuple(make(outcome_space=space, reserved_value=0.25, name=name) for name in "ab")
    NegmasScenario(space, ufuns).dumpas(folder, "yml")
    scenario = load_scenario(folder)
    converted = bridged(Utility(Domain(scenario.issues), scenario.profiles[0].utility))
    assert isinstance(converted, type(ufuns[0]))
    assert converted.type == ufuns[0].type
    assert type(converted.outcome_space.issues[0]) is type(space.issues[0])
    return converted, ufuns[0]


def additive(function):
    return lambda **common: theirs.LinearAdditiveUtilityFunction([function], [0.5], **common)


@pytest.mark.parametrize("values", [(0, 10), (0.0, 10.0)])
@pytest.mark.parametrize(
    ("function", "parts"),
    [
        (fun.AffineFun(-0.1, 1.0), "slope bias"),
        (fun.TriangularFun(0, 4, 10), "start middle end bias scale"),
        (fun.TriangularFun(2, 4, 7, 0.2, 0.5), "start middle end bias scale"),
        (fun.TriangularFun(-5, 4, 12), "start middle end bias scale"),
        (fun.TrapezoidalFun(1, 3, 6, 9), "start rise_end fall_start end"),
        (fun.AggregatingFun((fun.TriangularFun(0, 2, 4), fun.TriangularFun(5, 7, 9))), ""),
    ],
)
def test_a_range_keeps_its_function(tmp_path, values, function, parts):
    converted, _ = through_files(tmp_path, values, additive(function))
    assert type(converted.values[0]) is type(function)
    for part in parts.split():
        assert getattr(converted.values[0], part) == pytest.approx(getattr(function, part))


@pytest.mark.parametrize("values", [(1, 4), [1, 2, 5, 7], [0.5, 1.5, 2.0, 4.0], list("abcd")])
def test_a_table_stays_a_table(tmp_path, values):
    scores = dict(zip(make_issue(values).all, [0.1, 1.0, 0.3, 0.6], strict=True))
    converted, original = through_files(tmp_path, values, additive(fun.TableFun(scores)))
    assert converted.values == original.values


def test_a_line_over_listed_numbers_has_a_slope_and_a_mapping(tmp_path):
    (line,) = through_files(tmp_path, [2, 4, 10], additive(fun.AffineFun(0.1, -0.2)))[0].values
    assert (line.slope, line.bias, line.mapping[4]) == pytest.approx((0.1, -0.2, 0.2))


@pytest.mark.parametrize(
    "make",
    [
        lambda **common: theirs.LinearUtilityFunction([0.1], **common),
        lambda **common: theirs.AffineUtilityFunction([-0.1], 1.0, **common),
        lambda **common: theirs.HyperRectangleUtilityFunction([{0: (2, 6)}], [0.7], **common),
    ],
)
def test_other_utilities_keep_their_class_and_parts(tmp_path, make):
    converted, original = through_files(tmp_path, (0, 10), make)
    for part in ("weights", "bias", "outcome_ranges", "mappings"):
        assert getattr(converted, part, None) == getattr(original, part, None)


@pytest.mark.parametrize(
    "spec",
    [
        Additive((Curve(0.5, ((0, 0), (4, 1), (9, 0.2))), Curve(0.5, ((-1, 1), (0.5, 0), (2, 1)))), 0.1),
        Additive((Curve(1, ((0, 0), (9, 1))), Curve(1, ((0, 1), (1, 0)))), cap=1.0),
        Nonlinear((Box(3, (Bound(0, 2, 5),)), Box(1, (Bound(1, 0, 0.5),), inside=False)), 4, cap=0.9),
    ],
)
def test_what_negmas_cannot_express_keeps_its_values(spec):
    utility = Utility(Domain([IntegerIssue("n", 0, 9), RealIssue("x", 0, 1)]), spec)
    assert bridged(utility).minmax()[1] <= utility.maximum + 1e-9


def test_an_issue_may_list_whole_numbers_beside_fractions():
    (issue,) = outcome_space(Domain([DiscreteIssue("price", (1, 2.5, 4))])).issues
    assert list(issue.all) == [1, 2.5, 4]


def priced(top):
    domain = Domain((RealIssue("price", 0.0, 9.0), IntegerIssue("days", 0, 14)))
    terms = Curve(0.6, ((0.0, 0.0), (9.0, top))), Curve(0.4, ((0.0, 1.0), (14.0, 0.0)))
    return ufun(Utility(domain, Additive(terms)), 0.25, outcome_space(domain))


def test_a_discounted_function_has_the_extremes_that_negmas_finds_and_draws_as_many_numbers():
    def found_by(search):
        function = discounted(priced(1.0), 0.9)
        np.random.seed(1)
        return search(function), search(function), np.random.random()

    ours = found_by(lambda function: function.extreme_outcomes())
    assert ours == found_by(theirs.ExpDiscountedUFun.extreme_outcomes)


def test_a_tie_for_an_extreme_is_left_to_negmas_with_no_number_drawn(monkeypatch):
    monkeypatch.setattr(theirs.ExpDiscountedUFun, "extreme_outcomes", lambda _: np.random.random())
    function = discounted(priced(0.0), 0.9)
    np.random.seed(1)
    assert function.extreme_outcomes() == np.random.RandomState(1).random()
