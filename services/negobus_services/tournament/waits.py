"""Notices what a run has been waiting for too long: a service that does not answer, or a slow agent."""

import math
from collections.abc import Iterable, Mapping

from negobus_schemas.limits import STALL_SECONDS
from negobus_schemas.requests import CheckedIn
from negobus_schemas.topics import Peer

CHECK_IN_SECONDS = 1.0
"""Each referee is sent a `check_in` at least this often."""
REMIND_SECONDS = 60.0


class Waits:
    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._told: dict[str, float] = {}
        self._answers: dict[Peer, tuple[float, CheckedIn]] = {}

    def answered(self, referee: Peer, answer: CheckedIn, now: float) -> None:
        self._answers[referee] = now, answer

    def awaited(self, referees: Iterable[Peer], now: float) -> dict[str, float]:
        """The agents that these referees wait for, and each referee that has itself stopped answering."""
        waiting: dict[str, float] = {}
        for referee in referees:
            heard, answer = self._answers.get(referee, (-math.inf, CheckedIn({})))
            waiting |= answer.waiting if now - heard < 2 * CHECK_IN_SECONDS else {referee.name: 0.0}
        return waiting

    def overdue(self, waiting: Mapping[str, float], now: float) -> list[str]:
        """`waiting` names all that is awaited, each with the seconds that it is known to have taken already."""
        self._since = {name: self._since.get(name, now - waited) for name, waited in waiting.items()}
        return [name for name, since in self._since.items() if now - since >= STALL_SECONDS]

    def news(self, overdue: Iterable[str], now: float) -> list[str]:
        """Those that the user has not been told of lately."""
        fresh = [name for name in overdue if now - self._told.get(name, -REMIND_SECONDS) >= REMIND_SECONDS]
        self._told |= dict.fromkeys(fresh, now)
        return fresh
