import numpy as np
import pytest
from hypothesis import given, settings

from negobus import Domain, InputError, Utility
from negobus.preferences import search
from negobus.scenarios.generators import additive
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
from tests.scenario_files import all_outcomes, by_definition, scenarios, tenths, utilities


@settings(max_examples=100)
@given(scenarios(), tenths)
def test_one_outcome_rows_and_the_listing_agree_with_the_definition(scenario, target):
    utility, outcomes = utilities(scenario)[0], all_outcomes(scenario)
    worths = [utility(outcome) for outcome in outcomes]
    assert worths == pytest.approx([by_definition(scenario, 0, outcome) for outcome in outcomes])
    assert utility.listed().tolist() == utility.of_rows(utility.domain.encode(outcomes)).tolist() == worths
    assert utility.minimum - 1e-12 <= min(worths) <= max(worths) <= utility.maximum + 1e-12
    assert utility(utility.at_least(target)) == min(
        (w for w in worths if w >= target - 1e-12), default=utility.maximum
    )
    gaps = [abs(utility(outcome) - target) for outcome in utility.near(target, 3)]
    assert gaps == pytest.approx(sorted(abs(worth - target) for worth in worths)[:3])


def test_the_best_value_of_a_real_issue_may_lie_between_the_listed_ones():
    utility = Utility(Domain([RealIssue("x", 0, 1)]), Additive((Curve(1, ((0, 0), (0.123, 1), (1, 0))),)))
    assert (utility.best, utility.at_least(1)) == ((0.123,), (0.123,))


def assert_finely_spaced(utility):
    for target in np.linspace(0, 1, 201):
        assert -1e-12 <= utility(utility.at_least(target)) - target < 1e-3
        assert len(set(near := utility.near(target, 3))) == 3
        assert utility(near[0]) == pytest.approx(target, abs=1e-3)
    assert np.median(np.diff(utility.sorted_outcomes.utilities)) < 2e-5


def test_any_target_is_met_closely_among_10_to_the_30_outcomes():
    assert_finely_spaced(utilities(next(additive(1, 1, issues=30, values=10)))[0])


def test_any_target_is_met_closely_over_huge_integer_ranges():
    domain = Domain(IntegerIssue(name, 0, 10**12) for name in "xyz")
    assert_finely_spaced(
        Utility(domain, Additive(tuple(Curve(w, ((0, 0), (1e12, 1))) for w in (0.001, 0.7, 0.299))))
    )


@pytest.mark.parametrize(("issues", "values"), [(6, 8), (2, 700)])
def test_the_top_of_a_searched_ladder_is_exact(monkeypatch, issues, values):
    scenario = next(additive(1, 2, issues, values))
    top = np.sort(utilities(scenario)[0].listed())[-search.TOP :]
    monkeypatch.setattr("negobus.preferences.domain.MAX_LISTED", 0)
    searched = utilities(scenario)[0]
    assert len(searched.sorted_outcomes) < searched.domain.size
    assert [searched(searched.sorted_outcomes[i]) for i in range(-search.TOP, 0)] == top.tolist()


@pytest.mark.parametrize("scale", [0, 1e-14, 1, 1e30])
def test_equal_utilities_keep_the_order_of_their_outcomes(scale):
    values = scale * np.random.default_rng(0).standard_cauchy(50_000).round(3)
    assert np.array_equal(search.rising_order(values), np.argsort(values, kind="stable"))


def test_more_issues_than_numpy_has_dimensions():
    domain = Domain(IntegerIssue(str(i), 0, int(i == 70)) for i in range(100))
    boxes = Box(1, (Bound(70, 1, 1), Bound(5, 0, 0))), Box(2, (Bound(5, 1, 1),), inside=False)
    assert Utility(domain, Nonlinear(boxes)).listed().tolist() == [2, 3]


def test_a_huge_nonlinear_space_with_real_issues_or_without_boxes_can_be_searched():
    domain = Domain([*(RealIssue(str(i), 0, 1) for i in range(6)), DiscreteIssue("d", ("a", "b"))])
    assert Utility(domain, Nonlinear((Box(1, (Bound(2, 0.121, 0.122),)),))).maximum == 1
    assert Utility(domain, Nonlinear(())).maximum == 0


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (("b", 1), "issue 'd' has no value 'b'"),
        ((["a"], 1), r"issue 'd' has no value \['a'\]"),
        (("a", 1.5), "issue 'n' takes a whole number from 0 to 3, not 1.5"),
        (("a", None), "not None"),
        (("a", float("nan")), "not nan"),
        (("a",), "has 1 values, but there are 2 issues"),
        ({"d": "a"}, "no value for issue 'n'"),
    ],
)
def test_an_illegal_outcome_is_told_why(outcome, message):
    with pytest.raises(InputError, match=message):
        Utility(Domain([DiscreteIssue("d", ("a",)), IntegerIssue("n", 0, 3)]), Nonlinear(()))(outcome)


def test_a_number_in_quotation_marks_is_told_so():
    domain = Domain([DiscreteIssue("hours", (2, 3))])
    with pytest.raises(InputError, match="without quotation marks"):
        domain.outcome(["3"])
    with pytest.raises(InputError, match=r"its values are 2, 3$"):
        domain.outcome(["4"])
