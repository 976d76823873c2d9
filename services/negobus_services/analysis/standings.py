"""What a run found: the leaderboard, the tables by opponent, scenario, role and position, and paired comparisons."""

from collections.abc import Iterable, Mapping
from itertools import combinations, groupby, product
from typing import Any

import numpy as np
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.utility import TOLERANCE
from negobus_schemas.scenario import Scenario
from negobus_services.analysis.folders import FolderMoments, folders_of
from negobus_services.analysis.forfeits import forfeited
from negobus_services.analysis.intervals import Moments, holm
from negobus_services.analysis.measures import Measure, fitted_to, measure_for, reads_shares, shared_unit
from negobus_services.analysis.selection import leaving_out, left_out_by, rows_without
from negobus_services.analysis.totals import sums as summed
from negobus_services.analysis.totals.ordering import in_scenario_order
from negobus_services.analysis.totals.roles import RoleScore, RoleScores
from negobus_services.analysis.totals.series import SeriesScores
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store, TimedRow
from negobus_services.runs.submitted import is_team

# The two means that are taken on each scenario.
_OF_ADVANTAGE, _OF_MEASURE = range(2)


class Standing(Struct, frozen=True):
    """An entrant's means. `mean` is that of `measure`, and `low` and `high` bound it. `faults` are its own.

    `model_accuracy` is over the negotiations in which it gave a model of its opponent, and None if it never did.
    Equal means share a `rank`. In a contest only the teams have one.
    Pay-offs and distances are in `unit`, here and in the other tables. They are None if the scenarios' units differ.
    They and `advantage` are over the negotiations in which they are known, and None if private seats leave none.
    """

    agent: str
    focus: bool
    advantage: float | None
    low: float | None
    high: float | None
    utility: float | None
    agreement_rate: float
    distance_to_pareto: float | None
    distance_to_nash: float | None
    faults: int
    think_seconds: float
    negotiations: int
    welfare: float | None
    measure: str
    mean: float
    model_accuracy: float | None = None
    rank: int | None = None
    unit: str | None = None


class Matchup(Struct, frozen=True):
    """An entrant's means in the negotiations in which one opponent had a seat."""

    agent: str
    opponent: str
    advantage: float | None
    low: float | None
    high: float | None
    opponent_advantage: float | None
    utility: float | None
    agreement_rate: float
    faults: int
    negotiations: int
    welfare: float | None
    measure: str
    mean: float
    unit: str | None = None


class ScenarioScore(Struct, frozen=True):
    """An entrant's means on one scenario."""

    scenario: str
    agent: str
    advantage: float | None
    utility: float | None
    agreement_rate: float
    faults: int
    negotiations: int
    welfare: float | None
    measure: str
    mean: float
    unit: str | None = None


class Position(Struct, frozen=True):
    """A point of a learning curve: an entrant's mean at one position in its series, counted from 0."""

    agent: str
    position: int
    low: float | None
    high: float | None
    series: int
    measure: str
    mean: float
    unit: str | None = None


class Comparison(Struct, frozen=True):
    """The lead of `agent` over `other`, paired by scenario. `distinct` says that the interval excludes 0.

    `p` is from the paired t-test, and `p_adjusted` has Holm's correction for all the run's comparisons.
    `scenarios` counts observations: a folder's pairs of profiles are one, and so is a series if memory is carried.
    """

    agent: str
    other: str
    difference: float
    low: float | None
    high: float | None
    distinct: bool
    scenarios: int
    p: float | None
    p_adjusted: float | None
    same_opponents: bool
    measure: str
    unit: str | None = None


