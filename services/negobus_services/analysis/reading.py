"""A stored run as a user has asked to see it. Every table of results is made from one of these."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from negobus_services.analysis.asked import Asked
from negobus_services.analysis.forfeits import forfeited
from negobus_services.analysis.selection import leaving_out, left_out_by, rows_without
from negobus_services.analysis.standings import Standings
from negobus_services.runs.store import Store, TimedRow

Made = TypeVar("Made")


class Reading:
    """The other arguments are the options of `negobus results`. The store must stay open."""

    def __init__(
        self,
        store: Store,
        measure: str | None = None,
        without: Iterable[str] = (),
        asked: Asked | None = None,
    ) -> None:
        self.store, self.plan = store, store.plan
        self._measure, self.without = measure, [without] if isinstance(without, str) else list(without)
        self._standings: Standings | None = None
        self.asked = asked or Asked()
        self._made: dict[Callable[[Reading], Any], Any] = {}

    def once(self, make: Callable[["Reading"], Made]) -> Made:
        """`make(self)`, which is kept, since a table's lines and its notes often need the same costly thing."""
        if make not in self._made:
            self._made[make] = make(self)
        made: Made = self._made[make]
        return made

    def standings(self, by_position: bool = False, by_role: bool = False) -> Standings:
        """The run's standings, which are computed once. Each flag also gathers that table, in a new pass."""
        if self._standings is None or by_position or by_role:
            self._standings = Standings.of(self.store, self._measure, self.without, by_position, by_role)
        return self._standings

    def rows(self) -> Iterable[TimedRow]:
        """The rows that count: none that --without names, and none of an entrant that has forfeited."""
        absent, _ = left_out_by(self.plan, self.without)
        rows = rows_without(self.plan, self.store.timed_rows(shares=True), self.without)
        return leaving_out(self.plan, rows, forfeited(self.store, absent))
