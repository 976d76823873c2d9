"""Negotiations played in this process, and kept in a file so that none is played twice."""

import contextlib
import pickle
import warnings
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from negobus import Domain, Scenario, Utility, run
from negobus.agent.match import Match
from negobus.preferences.accuracy import accuracy, league_scores
from negobus.preferences.scoring import advantage
from negobus_agents.loading import load_agent
from negobus_schemas.play import Terms
from negobus_schemas.requests import Seat
from negobus_services.analysis.intervals import interval

_load = cache(load_agent)
_predictor = cache(run.load_predictor)


class Game(NamedTuple):
    """Each pair has an item for each seat. `accuracies` holds the τ of the seat's model of the other."""

    offers: list
    ending: str
    advantages: tuple[float, float]
    accuracies: tuple[float | None, float | None]
    scores: tuple[float, float]


def utilities(scenario: Scenario) -> list[Utility]:
    domain = Domain(scenario.issues)
    return [Utility(domain, profile.utility) for profile in scenario.profiles[:2]]


def described(differences) -> str:
    """The mean of one difference for each scenario, with its 95% interval."""
    found = interval(differences)
    return f"{found.mean:+.3f} ({found.low:+.3f} to {found.high:+.3f})"


def play(agents, scenario: Scenario, terms: Terms, seed: int) -> Game:
    """`agents` has an AGENT for each seat. Seat 0 gets the scenario's first profile."""
    classes = dict(enumerate(map(_load, agents)))
    seats = [Seat(str(seat), 2 * seed + seat, user_seed=2 * seed + seat) for seat in range(2)]
    match = Match(scenario, seats, terms, classes, predictor=_predictor(), catch=True)
    with contextlib.redirect_stdout(None), warnings.catch_warnings(action="ignore"):
        ending, reports = match.play(), match.reports
    parties = match.game.parties
    gains = [
        advantage(paid, it.reservation, it.utility.maximum)
        for paid, it in zip(ending.payoffs, parties, strict=True)
    ]
    taus = [
        accuracy(report and report.model, other.utility)
        for report, other in zip(reports, parties[::-1], strict=True)
    ]
    offers = [event.outcome for event in match.trace if getattr(event, "action", None) == "offer"]
    return Game(offers, ending.kind, tuple(gains), tuple(taus), tuple(league_scores(gains, taus)))


class Games:
    """`agents` gives the AGENT for each name. Games are kept by name, so give a changed agent a new one."""

    def __init__(self, path: Path, agents: dict, terms: Terms):
        self._path, self._agents, self._terms, self._played = path, agents, terms, {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            while file.peek(1):
                self._played.update(pickle.load(file))

    def between(self, first: str, second: str, scenario: Scenario) -> Game:
        key = first, second, scenario.name, scenario.description
        if key not in self._played:
            seed = zlib.crc32(repr(key[2:]).encode())
            game = play([self._agents[first], self._agents[second]], scenario, self._terms, seed)
            self._played[key] = game
            with self._path.open("ab") as file:
                file.write(pickle.dumps({key: game}))
        return self._played[key]

    def seated(self, name: str, opponent: str, scenario: Scenario) -> list[tuple[Game, int]]:
        """The two games between these agents, each with the seat that `name` had."""
        return [(self.between(name, opponent, scenario), 0), (self.between(opponent, name, scenario), 1)]
