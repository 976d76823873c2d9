"""What the referee does with text, and with the model and the memory that a seat hands in after the ending."""

from contextlib import closing

import pytest
from msgspec.json import decode, encode

from negobus_schemas.limits import MAX_MEMORY
from negobus_schemas.play import Report, Terms
from negobus_schemas.presence import Hello
from negobus_schemas.requests import Assign, Cancel, Recall, Result, Seat
from negobus_schemas.seat import Done, End, Failed, Lost, Move, Ready, Rejected, Start, Turn
from negobus_schemas.topics import Peer
from negobus_schemas.watch import Shown, Traced, Watch
from negobus_services.referee.agents import REBUILDS
from negobus_services.referee.journal import Journal
from negobus_services.referee.negotiation import OpenNegotiation, Phase
from negobus_services.referee.referee import Referee
from tests.samples import pie

A, B, RUN = Peer("agent", "a"), Peer("agent", "b"), Peer("requester", "run")
MODEL = tuple(map(float, range(11)))
ASKED = Seat("a", model=True), Seat("b", memory={"games": 1})


def offered(seats=ASKED, **options):
    """A referee, its negotiation's id, and what followed from the opening offer."""
    referee = Referee()
    referee.handle(RUN, [Assign("key", seats, Terms(steps=5, turn_seconds=10), pie(), **options)], 0.0)
    (id,) = referee.negotiations
    first, second = referee.negotiations[id].agents
    for agent in (first, second):
        referee.handle(agent, [Hello(1)], 0.0)
        referee.handle(agent, [Ready(id)], 0.0)
    return referee, id, referee.handle(first, [Move(id, 0, "offer", (7,), text="seven?")], 0.0)


def agreed(seats=ASKED):
    referee, id, _ = offered(seats)
    return (
        referee,
        id,
        referee.handle(Peer("agent", seats[1].agent), [Move(id, 1, "accept", text="deal")], 0.0),
    )


def sent(out, kind):
    return [decode(encode(message), type=kind) for _, message in out.sends if isinstance(message, kind)]


def test_text_reaches_the_opponent_and_so_does_the_closing_word():
    assert [turn.text for turn in sent(offered()[2], Turn)] == ["seven?"]
    assert [end.text for end in sent(agreed()[2], End)] == ["deal", None]


def test_dropped_text_reaches_neither_the_opponent_nor_the_journal():
    _, _, out = offered(drop_text=True)
    assert [turn.text for turn in sent(out, Turn)] == [None]
    assert "seven" not in repr(out.records)


@pytest.mark.parametrize(("show_text", "shown"), [(False, None), (True, "seven?")])
def test_spectators_see_text_only_if_the_organiser_says_so(show_text, shown):
    referee, _, _ = offered(show_text=show_text)
    for role in ("spectator", "watcher"):
        referee.handle(Peer(role, "eye"), [Watch()], 0.0)
    out = referee.stream(1.0)
    assert [move.text for part in sent(out, Shown) for move in part.moves] == [shown]
    assert [move.text for part in sent(out, Traced) for move in part.events] == ["seven?"]


def test_the_result_holds_just_what_each_seat_was_asked_for():
    referee, id, out = agreed()
    assert [end.report for end in sent(out, End)] == [True, True]
    assert sent(referee.handle(A, [Done(id, MODEL, {"unasked": 1})], 0.1), Result) == []
    (result,) = sent(referee.handle(B, [Done(id, MODEL, {"games": 2})], 0.1), Result)
    assert result.reports == (Report(MODEL), Report(memory={"games": 2}))


def test_with_nothing_asked_a_result_has_no_reports():
    referee, id, out = agreed((Seat("a"), Seat("b")))
    assert not any(end.report for end in sent(out, End))
    referee.handle(A, [Done(id, MODEL, {})], 0.1)
    assert sent(referee.handle(B, [Done(id)], 0.1), Result)[0].reports == ()


