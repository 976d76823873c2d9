"""Bans a sender that floods, so that the others are still heard.

A broker has one queue for each subscriber, and drops what does not fit, whoever sent it. Ignoring a flood on
arrival is therefore too late: the subscriber has to connect again, and subscribe to everyone else.
"""

import asyncio
import time
from collections.abc import Iterable

from negobus.log import get_logger
from negobus_schemas.topics import Peer

log = get_logger(__name__)

UNTRUSTED = ("agent", "spectator")
RATE = 250.0
"""What a sender may spend in a second. A payload costs 1, and more if it is large or is a hello.

A sender is charged as its payloads are read, so this must stay far below what a busy machine can read.
"""
BURST = 2500.0
BYTES_FOR_ONE = 16_384
MESSAGES_FOR_ONE = 10
HELLO_COST = 10
BAN_SECONDS = 10.0


class RateLimiter:
    def __init__(self) -> None:
        self.banned: set[Peer] = set()
        self.changed = asyncio.Event()
        """Set when `sources` may give something else."""
        self._clear_at: dict[Peer, float] = {}
        """For each sender, the time at which its spending so far is back within RATE."""

    def charge(self, sender: Peer, size: int, messages: int, is_hello: bool) -> bool:
        """Count a payload against its sender. False if that gets the sender banned."""
        cost = (HELLO_COST if is_hello else 1) + size / BYTES_FOR_ONE + messages / MESSAGES_FOR_ONE
        now = time.monotonic()
        self._clear_at[sender] = clear_at = max(now, self._clear_at.get(sender, now)) + cost / RATE
        if clear_at - now <= BURST / RATE:
            return True
        log.warning("not listening to a flood", sender=sender.name, seconds=BAN_SECONDS)
        if not self.banned:
            asyncio.get_running_loop().call_later(BAN_SECONDS, self._lift_bans)
        self.banned.add(sender)
        self.changed.set()
        return False

    def refund(self, sender: Peer, moves: int) -> None:
        """Give back what valid moves cost, with enough over for starts and ends, so that fast play is no flood."""
        if sender in self._clear_at:
            self._clear_at[sender] -= 4 * moves / RATE

    def sources(self, roles: Iterable[str]) -> list[Peer]:
        """Whom to subscribe to: a whole role as `+` or, while one of it is banned, the others by name."""
        flooded = {peer.role for peer in self.banned}
        return [
            peer
            for role in roles
            for peer in (self._clear_at if role in flooded else [Peer(role, "+")])
            if peer.role == role and peer not in self.banned
        ]

    def _lift_bans(self) -> None:
        """Lift all at once. Newcomers are heard only while nobody is banned, so bans must not follow one another."""
        # Keep half of each sender's excess. One that is still flooding is soon banned again, while one that
        # only repeats its hello is not.
        self._clear_at |= dict.fromkeys(self.banned, time.monotonic() + 0.5 * BURST / RATE)
        self.banned.clear()
        self.changed.set()
