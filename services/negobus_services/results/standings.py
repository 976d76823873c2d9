"""What a run found: the leaderboard, the tables by opponent and by scenario, and paired comparisons."""

from collections.abc import Iterable, Iterator
from itertools import combinations, groupby, islice, product

import numpy as np
from msgspec import Struct

from negobus.preferences.domain import Floats
from negobus.rules.turns import SEATS, opponent
from negobus_services.results.intervals import Moments
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store, TimedRow

CHUNK = 4096
# What is summed for each seat.
_GAMES, _ADVANTAGE, _UTILITY, _AGREED, _PARETO, _NASH, _HAS_NASH, _FAULTS, _THINK = range(_MEASURES := 9)


class Standing(Struct, frozen=True):
    """An entrant's means. `low` and `high` bound its advantage; `faults` counts its own."""

    agent: str
    focus: bool
    advantage: float
    low: float | None
    high: float | None
    utility: float
    agreement_rate: float
    distance_to_pareto: float
    distance_to_nash: float | None
    faults: int
    think_seconds: float
    negotiations: int


class Matchup(Struct, frozen=True):
    """An entrant's means against one opponent."""

    agent: str
    opponent: str
    advantage: float
    low: float | None
    high: float | None
    opponent_advantage: float
    utility: float
    agreement_rate: float
    faults: int
    negotiations: int


class ScenarioScore(Struct, frozen=True):
    """An entrant's means on one scenario."""

    scenario: str
    agent: str
    advantage: float
    utility: float
    agreement_rate: float
    faults: int
    negotiations: int


class Comparison(Struct, frozen=True):
    """The lead of `agent` over `other`, paired by scenario. `distinct` says that the interval excludes 0."""

    agent: str
    other: str
    difference: float
    low: float | None
    high: float | None
    distinct: bool
    scenarios: int


class Standings:
    """One pass over the rows, which must come in the order of their ids. No row is kept."""

    def __init__(self, plan: Plan, rows: Iterable[TimedRow]) -> None:
        self._plan = plan
        self._titles = [entrant.title for entrant in plan.settings.entrants]
        self._focus = [plan.settings.in_focus(entrant) for entrant in plan.settings.entrants]
        count = len(self._titles)
        self._totals = np.zeros((count, count, _MEASURES))
        self._by_scenario = np.zeros((len(plan.scenarios), count, _MEASURES))
        self._overall, self._against = Moments((count,)), Moments((count, count))
        self._leads = Moments((count, count))
        if plan.settings.games is not None:  # a list may come back to a scenario
            rows = sorted(rows, key=lambda timed: plan.scenario_of(timed.row.id))
        for scenario, group in groupby(rows, lambda timed: plan.scenario_of(timed.row.id)):
            sums = _sum_by_pair(plan, group)
            self._totals += sums
            self._by_scenario[scenario] = sums.sum(axis=1)
            advantages = _mean_advantage(self._by_scenario[scenario])
            self._overall.add(advantages)
            self._against.add(_mean_advantage(sums))
            self._leads.add(np.subtract.outer(advantages, advantages))
        self.stored = int(self._totals[..., _GAMES].sum()) // SEATS
        # Focus agents meet everyone and the rest meet only them, so each group is ranked by itself.
        self._ranked = sorted(
            np.flatnonzero(self._overall.counts).tolist(),
            key=lambda index: (not self._focus[index], -self._overall.mean((index,))),
        )

    @classmethod
    def of(cls, store: Store) -> "Standings":
        return cls(store.plan, store.timed_rows())

    def leaderboard(self) -> list[Standing]:
        """Best first, with the focus agents above the rest."""
        lines = []
        for index in self._ranked:
            sums = self._totals[index].sum(axis=0).tolist()
            games = sums[_GAMES]
            mean, low, high, _ = self._overall.interval((index,))
            lines.append(
                Standing(
                    self._titles[index],
                    self._focus[index],
                    mean,
                    low,
                    high,
                    sums[_UTILITY] / games,
                    sums[_AGREED] / games,
                    sums[_PARETO] / games,
                    sums[_NASH] / sums[_HAS_NASH] if sums[_HAS_NASH] else None,
                    int(sums[_FAULTS]),
                    sums[_THINK] / games,
                    int(games),
                )
            )
        return lines

    def by_opponent(self) -> list[Matchup]:
        lines = []
        for own, other in product(self._ranked, repeat=2):
            if self._against.counts[own, other]:
                mean, low, high, _ = self._against.interval((own, other))
                agent, opponent = self._titles[own], self._titles[other]
                theirs, basics = self._against.mean((other, own)), _basics(self._totals[own, other])
                lines.append(Matchup(agent, opponent, mean, low, high, theirs, *basics))
        return lines

    def by_scenario(self) -> list[ScenarioScore]:
        return [
            ScenarioScore(
                scenario.name, self._titles[own], float(_mean_advantage(sums[own])), *_basics(sums[own])
            )
            for scenario, sums in zip(self._plan.scenarios, self._by_scenario, strict=True)
            for own in self._ranked
            if sums[own, _GAMES]
        ]

    def comparisons(self) -> list[Comparison]:
        """Each two entrants that met the same field, the higher in the leaderboard first."""
        lines = []
        for own, other in combinations(self._ranked, 2):
            if self._focus[own] == self._focus[other] and self._leads.counts[own, other]:
                lead = self._leads.interval((own, other))
                names = self._titles[own], self._titles[other]
                lines.append(
                    Comparison(*names, lead.mean, lead.low, lead.high, lead.excludes_zero, lead.scenarios)
                )
        return lines


def _sum_by_pair(plan: Plan, rows: Iterator[TimedRow]) -> Floats:
    """The sum of each measure, for each entrant against each opponent."""
    count = len(plan.settings.entrants)
    sums = np.zeros((count, count, _MEASURES))
    while chunk := [_numbers(plan, timed) for timed in islice(rows, CHUNK)]:
        columns = np.array(chunk, dtype=np.float64).T
        entrants, advantages, utilities, think = columns[:8].reshape(4, 2, -1)
        agreed, pareto, nash, culprit = columns[8:]
        shared = agreed, pareto, np.nan_to_num(nash), ~np.isnan(nash)
        for seat in range(SEATS):
            measures = np.ones(len(chunk)), advantages[seat], utilities[seat], *shared, culprit == seat
            cells = entrants[seat].astype(np.intp), entrants[opponent(seat)].astype(np.intp)
            np.add.at(sums, cells, np.column_stack([*measures, think[seat]]))
    return sums


def _numbers(plan: Plan, timed: TimedRow) -> tuple[float | None, ...]:
    row, think = timed
    return (
        *plan.entrants_of(row.id),
        *row.advantages,
        *row.utilities,
        *think,
        row.ending == "agreement",
        row.distance_to_pareto,
        row.distance_to_nash,
        None if row.fault is None else row.fault.seat,
    )


def _mean_advantage(sums: Floats) -> Floats:
    """NaN where nothing was played."""
    with np.errstate(invalid="ignore"):
        return sums[..., _ADVANTAGE] / sums[..., _GAMES]


def _basics(sums: Floats) -> tuple[float, float, int, int]:
    games = int(sums[_GAMES])
    return float(sums[_UTILITY]) / games, float(sums[_AGREED]) / games, int(sums[_FAULTS]), games
