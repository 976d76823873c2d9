"""One of our agents beside its rivals, against strangers: opponents on which it was neither trained nor tuned.

The strangers take turns over the scenarios, since more scenarios narrow an interval faster than more opponents on
each. Our agent and each rival play the same negotiations, in both seats, and a scenario is one observation.
"""

from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.strength.games import Game, Games, described
from negobus import Scenario
from negobus_agents.loading import load_agent
from negobus_agents.versions import version_of
from negobus_schemas.play import Terms

STEPS = 100

Measure = Callable[[Scenario, Game, int], float]
"""A figure for one seat of a game."""


def advantage(scenario: Scenario, game: Game, seat: int) -> float:
    return game.advantages[seat]


def agreed(scenario: Scenario, game: Game, seat: int) -> float:
    return game.ending == "agreement"


class Comparison:
    """Each scenario is played against `each` of the strangers. The folder `work` keeps the games."""

    def __init__(
        self,
        work: Path,
        rules: str,
        agent: str,
        rivals: dict[str, str],
        strangers: dict[str, str],
        scenarios: Iterable[Scenario],
        each: int = 1,
    ) -> None:
        self.ours, self.rivals = version_of(load_agent(agent)), list(rivals)
        agents, in_turn = {self.ours: agent} | rivals | strangers, cycle(strangers)
        self._games = Games(work / f"{rules}.pickle", agents, Terms(rules, STEPS))
        self._meetings = [(scenario, list(islice(in_turn, each))) for scenario in scenarios]

    def play(self) -> None:
        """Play what has not been played, and say how many negotiations ended in a fault."""
        faults = {name: [] for name in (self.ours, *self.rivals)}
        for scenario, opponents in self._meetings:
            for name, found in faults.items():
                for opponent in opponents:
                    games = self._games.seated(name, opponent, scenario)
                    found += [opponent for game, _ in games if game.ending == "fault"]
        count = 2 * sum(len(opponents) for _, opponents in self._meetings)
        print(f"{len(self._meetings)} scenarios, and {count} negotiations of {STEPS} steps for each agent")
        for name, found in faults.items():
            print(f"{name}: {len(found)} ended in a fault of either side", *sorted(set(found)))

    def means(self, name: str, measure: Measure) -> np.ndarray:
        """The agent's mean in each scenario."""
        return np.array(
            [
                fmean(
                    measure(scenario, game, seat)
                    for opponent in opponents
                    for game, seat in self._games.seated(name, opponent, scenario)
                )
                for scenario, opponents in self._meetings
            ]
        )

    def show(self, measure: Measure) -> None:
        """Print each agent's mean, and our lead with its 95% interval, overall and against each stranger."""
        ours = self.means(self.ours, measure)
        print(f"\n{measure.__name__}\n| {self.ours} | {ours.mean():.3f} |")
        met = np.array(["/".join(opponents) for _, opponents in self._meetings])
        for rival in self.rivals:
            theirs = self.means(rival, measure)
            print(f"| {rival} | {theirs.mean():.3f} | {described(ours - theirs)} |")
            print("   ", ", ".join(f"{it} {(ours - theirs)[met == it].mean():+.3f}" for it in np.unique(met)))
