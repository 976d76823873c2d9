import math

from negobus_schemas.presence import OWN_PROCESSES, Hello
from negobus_schemas.seat import End, Rejected
from negobus_schemas.topics import Peer
from negobus_services.referee.in_step import BRISK_SECONDS, LONGEST_WAIT, InStep

A, B, HOST = (Peer("agent", name) for name in ("a", "b", "host"))
PRESENT = {A: Hello(1, features=(OWN_PROCESSES,)), B: Hello(1, features=(OWN_PROCESSES,)), HOST: Hello(1)}


def turns(peer, ids):
    return [(peer, (id, 1, 0, 0)) for id in ids]


def playing(ids):
    in_step = InStep(PRESENT)
    assert in_step.release(turns(A, ids), 0.0) == turns(A, ids)
    return in_step


def test_a_few_turns_wait_for_the_rest_and_keep_their_order():
    in_step = playing("uvwxyz")
    assert in_step.release(turns(A, "zy") + turns(HOST, "u"), 0.0) == turns(HOST, "u")
    assert in_step.seconds_left(0.0) == LONGEST_WAIT
    assert in_step.release(turns(A, "uv"), 0.0) == turns(A, "zyuv")
    assert in_step.seconds_left(0.0) == math.inf


def test_nothing_waits_long():
    in_step = playing("uvwxyz")
    assert in_step.release(turns(A, "u"), 0.0) == []
    assert in_step.release([], LONGEST_WAIT) == turns(A, "u")


def test_nothing_waits_for_a_negotiation_that_is_slow_or_has_ended():
    assert playing("uvwxyz").release(turns(A, "u"), BRISK_SECONDS) == turns(A, "u")
    in_step, last = playing("u"), [(A, End("u", "deadline", None, 1, 0.0)), (A, Rejected("late", "u"))]
    assert in_step.release(last, 0.0) == last
    assert in_step.release(turns(A, "v"), 0.0) == turns(A, "v")


def test_agents_that_all_wait_for_one_another_are_freed_at_once():
    in_step = InStep(PRESENT)
    in_step.release(turns(A, "vwxyz") + turns(B, "vwxyz"), 0.0)
    assert in_step.release(turns(A, "vw") + turns(B, "xy"), 0.0) == []
    assert in_step.release(turns(B, "z"), 0.0) == turns(B, "xyz")


def test_two_agents_that_each_have_half_of_the_turns_come_to_take_them_all_in_turn():
    in_step, other = InStep(PRESENT), {A: B, B: A}
    sent, sizes = in_step.release(turns(A, "uvw") + turns(B, "xyz"), 0.0), []
    for _ in range(20):
        first = [send for send in sent if send[0] == sent[0][0]]  # one agent answers at a time
        answers = [(other[peer], turn) for peer, turn in first]
        sent = sent[len(first) :] + in_step.release(answers, 0.0)
        sizes.append(len(first))
    assert sizes[-10:] == [6] * 10
