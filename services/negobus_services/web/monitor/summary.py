"""One pass over a run's rows: its standings, its faults, and an index to search."""

import math
import secrets
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from negobus_schemas.play import EndingKind
from negobus_services.analysis import caveats
from negobus_services.analysis.faults import FaultCounter, Faults
from negobus_services.analysis.measures import measure_for
from negobus_services.analysis.standings import Matchup, Standing, Standings
from negobus_services.analysis.wording import who_met_whom
from negobus_services.runs.plan import Plan, parse_id
from negobus_services.runs.recordings import ONLY_RECORDED
from negobus_services.runs.store import TimedRow

ENDINGS: tuple[EndingKind, ...] = get_args(EndingKind)
_ENDING_WORDS = {
    "agreement": "agreement deal",
    "walk_away": "walk_away walked away",
    "aborted": "aborted cut short",
}


class RunSummary:
    def __init__(self, plan: Plan, rows: Iterable[TimedRow], forfeits: Mapping[int, str] = {}) -> None:
        self._plan = plan
        self.revision = secrets.token_hex(4)
        """Tells a page that rows may have changed, even if their number has not."""
        self._fault_counter = FaultCounter(plan)
        self._faulted: dict[int, tuple[str, Faults]] = {}
        self._ids, self._endings, self._values = array("i"), array("b"), array("d")
        self.steps = 0
        self.measure = measure_for(plan)
        self.standings = Standings(plan, self._indexed(rows), self.measure, forfeits=forfeits)
        self.ids = np.asarray(self._ids)
        counts = np.bincount(self._endings, minlength=len(ENDINGS)).tolist()
        self.endings = {
            kind: count
            for kind, count in zip(ENDINGS, counts, strict=True)
            if plan.settings.recorded or kind not in ONLY_RECORDED
        }
        self.faults = self._fault_counter.most_frequent()
        self.faulted = len(self._faulted)
        """The negotiations with a fault. Under votes, play may have gone on to another ending."""

    @cached_property
    def leaderboard(self) -> list[Standing]:
        return self.standings.leaderboard()

    @cached_property
    def units(self) -> list[str]:
        """The units of the run's scenarios, with "" for none. Pay-offs in different units have no mean."""
        return sorted({scenario.unit or "" for scenario in self._plan.scenarios})

    @property
    def ranked_by(self) -> str:
        over = "series" if self._plan.settings.carry_memory else "scenarios"
        return f"mean {self.measure.column} over {over}"

    @cached_property
    def matchups(self) -> list[Matchup]:
        return self.standings.by_opponent()

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader of the leaderboard must know."""
        has_groups = len({line.focus for line in self.leaderboard}) > 1
        apart = f"{who_met_whom(self._plan)}, so they are ranked apart, and their scores do not compare."
        return ([apart] if has_groups else []) + caveats.about_scores(self.standings)

    def search(
        self, query: str, names: list[str], in_reasons: bool, named: Callable[[str], list[int]] | None = None
    ) -> NDArray[np.int32]:
        """The ids that match every word: in an agent's name, the scenario's or the ending, or as the id.

        With `in_reasons` a word may also be in a fault's reason, and `like:17` finds faults like that of #17.
        `named` gives more ids that a word finds.
        """
        plan, ids = self._plan, self.ids
        matches = np.ones(len(ids), dtype=bool)
        columns = (
            (plan.scenario_of(ids), [scenario.name for scenario in plan.scenarios]),
            (plan.pairing_of(ids), [" ".join(names[e] for e in line_up) for line_up in plan.pairings]),
            (np.asarray(self._endings), [_ENDING_WORDS.get(kind, kind) for kind in ENDINGS]),
        )
        for word in query.casefold().split():
            id = parse_id(word.removeprefix("#"))
            found = np.isin(ids, [*([] if id is None else [id]), *(named(word) if named else [])])
            for positions, texts in columns:
                found |= np.array([word in text.casefold() for text in texts], dtype=bool)[positions]
            if in_reasons:
                found |= np.isin(ids, self._faults_matching(word))
            matches &= found
        return ids[matches]

    def worst_first(self, ids: NDArray[np.int32], entrant: int, opponent: int | None) -> NDArray[np.int32]:
        """Those of `ids` that the entrant played, against `opponent` if one is given, by its rising score."""
        seated = self._plan.pairing_table[self._plan.pairing_of(ids)]
        own = seated == entrant
        if opponent is not None:
            is_opponent = seated == opponent
            own &= is_opponent.sum(axis=1, keepdims=True) > is_opponent  # it has some other seat
        values = np.reshape(self._values, (-1, seated.shape[1]))[np.searchsorted(self.ids, ids)]
        unknown_last = np.nan_to_num(values, nan=np.finfo(np.float64).max)
        least = np.where(own, unknown_last, np.inf).min(axis=1)
        return ids[np.argsort(least, kind="stable")[: own.any(axis=1).sum()]]

    def _faults_matching(self, word: str) -> list[int]:
        like = parse_id(word.removeprefix("like:")) if word.startswith("like:") else None
        if like is not None and like in self._faulted:
            return [id for id, (_, group) in self._faulted.items() if group is self._faulted[like][1]]
        return [id for id, (reason, _) in self._faulted.items() if word in reason]

    def _indexed(self, rows: Iterable[TimedRow]) -> Iterator[TimedRow]:
        codes = {kind: code for code, kind in enumerate(ENDINGS)}
        empty_seats = [None] * (seats := self._plan.settings.seats)
        for timed in rows:
            row = timed.row
            self._ids.append(row.id)
            self._endings.append(codes[row.ending])
            values = (*self.measure.of(row), *empty_seats)[:seats]
            self._values.extend([math.nan if value is None else value for value in values])
            self.steps += row.steps
            if row.fault is not None:
                group = self._fault_counter.add(row.id, row.fault)
                self._faulted[row.id] = row.fault.reason.casefold(), group
            yield timed
