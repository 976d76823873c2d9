from negobus.transport import rate_limit
from negobus.transport.rate_limit import RateLimiter
from negobus_schemas.topics import Peer

ANN, BOB, EVE, MAL = (Peer("agent", name) for name in ("ann", "bob", "eve", "mal"))
EVERYONE = [Peer("agent", "+"), Peer("requester", "+")]
ROLES = ["agent", "requester"]


async def test_a_flood_is_unsubscribed_from_and_all_floods_are_let_back_together(monkeypatch):
    monkeypatch.setattr(rate_limit, "BAN_SECONDS", 0)
    limiter = RateLimiter()
    assert limiter.charge(ANN, 100, 1, is_hello=True)
    assert limiter.sources(ROLES) == EVERYONE
    assert not limiter.charge(EVE, 48 * 2**20, 1, is_hello=False)
    monkeypatch.setattr(rate_limit, "BAN_SECONDS", 3600)
    assert not limiter.charge(MAL, 2**20, 60_000, is_hello=False)
    assert limiter.sources(ROLES) == [ANN, Peer("requester", "+")]
    limiter.changed.clear()
    await limiter.changed.wait()
    assert limiter.sources(ROLES) == EVERYONE


async def test_play_is_no_flood_at_any_speed():
    limiter = RateLimiter()
    for _ in range(50_000):
        assert limiter.charge(ANN, 25_000, 250, is_hello=False)
        limiter.refund(ANN, 250)
