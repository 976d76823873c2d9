import pytest

from negobus import load_scenario
from tests.scenario_files import fruit_xml, refused, utilities, write, xml_files, xml_issue, xml_weight

FRUIT = xml_issue("apple", "pear")
LIKED = xml_issue(("apple", 4), ("pear", 1)) + xml_weight()
REAL = '<issue index="1" name="x" type="real"><range lowerbound="0" upperbound="10"/>{}</issue>'
INTEGER = '<issue index="{}" name="{}" type="integer" lowerbound="{}" upperbound="5">{}</issue>'
PLANE = INTEGER.format(7, "x", 0, "") + INTEGER.format(3, "y", 0, "")


@pytest.fixture
def read(tmp_path):
    return lambda *args, **kwargs: load_scenario(write(tmp_path, xml_files(*args, **kwargs)))


def worths(scenario, *outcomes):
    return pytest.approx(
        [utilities(scenario)[0](o if isinstance(o, tuple) else [o]) for o in outcomes], abs=1e-12
    )


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        pytest.param(LIKED, [1, 0.25], id="divided by the largest"),
        pytest.param(
            xml_issue(("apple", 0.5), ("pear", 0.1)) + xml_weight(), [1, 0.2], id="also when under 1"
        ),
        pytest.param(
            xml_issue(("apple", 4), ("pear", 1)) + xml_weight(0.9), [0.9, 0.225], id="not renormalised"
        ),
        pytest.param(xml_issue(("apple", 4), ("pear", 1)) + xml_weight(2), [1, 0.5], id="capped at 1"),
        pytest.param(
            xml_issue(("apple", 4), ("pear", 1), ("fig", 8)) + xml_weight(), [0.5, 0.125], id="stray value"
        ),
        pytest.param(xml_issue(("apple", 9e-6), ("pear", 0)) + xml_weight(), [0, 0], id="tiny largest"),
        pytest.param(
            xml_issue(("apple", 9), ("pear", 2), ("apple", 1)) + xml_weight(), [0.5, 1], id="last wins"
        ),
        pytest.param(xml_issue(("apple", 4), ("pear", -1)) + xml_weight(), [1, -0.25], id="negative"),
        pytest.param(
            xml_weight() + xml_issue(("pear", 1), ("apple", 4), name="x"), [1, 0.25], id="order and name"
        ),
        pytest.param(
            f'<objective index="9">{LIKED}</objective>{xml_weight(0.5, 9)}', [1, 0.25], id="sub-objective"
        ),
        pytest.param(
            xml_issue(("apple", 4), ("pear", 1), inside='<sim><item value="pear" evaluation="9"/></sim>')
            + xml_weight(),
            [1, 0.25],
            id="nested items do not count",
        ),
    ],
)
def test_discrete_evaluations(read, profile, expected):
    assert worths(read(FRUIT, profile), "apple", "pear") == expected


def test_issues_match_by_index_and_their_names_may_repeat(read):
    domain = xml_issue("a", "b", index=8) + xml_issue("a", "b", index=2)
    profile = xml_issue(("a", 1), ("b", 0), index=2) + xml_issue(("a", 0), ("b", 1), index=8)
    scenario = read(domain, profile + xml_weight(0.25, 2) + xml_weight(0.75, 8))
    assert [issue.name for issue in scenario.issues] == ["fruit", "fruit (2)"]
    assert worths(scenario, ("a", "a"), ("b", "b")) == [0.25, 0.75]


def test_a_value_that_the_domain_repeats_counts_twice(read):
    assert utilities(read(xml_issue("apple", "pear", "pear"), LIKED))[0].domain.size == 3


def test_an_integer_line_starts_at_the_profiles_own_lower_bound_and_is_clamped(read):
    profile = INTEGER.format(1, "x", -1, '<evaluator slope="0.3" offset="0.1"/>') + xml_weight(0.5)
    assert worths(read(INTEGER.format(1, "x", -5, ""), profile), -5, -2, -1, 1, 2, 5) == [
        0,
        0,
        0.05,
        0.35,
        0.5,
        0.5,
    ]


@pytest.mark.parametrize(
    ("ftype", "parameters", "expected"),
    [
        ("linear", (-0.5, 0.25), [0, 0, 0.25, 0.5, 1, 1]),
        ("Triangular", (2, 10, 4), [0, 0, 0.5, 1, 1 / 3, 0]),
        ("triangular", (2, 10, 2), [0, 1, 0.875, 0.75, 0.25, 0]),
        ("triangular", (0, 10, 10), [0, 0.2, 0.3, 0.4, 0.8, 0]),
        ("constant", (0.4,), [0.4] * 6),
    ],
)
def test_real_evaluators(read, ftype, parameters, expected):
    named = " ".join(f'parameter{i}="{p}"' for i, p in enumerate(parameters))
    scenario = read(REAL.format(""), REAL.format(f'<evaluator ftype="{ftype}" {named}/>') + xml_weight())
    assert worths(scenario, 0, 2, 3, 4, 8, 10) == expected
    assert utilities(scenario)[0].domain.size == 21


