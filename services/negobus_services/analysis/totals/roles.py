"""Each entrant's means in each role. A role is a profile's name, so scenarios that share the name are pooled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from negobus_services.analysis.folders import folders_of, observations
from negobus_services.analysis.intervals import interval
from negobus_services.analysis.measures import Measure, shared_unit
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import TimedRow


class RoleScore(Struct, frozen=True):
    """An entrant's means in one role. `utility` is None if the role's scenarios count in different units."""

    role: str
    agent: str
    advantage: float | None
    low: float | None
    high: float | None
    surplus_share: float | None
    utility: float | None
    agreement_rate: float
    faults: int
    negotiations: int
    measure: str
    mean: float
    unit: str | None


_MEASURE, _ADVANTAGE, _SHARE, _UTILITY, _AGREED, _FAULTS = range(_KINDS := 6)


class RoleScores:
    def __init__(self, plan: Plan, measure: Measure) -> None:
        self._plan, self._measure, self._folders = plan, measure, folders_of(plan)
        self._sums: dict[tuple[str, int], dict[int, list[float]]] = defaultdict(dict)
        """By role and entrant, and then by scenario: the sum of each kind of value, followed by their counts."""

    def adding(self, rows: Iterable[TimedRow]) -> Iterator[TimedRow]:
        """Pass the rows on, and add up each."""
        for timed in rows:
            row = timed.row
            scenario, scores = self._plan.scenario_of(row.id), self._measure.of(row)
            shares = row.surplus_shares or [None] * len(scores)
            for seat, entrant in enumerate(self._plan.entrants_of(row.id)):
                sums = self._sums[row.profiles[seat], entrant].setdefault(scenario, [0.0] * 2 * _KINDS)
                faulted = row.fault is not None and row.fault.seat == seat
                own = scores[seat], row.advantages[seat], shares[seat], row.utilities[seat]
                for kind, value in enumerate((*own, row.ending == "agreement", faulted)):
                    if value is not None:
                        sums[kind] += value
                        sums[_KINDS + kind] += 1
            yield timed

    def lines(self, ranked: Sequence[int], least: float, most: float) -> list[RoleScore]:
        """Role by role, with the entrants in the order given. Intervals are cut to `least` and `most`."""
        roles = dict.fromkeys(role for role, _ in self._sums)
        played = ((role, own) for role in roles for own in ranked if (role, own) in self._sums)
        return [line for role, own in played if (line := self._line(role, own, least, most))]

    def _line(self, role: str, entrant: int, least: float, most: float) -> RoleScore | None:
        by_scenario, settings = self._sums[role, entrant], self._plan.settings
        sums, counts = np.array(list(by_scenario.values())).T.reshape(2, _KINDS, -1)
        with np.errstate(invalid="ignore"):
            means = sums / counts
        observed = observations(means[_MEASURE], self._folders[list(by_scenario)])
        score, share = interval(observed).within(least, most), interval(means[_SHARE])
        advantages, paid = means[_ADVANTAGE][counts[_ADVANTAGE] > 0], int(counts[_UTILITY].sum())
        if not score.scenarios:
            return None
        if settings.carry_memory:  # scenarios are then no independent observations
            score = score._replace(low=None, high=None)
        unit, is_shared = shared_unit(self._plan.scenarios[scenario] for scenario in by_scenario)
        totals, played = sums.sum(axis=1).tolist(), int(counts[_AGREED].sum())
        return RoleScore(
            role=role,
            agent=settings.entrants[entrant].title,
            advantage=float(advantages.mean()) if len(advantages) else None,
            low=score.low,
            high=score.high,
            surplus_share=share.mean if share.scenarios else None,
            utility=totals[_UTILITY] / paid if is_shared and paid else None,
            agreement_rate=totals[_AGREED] / played,
            faults=int(totals[_FAULTS]),
            negotiations=played,
            measure=self._measure.name,
            mean=score.mean,
            unit=unit,
        )
