"""Notices what a run has been waiting for too long: a service that does not answer, or a slow agent."""

from collections.abc import Iterable, Mapping

from negobus_schemas.limits import STALL_SECONDS

REMIND_SECONDS = 60.0


class Waits:
    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._told: dict[str, float] = {}

    def overdue(self, waiting: Mapping[str, float], now: float) -> list[str]:
        """`waiting` names all that is awaited, each with the seconds that it is known to have taken already."""
        self._since = {name: self._since.get(name, now - waited) for name, waited in waiting.items()}
        return [name for name, since in self._since.items() if now - since >= STALL_SECONDS]

    def news(self, overdue: Iterable[str], now: float) -> list[str]:
        """Those that the user has not been told of lately."""
        fresh = [name for name in overdue if now - self._told.get(name, -REMIND_SECONDS) >= REMIND_SECONDS]
        self._told |= dict.fromkeys(fresh, now)
        return fresh
