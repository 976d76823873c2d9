"""Small scenario files for tests, random scenarios for property tests, and brute force to check against."""

import itertools
import json

import pytest
from hypothesis import strategies as st

from negobus import Domain, InputError, Utility, load_scenario
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Nonlinear,
    Profile,
    RealIssue,
    Scenario,
    Table,
)
from tests.harness import SHARED

EXPECTED = json.loads((SHARED / "expected.json").read_text("utf-8")) if SHARED.is_dir() else []
READABLE = [entry for entry in EXPECTED if entry["folder"] != "genius/railway"]

TOML = """\
format = 1

[issues]
fruit = ["apple", "pear"]
days = { integer = [1, 5] }

[profiles.ann]
reservation = 0.25
weights = { fruit = 0.75, days = 0.25 }

[profiles.ann.scores]
fruit = { apple = 1.0, pear = 0.2 }
days = [[1, 0.0], [5, 1.0]]

[profiles.bob]
discount = 0.5
weights = { fruit = 0.5, days = 0.5 }

[profiles.bob.scores]
fruit = { apple = 0.0, pear = 1.0 }
days = [[1, 1.0], [3, 0.0]]
"""


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def refused(folder, *args, **kwargs):
    with pytest.raises(InputError) as caught:
        load_scenario(folder, *args, **kwargs)
    return str(caught.value)


def utilities(scenario):
    domain = Domain(scenario.issues)
    return [Utility(domain, profile.utility) for profile in scenario.profiles]


def load_entry(entry):
    return load_scenario(SHARED / entry["folder"], entry["domain"], entry["profiles"])


def xml_issue(*values, index=1, name="fruit", inside=""):
    """A discrete issue. A value is its text, or its text and its evaluation."""
    items = (
        f'<item value="{v}"/>' if isinstance(v, str) else f'<item value="{v[0]}" evaluation="{v[1]}"/>'
        for v in values
    )
    return f'<issue index="{index}" name="{name}">{"".join(items)}{inside}</issue>'


def xml_weight(value=1, index=1):
    return f'<weight index="{index}" value="{value}"/>'


def xml_files(domain, profile, tail="", kind=""):
    """Both sides get the same profile."""
    side = f'<utility_space {kind}>\n<objective index="0">\n{profile}\n</objective>\n{tail}</utility_space>'
    space = f'<utility_space><objective index="0">{domain}</objective></utility_space>'
    return {"d.xml": f"<negotiation_template>{space}</negotiation_template>", "a.xml": side, "b.xml": side}


def fruit_xml(name="pear"):
    return xml_files(xml_issue("apple", name), xml_issue(("apple", 4), (name, 1)) + xml_weight())


def yaml_files(issues, profile):
    return {
        "d.yml": f"type: DiscreteCartesianOutcomeSpace\nissues: {issues}\n",
        "a.yml": profile,
        "b.yml": profile,
    }


def fruit_yaml(name="pear"):
    return yaml_files(
        f"[{{type: CategoricalIssue, name: fruit, values: [apple, {name}]}}]",
        f"type: LinearAdditiveUtilityFunction\nvalues:\n- type: TableFun\n  mapping: {{apple: 1, {name}: 0.25}}\n",
    )


def json_files(value_sets, scores, weights, **more):
    domain = {"name": "d", "issuesValues": value_sets}
    body = {"issueUtilities": scores, "issueWeights": weights, "domain": domain, **more}
    side = json.dumps({"LinearAdditiveUtilitySpace": body}, ensure_ascii=False, indent=1)
    return {"d.json": json.dumps(domain, ensure_ascii=False), "a.json": side, "b.json": side}


def fruit_json(name="pear", key="DiscreteValueSetUtilities", **more):
    scores = {"fruit": {key: {"valueUtilities": {"apple": 1, name: 0.25}}}}
    return json_files({"fruit": {"values": ["apple", name]}}, scores, {"fruit": 1}, **more)


def fruit_toml(name="pear"):
    side = "weights = { fruit = 1 }\nscores = { fruit = [1, 0.25] }\n"
    return {
        "scenario.toml": f'format = 1\n[issues]\nfruit = ["apple", "{name}"]\n[profiles.a]\n{side}[profiles.b]\n{side}'
    }


FRUIT = [fruit_toml, fruit_xml, fruit_json, fruit_yaml]

