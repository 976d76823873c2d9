from negobus.transport import rate_limit as floodgate
from negobus.transport.rate_limit import RateLimiter
from negobus_schemas.topics import Peer

ANN, BOB, EVE, MAL = (Peer("agent", name) for name in ("ann", "bob", "eve", "mal"))
EVERYONE = [Peer("agent", "+"), Peer("requester", "+")]
ROLES = ["agent", "requester"]


async def test_a_flood_is_unsubscribed_from_and_all_floods_are_let_back_together(monkeypatch):
    monkeypatch.setattr(floodgate, "SHUT_SECONDS", 0)
    gate = RateLimiter()
    assert gate.charge(ANN, 100, 1, is_hello=True)
    assert gate.sources(ROLES) == EVERYONE
    assert not gate.charge(EVE, 48 * 2**20, 1, is_hello=False)
    monkeypatch.setattr(floodgate, "SHUT_SECONDS", 3600)
    assert not gate.charge(MAL, 2**20, 60_000, is_hello=False)
    assert gate.sources(ROLES) == [ANN, Peer("requester", "+")]
    gate.changed.clear()
    await gate.changed.wait()
    assert gate.sources(ROLES) == EVERYONE


async def test_play_is_no_flood_at_any_speed():
    gate = RateLimiter()
    for _ in range(50_000):
        assert gate.charge(ANN, 25_000, 250, is_hello=False)
        gate.excuse(ANN, 250)
