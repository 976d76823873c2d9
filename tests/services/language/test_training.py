"""One run of a mock model, against which `negobus export` and the text environment are compared."""

import json
from itertools import groupby

import pytest
from msgspec.structs import replace

from negobus import Offer, WalkAway, load_scenario, run
from negobus.agent.match import Match
from negobus.envs import text_env
from negobus.scenarios.generators import additive
from negobus_schemas.language import ChatMessage, Prompt, Reply
from negobus_schemas.play import Prompted
from negobus_schemas.scenario import Agreement
from negobus_services.analysis.chats.export import Choice, chosen_seats
from negobus_services.analysis.chats.turns import stored_chats, worded_chats
from negobus_services.language.wordings import wording_from
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store
from tests.model_server import MockServer, completion, first_fitting
from tests.recordings import of_every_kind, record
from tests.stored_runs import plan_for, printed, refused, store_rows
from tests.stored_runs import row as stored_row

FLAT = load_scenario("flat_rental")


def reply_to(messages, schema):
    """It opens with an illegal reply, and accepts in its last turn."""
    if len(messages) == 2 and "in step 1 of" in messages[-1]["content"]:
        return "Let me think."
    accepts = "last turn" in messages[-1]["content"]
    return json.dumps(first_fitting(schema) | ({"action": "accept"} if accepts else {}))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (prompt := folder / "prompt.md").write_text("Be firm.")

    def answer(request):
        return completion(reply_to(request["messages"], request["response_format"]["json_schema"]["schema"]))

    with MockServer(answer=answer) as mock:
        agents = [f"model={mock.entrant(prompt)}", "plain=boulware+template"]
        return run.tournament(agents, FLAT, steps=3, out=folder / "run", progress=False), prompt


def seats_of(result, agent):
    return [(row, row["agents"].index(agent)) for row in result.rows()]


def exported(folder, out, *options):
    printed("export", folder, "--out", out / "chats.jsonl", *options)
    lines = list(map(json.loads, (out / "chats.jsonl").read_text("utf-8").splitlines()))
    assert all(line.keys() == {"messages"} for line in lines)
    return [line["messages"] for line in lines]


def test_the_text_environment_gives_the_prompts_and_the_rewards_of_a_run(played):
    result, prompt = played
    for row, seat in seats_of(result, "model"):
        profile = [each.name for each in FLAT.profiles].index(row["profiles"][seat])
        env = text_env(FLAT, "boulware+template", 3, prompt=prompt, seat=seat, profile=profile)
        (_, info), ended, prompts = env.reset(), False, []
        while not ended:
            prompts.append({"messages": info["messages"], "schema": info["schema"]})
            _, reward, ended, _, info = env.step(reply_to(**prompts[-1]))
        stored = [line["prompt"] for line in result.trace(row["id"], prompts=True) if "prompt" in line]
        assert prompts == [{key: each[key] for key in ("messages", "schema")} for each in stored]
        assert (reward, info["utility"]) == (row["advantages"][seat], row["utilities"][seat])
    assert len({row["advantages"][seat] for row, seat in seats_of(result, "model")}) > 1


def test_a_models_own_chats_are_exported_without_its_illegal_replies(played, tmp_path):
    result, prompt = played
    chats = exported(result.folder, tmp_path)
    moves = [
        m for row, seat in seats_of(result, "model") for m in result.trace(row["id"]) if m["seat"] == seat
    ]
    assert [json.loads(chat[-1]["content"])["action"] for chat in chats] == [move["action"] for move in moves]
    assert {tuple(message["role"] for message in chat) for chat in chats} == {("system", "user", "assistant")}
    reworded = exported(result.folder, tmp_path, "--prompt", prompt)
    assert [chat[:-1] for chat in reworded] == [chat[:-1] for chat in chats]


def test_any_agents_turns_become_chats_that_hold_only_its_own_side_and_its_moves(played, tmp_path):
    result, _ = played
    chats = exported(result.folder, tmp_path, "--agent", "plain")
    moves = [
        (row, m)
        for row, seat in seats_of(result, "plain")
        for m in result.trace(row["id"])
        if m["seat"] == seat
    ]
    for (row, move), chat in zip(moves, chats, strict=True):
        told, reply = " ".join(message["content"] for message in chat[:-1]), json.loads(chat[-1]["content"])
        assert [p.name for p in FLAT.profiles if p.story.strip() in told] == [row["profiles"][move["seat"]]]
        assert told.count("\nStep ") == 2 * move["step"] + move["seat"]  # no later move
        assert reply == {key: move[key] for key in ("action", "outcome", "text")}