# Tenths make ties, and the float noise that hides them.
tenths = st.integers(0, 10).map(lambda n: n / 10)
numbers = tenths | st.integers(-1000, 1000).map(lambda n: n / 997)
awkward = [
    "no",
    "1e5",
    "0_10",
    "1.5",
    "null",
    " a ",
    "a & b",
    '<"x">',
    "it's",
    "5 €",
    "東京",
    "a\nb",
    "#",
    "\\",
    "&amp;",
]
words = st.sampled_from(awkward) | st.text("abc", min_size=1, max_size=3)


@st.composite
def issues(draw, name, kinds):
    kind, low = draw(st.sampled_from(kinds)), draw(st.integers(-3, 3))
    if kind == "integer":
        return IntegerIssue(name, low, low + draw(st.integers(0, 5)))
    if kind == "real":
        return RealIssue(name, float(low), low + draw(st.integers(1, 8)) / 2)
    values = words if kind == "text" else st.integers(-9, 9) | st.just(2.5)
    return DiscreteIssue(name, tuple(draw(st.lists(values, min_size=1, max_size=4, unique=True))))


@st.composite
def terms(draw, issue, numbers):
    if isinstance(issue, DiscreteIssue):
        return Table(draw(numbers), tuple(draw(numbers) for _ in issue.values))
    xs = sorted(draw(st.lists(st.integers(-8, 16), min_size=1, max_size=4, unique=True)))
    return Curve(draw(numbers), tuple((x / 2, draw(numbers)) for x in xs))


@st.composite
def boxes(draw, space):
    numeric = [i for i, issue in enumerate(space) if not isinstance(issue, DiscreteIssue)]
    bounded = draw(st.lists(st.sampled_from(numeric), max_size=3)) if numeric else []
    lows = [draw(st.integers(-8, 10)) / 2 for _ in bounded]
    bounds = tuple(
        Bound(i, low, low + draw(st.integers(0, 8)) / 2) for i, low in zip(bounded, lows, strict=True)
    )
    return Box(draw(numbers), bounds, draw(st.booleans()))


@st.composite
def profiles(draw, name, space, nonlinear, caps):
    cap = draw(st.sampled_from(caps))
    if nonlinear and draw(st.integers(0, 2)) == 0:
        spec = Nonlinear(
            tuple(draw(st.lists(boxes(space), max_size=5))), draw(st.sampled_from([1.0, 3.0])), cap
        )
    else:
        spec = Additive(
            tuple(draw(terms(issue, numbers)) for issue in space), draw(st.just(0.0) | numbers), cap
        )
    return Profile(name, spec, draw(st.none() | tenths), draw(st.sampled_from([1.0, 0.75])))


@st.composite
def scenarios(draw, kinds=("text", "number", "integer", "real"), nonlinear=True, caps=(None, 1.0, 0.5)):
    names = draw(st.lists(words, min_size=1, max_size=3, unique=True))
    space = tuple(draw(issues(name, kinds)) for name in names)
    if Domain(space).size > 600:
        space = space[:2]
    sides = draw(st.lists(words, min_size=2, max_size=2))
    return Scenario("random", space, tuple(draw(profiles(side, space, nonlinear, caps)) for side in sides))


def all_outcomes(scenario):
    return list(itertools.product(*Domain(scenario.issues).axes))


def by_definition(scenario, side, outcome):
    """A utility worked out as the schema words it, with nothing from the code under test."""
    spec = scenario.profiles[side].utility
    if isinstance(spec, Nonlinear):
        met = (
            b for b in spec.boxes if all(x.low <= outcome[x.issue] <= x.high for x in b.bounds) == b.inside
        )
        total = sum(box.utility for box in met) / spec.divisor
    else:
        parts = zip(scenario.issues, spec.terms, outcome, strict=True)
        total = spec.offset + sum(term.weight * _score(issue, term, value) for issue, term, value in parts)
    return total if spec.cap is None else min(total, spec.cap)


def _score(issue, term, value):
    if isinstance(term, Table):
        return term.scores[issue.values.index(value)]
    for (x0, y0), (x1, y1) in itertools.pairwise(term.points):
        if x0 <= value < x1:
            return y0 + (y1 - y0) * (value - x0) / (x1 - x0)
    return term.points[0][1] if value < term.points[0][0] else term.points[-1][1]
