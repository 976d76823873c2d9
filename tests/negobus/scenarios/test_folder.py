import unicodedata
from pathlib import Path

import pytest

from negobus import InputError, load_scenario
from negobus.scenarios import ScenarioChoice, load_scenarios
from negobus.scenarios.collection import load_playable_or_own
from tests.scenario_files import FRUIT, TOML, fruit_json, fruit_xml, fruit_yaml, refused, utilities, write

SAVED = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "separate accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("files", FRUIT)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, files, saved):
    for value in ("5 €", "café €€"):
        clean = files(value)
        last = list(clean)[-1]
        scenario = load_scenario(write(tmp_path, clean | {last: SAVED[saved](clean[last])}))
        assert scenario.issues[0].values == ("apple", value)
        assert [utility([value]) for utility in utilities(scenario)] == [0.25, 0.25]


@pytest.mark.parametrize("files", FRUIT)
def test_stray_files_need_no_flag(tmp_path, files, caplog):
    strays = {
        "pareto.xml": "0.5,0.5\n",
        "log.xml": "<log/>",
        "specials.json": "{}",
        "list.json": "[1]",
        "_stats.yaml": "type: AffineUtilityFunction",
        "._a.xml": b"\x00\x05\x16\x81",
        "pyproject.toml": "[project]",
        "notes.txt": "",
    }
    scenario = load_scenario(write(tmp_path / "deal", files() | strays))
    assert (scenario.name, [profile.name[0] for profile in scenario.profiles]) == ("deal", ["a", "b"])
    assert not caplog.text


def test_profiles_are_in_natural_order_or_in_the_order_named(tmp_path):
    files = fruit_xml()
    write(tmp_path, {"d.XML": files["d.xml"], "deal2.xml": files["a.xml"], "deal.xml": files["a.xml"]})
    assert [p.name for p in load_scenario(tmp_path).profiles] == ["deal.xml", "deal2.xml"]
    assert [p.name for p in load_scenario(tmp_path, profiles=["deal2", "deal.xml"]).profiles] == [
        "deal2.xml",
        "deal.xml",
    ]


def test_an_ambiguous_folder_lists_the_choices(tmp_path):
    files = fruit_xml()
    write(tmp_path, files | {"my c.xml": files["a.xml"]})
    assert refused(tmp_path).endswith(
        "Choose two with --profiles P Q, or play with 3 seats:\n  a.xml\n  b.xml\n  'my c.xml'"
    )
    write(tmp_path, {"e.xml": files["d.xml"]})
    assert refused(tmp_path, None, ["a.xml", "b.xml"]).endswith("--domain FILE:\n  d.xml\n  e.xml")
    assert load_scenario(tmp_path, "e.xml", ["b.xml", "my c.xml"]).profiles[1].name == "my c.xml"


def test_either_flag_settles_the_format(tmp_path):
    write(tmp_path, fruit_xml("fig") | fruit_yaml("plum") | fruit_json("lime"))
    assert "3 domains" in refused(tmp_path)
    assert load_scenario(tmp_path, "d.yml").issues[0].values[1] == "plum"
    assert load_scenario(tmp_path, profiles=["a.json", "b.json"]).issues[0].values[1] == "lime"
    assert "a.yml is not in the format of its domain, d.xml" in refused(tmp_path, "d.xml", ["a.yml", "b.yml"])


def test_a_wrong_or_missing_file_is_named(tmp_path):
    assert "has no scenario" in refused(tmp_path)
    assert "job_offer, " in refused(tmp_path / "nowhere")
    write(tmp_path, fruit_yaml())
    assert "has no file '../x.yml'. The folder's profiles are:\n  a.yml\n  b.yml" in refused(
        tmp_path, None, ["a.yml", "../x.yml"]
    )
    assert "a.yml: it is not a domain, but a profile" in refused(tmp_path, "a.yml")
    (tmp_path / "b.yml").unlink()
    assert "has only one profile, a.yml" in refused(tmp_path)


def test_a_file_that_exists_is_never_called_missing(tmp_path):
    deal = write(tmp_path / "deal", fruit_xml() | {"case.ods": "", "d.json": "{}"})
    write(deal / "old", fruit_xml())
    assert "case.ods is not in a format that is read: a scenario's files end in .toml" in refused(
        deal / "case.ods"
    )
    assert "may be d.json or d.xml: give its extension too" in refused(deal, "d")
    assert "old is a folder" in refused(deal, "old")
    assert "'old/d.xml' is not the name of a file in" in refused(deal, "old/d.xml")
    assert "there is no file or folder" in refused(deal / "lost.toml")
    assert load_scenario(deal, str(deal / "d.xml"), [str(deal / "b"), "a"]).profiles[0].name == "b.xml"


