import pytest

from negobus_services.referee.batching import BUSY, LONGEST, Batching

ROUND = 0.02
"""The seconds in which each of 200 negotiations makes a move, at 10,000 moves a second."""


def run(batching, start, negotiations=BUSY + 200, moves_a_second=10_000):
    """Ten seconds of a hundred batches each."""
    for batch in range(1, 1001):
        batching.observe(moves_a_second // 100, start + batch / 100, negotiations, peers=4)
    return batching


def test_messages_gather_for_a_whole_round_while_the_cores_are_full():
    assert run(Batching(lambda: 100), 0).linger == pytest.approx(ROUND)


def test_the_wait_shrinks_to_a_quarter_of_a_round_once_a_core_idles():
    cores = {"percent": 100}
    batching = run(Batching(lambda: cores["percent"]), 0)
    cores["percent"] = 80
    assert run(batching, 10).linger == pytest.approx(ROUND / 4)


def test_slow_agents_do_not_make_the_wait_long():
    assert run(Batching(lambda: 100), 0, moves_a_second=100).linger == pytest.approx(LONGEST)


@pytest.mark.parametrize(("negotiations", "peers"), [(1, 3), (BUSY, 3), (100, 200)])
def test_a_few_negotiations_or_a_class_never_wait(negotiations, peers):
    batching = run(Batching(lambda: 100), 0)
    batching.observe(100, 10.01, negotiations, peers)
    assert batching.linger == 0
