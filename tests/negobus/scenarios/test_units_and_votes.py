"""A unit, weights that are left out, a discount for each offer and `[agreement]`: read, written and shown."""

import pytest

from negobus import InputError, load_scenario
from negobus.scenarios.writing import save_scenario
from negobus_schemas.scenario import Agreement
from negobus_services.analysis.scenario.page import write_plot
from negobus_services.analysis.scenario.summary import Summary
from tests.scenario_files import refused, utilities, write

AGREEMENT = '[agreement]\nquorum = 2\nvetoes = ["chair"]'
LUNCH = f"""format = 1
unit = "€"
{AGREEMENT}
[issues]
lunch = ["soup", "pie", "fish", "salad"]
[profiles.chair]
reservation = 5
offer_discount = 0.9
scores.lunch = [5, 9, 4, 20]
[profiles.cook]
reservation = 5
scores.lunch = [5, 8, 30, 0]
[profiles.guest]
reservation = 5
scores.lunch = [5, 2, 30, 0]
"""


def lunch(folder, before="", after="", **choice):
    write(folder, {"scenario.toml": LUNCH.replace(before, after, 1)})
    return load_scenario(folder, seats=None, **choice)


def test_they_are_read_and_written_back(tmp_path):
    scenario = lunch(tmp_path / "lunch")
    assert (scenario.unit, scenario.agreement) == ("€", Agreement(2, ("chair",)))
    assert scenario.profiles[0].offer_discount == 0.9
    assert [utility(["pie"]) for utility in utilities(scenario)] == [9, 8, 2]
    save_scenario(scenario, tmp_path / "copy/lunch")
    assert load_scenario(tmp_path / "copy/lunch", seats=3) == scenario


def test_a_choice_of_profiles_keeps_them_or_is_refused(tmp_path):
    chosen = lunch(tmp_path, profiles=["guest", "chair"])
    assert (chosen.unit, chosen.agreement) == ("€", Agreement(2, ("chair",)))
    assert "'chair' has a veto, but is not among the chosen" in refused(tmp_path, profiles=["guest", "cook"])
    assert "a deal needs 4 votes, but only 2 sides would play" in refused("village_hall")


def test_a_veto_follows_a_profile_that_is_written_twice(tmp_path):
    save_scenario(lunch(tmp_path / "in", profiles=["chair", "cook", "chair"]), tmp_path / "out")
    assert load_scenario(tmp_path / "out", seats=3).agreement.vetoes == ("chair", "chair (2)")


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"€"', "5", "line 2, unit: it must be text in quotes"),
        ("quorum = 2", "quorum = 4", "line 4, agreement.quorum: it must be from 2 to the 3 profiles"),
        ("quorum = 2", "", "line 3, agreement.quorum: it is missing"),
        ("vetoes", "veto", "line 5, agreement.veto: there is no key 'veto'; did you mean 'vetoes'?"),
        ('["chair"]', '["chiar"]', "line 5, agreement.vetoes: there is no profile 'chiar'"),
        ('["chair"]', '"chair"', "line 5, agreement.vetoes: it must be a list"),
        ("0.9", "90", "line 10, profiles.chair.offer_discount: the discount must be above 0"),
        ("offer_discount = 0.9", "weights = {}", "line 10, profiles.chair.weights.lunch: it is missing"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, before, after, message):
    assert message in refused(write(tmp_path, {"scenario.toml": LUNCH.replace(before, after, 1)}), seats=3)


@pytest.mark.parametrize("format", ["genius", "negmas"])
@pytest.mark.parametrize(
    ("without", "cause"), [("", "only TOML has votes"), (AGREEMENT, "has an offer_discount")]
)
def test_other_formats_refuse_the_rules_that_they_cannot_hold(tmp_path, format, without, cause):
    with pytest.raises(InputError, match=cause):
        save_scenario(lunch(tmp_path / "in", without), tmp_path / "out", format)
    assert not (tmp_path / "out").exists()


def test_show_counts_what_passes_and_says_that_the_largest_sum_is_vetoed(tmp_path):
    summary = Summary(lunch(tmp_path / "lunch"))
    shown = summary.as_json()
    assert (shown["unit"], shown["acceptable"], shown["unanimous"]) == ("€", 2, 1)
    assert {name: (outcome[0], summary.vote_on(outcome)) for name, outcome in summary.marked.items()} == {
        "Nash": ("soup", "passes unanimously"),
        "Kalai": ("soup", "passes unanimously"),
        "Maximum welfare": ("fish", "fails; against: chair"),
        "Best that passes": ("pie", "passes; against: guest"),
    }
    write_plot(summary, tmp_path / "plot.html")
    page = (tmp_path / "plot.html").read_text("utf-8")
    assert "€9, €8, €2 (passes; against: guest)" in page and "salad" not in page


def test_without_a_vote_a_deal_needs_every_side(tmp_path):
    shown = Summary(lunch(tmp_path, AGREEMENT)).as_json()
    assert (shown["acceptable"], shown["unanimous"]) == (1, 1)


def test_show_prints_in_the_unit(capsys):
    Summary(load_scenario("food_truck")).print()
    printed = " ".join(capsys.readouterr().out.split())
    assert "−$7,000 to $13,000" in printed and "Maximum welfare $3,500 $3,500 price: 29500" in printed
