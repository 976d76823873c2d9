"""The referee on a real broker, with both agents and the requester played by hand."""

import json
from functools import reduce
from operator import getitem
from types import SimpleNamespace

import msgspec
import pytest

from negobus_schemas.limits import MAX_AGENT_PAYLOAD, MAX_STEPS
from negobus_services.referee import journal
from negobus_services.referee import requests as desk
from tests.samples import secretive
from tests.wire import Referee, assignment, connect, move


@pytest.fixture
async def room(broker, tmp_path):
    referee = Referee(broker, tmp_path / "journal")
    referee.start()
    async with (
        connect(broker, "requester", "desk") as requester,
        connect(broker, "agent", "ann") as ann,
        connect(broker, "agent", "bob") as bob,
    ):
        yield SimpleNamespace(referee=referee, requester=requester, ann=ann, bob=bob, broker=broker)
    await referee.stop()


async def begin(room, **options):
    await room.requester.send(assignment(**options))
    id = (await room.requester.expect("opened", key=options.get("key", "k")))["id"]
    for agent in (room.ann, room.bob):
        await agent.expect("start", id=id)
        await agent.send({"type": "ready", "id": id})
    await room.ann.expect("turn", id=id, turn=0)
    return id


async def finish(room, id):
    """Both agents are told the same ending. Gives the result."""
    ends = [await agent.expect("end", id=id) for agent in (room.ann, room.bob)]
    for agent in (room.ann, room.bob):
        await agent.send({"type": "done", "id": id})
    result = await room.requester.expect("result", id=id)
    assert {end["ending"] for end in ends} == {result["ending"]["kind"]}
    return result


async def deal(room, id, outcome=(7,)):
    await room.ann.send(move(id, 0, outcome=outcome))
    await room.bob.expect("turn", id=id, turn=1)
    await room.bob.send(move(id, 1, "accept"))
    return await finish(room, id)


def in_order(client):
    """The kinds of message heard, with repeats folded."""
    kinds = [message["type"] for message in client.heard if message["type"] != "hello"]
    return [kind for kind, before in zip(kinds, [None, *kinds], strict=False) if kind != before]


async def test_start_turns_and_end_come_in_order_and_no_turn_before_both_are_ready(room):
    await room.requester.send(assignment())
    id = (await room.ann.expect("start"))["id"]
    await room.ann.send({"type": "ready", "id": id}, move(id, 0, outcome=[9]))
    assert "until all seats are ready" in (await room.ann.expect("rejected"))["reason"]
    assert in_order(room.ann) == ["start", "rejected"]
    await room.bob.send({"type": "ready", "id": id})
    await room.ann.expect("turn", turn=0, step=0, offer=None)
    result = await deal(room, id, {"share": 7})
    assert in_order(room.bob) == ["start", "turn", "end"]
    assert result["ending"]["agreement"] == [7] and result["ending"]["payoffs"] == [0.7, 0.3]


async def test_duplicate_late_and_out_of_turn_moves_change_nothing_and_are_explained(room):
    id = await begin(room)
    await room.bob.send(move(id, 0, outcome=[0]))
    assert "out of turn" in (await room.bob.expect("rejected", id=id))["reason"]
    await room.ann.send(move(id, 0, outcome=[7]), move(id, 0, outcome=[10]))
    assert "duplicate" in (await room.ann.expect("rejected", id=id))["reason"]
    await room.bob.expect("turn", offer=[7])
    await room.bob.send(move(id, 1, "accept"), move(id, 1, "walk_away"))
    result = await finish(room, id)
    assert any("late" in message.get("reason", "") for message in room.bob.heard)
    assert result["ending"]["agreement"] == [7]
    assert [event["type"] for event in result["events"]] == ["rejection", "move", "rejection", "move"]


