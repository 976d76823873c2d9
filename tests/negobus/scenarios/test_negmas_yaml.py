import math

import pytest

from negobus import InputError, load_scenario
from tests.scenario_files import fruit_yaml, refused, utilities, write, yaml_files

RANGE = "[{type: ContiguousIssue, name: n, values: [1, 5]}]"
ADDITIVE = "{{type: LinearAdditiveUtilityFunction, weights: [2], values: [{}]}}"
TRIANGLE = "{type: TriangularFun, start: 1, middle: 2, end: 4, scale: 2}"


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (
            ADDITIVE.format("{type: TableFun, mapping: {5: 0, 4: 1, 3: 2, 2: 3, '1': 1e-1}}"),
            [0.2, 6, 4, 2, 0],
        ),
        (ADDITIVE.format("{type: AffineFun, slope: -1, bias: 3}"), [4, 2, 0, -2, -4]),
        (ADDITIVE.format("{type: negmas.preferences.value_fun.IdentityFun}"), [2, 4, 6, 8, 10]),
        (ADDITIVE.format("{type: LinearFun, slope: 0.5}"), [1, 2, 3, 4, 5]),
        (ADDITIVE.format("{type: ConstFun, bias: 0.5}"), [1] * 5),
        (ADDITIVE.format(TRIANGLE), [0, 4, 2, 0, 0]),
        (ADDITIVE.format(f"{{type: AggregatingFun, bias: 1, funs: [&t {TRIANGLE}, *t]}}"), [2, 10, 6, 2, 2]),
        (ADDITIVE.format("{type: TriangularFun, start: 1, middle: 1, end: 5}"), [0, 1.5, 1, 0.5, 0]),
        (ADDITIVE.format("{type: TriangularFun, start: 1, middle: 5, end: 5}"), [0, 0.5, 1, 1.5, 0]),
        (
            ADDITIVE.format("{type: TrapezoidalFun, start: 2, rise_end: 2, fall_start: 3, end: 5}"),
            [0, 2, 2, 1, 0],
        ),
        (ADDITIVE.format("{type: BiasedFun, bias: 1, fun: {type: IdentityFun}}"), [4, 6, 8, 10, 12]),
        (ADDITIVE.format("{type: QuadraticFun, a2: 1, a1: -2, bias: 1}"), [0, 2, 8, 18, 32]),
        (ADDITIVE.format("{type: PolynomialFun, coefficients: [-2, 1], bias: 1}"), [0, 2, 8, 18, 32]),
        (ADDITIVE.format("{type: ExponentialFun, tau: -1, base: 2}"), [1, 0.5, 0.25, 0.125, 0.0625]),
        (ADDITIVE.format("{type: LogFun, tau: 2, base: 2, scale: 0.5}"), [1, 2, 2.584963, 3, 3.321928]),
        (
            ADDITIVE.format("{type: GaussianFun, center: 3, sigma: 2}"),
            [1.213061, 1.764994, 2, 1.764994, 1.213061],
        ),
        (ADDITIVE.format(f"{{type: SinFun, multiplier: {math.pi / 2}, bias: 1}}"), [4, 2, 0, 2, 4]),
        (ADDITIVE.format(f"{{type: CosFun, multiplier: {math.pi}, amplitude: 2}}"), [-4, 4, -4, 4, -4]),
        ("{type: AffineUtilityFunction, weights: [0.5], bias: 1}", [1.5, 2, 2.5, 3, 3.5]),
        (
            "{type: HyperRectangleUtilityFunction, outcome_ranges: [{0: [1, 4]}, null], utilities: [2, 1]}",
            [1, 3, 3, 1, 1],
        ),
    ],
)
def test_functions_over_an_inclusive_range(tmp_path, profile, expected):
    scenario = load_scenario(write(tmp_path, yaml_files(RANGE, profile)))
    assert utilities(scenario)[0].listed().tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("issue", "values"),
    [
        ("type: DiscreteCardinalIssue, values: [100, 110]", [100, 110]),
        ("type: ContiguousIssue, values: [0, 10, 5]", [0, 5, 10]),
        ("type: ContiguousIssue, values: 3", [0, 1, 2]),
        ("type: ContinuousIssue, values: [0.0, 20.0]", list(range(21))),
    ],
)
def test_kinds_of_issue(tmp_path, issue, values):
    files = yaml_files(f"[{{name: n, {issue}}}]", "{type: AffineUtilityFunction, weights: [1]}")
    assert utilities(load_scenario(write(tmp_path, files)))[0].listed().tolist() == values


