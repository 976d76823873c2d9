import json

import msgspec
from msgspec import Raw

from negobus_schemas.topics import Peer
from negobus_services.relay.capacity import Capacity
from negobus_services.relay.router import Router, read_header

ONE, TWO = Peer("referee", "one"), Peer("referee", "two")
START, READY = {"type": "start", "id": "a"}, {"type": "ready", "id": "a"}
TURN = {"type": "turn", "id": "a", "turn": 1}
MOVE = {"type": "move", "id": "a", "turn": 1, "action": "accept", "think": 0.5, "added later": [1]}
END, DONE = {"type": "end", "id": "a"}, {"type": "done", "id": "a"}
PREDICT, ESTIMATE = {"type": "predict", "id": "p"}, {"type": "estimate", "id": "p"}


def parts(message):
    return read_header(text := json.dumps(message)), Raw(text)


def taken(router):
    """What went to the program, and what to the bus, since the last call."""
    lines = [json.loads(bytes(line)) for _, line in router.lines]
    sends = [(to, json.loads(msgspec.json.encode(message))) for to, message in router.sends]
    router.lines.clear()
    router.sends.clear()
    return lines, sends


def after(*messages):
    router = Router()
    for message in messages:
        if message["type"] in ("start", "turn", "end"):
            router.from_referee(ONE, *parts(message))
        else:
            router.from_program(*parts(message))
    taken(router)
    return router


def told(router, message):
    router.from_referee(ONE, *parts(message))
    return taken(router)


def test_each_answer_goes_unchanged_to_the_referee_that_asked():
    router = after(START, READY, TURN)
    router.from_referee(TWO, *parts(START | {"id": "b"}))
    router.from_program(*parts(READY | {"id": "b"}))
    router.from_program(*parts(MOVE))
    assert taken(router) == ([START | {"id": "b"}], [(TWO, READY | {"id": "b"}), (ONE, MOVE)])


def test_short_moves_pass_unchanged_and_a_turn_repeated_in_full_gets_the_same_offer():
    router, turn, offer = after(START, READY), ["a", 1, 41, 20500], ["a", 1, 12, 35]
    router.from_referee(ONE, read_header(text := json.dumps(turn), "turn"), Raw(text))
    router.from_program(*parts(offer))
    assert taken(router) == ([turn], [(ONE, offer)])
    assert told(router, TURN) == ([], [(ONE, offer)])


def test_a_move_without_its_thinking_time_is_given_the_time_since_the_program_was_last_free():
    router = after(START, READY, TURN, START | {"id": "b"})
    router.now = 2.0
    router.from_program(*parts(READY | {"id": "b"}))
    router.now = 2.25
    router.from_program(*parts({key: value for key, value in MOVE.items() if key != "think"}))
    assert taken(router)[1][-1] == (ONE, MOVE | {"think": 0.25})


def test_the_program_is_told_nothing_twice():
    assert told(after(START), START) == ([], [])
    assert told(after(START, READY), START) == ([], [(ONE, READY)])
    assert told(after(START, READY, TURN), TURN) == ([], [])
    assert told(after(START, READY, TURN, MOVE), TURN) == ([], [(ONE, MOVE)])
    assert told(after(START, READY, TURN, MOVE), START) == ([], [(ONE, READY)])
    assert told(after(START, READY, TURN, MOVE), TURN | {"turn": 3}) == ([TURN | {"turn": 3}], [])
    assert told(after(START, READY, END), END) == ([], [])
    assert told(after(START, READY, END, DONE), END) == ([], [(ONE, DONE)])


def test_an_unknown_negotiation_is_lost_and_an_answer_to_one_goes_nowhere():
    router = Router()
    assert told(router, TURN) == ([], [(ONE, {"type": "lost", "id": "a"})])
    assert not router.from_program(*parts(MOVE))
    assert taken(router) == ([], [])


def test_a_prediction_waits_for_a_predictor_and_follows_it_until_it_is_answered():
    first, second = Peer("predictor", "first"), Peer("predictor", "second")
    router = after(PREDICT)
    router.use_predictor(first)
    router.use_predictor(second)
    router.from_predictor(*parts(ESTIMATE))
    router.use_predictor(first)
    assert taken(router) == ([ESTIMATE], [(first, PREDICT), (second, PREDICT)])


def test_a_stopped_programs_negotiations_fail_and_can_still_end():
    router = after(START, READY, TURN, START | {"id": "b"}, END | {"id": "b"})
    router.fail("a", "why")
    router.fail("b", "why")
    failed = {"type": "failed", "id": "a", "reason": "why"}
    assert taken(router) == ([], [(ONE, failed), (ONE, DONE | {"id": "b"})])


def test_capacity_grows_while_an_agent_is_quick_and_its_negotiations_fit_in_its_memory():
    def growth(capacity, memory_share):
        return [capacity.ended(False, memory_share) or capacity.now for _ in range(5)]

    assert Capacity(512).now == 1
    assert growth(Capacity(512), 0.01) == [4, 16, 24, 24, 24]
    assert growth(Capacity(3), 0.1) == [3, 3, 3, 3, 3]
    assert growth(large := Capacity(512), 0.4) == [2, 2, 2, 2, 2] == growth(large, 0.01)
    growth(slow := Capacity(512), 0.1)
    slow.ended(True, 0.1)
    assert slow.now == 1


def test_a_program_that_never_saw_the_start_is_rebuilt_if_its_report_is_awaited():
    router, end = Router(), END | {"report": True}
    assert told(router, end) == ([], [(ONE, {"type": "lost", "id": "a"})])
    start = START | {"memory": {"n": 1}, "seats": 3, "history": [{"text": "no"}]}
    assert told(router, start) == ([start], [])
    router.from_program(*parts(READY))
    assert told(router, end) == ([end], [(ONE, READY)])
    router.from_program(*parts(done := DONE | {"memory": {"n": 2}, "model": [0.5, 1]}))
    assert taken(router) == ([], [(ONE, done)]) and not router.open


def test_it_knows_whether_more_answers_are_to_come():
    assert after(START).unanswered() and after(START, READY, TURN).unanswered()
    assert not after(START, READY, TURN, MOVE).unanswered()


def test_a_short_start_opens_a_negotiation_and_its_whole_form_is_a_repeat():
    router, short = Router(), START | {"type": "short_start"}
    assert told(router, short) == ([short], [])
    assert told(router, START) == ([], [])
    router.from_program(*parts(lost := {"type": "lost", "id": "a"}))
    assert told(router, START) == ([START], [(ONE, lost)])
