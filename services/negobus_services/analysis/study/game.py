"""A round robin as a game in which each side chooses an agent, and what the game's equilibrium says of each.

A leaderboard rewards beating the weak. An equilibrium is not changed by an agent that nobody would choose.
"""

import math
from functools import cached_property
from itertools import groupby, islice

import numpy as np
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.search import Indices
from negobus_services.analysis.folders import observations
from negobus_services.analysis.intervals import LEVEL, critical_t
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.study.solving import equilibria, regrets, replicator
from negobus_services.analysis.totals import sums as summed

MOST_AGENTS = 40
MOST_EQUILIBRIA = 10
RESAMPLES = 199
"""With this many resamples, the fifth lowest and the fifth highest bound a 95% interval."""
TIMES = np.geomspace(0.3, 1_000, 120)
"""The times at which the dynamics are sampled, for pay-offs that span 1. Shares change fastest at first."""
NEAR = 0.02
VISIBLE = 0.0005
"""A smaller weight is printed as 0."""


class Strategy(Struct, frozen=True):
    """An agent in the equilibrium that pays most: its weight, and how much less than the equilibrium it gets.

    `mean` is what it gets against that mixture, and `in_play` the share of resamples in which it has a weight.
    `weights` has its weight in each equilibrium that was found, that one first.
    """

    agent: str
    weight: float
    weight_low: float | None
    weight_high: float | None
    regret: float
    regret_low: float | None
    regret_high: float | None
    in_play: float | None
    weights: list[float]
    scenarios: int
    measure: str
    mean: float
    unit: str | None = None


class Payoffs(Struct, frozen=True):
    """An agent's mean against each agent, itself included."""

    agent: str
    against: dict[str, float]
    measure: str
    unit: str | None = None


class Game:
    """`scores` is indexed by scenario, agent and opponent. Of a measure in which less is better, it is the negative.

    Without `are_independent` the scenarios cannot be resampled, and there are no intervals.
    Scenarios that have the same number in `folders` are resampled together.
    """

    def __init__(
        self, agents: list[str], scores: Floats, are_independent: bool = True, folders: Indices | None = None
    ) -> None:
        self.agents, self.scores, self.payoffs = agents, scores, scores.mean(axis=0)
        self.times = TIMES / (np.ptp(self.payoffs) or 1.0)
        self._observed = scores if folders is None else observations(scores, folders)
        self._has_intervals = are_independent and len(self._observed) > 1

    @classmethod
    def of(cls, reading: Reading) -> "Game":
        """The agents are in the order of their names, so the order of their entry settles no tie."""
        plan, standings = reading.plan, reading.standings()
        _check_design(reading)
        titles = [entrant.title for entrant in plan.settings.entrants]
        agents = sorted(line.agent for line in standings.leaderboard())
        if len(agents) > MOST_AGENTS:
            raise InputError(
                f"an equilibrium is found for {MOST_AGENTS} agents at most, not {len(agents)}: "
                "leave some out with --without"
            )
        cells = np.ix_(*[np.array(list(map(titles.index, agents)), dtype=np.intp)] * 2)
        adder = summed.Sums(plan, standings.measure, keep=False)
        sums = np.zeros((len(plan.scenarios), len(agents), len(agents), 2))
        for scenario, rows in groupby(reading.rows(), lambda timed: plan.scenario_of(timed.row.id)):
            sums[scenario] += adder.of(rows, plan.entrants_on(scenario))[1][cells][
                ..., [summed.VALUE, summed.HAS_VALUE]
            ]
        is_whole = sums[..., 1].all(axis=(1, 2))
        whole = sums[is_whole]
        if not (agents and len(whole)):
            raise InputError(_why_incomplete(reading, agents, sums[..., 1].sum(axis=0)))
        if plan.settings.flat()["fixed_profiles"]:
            raise InputError(
                "a symmetric equilibrium needs each agent in both profiles: "
                "give the tournament's command again with --extend, and without --fixed-profiles"
            )
        scores = whole[..., 0] / whole[..., 1] * (-1 if standings.measure.lower_is_better else 1)
        return cls(agents, scores, not plan.settings.carry_memory, standings.folders[is_whole])

    @cached_property
    def _found(self) -> Floats:
        return np.array(list(islice(equilibria(self.payoffs), MOST_EQUILIBRIA)))

    @cached_property
    def equilibria(self) -> Floats:
        """A row of weights for each equilibrium, the best-paying first. Of near copies, one is kept."""
        is_alike = np.abs(self._found[:, None] - self._found).max(axis=2) < VISIBLE
        distinct: Floats = self._found[np.unique(is_alike.argmax(axis=1))]
        return distinct

    @property
    def may_have_more(self) -> bool:
        return len(self._found) == MOST_EQUILIBRIA

    def reached(self) -> int | None:
        """The row of `equilibria` at which the replicator dynamics arrive from equal shares, if they arrive at one."""
        gaps = np.abs(self.equilibria - replicator(self.payoffs[None], self.times)[0, :, -1]).max(axis=1)
        return int(gaps.argmin()) if gaps.min() < NEAR else None

    @cached_property
    def resampled(self) -> Floats:
        """Tables of pay-offs from scenarios that are drawn with replacement. The same run gives the same draws.

        With few scenarios such tables vary too little. Each is moved away from the true table by the factor that
        gives a mean the width of Student's interval.
        """
        count = len(self._observed)
        if not self._has_intervals:
            return self.scores[:0]
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        widening = math.sqrt(count / (count - 1)) * critical_t(LEVEL, count - 1) / critical_t(LEVEL, math.inf)
        moved: Floats = self.payoffs + widening * (
            np.tensordot(draws / count, self._observed, 1) - self.payoffs
        )
        return moved

    def strategies(self, measure: str, unit: str | None = None, sign: int = 1) -> list[Strategy]:
        """Those in play first, by weight, and then the rest by regret. `sign` turns scores back into the measure."""
        mixture, mixtures = self.equilibria[0], [next(equilibria(table)) for table in self.resampled]
        weights = with_bounds(mixture, np.array(mixtures))
        gaps = with_bounds(
            regrets(self.payoffs, mixture), np.array(list(map(regrets, self.resampled, mixtures)))
        )
        lines = [
            Strategy(
                agent=agent,
                **dict(zip(("weight", "weight_low", "weight_high"), weights[:, index].tolist(), strict=True)),
                **dict(zip(("regret", "regret_low", "regret_high"), gaps[:, index].tolist(), strict=True)),
                in_play=float(np.mean([other[index] > 0 for other in mixtures])) if mixtures else None,
                weights=self.equilibria[:, index].tolist(),
                scenarios=len(self._observed),
                measure=measure,
                mean=sign * float(self.payoffs[index] @ mixture),
                unit=unit,
            )
            for index, agent in enumerate(self.agents)
        ]
        return sorted(lines, key=lambda line: (line.regret, -line.weight))


