from types import SimpleNamespace

import pytest

from negobus import load_scenario
from negobus_schemas.play import Terms
from negobus_schemas.presence import Hello
from negobus_schemas.requests import Assign, Seat
from negobus_schemas.topics import Peer
from negobus_services.referee.agents import Floor
from negobus_services.referee.negotiation import Table
from negobus_services.referee.outages import UNNOTICED

PREDICTOR = Peer("predictor", "predictor.1")


def waiting_for_the_opener(asks, rules="anl2024", **terms):
    peers = {Peer("agent", "a"): Hello(1, predictor=asks), Peer("agent", "b"): Hello(1, predictor=not asks)}
    bus = SimpleNamespace(
        peers=peers, send=lambda *_: None, present=lambda role: [peer for peer in peers if peer.role == role]
    )
    floor = Floor(bus, SimpleNamespace(pending=[]), lambda _: None)
    assign = Assign("key", (Seat("a"), Seat("b")), Terms(rules, 10, turn_seconds=2, **terms))
    table = Table("id", Peer("requester", "r"), assign, load_scenario("job_offer"), 0.0)
    table.game.begin()
    floor.open(table, 0.0)
    return floor, table, peers


def tick(floor, seconds):
    for now in seconds:
        floor.tick(float(now))


def test_an_outage_uses_neither_the_turns_time_nor_the_negotiations():
    floor, table, _ = waiting_for_the_opener(asks=True, seconds=5)
    tick(floor, range(1, 500))
    assert table.game.ending is None
    assert table.at(499.0) == pytest.approx(0)


def test_once_a_predictor_is_back_silence_is_a_fault_again():
    floor, table, peers = waiting_for_the_opener(asks=True)
    tick(floor, range(1, 101))
    peers[PREDICTOR] = Hello(1)
    tick(floor, range(101, 103 + int(UNNOTICED)))
    assert table.game.ending is None
    tick(floor, [103 + UNNOTICED])
    assert table.game.ending.fault.seat == 0


@pytest.mark.parametrize(("asks", "rules"), [(False, "anl2024"), (True, "private")])
def test_an_outage_excuses_no_agent_that_uses_no_predictor(asks, rules):
    floor, table, _ = waiting_for_the_opener(asks, rules)
    tick(floor, range(1, 5))
    assert table.game.ending.fault.seat == 0