async def test_a_stranger_cannot_move(room):
    id = await begin(room)
    async with connect(room.broker, "agent", "eve") as eve:
        await eve.send(move(id, 0, "walk_away"))
        assert "no seat" in (await eve.expect("rejected"))["reason"]
    assert (await deal(room, id))["ending"]["kind"] == "agreement"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outcome": {"colour": 1}}, "no issue 'colour'"),
        ({"outcome": ["half"]}, "issue 'share' has no value 'half'"),
        ({"action": "accept"}, "no offer was standing"),
    ],
)
async def test_an_illegal_move_is_a_fault_and_the_referee_goes_on(room, fields, cause):
    id = await begin(room)
    await room.ann.send(move(id, 0, **fields))
    ending = (await finish(room, id))["ending"]
    assert ending["fault"]["seat"] == 0 and cause in ending["fault"]["reason"]
    assert ending["payoffs"] == [0.2, 0.3]
    assert (await deal(room, await begin(room, key="next")))["ending"]["kind"] == "agreement"


async def test_garbage_is_rejected_with_its_cause_and_play_goes_on(room):
    id = await begin(room)
    for payload, cause in [
        (b"\xff\x00 nonsense", "JSON array"),
        (json.dumps([move(id, 0, "bribe")]), "'bribe'"),
        (json.dumps([move(id, 0, outcome=[None])]), "$.outcome[0]"),
        (json.dumps([{"type": "shout"}]), "'shout'"),
        (b" " * (MAX_AGENT_PAYLOAD + 1), "the limit is 1,048,576"),
    ]:
        await room.ann.send_bytes(payload)
        assert cause in (await room.ann.expect("rejected"))["reason"]
    assert (await deal(room, id))["ending"]["kind"] == "agreement"


async def test_silence_after_garbage_is_a_fault_that_names_both(room):
    id = await begin(room, turn_seconds=2)  # the garbage must arrive in that time, on a busy machine too
    await room.ann.send_bytes(b"oops")
    reason = (await finish(room, id))["ending"]["fault"]["reason"]
    assert "2 s allowed for a turn" in reason and "JSON array" in reason


async def test_an_absent_agent_faults_after_its_grace(room):
    await room.requester.send(assignment(seats=("ann", "nobody"), grace=0.2))
    fault = (await room.requester.expect("result"))["ending"]["fault"]
    assert fault["seat"] == 1 and "0.2 s of grace" in fault["reason"]
    await room.ann.expect("end", ending="fault")


async def test_the_clock_ends_a_negotiation_in_which_nobody_moves(room):
    id = await begin(room, steps=None, seconds=0.3)
    assert (await finish(room, id))["ending"]["kind"] == "deadline"


async def test_what_is_not_answered_is_sent_again(room):
    id = await begin(room)
    await room.ann.expect("turn", turn=0)
    await room.ann.send(move(id, 0, "walk_away"))
    await room.bob.expect("end")
    first = await finish(room, id)
    assert await room.requester.expect("result") == first


async def test_an_agent_that_lost_its_state_gets_the_start_with_the_history(room):
    id = await begin(room)
    await room.ann.send(move(id, 0, outcome=[9]))
    await room.bob.expect("turn")
    await room.bob.send({"type": "lost", "id": id})
    assert [event["outcome"] for event in (await room.bob.expect("start"))["history"]] == [[9]]


@pytest.mark.parametrize("compact", [False, True])
async def test_a_restarted_referee_resumes_and_keeps_its_agreement(room, monkeypatch, compact):
    if compact:
        monkeypatch.setattr(journal.Journal, "overgrown", True)
    id = await begin(room)
    await room.ann.send(move(id, 0, outcome=[7]))
    await room.bob.expect("turn", turn=1)
    await room.referee.stop()
    with room.referee.path.open("ab") as file:
        file.write(b'[["event","torn by a kill')
    room.referee.start()
    await room.bob.expect("hello")
    await room.bob.expect("turn", id=id, turn=1, offer=[7])
    await room.bob.send(move(id, 1, "accept"))
    await room.bob.expect("end", ending="agreement")
    await room.referee.stop()
    room.referee.start()
    await room.bob.expect("hello")
    await room.requester.send({"type": "cancel", "key": "k"})
    result = await finish(room, id)
    assert result["ending"]["agreement"] == [7] and len(result["events"]) == 2


