"""Scenarios in the forms that NegMAS 0.16 saves. The expected utilities are worked out by hand."""

import pytest

from negobus import load_scenario
from tests.scenario_files import refused, utilities, write, yaml_files

ISSUES = "[{type: ContiguousIssue, name: n, values: [1, 3]}]"
LINE = "{type: AffineUtilityFunction, weights: [1], bias: 1}"
TABLE = "{type: TableFun, mapping: {1: 0, 2: 1, 3: 0.5}}"
BOX = "{type: HyperRectangleUtilityFunction, outcome_ranges: [{0: [1, 3]}], utilities: [10]}"


def listed(scenario):
    return utilities(scenario)[0].listed().tolist()


def additive(function):
    return f"{{type: LinearAdditiveUtilityFunction, values: [{function}]}}"


def weighted(first, second):
    return f"{{type: WeightedUtilityFunction, weights: [0.5, 2], ufuns: [{first}, {second}]}}"


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (weighted(LINE, additive(TABLE)), [1, 3.5, 3]),
        (weighted(weighted(LINE, LINE), LINE), [6.5, 9.75, 13]),
        (weighted(BOX, BOX), [0, 25, 0]),
        (weighted(BOX, LINE), [4, 11, 8]),
        ("{type: ConstUtilityFunction, value: 0.4}", [0.4] * 3),
        ("{type: MappingUtilityFunction, default: 7, mapping: {[1]: 2, [3]: 1}}", [2, 7, 1]),
        (f"{{type: LinDiscountedUFun, cost: 0, ufun: {LINE}}}", [2, 3, 4]),
        (f"{{type: GLAUtilityFunction, bias: 1, factors: [[[0], {TABLE}, 2]]}}", [1, 3, 2]),
        (f"{{type: PAUtilityFunction, values: [{TABLE}], terms: [[4, [2]], [1, [0]]]}}", [1, 5, 2]),
        (f"{{type: GPAUtilityFunction, factors: [[[0], {TABLE}]], terms: [[2, [1]]]}}", [0, 2, 1]),
        (additive(f"{{type: BiasedFun, bias: 1, fun: {TABLE}}}"), [1, 2, 1.5]),
        (
            additive("{type: MultiModalGaussianFun, centers: [1, 3], sigmas: [0.1, 0.1], scales: [1, 2]}"),
            [1, 0, 2],
        ),
        (BOX.replace("[1, 3]", "3"), [0, 0, 10]),
        (BOX.replace("[1, 3]", "[1, 3, 5]"), [10, 0, 10]),
    ],
)
def test_utilities(tmp_path, profile, expected):
    scenario = load_scenario(write(tmp_path, yaml_files(ISSUES, profile)))
    assert listed(scenario) == pytest.approx(expected, abs=1e-9)


def test_nested_discounts_multiply(tmp_path):
    inner = f"{{type: ExpDiscountedUFun, discount: 0.8, ufun: {LINE}}}"
    profile = f"{{type: ExpDiscountedUFun, discount: 0.5, ufun: {inner}}}"
    assert load_scenario(write(tmp_path, yaml_files(ISSUES, profile))).profiles[0].discount == 0.4


@pytest.mark.parametrize(
    "issue",
    [
        "{type: CategoricalIssue, values: [null, [1, 2]]}",
        "{type: OptionalIssue, base: {type: SingletonIssue, values: [[1, 2]]}}",
    ],
)
def test_none_and_tuples_become_text(tmp_path, issue):
    profile = additive("{type: TableFun, mapping: {null: 0.25, [1, 2]: 1}}")
    scenario = load_scenario(write(tmp_path, yaml_files(f"[{issue}]", profile)))
    assert (scenario.issues[0].values, listed(scenario)) == (("None", "(1, 2)"), [0.25, 1])


@pytest.mark.parametrize(
    ("profile", "way_out"),
    [
        (
            "{type: GLAUtilityFunction, factors: [[[0, 0], {}, 1]]}",
            "one issue whose values name the outcomes",
        ),
        (weighted(LINE, f"{{type: ExpDiscountedUFun, discount: 0.5, ufun: {LINE}}}"), "around the sum"),
        (f"{{type: UFunConstraint, ufun: {LINE}}}", "save it without them"),
        (additive("{type: LambdaFun}"), "put a TableFun of its scores"),
    ],
)
def test_what_the_rules_cannot_express_is_refused_with_the_way_out(tmp_path, profile, way_out):
    assert way_out in refused(write(tmp_path, yaml_files(ISSUES, profile)))


ITEMS = '<item value="1" evaluation="0.5"/><item value="2" evaluation="4"/>'
INTEGER = '<issue index="1" name="n" type="integer" lowerbound="1" upperbound="2"/>'


def xml_folder(folder, issue, scores=ITEMS):
    profile = (
        f'<utility_space><objective index="1" name="any"><issue index="1" type="discrete">{scores}</issue>'
        '<weight index="1" value="0.5"/><weight index="2" value="0.25"/></objective></utility_space>'
    )
    domain = f"<negotiation_template><objective>{issue}</objective></negotiation_template>"
    return write(folder, {"d.xml": domain, "a.xml": profile, "b.xml": profile})


def test_xml_with_an_integer_issue_has_negmas_utilities_unscaled_and_with_the_bias(tmp_path):
    assert listed(load_scenario(xml_folder(tmp_path, INTEGER))) == [0.5, 2.25]


def test_xml_that_genius_reads_too_keeps_genius_utilities_with_a_warning(tmp_path, caplog):
    assert listed(load_scenario(xml_folder(tmp_path, f'<issue index="1">{ITEMS}</issue>'))) == [
        0.0625,
        0.5,
    ]
    assert "NegMAS gives it other utilities" in caplog.text


def test_other_xml_from_negmas_points_to_yaml(tmp_path):
    assert "as YAML" in refused(xml_folder(tmp_path, INTEGER, '<evaluator ftype="cos"/>'))