def test_negotiations_are_chosen_by_score(played, tmp_path):
    result, _ = played
    best, seat = max(seats_of(result, "model"), key=lambda pair: pair[0]["utilities"][pair[1]])
    top = exported(result.folder, tmp_path, "--top", 0.25, "--measure", "utility")
    assert len(top) == sum(move["seat"] == seat for move in result.trace(best["id"]))
    assert top[0] in exported(
        result.folder, tmp_path, "--min-score", best["utilities"][seat], "--measure", "utility"
    )


@pytest.mark.parametrize(("top", "count"), [(0.07, 7), (0.55, 55), (0.071, 8), (1e-12, 1)])
def test_the_top_share_is_rounded_up_only_if_it_is_no_whole_number(tmp_path, top, count):
    plan = plan_for("ab", 25)
    with Store(store_rows(tmp_path, plan, map(stored_row, range(100)))) as store:
        assert len(chosen_seats(store, Choice(["a"], "utility", top=top))) == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-score", 9], "the highest advantage is"),
        (["--agent", "nobody"], "they are model, plain"),
        (["--top", 25], "such as 0.25"),
        (["--measure", "steps"], "more is better"),
    ],
)
def test_a_refused_export_leaves_the_earlier_file(played, tmp_path, options, message):
    (out := tmp_path / "chats.jsonl").write_text("earlier")
    assert message in refused("export", played[0].folder, "--out", out, *options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_results_show_behaviour_by_agent_and_by_role(played):
    result, _ = played
    lines = [
        json.loads(line)
        for line in printed("results", result.folder, "--behaviour", "--json").stdout.splitlines()
    ]
    model = next(line for line in lines if line["agent"] == "model")
    losses = [row["utilities"][seat] < row["reservation"][seat] for row, seat in seats_of(result, "model")]
    assert model["below_reservation"] == sum(losses) / 4 > 0 and model["illegal_replies"] > 0
    shares = {line["agent"]: line["mean"] for line in result.leaderboard("surplus_share")}
    assert {line["agent"]: line["surplus_share"] for line in lines} == pytest.approx(shares)
    table = printed("results", result.folder, "--behaviour", "--by", "role").stdout.splitlines()
    assert [role for role, _ in groupby(line.split()[0] for line in table)] == ["role", "tenant", "landlord"]


def test_a_recording_with_private_seats_has_behaviour_and_chats_of_the_known_ones(tmp_path):
    record(folder := tmp_path / "recorded", *of_every_kind())
    lines = [
        json.loads(line) for line in printed("results", folder, "--behaviour", "--json").stdout.splitlines()
    ]
    assert {line["agent"] for line in lines} == {"buyer", "ann", "bob", "cy"}
    assert len(exported(folder, tmp_path, "--agent", "buyer")) == 4  # the aborted negotiation has no pay-offs
    assert "what a private seat was told" in refused(
        "export", folder, "--out", tmp_path / "none.jsonl", "--agent", "north"
    )


def test_the_moves_that_a_referee_makes_for_a_seat_that_has_faulted_are_not_exported(tmp_path):
    vote = replace(next(additive(1, 0, issues=1, values=4, seats=3)), agreement=Agreement(2))
    plan = Plan(plan_for("abc", 1, seats=3, steps=4, single=True).settings, [vote])
    planned, offers = plan[0], [(value,) for value in vote.issues[0].values]
    match = Match(vote, planned.seats, planned.terms, {})
    match.start()
    match.move(Offer(offers[0]))
    asked = Prompt((ChatMessage("user", "Your vote?"),), {})
    match.trace.append(Prompted(0, 1, asked, Reply("no legal move", 1, 1), 0.0))
    match.fail(1, "it broke")
    while (game := match.game).ending is None:
        match.move(Offer(offers[game.step]) if game.protocol.may_propose(game.turn) else WalkAway())

    assert list(stored_chats(match.trace, 1)) == []
    for seat, actions in enumerate([["offer", "reject", "offer"], [], ["reject", "offer", "reject"]]):
        chats = worded_chats(vote, planned, match.trace, seat, wording_from(None, {}))
        assert [json.loads(chat[-1].content)["action"] for chat in chats] == actions