async def test_a_move_that_cannot_be_journalled_is_not_published(room, monkeypatch):
    id = await begin(room)

    def full(*_):
        raise OSError("no space")

    with monkeypatch.context() as patch:
        patch.setattr(journal.Journal, "_write", full)
        await room.ann.send(move(id, 0, outcome=[1]))
        with pytest.raises(OSError, match="no space"):
            await room.referee._task
    room.referee.start()
    for agent in (room.ann, room.bob):
        await agent.expect("start", id=id)
        await agent.send({"type": "ready", "id": id})
    await room.ann.expect("turn", turn=0)
    await deal(room, id)
    assert {tuple(m["offer"]) for m in room.bob.heard if m["type"] == "turn"} == {(7,)}


async def test_one_key_opens_one_negotiation(room):
    id = await begin(room)
    await room.requester.send(assignment())
    assert (await room.requester.expect("opened"))["id"] == id
    await deal(room, id)
    await room.requester.send({"type": "stored", "key": "k"}, assignment())
    await room.requester.expect("refused", code="finished")


async def test_a_cancelled_negotiation_is_aborted_and_not_paid(room):
    id = await begin(room)
    await room.requester.send({"type": "cancel", "key": "k"})
    assert (await finish(room, id))["ending"]["kind"] == "aborted"
    assert room.ann.heard[-1]["payoff"] is None


async def test_limits_are_refused_by_name(room, monkeypatch):
    monkeypatch.setattr(desk, "MAX_OPEN", 1)
    for request, cause in [
        (assignment(steps=MAX_STEPS + 1), "<= 100000"),
        (assignment(steps=None), "needs a deadline"),
        (assignment(seats=("ann", "ann")), "different connections"),
        (assignment(seats=("ann", "bob/#")), "must be up to 64"),
    ]:
        await room.requester.send(request)
        assert cause in (await room.requester.expect("refused", code="invalid", key="k"))["reason"]
    await room.requester.send(assignment("one"), assignment("two"))
    assert "the limit" in (await room.requester.expect("refused", code="full", key="two"))["reason"]


async def test_a_misspelt_field_is_refused_with_the_nearest_name(room):
    for path, name, nearest in [
        (("seats", 1), "reservation_value", "`$.seats[1]`. Did you mean reservation?"),
        (("scenario", "profiles", 0), "Reservation", "Did you mean reservation?"),
        (("scenario", "profiles", 0, "utility", "terms", 0), "wieght", "Did you mean weight?"),
        (("scenario",), "zzz", "Its fields are name, issues"),
        (("terms",), "turn_second", "Did you mean turn_seconds?"),
        ((), "drop_txt", "Did you mean drop_text?"),
    ]:
        request = msgspec.json.decode(msgspec.json.encode(assignment()))
        reduce(getitem, path, request)[name] = 20
        await room.requester.send(request)
        assert nearest in (await room.requester.expect("refused", code="invalid", key="k"))["reason"]
    await room.requester.send(msgspec.json.decode(msgspec.json.encode(assignment())) | {"order_number": 7})
    await room.requester.expect("opened", key="k")


@pytest.mark.parametrize("rules", ["private", "anl2024"])
async def test_nothing_that_a_seat_is_sent_holds_what_its_rules_hide(room, rules):
    scenario = secretive()
    id = await begin(room, scenario=scenario, rules=rules, key="bob-against-ann")
    await room.ann.send(move(id, 0, outcome=["red"]))
    await room.bob.expect("turn")
    await room.bob.send(move(id, 1, outcome=["blue"]))
    await room.ann.expect("turn", turn=2)
    await room.ann.send({"type": "lost", "id": id})
    await room.ann.expect("start")
    await room.bob.send({"type": "failed", "id": id, "reason": "bob keeps 0.199993"})
    await finish(room, id)
    sent = msgspec.json.encode(room.ann.heard).decode()
    assert all(str(own) in sent for own in (0.911117, 0.144447, 0.955557))
    assert not any(hidden in sent for hidden in ("0.199993", "0.912343", "bob", "south"))
    assert [str(s) in sent for s in scenario.profiles[1].utility.terms[0].scores] == [rules == "anl2024"] * 3
