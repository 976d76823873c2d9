"""Games that others have published, written as TOML and played under our rules."""

import json

import pytest

from negobus import load_scenario
from negobus.rules.negotiation import Negotiation
from negobus_schemas.play import Terms
from negobus_schemas.requests import Seat
from negobus_services.analysis.scenario.summary import Summary
from tests.harness import SHARED
from tests.scenario_files import write

GAMES = SHARED.parent / "games"
needs_games = pytest.mark.skipif(not GAMES.is_dir(), reason="the published games are not at ../shared")

SUPPLIES = ("Food", "Water", "Firewood")


def scenario_of(folder, lines):
    return load_scenario(write(folder, {"scenario.toml": "\n".join(["format = 1", *lines])}), seats=None)


def begun(scenario, **terms):
    game = Negotiation(scenario, [Seat(profile.name) for profile in scenario.profiles], Terms(**terms))
    game.begin()
    return game


def campsite(folder, campers, about):
    """An issue is how many packages the first camper gets."""
    lines = ['unit = "points"', "[issues]", *(f"{supply} = {{ integer = [0, 3] }}" for supply in SUPPLIES)]
    for seat, camper in enumerate(campers):
        lines += [f"[profiles.{camper}]", "reservation = 5"]
        for priority, supply in about[camper]["value2issue"].items():
            all_three = 3 * {"High": 5, "Medium": 4, "Low": 3}[priority]
            lines.append(f"scores.{supply} = [[0, {all_three * seat}], [3, {all_three * (1 - seat)}]]")
    return scenario_of(folder, lines)


@needs_games
def test_the_casino_dialogues_get_their_recorded_points(tmp_path):
    dialogues = json.loads((GAMES / "casino/casino_test.json").read_bytes())
    assert len(dialogues) == 100
    for dialogue in dialogues:
        log, about = dialogue["chat_logs"], dialogue["participant_info"]
        campers = list(dict.fromkeys(entry["id"] for entry in log))
        game = begun(campsite(tmp_path / str(dialogue["dialogue_id"]), campers, about), steps=50, talk=True)
        # Whoever rejects a deal speaks again. Here that next move is the refusal.
        for entry in (entry for entry in log if entry["text"] != "Reject-Deal"):
            seat = campers.index(entry["id"])
            actions = {"Submit-Deal": "offer", "Accept-Deal": "accept", "Walk-Away": "walk_away"}
            action = actions.get(entry["text"], "say")
            shares = entry["task_data"].get("issue2theyget" if seat else "issue2youget", {})
            outcome = {supply: int(count) for supply, count in shares.items()}
            assert game.move(seat, game.turn, action, outcome, 0.0, text=entry["text"]), game.ending
        assert game.ending.kind == ("agreement" if action == "accept" else "walk_away")
        assert list(game.ending.payoffs) == [about[camper]["outcomes"]["points_scored"] for camper in campers]


@needs_games
@pytest.mark.parametrize(("name", "passing", "unanimous"), [("base", 55, 12), ("game1", 57, 21)])
def test_a_scoreable_game_has_its_published_counts(tmp_path, name, passing, unanimous):
    folder, lines = GAMES / "scoreable" / name, []
    parties = [line.split(",")[1:3] for line in (folder / "config.txt").read_text().strip().splitlines()]
    for party, _ in parties:
        *scores, threshold = (folder / f"scores_files/{party}.txt").read_text().strip().splitlines()
        lines += [f"[profiles.{party}]", f"reservation = {threshold}"]
        lines += [f"scores.{issue} = [{row}]" for issue, row in zip("ABCDE", scores, strict=True)]
    lines.append("[issues]")
    lines += [
        f"{issue} = {list(range(row.count(',') + 1))}" for issue, row in zip("ABCDE", scores, strict=True)
    ]
    vetoes = [party for party, role in parties if role in ("p1", "p2")]
    scenario = scenario_of(tmp_path, [*lines, "[agreement]", "quorum = 5", f"vetoes = {vetoes}"])
    shown = Summary(scenario).as_json()
    assert (shown["outcomes"], shown["acceptable"], shown["unanimous"]) == (720, passing, unanimous)


def test_a_sum_is_split_with_each_sides_own_discount_as_in_glee(tmp_path):
    lines = ['unit = "$"', "[issues]", "kept = { integer = [0, 1_000_000] }"]
    lines += ["[profiles.first]", "offer_discount = 0.9", "scores.kept = [[0, 0], [1e6, 1e6]]"]
    lines += ["[profiles.second]", "offer_discount = 0.8", "scores.kept = [[0, 1e6], [1e6, 0]]"]
    game = begun(scenario_of(tmp_path, lines), turns=13)
    for kept in (900_000, 200_000, 600_000):
        game.move(game.to_move, game.turn, "offer", [kept], 0.0)
    game.move(1, 3, "accept", None, 0.0)
    assert game.ending.payoffs == pytest.approx((486_000, 256_000))
