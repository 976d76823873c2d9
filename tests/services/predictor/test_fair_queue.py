from negobus_schemas.topics import Peer
from negobus_services.predictor.fair_queue import FairQueue

ANN, BOB, EVE = (Peer("agent", name) for name in ("ann", "bob", "eve"))


def test_a_long_queue_delays_other_senders_by_one_item_and_loses_its_oldest():
    queue = FairQueue(most=3)
    queue.add(EVE, range(100))
    queue.add(BOB, [])
    queue.add(ANN, "ab")
    assert list(queue.take(3)) == [(EVE, 97), (ANN, "a"), (EVE, 98)]
    assert list(queue.take(9)) == [(ANN, "b"), (EVE, 99)]
    assert not queue
