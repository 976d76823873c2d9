"""Each team's mark and rank, which are its mean and rank in the run's standings.

A fault scores as walking away does, and counts for both sides. A team that forfeits has no mark, and its
negotiations count for nobody, so the others get what they would have got if it had never entered.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from msgspec import Struct

from negobus_services.analysis.faults import commonest
from negobus_services.analysis.standings import Standing, Standings
from negobus_services.runs.rows import known
from negobus_services.runs.store import Store
from negobus_services.runs.submitted import FORFEIT, is_team


class Mark(Struct, frozen=True):
    """A line of marks.csv. `mark` is null for a team that has forfeited, which has the last rank.

    `low` and `high` bound the mark. `too_close_to` names the teams that this one cannot be told apart from.
    """

    agent: str
    rank: int
    status: Literal["ok", "faulted", "forfeited"]
    mark: float | None = None
    negotiations: int = 0
    deals: int = 0
    faults: int = 0
    reason: str | None = None
    low: float | None = None
    high: float | None = None
    too_close_to: tuple[str, ...] = ()


class Played(NamedTuple):
    """One negotiation, as one team's seat saw it. `fault` is the reason of its own fault."""

    id: int
    seat: int
    scenario: int
    opponents: tuple[int, ...]
    score: float
    deal: bool
    fault: str | None


class Marks:
    """`teams` lists positions among the run's entrants. In a run without submissions, each --agent is a team."""

    def __init__(self, store: Store) -> None:
        settings = store.settings
        self.titles = [entrant.title for entrant in settings.entrants]
        self.teams = [index for index, entrant in enumerate(settings.entrants) if is_team(entrant)] or [
            index for index, title in enumerate(self.titles) if title not in settings.opponents
        ]
        self.standings = Standings.of(store)
        self.forfeits = self.standings.forfeits
        self.played: defaultdict[int, list[Played]] = defaultdict(list)
        for entrant, played in _seats(store):
            self.played[entrant].append(played)

    def counted(self, team: int) -> list[Played]:
        """The negotiations that make the team's mark."""
        forfeited = self.forfeits.keys()
        return [played for played in self.played[team] if forfeited.isdisjoint((team, *played.opponents))]

    def table(self) -> dict[int, Mark]:
        """Each team's mark, best first."""
        teams = {self.titles[team]: team for team in self.teams}
        close = self.standings.too_close()
        marks = {
            teams[line.agent]: self._marked(
                teams[line.agent], line, filter(teams.__contains__, close[line.agent])
            )
            for line in self.standings.leaderboard()
            if line.agent in teams
        }
        rest = sorted(
            set(self.teams) - set(marks), key=lambda team: (team in self.forfeits, self.titles[team])
        )
        return marks | {team: self._unmarked(team, len(marks) + 1) for team in rest}

    def _marked(self, team: int, line: Standing, close: Iterable[str]) -> Mark:
        counted = self.counted(team)
        faults = [played.fault for played in counted if played.fault is not None]
        assert line.rank is not None
        return Mark(
            agent=line.agent,
            rank=line.rank,
            status="faulted" if faults else "ok",
            mark=line.mean,
            negotiations=len(counted),
            deals=sum(played.deal for played in counted),
            faults=len(faults),
            reason=commonest(faults) if faults else None,
            low=line.low,
            high=line.high,
            too_close_to=tuple(close),
        )

    def _unmarked(self, team: int, next_rank: int) -> Mark:
        if team not in self.forfeits:
            return Mark(self.titles[team], next_rank, "ok", reason="it met no opponent that counts")
        faults = sum(p.fault is not None and not p.fault.startswith(FORFEIT) for p in self.played[team])
        # The very last rank, however many forfeit: no team rises by taking another down with it.
        return Mark(
            self.titles[team], len(self.teams), "forfeited", faults=faults, reason=self.forfeits[team]
        )


def mean_score(negotiations: Iterable[Played]) -> float | None:
    """The mean of each scenario's mean."""
    by_scenario = defaultdict(list)
    for played in negotiations:
        by_scenario[played.scenario].append(played.score)
    return fmean(map(fmean, by_scenario.values())) if by_scenario else None


def _seats(store: Store) -> Iterator[tuple[int, Played]]:
    plan = store.plan
    for row in store.rows():
        entrants = plan.entrants_of(row.id)
        scenario = plan.scenario_of(row.id)
        deal = row.ending == "agreement"
        for seat, entrant in enumerate(entrants):
            fault = row.fault.reason if row.fault is not None and row.fault.seat == seat else None
            others = (*entrants[:seat], *entrants[seat + 1 :])
            score = (row.scores or known(row.advantages))[seat]
            yield entrant, Played(row.id, seat, scenario, others, score, deal, fault)