def with_bounds(values: Floats, resampled: Floats) -> Floats:
    """The values, their lower bounds and their upper bounds, stacked. With no resamples the bounds are None."""
    if not len(resampled):
        return np.stack([values, *[np.full(values.shape, None)] * 2])
    ordered, outside = np.sort(resampled, axis=0), round((len(resampled) + 1) * (1 - LEVEL) / 2)
    return np.stack([values, np.minimum(values, ordered[outside - 1]), np.maximum(values, ordered[-outside])])


def _check_design(reading: Reading) -> None:
    settings = reading.plan.settings
    if settings.recorded or settings.single:
        raise InputError(
            "an equilibrium needs a tournament in which every agent meets every agent: "
            "play one with --self-play"
        )
    if settings.seats != 2:
        raise InputError(
            f"an equilibrium is found for negotiations of two seats, and this run has {settings.seats}"
        )


def _why_incomplete(reading: Reading, agents: list[str], counts: Floats) -> str:
    need, plan = "an equilibrium needs every agent's score against every agent, itself included", reading.plan
    titles = [entrant.title for entrant in plan.settings.entrants]
    planned = {(titles[first], titles[second]) for first, second in plan.pairings}
    missing = [(agents[one], agents[other]) for one, other in np.argwhere(counts == 0).tolist()]
    unplanned = [pair for pair in missing if planned.isdisjoint([pair, pair[::-1]])]
    if not unplanned:
        return f"{need}, and no scenario has them all for {reading.standings().measure.name}"
    if strangers := [pair for pair in unplanned if pair[0] != pair[1]]:
        return (
            f"{need}, but {' and '.join(strangers[0])} never meet: "
            "play a tournament with --self-play, and without --opponent or --focus"
        )
    return f"{need}: give the tournament's command again with --self-play --extend"