@pytest.mark.parametrize(("memory", "rejections"), [(None, 0), ({"notes": "x" * MAX_MEMORY}, 1)])
def test_a_seat_without_a_memory_that_fits_keeps_its_old_one(memory, rejections):
    referee, id, _ = agreed()
    referee.handle(A, [Done(id)], 0.1)
    out = referee.handle(B, [Done(id, memory=memory)], 0.1)
    assert len(sent(out, Rejected)) == rejections
    assert sent(out, Result)[0].reports == (None, Report(memory={"games": 1}))


def test_a_report_is_waited_for_as_long_as_a_turn():
    referee, id, _ = agreed()
    referee.handle(B, [Done(id)], 0.0)
    assert sent(referee.tick(10.5), Result) == []
    assert sent(referee.tick(11.5), Result)[0].reports[0] is None


def test_a_seat_at_fault_and_an_aborted_negotiation_report_nothing():
    referee, id, _ = offered()
    assert [end.report for end in sent(referee.handle(B, [Failed(id, "no")], 0.0), End)] == [True, False]
    referee, id, _ = offered()
    assert [end.report for end in sent(referee.handle(RUN, [Cancel("key")], 0.0), End)] == [False, False]


def test_a_seat_that_lost_its_state_is_started_again_for_its_report_but_not_for_ever():
    referee, id, _ = agreed()
    (start,) = sent(referee.handle(B, [Lost(id)], 0.1), Start)
    assert (start.memory, [move.text for move in start.history]) == ({"games": 1}, ["seven?", "deal"])
    assert sent(referee.handle(B, [Ready(id)], 0.2), End)[-1].report
    assert len(sent(referee.handle(B, [Lost(id)] * 2 * REBUILDS, 0.3), Start)) == REBUILDS - 1


def test_a_recall_waits_for_the_reports_of_what_has_ended():
    referee, id, _ = agreed()
    referee.handle(RUN, [Recall("k")], 0.1)
    assert sent(referee.tick(0.2), Result) == []
    referee.handle(A, [Done(id, MODEL)], 0.3)
    assert sent(referee.handle(B, [Done(id)], 0.3), Result)[0].reports[0] == Report(MODEL)


@pytest.mark.parametrize(
    ("running", "asked"),
    [
        (("a.1", "a.2", "a.3"), ["a.2", "a.3"]),
        (("a.1", "a.2"), ["a.2", "a.1"]),
        (("a.4", "a.5"), ["a.4", "a.5"]),
        (("b.1", "a.not a name"), ["a.2", "a.3"]),
        (("a." + "1" * 500, "a.\u00b2"), ["a.2", "a.3"]),
        ((), ["a.2", "a.3"]),
    ],
)
def test_a_recall_asks_a_running_replica_for_the_report_that_another_owes(running, asked):
    referee, id, _ = agreed((Seat("a.2", model=True), Seat("a.3", model=True)))
    referee.handle(RUN, [Recall("k", running)], 0.1)
    assert [peer.name for peer, message in referee.tick(1.5).sends if isinstance(message, End)] == asked
    for name in asked:
        out = referee.handle(Peer("agent", name), [Lost(id), Ready(id), Done(id, MODEL)], 1.6)
        assert [len(start.history) for start in sent(out, Start)] == [2]
    assert sent(out, Result)[0].reports == (Report(MODEL), Report(MODEL))


def test_a_report_outlives_the_referee(tmp_path):
    referee, id, _ = agreed()
    referee.handle(A, [Done(id, MODEL)], 0.1)
    with closing(Journal(tmp_path / "journal")) as journal:
        journal.rewrite([referee.negotiations[id].records()])
        ((began, records),) = journal.read_open()
    restored = OpenNegotiation.restored(began, records)
    assert (restored.phase, restored.reports, restored.owing_reports()) == (
        Phase.ENDING,
        {0: Report(MODEL)},
        [1],
    )
