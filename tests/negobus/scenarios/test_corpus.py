"""Real files, against answers from the formats' own tools."""

import json

import pytest

from negobus import Accept, InputError, Offer, load_scenario
from negobus.scenarios import load_scenarios
from negobus.scenarios.writing import save_scenario
from negobus.testing import Sparring
from negobus_agents.loading import load_agent
from negobus_services.analysis.scenario.summary import Summary
from tests.harness import SHARED, needs_corpus
from tests.scenario_files import READABLE, load_entry, refused, utilities

pytestmark = needs_corpus
each_entry = pytest.mark.parametrize("entry", READABLE, ids=lambda e: f"{e['folder']}/{e['profiles'][0]}")


def close(expected):
    return pytest.approx(expected, abs=1e-9)


@each_entry
def test_every_figure_matches(entry):
    samples = entry["samples"]
    shown = Summary(load_entry(entry), [json.dumps(sample["outcome"]) for sample in samples]).as_json()
    assert shown["outcomes"] == entry["outcomes"]
    assert shown["utilities"] == [close(sample["utilities"]) for sample in samples]
    for key in ("reservation", "discount", "pareto_points", "max_welfare"):
        assert key not in entry or shown[key] == close(entry[key]), key
    if "nash" in entry:
        assert shown["nash"] in [close(point) for point in entry.get("nash_ties", [entry["nash"]])]
    if "kalai_specials" in entry:
        assert shown["kalai"] == close(entry["kalai_specials"])
    uncertainty = entry.get("uncertainty", [{"comparisons": None, "elicitation_cost": 0}] * 2)
    assert shown["ranking"] == [side["comparisons"] for side in uncertainty]
    assert shown["elicitation_cost"] == [side["elicitation_cost"] for side in uncertainty]


def test_railway_is_refused_by_its_type():
    message = refused(SHARED / "genius/railway")
    assert "NS.xml" in message and 'type="constraint"' in message


def test_what_genius_refuses_is_refused_with_the_file_the_issue_and_the_cause():
    causes = {
        "genius/laptop": "issue 'Laptop': the value 'Dell' has no evaluation",
        "genius/second_hand_car": "issue 'Price': it is real in the domain",
        "genius/web_service": "issue 'Agent_B_revenue': the lowerbound",
    }
    for entry in json.loads((SHARED / "rejected.json").read_text()):
        message = refused(SHARED / entry["folder"], entry["domain"], [entry["profile"]] * 2)
        assert entry["profile"] in message and causes.pop(entry["folder"]) in message
    assert not causes


def play_out(scenario):
    """Each agent's moves are made against the other in a game of its own."""
    first = Sparring(load_agent("boulware"), scenario, seat=0, steps=30)
    second = Sparring(load_agent("conceder"), scenario, seat=1, steps=30)
    move, waiting = first.moves[0], second
    while isinstance(move, Offer) and waiting.ending is None:
        move, last, waiting = waiting.offer(move.outcome), waiting, first if waiting is second else second
    assert last.ending.fault is None
    assert (last.ending.kind == "agreement") == isinstance(move, Accept)


@each_entry
def test_boulware_and_conceder_finish_without_a_fault(entry):
    play_out(load_entry(entry))


def test_boulware_and_conceder_finish_on_all_of_anl2024():
    scenarios = load_scenarios([SHARED / "anl2024"])
    assert len(scenarios) == 40
    for scenario in scenarios:
        play_out(scenario)


# Genius stops at 1 and NegMAS does not, so neither can hold a profile of the other that may go past it.
INEXPRESSIBLE = {
    "negmas": {"genius/qo", "genius/laptop", "genius/nonlinear_10", "genius/nonlinear_excludes"},
    "genius": {"negmas/trade"},
    "toml": set(),
}


@pytest.mark.parametrize("format", INEXPRESSIBLE)
def test_converting_keeps_the_utilities(format, tmp_path):
    for number, entry in enumerate(READABLE):
        if entry["folder"] in INEXPRESSIBLE[format]:
            with pytest.raises(InputError, match="may go above that"):
                save_scenario(load_entry(entry), tmp_path / str(number), format)
            continue
        save_scenario(load_entry(entry), tmp_path / str(number), format)
        scenario = load_scenario(tmp_path / str(number))
        assert [p.reservation or 0 for p in scenario.profiles] == close(
            [r or 0 for r in entry["reservation"]]
        )
        assert [p.discount for p in scenario.profiles] == close(entry["discount"])
        for sample in entry["samples"]:
            assert [u(sample["outcome"]) for u in utilities(scenario)] == close(sample["utilities"]), entry[
                "folder"
            ]