def test_nonlinear_rectangles(read):
    profile = """<utility maxutility="10"><ufun weight="5" aggregation="sum">
        <hyperRectangle utility="8"><INCLUDES index="7" min="1" max="2"/><INCLUDES index="3" min="0" max="0"/>
        </hyperRectangle>
        <hyperRectangle utility="2"><EXCLUDES index="7" min="2" max="5"/><EXCLUDES index="3" min="0" max="4"/>
        </hyperRectangle>
        <ufun weight="0.5"><hyperRectangle utility="4" weight="0.5"/></ufun></ufun></utility>"""
    scenario = read(PLANE, profile.replace("        ", ""), kind='type="nonlinear"')
    assert worths(scenario, (3, 0), (3, 5), (0, 0), (2, 0), (1, 0)) == [0.1, 0.3, 0.3, 0.9, 1]


@pytest.mark.parametrize(
    ("text", "discount"), [("0.5", 0.5), ("0", 1), ("-1", 1), ("2", 1), ("s", 1), ("", 1)]
)
def test_a_discount_outside_its_range_means_none(read, text, discount):
    assert read(FRUIT, LIKED, f'<discount_factor value="{text}"/>').profiles[0].discount == discount


def test_an_unreadable_setting_is_not_passed_over_in_silence(read, caplog):
    assert read(FRUIT, LIKED, '<reservation value="0,5"/>').profiles[0].reservation == 0
    assert "'a.xml': <reservation> must be a number, not '0,5'" in caplog.text


def test_settings_come_from_the_profile_alone(read):
    plain = read(FRUIT + '<discount_factor value="0.5"/>', LIKED, "<comparisons>7</comparisons>").profiles[0]
    assert (plain.reservation, plain.discount, plain.ranking) == (0, 1, None)
    assert read(FRUIT, LIKED + '<reservation value="0.3"/>').profiles[0].reservation == 0.3


def test_uncertain_profiles(read):
    assert read(FRUIT, LIKED, kind='type="uncertain"').profiles[0].ranking == 10
    tail = "<comparisons> \n50 \n</comparisons><errors>3</errors><elicitation_cost>0.01</elicitation_cost>"
    profile = read(FRUIT, LIKED, tail, 'type="UNCERTAIN"').profiles[0]
    assert (profile.ranking, profile.elicitation_cost) == (50, 0.01)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("Tea & cake", "Tea & cake"),
        ("Bed&notes", "Bed&notes"),
        ("a &amp; b&#8364;", "a & b€"),
        ("<5 ", "<5 "),
    ],
)
def test_values_keep_their_exact_text(tmp_path, written, value):
    assert load_scenario(write(tmp_path, fruit_xml(written))).issues[0].values == ("apple", value)


def test_what_only_genius_takes_for_xml(tmp_path):
    head = '<!-- first -->\n<?xml version="1.0" encoding="utf-8"?>\n'
    files = {name: head + text.replace('" evaluation', '"evaluation') for name, text in fruit_xml().items()}
    assert worths(load_scenario(write(tmp_path, files)), "pear") == [0.25]


@pytest.mark.parametrize(
    ("domain", "profile", "kind", "cause"),
    [
        (FRUIT, xml_issue(("apple", 1), ("pear", 1)), "", "issue 'fruit': its weight is missing"),
        (
            FRUIT,
            xml_issue(("apple", 1), "pear") + xml_weight(),
            "",
            "issue 'fruit': the value 'pear' has no evaluation",
        ),
        (FRUIT, LIKED.replace("pear", "pear "), "", "the value 'pear' has no evaluation"),
        (FRUIT, LIKED.replace('"4"', '"NaN"'), "", "the evaluation of 'apple' must be a number, not 'NaN'"),
        (FRUIT, LIKED.replace('issue index="1"', 'issue index="2"'), "", "has no issue with its index, 1"),
        (FRUIT, LIKED, 'type="constraint"', 'type="constraint"'),
        (FRUIT, LIKED.replace("</issue>", ""), "", "line 4: </objective> stands where </issue> is due"),
        (REAL.format(""), LIKED, "", "issue 'x': it is real in the domain"),
        (REAL.format(""), REAL.format('<evaluator ftype="faratin"/>') + xml_weight(), "", "not 'faratin'"),
        (PLANE, '<utility maxutility="0"><ufun/></utility>', 'type="nonlinear"', "the divisor must be"),
        (
            PLANE,
            '<utility maxutility="1"><ufun aggregation="max"/></utility>',
            'type="nonlinear"',
            "not 'max'",
        ),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, domain, profile, kind, cause):
    message = refused(write(tmp_path, xml_files(domain, profile, kind=kind)))
    assert "a.xml: " in message and cause in message


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    files = xml_files(FRUIT, LIKED, '<reservation value="0.5"/>')
    files["b.xml"] = files["b.xml"].partition("<reservation")[0]
    assert "b.xml: line 5: the file ends before </utility_space>" in refused(write(tmp_path, files))
