import pytest

from negobus_services.referee.batching import LONGEST, Batching


def settled(negotiations, peers=4, moves_a_second=10_000):
    batching = Batching()
    for batch in range(1, 100):
        batching.observe(moves_a_second // 100, batch / 100, negotiations, peers)
    return batching


def test_messages_gather_for_half_the_time_in_which_every_negotiation_moves():
    assert settled(200).linger == pytest.approx(0.01)


def test_slow_agents_do_not_make_the_wait_long():
    assert settled(200, moves_a_second=100).linger == pytest.approx(LONGEST)


@pytest.mark.parametrize(("negotiations", "peers"), [(1, 3), (15, 3), (100, 200)])
def test_a_few_negotiations_or_a_class_never_wait(negotiations, peers):
    batching = settled(200)
    batching.observe(100, 1.0, negotiations, peers)
    assert batching.linger == 0