class Standings:
    """The one place where entrants are ranked. The marks, the pages and the plots all take their order from here.

    It makes one pass over the rows, which must come in the order of their ids, and keeps no row of a round robin.
    `forfeits` holds the reason of each entrant that has forfeited, whose negotiations are left out.
    `series` is there if the run carries memory, or with `by_position`. It keeps each seat's scores.
    `unit` is the one that all the scenarios name, and `has_one_unit` is false if they count differently.
    """

    def __init__(
        self,
        plan: Plan,
        rows: Iterable[TimedRow],
        measure: Measure | None = None,
        by_position: bool = False,
        forfeits: Mapping[int, str] = {},
        by_role: bool = False,
    ) -> None:
        settings, count = plan.settings, len(plan.settings.entrants)
        self.plan, self.forfeits, self._seats = plan, forfeits, settings.seats
        self.measure = fitted_to(measure or measure_for(plan), plan.scenarios)
        self.unit, self.has_one_unit = shared_unit(plan.scenarios)
        self.observation = "series" if settings.carry_memory else "scenario"
        self._titles = [entrant.title for entrant in settings.entrants]
        self._focus = [settings.in_focus(entrant) for entrant in settings.entrants]
        self._sums = summed.Sums(plan, self.measure, keep=by_position or settings.carry_memory)
        self._totals = np.zeros((count, count, summed.SUMS))
        self._by_scenario = np.zeros((len(plan.scenarios), count, summed.SUMS))
        self.folders = folders_of(plan)
        shapes = (count, 2), (count, count, 2), (count, count)
        overall, against, leads = (FolderMoments(shape, self.folders) for shape in shapes)
        if by_position and settings.recorded:
            raise InputError("a recording has no series, and so no learning curves")
        rows = (timed for timed in leaving_out(plan, rows, forfeits) if timed.row.ending != "aborted")
        self._roles = RoleScores(plan, self.measure) if by_role else None
        if self._roles is not None:
            rows = self._roles.adding(rows)
        rows = in_scenario_order(plan, rows)
        for scenario, group in groupby(rows, lambda timed: plan.scenario_of(timed.row.id)):
            present = plan.entrants_on(scenario)
            pairs = np.ix_(present, present)
            self._by_scenario[scenario, present], sums = self._sums.of(group, present)
            self._totals[pairs] += sums
            means = summed.means(self._by_scenario[scenario, present])
            overall.add(scenario, means, present)
            against.add(scenario, summed.means(sums), pairs)
            leads.add(scenario, np.subtract.outer(means[:, _OF_MEASURE], means[:, _OF_MEASURE]), pairs)
        self._overall, self._against, self._leads = overall.finished(), against.finished(), leads.finished()
        self._own = self._by_scenario.sum(axis=0)
        self.stored = int(self._own[:, summed.OPENED].sum())
        self.held_up = int(self._own[:, summed.HELD_UP].sum())
        """The negotiations that lost much of their time limit to a busy machine."""
        self.negative_no_deals = int(self._own[:, summed.NEGATIVE_NO_DEAL].sum())
        self.series = self._by_series()
        self._ranks = self._rank()
        self._ranked = list(self._ranks)

    @classmethod
    def of(
        cls,
        store: Store,
        measure: str | None = None,
        without: Iterable[str] = (),
        by_position: bool = False,
        by_role: bool = False,
    ) -> "Standings":
        """`without` names entrants and scenarios whose negotiations are left out, as if they had never entered."""
        chosen = measure_for(store.plan, measure)
        without = [without] if isinstance(without, str) else list(without)
        absent, _ = left_out_by(store.plan, without)
        rows = rows_without(store.plan, store.timed_rows(shares=by_role or reads_shares(chosen)), without)
        return cls(store.plan, rows, chosen, by_position, forfeited(store, absent), by_role)

    @property
    def range(self) -> tuple[float, float]:
        """The measure's usual range, widened to hold every value of the run."""
        return self._sums.least, self._sums.most

    def scenario_means(self) -> Floats:
        """The measure's means, with a row for each scenario and a column for each entrant. NaN marks none."""
        return summed.means(self._by_scenario)[..., _OF_MEASURE]

    def leaderboard(self) -> list[Standing]:
        """Best first, with the focus agents above the rest."""
        lines = []
        for own in self._ranked:
            sums = self._own[own].tolist()
            lines.append(
                Standing(
                    agent=self._titles[own],
                    focus=self._focus[own],
                    rank=self._ranks[own],
                    distance_to_pareto=summed.mean(sums, summed.PARETO, summed.HAS_PARETO)
                    if self.has_one_unit
                    else None,
                    distance_to_nash=summed.mean(sums, summed.NASH, summed.HAS_NASH)
                    if self.has_one_unit
                    else None,
                    model_accuracy=summed.mean(sums, summed.TAU, summed.HAS_TAU),
                    think_seconds=sums[summed.THINK] / sums[summed.GAMES],
                    **self._estimates(self._overall, own),
                    **self._shared(sums),
                )
            )
        return lines

    def by_opponent(self) -> list[Matchup]:
        unranked = [index for index in range(len(self._titles)) if index not in self._ranked]
        return [
            Matchup(
                agent=self._titles[own],
                opponent=self._titles[other],
                opponent_advantage=_advantage(self._against, other, own),
                **self._estimates(self._against, own, other),
                **self._shared(self._totals[own, other].tolist()),
            )
            for own, other in product(self._ranked, self._ranked + unranked)
            if self._against.counts[own, other, _OF_MEASURE]
        ]

    def by_scenario(self) -> list[ScenarioScore]:
        lines = []
        for position, place in np.argwhere(self._by_scenario[:, self._ranked, summed.HAS_VALUE]).tolist():
            scenario, own = self.plan.scenarios[position], self._ranked[place]
            sums = self._by_scenario[position, own].tolist()
            lines.append(
                ScenarioScore(
                    scenario=scenario.name,
                    agent=self._titles[own],
                    advantage=summed.mean(sums, summed.ADVANTAGE, summed.HAS_ADVANTAGE),
                    mean=sums[summed.VALUE] / sums[summed.HAS_VALUE],
                    **self._shared(sums, scenario),
                )
            )
        return lines

    def by_role(self) -> list[RoleScore]:
        assert self._roles is not None
        return self._roles.lines(self._ranked, self._sums.least, self._sums.most)

    def by_position(self, width: int = 1) -> list[Position]:
        """The learning curves. Each line covers `width` positions, beginning with its `position`."""
        assert self.series is not None
        curve, lines = self.series.curve(width), []
        for own, stretch in product(self._ranked, range(curve.counts.shape[1])):
            mean, low, high, series = curve.interval((own, stretch, 0)).within(
                self._sums.least, self._sums.most
            )
            if series:
                who, name = self._titles[own], self.measure.name
                lines.append(Position(who, stretch * width, low, high, series, name, mean, self.unit))
        return lines

    def comparisons(self) -> list[Comparison]:
        """Each two entrants of one group, the higher in the leaderboard first. Opponents are not compared."""
        compared = [own for own in self._ranked if self._focus[own] or not self.plan.settings.opponents]
        pairs = [
            (own, other)
            for own, other in combinations(compared, 2)
            if self._focus[own] == self._focus[other] and self._leads.counts[own, other]
        ]
        ps = [self._leads.p_value(pair) for pair in pairs]
        met, width = (self._totals[..., summed.GAMES] > 0).tolist(), self._sums.most - self._sums.least
        lines = []
        for (own, other), p, adjusted in zip(pairs, ps, holm(ps), strict=True):
            lead = self._leads.interval((own, other)).within(-width, width)
            lines.append(
                Comparison(
                    *(self._titles[own], self._titles[other], lead.mean, lead.low, lead.high),
                    *(lead.excludes_zero, lead.scenarios, p, adjusted, met[own] == met[other]),
                    *(self.measure.name, self.unit),
                )
            )
        return lines

    def too_close(self) -> dict[str, list[str]]:
        """For each entrant in the leaderboard, those that it cannot be told apart from, best first."""
        close: dict[str, list[str]] = {self._titles[own]: [] for own in self._ranked}
        for lead in self.comparisons():
            if lead.low is not None and not lead.distinct:
                close[lead.agent].append(lead.other)
                close[lead.other].append(lead.agent)
        return close

    def without_model(self) -> dict[str, int]:
        """For each entrant that ever had no model accuracy, the number of negotiations in which it had none."""
        missing = (self._own[:, summed.GAMES] - self._own[:, summed.HAS_TAU]).tolist()
        return {title: int(count) for title, count in zip(self._titles, missing, strict=True) if count}

    def rests_on_the_field(self, lead: Comparison) -> bool:
        """Whether the lead may be owed to whom the two met.

        That is so if they met different third parties, or if the lead is reversed where they did not meet.
        """
        if lead.same_opponents:
            return False
        pair = own, other = [self._titles.index(title) for title in (lead.agent, lead.other)]
        met = np.delete(self._totals[pair, :, summed.GAMES] > 0, pair, axis=1)
        if (met[0] != met[1]).any():
            return True
        apart = self._own[pair] - self._totals[pair, [other, own]]
        if not apart[:, summed.HAS_VALUE].all():  # one of them never played without the other
            return False
        means = apart[:, summed.VALUE] / apart[:, summed.HAS_VALUE]
        return bool((means[0] - means[1]) * lead.difference < -TOLERANCE)

    def _rank(self) -> dict[int, int | None]:
        """The ranks of those who have a mean, in the leaderboard's order.

        Focus agents meet everyone and the rest meet only them, so each group is ranked by itself.
        """
        scored = np.flatnonzero(self._overall.counts[:, _OF_MEASURE]).tolist()
        merits = self._overall.means[:, _OF_MEASURE] * (-1 if self.measure.lower_is_better else 1)
        focus, teams = np.array(self._focus), np.fromiter(map(is_team, self.plan.settings.entrants), bool)
        competes = np.isin(np.arange(len(merits)), scored) & (teams | ~teams.any())
        ranks: dict[int, int | None] = {}
        for own in sorted(scored, key=lambda index: (not focus[index], -merits[index])):
            ahead = competes & (focus == focus[own]) & (merits > merits[own] + TOLERANCE)
            ranks[own] = 1 + int(ahead.sum()) if competes[own] else None
        return ranks

    def _by_series(self) -> SeriesScores | None:
        if not self._sums.kept:
            return None
        kept = np.hstack(self._sums.kept)
        series = SeriesScores(
            self.plan, kept[0].astype(np.int32), kept[1:].reshape(2, self._seats, kept.shape[1])
        )
        if self.plan.settings.carry_memory:
            self._overall, self._against, self._leads = series.overall(), series.against(), series.leads()
        return series

    def _estimates(self, moments: Moments, *cell: int) -> dict[str, Any]:
        mean, low, high, _ = moments.interval((*cell, _OF_MEASURE)).within(self._sums.least, self._sums.most)
        return {"advantage": _advantage(moments, *cell), "mean": mean, "low": low, "high": high}

    def _shared(self, sums: list[float], scenario: Scenario | None = None) -> dict[str, Any]:
        """The fields that every table of means has. The sums are of one `scenario`, or else of all."""
        unit, is_shared = (self.unit, self.has_one_unit) if scenario is None else shared_unit([scenario])
        return {
            "utility": summed.mean(sums, summed.UTILITY, summed.HAS_PAYOFF) if is_shared else None,
            "welfare": summed.mean(sums, summed.WELFARE, summed.HAS_WELFARE) if is_shared else None,
            "unit": unit,
            "agreement_rate": sums[summed.AGREED] / sums[summed.GAMES],
            "faults": int(sums[summed.FAULTS]),
            "negotiations": int(sums[summed.GAMES]),
            "measure": self.measure.name,
        }


def _advantage(moments: Moments, *cell: int) -> float | None:
    place = (*cell, _OF_ADVANTAGE)
    return moments.mean(place) if moments.counts[place] else None
