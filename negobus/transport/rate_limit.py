"""Keeps one sender's flood from drowning the others.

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
SHUT_SECONDS = 10.0


class RateLimiter:
    def __init__(self) -> None:
        self.shut: set[Peer] = set()
        self.changed = asyncio.Event()
        """Set when `sources` may give something else."""
        self._paid_at: dict[Peer, float] = {}
        """When each sender's spending will have been earned."""

    def charge(self, sender: Peer, size: int, messages: int, is_hello: bool) -> bool:
        """False if this payload shuts the sender out."""
        cost = (HELLO_COST if is_hello else 1) + size / BYTES_FOR_ONE + messages / MESSAGES_FOR_ONE
        now = time.monotonic()
        self._paid_at[sender] = paid_at = max(now, self._paid_at.get(sender, now)) + cost / RATE
        if paid_at - now <= BURST / RATE:
            return True
        log.warning("not listening to a flood", sender=sender.name, seconds=SHUT_SECONDS)
        if not self.shut:
            asyncio.get_running_loop().call_later(SHUT_SECONDS, self._reopen)
        self.shut.add(sender)
        self.changed.set()
        return False

    def excuse(self, sender: Peer, moves: int) -> None:
        """Play is never a flood, however fast it goes. Each move pays for itself, and for a start or an end."""
        if sender in self._paid_at:
            self._paid_at[sender] -= 4 * moves / RATE

    def sources(self, roles: Iterable[str]) -> list[Peer]:
        """Whom to subscribe to: a whole role as `+` or, while one of it is shut out, the others by name."""
        flooded = {peer.role for peer in self.shut}
        return [
            peer
            for role in roles
            for peer in (self._paid_at if role in flooded else [Peer(role, "+")])
            if peer.role == role and peer not in self.shut
        ]

    def _reopen(self) -> None:
        """To all at once: newcomers are heard only while nobody is shut out, so two floods must not take turns."""
        # Half of the debt stands, so a flood that goes on is soon caught, but not by its retained hello alone.
        self._paid_at |= dict.fromkeys(self.shut, time.monotonic() + 0.5 * BURST / RATE)
        self.shut.clear()
        self.changed.set()
