"""A hosted agent's questions to others: each is sent until it is answered, and the wait is not its time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from time import perf_counter
from typing import Any

FIRST_RESEND = 1.0
LONGEST_RESEND = 8.0


class Questions:
    """The open questions of one negotiation, and the agent's clock, which stands still while there are any."""

    __slots__ = ("_now", "_open", "_stopped_at", "_timeout", "_timeout_at", "_timer", "_waited")

    def __init__(self, now: Callable[[], float] = perf_counter) -> None:
        self._now = now
        self._timer: asyncio.TimerHandle | None = None
        self._open: dict[Hashable, asyncio.Future[Any]] = {}
        self._waited = 0.0
        self._stopped_at = 0.0
        self._timeout: asyncio.Timeout | None = None
        self._timeout_at = 0.0

    def clock(self) -> float:
        """Seconds from an arbitrary origin, without those spent waiting for answers."""
        return (self._stopped_at if self._open else self._now()) - self._waited

    async def ask(self, key: Hashable, send: Callable[[], object]) -> Any:
        """Call `send`, again and again, until `answer` is called with this key. One asker to a key."""
        if not self._open:
            self._stopped_at = self._now()
        answer = self._open[key] = asyncio.get_running_loop().create_future()
        self._set_timeout()
        try:
            pause = FIRST_RESEND
            while not answer.done():
                send()
                await asyncio.wait([answer], timeout=pause)
                pause = min(2 * pause, LONGEST_RESEND)
            return answer.result()
        finally:
            del self._open[key]
            if not self._open:
                self._waited += self._now() - self._stopped_at
            self._set_timeout()

    def answer(self, key: Hashable, value: object) -> None:
        """An answer that nobody waits for is a duplicate, and is dropped."""
        if (answer := self._open.get(key)) is not None and not answer.done():
            answer.set_result(value)

    async def within(self, budget: float, work: Awaitable[Any]) -> tuple[bool, Any]:
        """Whether the work was done before the clock had run for `budget` seconds, and its result."""
        try:
            async with asyncio.timeout(None) as timeout:
                self._timeout, self._timeout_at = timeout, self.clock() + budget
                self._set_timeout()
                return True, await work
        except TimeoutError:
            if not timeout.expired():
                raise
            return False, None
        finally:
            self._timeout = None
            self._set_timeout()

    def _set_timeout(self) -> None:
        """The clock may stand still while the timer runs, so the timer only says when to look at it again."""
        if self._timer is not None:
            self._timer.cancel()
        if self._timeout is None or self._timeout.expired() or self._open:
            return
        loop, left = asyncio.get_running_loop(), self._timeout_at - self.clock()
        if left > 0:
            self._timer = loop.call_later(left, self._set_timeout)
        else:
            self._timeout.reschedule(loop.time())