@pytest.mark.parametrize("text", ["0_1078", "0_1077", "1_959", "no", "010", "1:30", "2024-01-01", "1e5"])
def test_an_unquoted_value_that_is_no_plain_number_stays_text(tmp_path, text):
    scenario = load_scenario(write(tmp_path, fruit_yaml(text)))
    assert utilities(scenario)[0]([text]) == 0.25


@pytest.mark.parametrize(("outer", "reservation"), [("-.inf", None), ("0.25", 0.25)])
def test_a_discounted_function_has_the_outer_reservation_value(tmp_path, caplog, outer, reservation):
    inner = "{type: AffineUtilityFunction, weights: [1], reserved_value: 0.5}"
    profile = f"{{type: ExpDiscountedUFun, discount: 0.75, reserved_value: {outer}, ufun: {inner}}}"
    side = load_scenario(write(tmp_path, yaml_files(RANGE, profile))).profiles[0]
    assert (side.reservation, side.discount) == (reservation, 0.75)
    assert "the reserved_value of the inner ufun is ignored" in caplog.text


@pytest.mark.parametrize(
    ("issue", "cause"),
    [
        ("ContinuousIssue, values: [0.0, 1.0]", "its QuadraticFun is curved"),
        (
            "ContiguousIssue, values: [0, 1000]",
            "1,001 values under its curved QuadraticFun, and the limit is 1,000",
        ),
    ],
)
def test_a_curved_function_is_refused_where_its_values_cannot_be_listed(tmp_path, issue, cause):
    files = yaml_files(f"[{{type: {issue}}}]", ADDITIVE.format("{type: QuadraticFun, a2: 1, a1: 0}"))
    assert cause in refused(write(tmp_path, files))


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        (ADDITIVE.format("{type: TableFun, mapping: {1: 1}}"), "issue 'n': the score of 2 is missing"),
        (
            ADDITIVE.format("{type: LambdaFun, f: !!binary Y29kZQ==}"),
            "issue 'n': functions of type 'LambdaFun' are not read",
        ),
        (ADDITIVE.format("{type: IdentityFun}, {type: IdentityFun}"), "it has 2 values for 1 issues"),
        (ADDITIVE.format("{type: LogFun, tau: -1}"), "issue 'n': each half of a point must be a number"),
        (
            "{type: ExpDiscountedUFun, discount: 0.5, reserved_value: 0.3, dynamic_reservation: false, "
            "ufun: {type: AffineUtilityFunction}}",
            "always lowers the reservation value too",
        ),
        ("{type: LinDiscountedUFun, cost: 0.1}", "Set `cost: 0` to play without it"),
        ("{type: AffineUtilityFunction, reserved_value: .nan}", "reserved_value must be a number"),
        ("{type: AffineUtilityFunction, reserved_valeu: 1}", "did you mean 'reserved_value'?"),
        ("{type: AffineUtilityFunction, constraints: [code]}", "it has constraints"),
        ("{reserved_value: 0.5}", "its `type` is missing"),
        ("{type: ExpDiscountedUFun, ufun: {weights: [1]}}", "a `type` is missing"),
        ("# nothing\n", "it is empty"),
        ("type: a\nb: [", "it is not YAML"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, profile, cause):
    message = refused(write(tmp_path, yaml_files(RANGE, profile)))
    assert "a.yml: " in message and cause in message


@pytest.mark.parametrize(
    ("settings", "discount"),
    [
        ("discount: 0.75, factor: relative_time", 0.75),
        ("discount: 0.75, dynamic_reservation: false", 0.75),  # with no reservation value, it changes nothing
        ("discount: 1.0, factor: step", 1),
    ],
)
def test_a_discount_over_the_whole_negotiation_is_read(tmp_path, caplog, settings, discount):
    profile = f"{{type: ExpDiscountedUFun, {settings}, ufun: {{type: AffineUtilityFunction}}}}"
    assert load_scenario(write(tmp_path, yaml_files(RANGE, profile))).profiles[0].discount == discount
    assert not caplog.text


@pytest.mark.parametrize("factor", ["step", "time"])
@pytest.mark.parametrize(
    "around",
    ["{}", "{{type: LinDiscountedUFun, cost: 0, factor: relative_time, ufun: {}}}"],
    ids=["alone", "inside another"],
)
def test_a_discount_for_each_step_or_second_is_refused(tmp_path, factor, around):
    profile = (
        f"{{type: ExpDiscountedUFun, discount: 0.9, factor: {factor}, ufun: {{type: AffineUtilityFunction}}}}"
    )
    with pytest.raises(InputError, match=f"to the power of '{factor}'.*Set `factor: relative_time`"):
        load_scenario(write(tmp_path, yaml_files(RANGE, around.format(profile))))
