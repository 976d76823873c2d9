import tempfile

import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from negobus import InputError, load_scenario
from negobus.scenarios.writing import save_scenario
from negobus_schemas.scenario import (
    Additive,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Profile,
    RealIssue,
    Scenario,
    Table,
)
from tests.scenario_files import all_outcomes, by_definition, scenarios, utilities

REAL, INTEGER = RealIssue("x", 0.0, 10.0), IntegerIssue("x", 0, 10)


def single(issue, term, **settings):
    side = Profile(
        "side", Additive((term,), settings.pop("offset", 0.0), settings.pop("cap", None)), **settings
    )
    return Scenario("single", (issue,), (side, side))


def round_trip(scenario, format):
    with tempfile.TemporaryDirectory() as folder:
        save_scenario(scenario, folder, format)
        back = load_scenario(folder)
    assert [issue.name for issue in back.issues] == [issue.name for issue in scenario.issues]
    pairs = list(zip(all_outcomes(scenario), all_outcomes(back), strict=True))
    assert all(
        old == new or (format == "genius" and list(map(str, old)) == list(map(str, new)))
        for old, new in pairs
    )
    for side, (before, after) in enumerate(zip(scenario.profiles, back.profiles, strict=True)):
        reservation = (before.reservation or 0) if format == "genius" else before.reservation
        assert (after.reservation, after.discount) == (reservation, before.discount)
        expected = [by_definition(scenario, side, old) for old, _ in pairs]
        assert utilities(back)[side].listed().tolist() == pytest.approx(expected, abs=1e-9)
    return back


@settings(max_examples=60)
@given(scenarios())
def test_toml_holds_any_scenario(scenario):
    round_trip(scenario, "toml")


@settings(max_examples=60)
@given(scenarios(caps=[None]))
def test_negmas_holds_any_scenario_without_a_cap(scenario):
    round_trip(scenario, "negmas")


@settings(max_examples=60)
@given(scenarios(kinds=["text", "number", "integer"], nonlinear=False, caps=[1.0]))
def test_genius_holds_any_finite_additive_scenario_capped_at_one(scenario):
    round_trip(scenario, "genius")


@settings(max_examples=60)
@given(scenarios(kinds=["text", "integer", "real"], caps=[1.0, None]))
def test_genius_holds_a_scenario_faithfully_or_says_why_not(scenario):
    try:
        round_trip(scenario, "genius")
    except InputError as error:
        assert str(error).startswith("random cannot be written as genius: ") and "Genius" in str(error)


@pytest.mark.parametrize(
    ("issue", "points", "offset"),
    [
        (REAL, [(0, 1), (10, 0)], 0),
        (REAL, [(0, -0.5), (10, 0.5)], 0.5),
        (REAL, [(2, 0), (7, 0.8)], 0),
        (REAL, [(1, 0), (3, 0.9), (8, 0)], 0),
        (REAL, [(0, 0.5), (3, 1), (10, 0.1)], 0),
        (INTEGER, [(2.5, 1), (7.5, 0)], 0),
    ],
)
def test_genius_keeps_a_numeric_issue_that_it_can_score(issue, points, offset):
    assert round_trip(single(issue, Curve(1.0, tuple(points)), offset=offset), "genius").issues == (issue,)


@pytest.mark.parametrize("format", ["toml", "genius"])
def test_an_uncertain_profile_stays_uncertain(format):
    scenario = single(
        DiscreteIssue("x", ("a", "b")), Table(1.0, (0.0, 1.0)), ranking=7, elicitation_cost=0.01
    )
    side = round_trip(scenario, format).profiles[1]
    assert (side.ranking, side.elicitation_cost) == (7, 0.01)


def test_toml_gives_back_the_very_same_scenario(tmp_path):
    scenario = load_scenario("used_bike")
    save_scenario(scenario, tmp_path / "used_bike")
    assert load_scenario(tmp_path / "used_bike") == scenario


@pytest.mark.parametrize(
    ("scenario", "format", "cause"),
    [
        (single(REAL, Curve(2.0, ((0, 0), (10, 1)))), "genius", "Genius caps utilities at 1"),
        (single(REAL, Curve(1.0, ((0, 1), (5, 0), (10, 1)))), "genius", "only by a line or a triangle"),
        (single(DiscreteIssue("x", ("\x00",)), Table(1.0, (1.0,))), "genius", "which XML cannot"),
        (single(REAL, Curve(2.0, ((0, 0), (10, 1))), cap=1.0), "negmas", "NegMAS has no cap"),
    ],
)
def test_what_a_format_cannot_express_is_refused_and_nothing_is_written(tmp_path, scenario, format, cause):
    with pytest.raises(InputError, match=cause):
        save_scenario(scenario, tmp_path / "out", format)
    assert not (tmp_path / "out").exists()


def test_a_profiles_name_stays_inside_the_folder_and_keeps_its_place(tmp_path):
    scenario = load_scenario("job_offer")
    renamed = tuple(
        replace(p, name=name) for p, name in zip(scenario.profiles, ["domain", "../../x"], strict=True)
    )
    paths = save_scenario(replace(scenario, profiles=renamed), tmp_path, "genius")
    assert [path.relative_to(tmp_path).name for path in paths] == ["domain.xml", "0_domain.xml", "1__x.xml"]


def test_other_files_are_never_overwritten(tmp_path):
    (path,) = save_scenario(load_scenario("job_offer"), tmp_path)
    written = path.read_text()
    save_scenario(load_scenario("job_offer"), tmp_path)
    with pytest.raises(InputError, match=r"already holds scenario\.toml"):
        save_scenario(load_scenario("used_bike"), tmp_path)
    assert path.read_text() == written