def test_only_a_folder_that_holds_a_scenario_is_advised(tmp_path):
    write(tmp_path / "a_run", {"run.sqlite": ""})
    write(tmp_path / "a_run/logs", {"referee.log": ""})
    assert refused(tmp_path / "a_run").endswith("holds a run's results, and not a scenario's files")
    assert "Name a folder" not in refused(tmp_path)
    deal = write(tmp_path / "sets/first/deal", fruit_xml())
    assert refused(tmp_path).endswith(f"Name a folder inside it, such as {deal}")


def test_an_unreadable_third_file_is_passed_over_aloud(tmp_path, caplog):
    load_scenario(write(tmp_path, fruit_yaml() | {"c.yml": "a: ["}))
    assert "c.yml" in caplog.text and "it is not YAML" in caplog.text


def test_the_path_may_be_a_toml_file_or_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "deal", {"fruit.toml": TOML}))
    assert (load_scenario("fruit.toml").name, load_scenario(".").name) == ("fruit", "deal")


def test_a_folder_of_folders_gives_unique_names_in_natural_order(tmp_path):
    for folder in ("x/S10", "x/S2", "x/deep/S1", "y/S2", "x/.git"):
        write(tmp_path / folder, fruit_xml())
    write(tmp_path / "x/plots", {"a.png": ""})
    write(tmp_path / "x", {"settings.yaml": "a: ["})
    found = load_scenarios([tmp_path / "x", tmp_path / "y/S2", "job_offer", tmp_path / "x/S10"])
    assert [scenario.name for scenario in found] == ["S1", "x/S2", "S10", "y/S2", "job_offer"]


@pytest.mark.parametrize("kind", [str, Path])
def test_one_path_needs_no_list(kind, tmp_path):
    write(tmp_path / "S1", fruit_xml())
    assert [scenario.name for scenario in load_scenarios(kind(tmp_path))] == ["S1"]


def test_a_broken_scenario_among_many_is_refused_and_not_skipped(tmp_path):
    write(tmp_path / "good", fruit_xml())
    write(tmp_path / "bad", {"scenario.toml": "format ="})
    with pytest.raises(InputError, match=r"bad/scenario\.toml: it is not TOML"):
        load_scenarios([tmp_path])


@pytest.fixture
def collection(tmp_path):
    write(tmp_path / "fine", fruit_xml())
    write(tmp_path / "broken", {"scenario.toml": "format ="})
    files = fruit_xml()
    write(tmp_path / "three", files | {"c.xml": files["a.xml"]})
    return tmp_path


def test_a_collection_with_unreadable_folders_is_refused_with_each_cause_and_the_way_out(collection):
    with pytest.raises(InputError) as refusal:
        load_scenarios([collection])
    lines = str(refusal.value).splitlines()
    assert lines[0].startswith("2 of 3 scenarios") and "not TOML" in lines[1] and "3 profiles" in lines[2]
    assert lines[3] == "Add --skip-unreadable to play the other 1."


def test_skipped_scenarios_are_named_with_the_reason(collection, caplog):
    assert [s.name for s in load_scenarios([collection], skip_unreadable=True)] == ["fine"]
    broken, three = caplog.messages
    assert broken.startswith("skipped broken: ") and "not TOML" in broken
    assert three.startswith("skipped three: ") and three.endswith("3 profiles, and two must be chosen")


def test_a_wrong_path_a_wrong_choice_and_the_last_scenario_are_never_skipped(collection):
    wrong_choice = ScenarioChoice(str(collection / "three"), profiles=("a", "z"))
    for paths, cause in [
        ([collection, "nowhere"], "there is no folder nowhere"),
        ([collection, wrong_choice], "has no file 'z'"),
        ([collection / "broken"], "not TOML"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_scenarios(paths, skip_unreadable=True)


def test_a_choice_replaces_its_folder_in_a_collection(collection, caplog):
    choice = ScenarioChoice(str(collection / "three"), profiles=("c", "b"))
    _, three = load_scenarios([collection, choice], skip_unreadable=True)
    assert (three.name, [profile.name for profile in three.profiles]) == ("three", ["c.xml", "b.xml"])
    assert len(caplog.messages) == 1


def test_two_choices_from_one_folder_are_two_scenarios(collection):
    choices = [ScenarioChoice(str(collection / "three"), profiles=tuple(pair)) for pair in ("ab", "cb", "ab")]
    assert [s.name for s in load_scenarios(choices)] == ["three (a v b)", "three (c v b)"]


def test_one_sides_own_files_are_told_from_a_scenario_with_a_broken_side(tmp_path):
    write(tmp_path, fruit_yaml())
    assert len(load_playable_or_own(tmp_path, None, None).profiles) == 2
    (tmp_path / "b.yml").write_text("type: [")
    with pytest.raises(InputError, match="it is not YAML"):
        load_playable_or_own(tmp_path, None, None)
    (tmp_path / "b.yml").unlink()
    assert [profile.name for profile in load_playable_or_own(tmp_path, None, None).profiles] == ["a.yml"]
