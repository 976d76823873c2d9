"""Judges one team as a contest would. It fails only for what would make it forfeit, and the rest are warnings."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from itertools import product
from typing import Literal, NamedTuple, Self

from msgspec import Struct

from negobus.agent.terms import DEFAULT_STEPS
from negobus.errors import InputError
from negobus_schemas.play import Rules
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import Move
from negobus_services.conformance.checks import CHECKS, DONE_BY_THE_RELAY, advice, unusual_cases
from negobus_services.conformance.driver import CheckedMatch, Driver
from negobus_services.conformance.link import Failure, Forfeited, Skipped, Stalled, during
from negobus_services.contest.secrecy import FEWEST, draw_for
from negobus_services.playing.starting.declared import ScenarioSources
from negobus_services.playing.starting.scenario_sources import load_sources
from negobus_services.playing.tournament.roster import refuse_incompatible, utility_kinds
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.submitted import TEAM_TIMEOUTS

_FAULTS_IN_MOST = (
    "Mend the cause that it gives: a team that faults in most of its negotiations forfeits. "
    "If the contest has other --rules, --scenario or --steps than these, give them here too."
)
_OUT_OF_TIME = (
    f"A team forfeits if it runs out of time, or its process ends, in {TEAM_TIMEOUTS} negotiations. "
    "If it is only slow, make it quicker, or raise --turn-seconds or --start-seconds, here and in the contest."
)
_INCOMPATIBLE = (
    "In this contest the team would forfeit. Its hello must list the rules and utilities that are played."
)

_Trial = Callable[[], Awaitable[None]]


class Contest(NamedTuple):
    """What the teams will play. Without `rules`, each plays the first that it lists.

    Without `scenarios`, they play a few of the kind that the contest would draw.
    """

    rules: Rules | None = None
    scenarios: Sequence[Scenario] = ()
    steps: int = DEFAULT_STEPS

    @classmethod
    def named(cls, rules: str | None, folders: list[str], steps: int | None) -> Self:
        known = next((name for name in RULE_SETS if name == rules), None)
        if known != rules:
            raise InputError(f"--rules must be one of {', '.join(RULE_SETS)}, not {rules!r}")
        loaded = load_sources(ScenarioSources(scenarios=list(folders)), single=False) if folders else []
        return cls(known, loaded, steps or DEFAULT_STEPS)


class TeamResult(Struct, frozen=True):
    """`check` is the one that it failed. `warnings` are mistakes for which this contest would not make it forfeit."""

    agent: str
    result: Literal["passed", "failed"]
    check: str | None = None
    problem: str | None = None
    fix: str | None = None
    output: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Rehearsal:
    def __init__(self, entrant: Entrant, driver: Driver, contest: Contest) -> None:
        self._entrant, self._driver, self._contest = entrant, driver, contest
        self._other_rules: list[Rules] = []
        self._scenarios: Sequence[Scenario] = ()
        self._warnings: list[str] = []
        self._mistakes: set[str] = set()

    async def result(self, only: Collection[str]) -> TeamResult:
        """The team must pass the checks that are named in `only`, and is put to no others."""
        driver, title = self._driver, self._entrant.title
        trials: list[tuple[str, _Trial]] = [("connects", self._enter)]
        if only:
            trials += [(n, partial(CHECKS[n], driver)) for n in CHECKS if n in only and n != "connects"]
        else:
            trials.append(("both-seats", self._play_the_contest))
        for name, trial in trials:
            try:
                await trial()
                driver.link.output()
            except Skipped:
                continue
            except Failure as failure:
                fix, printed = advice(name, failure), driver.link.output()
                return TeamResult(title, "failed", name, str(failure), fix, printed)
        if not only:
            await self._look_for_other_mistakes()
        return TeamResult(title, "passed", warnings=tuple(self._warnings))

    async def _enter(self) -> None:
        driver, contest = self._driver, self._contest
        driver.only_rules = contest.rules
        await CHECKS["connects"](driver)
        if contest.rules is None:
            driver.only_rules, *self._other_rules = driver.rules
            if driver.only_rules != next(iter(RULE_SETS)):
                self._warnings.append(f"it forfeits unless the contest has --rules {driver.only_rules}")
        self._scenarios = contest.scenarios or draw_for(driver.rules[0], FEWEST, seed=0)
        try:
            kinds = utility_kinds(self._scenarios)
            refuse_incompatible(self._entrant, driver.link.hello, driver.rules[0], kinds)
        except InputError as error:
            raise Failure(str(error), _INCOMPATIBLE) from None

    async def _play_the_contest(self) -> None:
        """Fails by the contest's own rules: at a limit, after too many time-outs, or with faults in most games."""
        driver, games = self._driver, list(product(self._scenarios, (0, 1)))
        faults: list[Failure] = []
        for scenario, seat in games:
            try:
                with during(f"in seat {seat} of {scenario.name}, under {driver.rules[0]} rules"):
                    await self._play_against_boulware(driver.match(seat, scenario, steps=self._contest.steps))
            except Forfeited:
                raise
            except Failure as fault:
                faults.append(fault)
                if sum(isinstance(f, Stalled) for f in faults) == TEAM_TIMEOUTS:
                    raise Failure(str(fault), _OUT_OF_TIME) from None
                if 2 * len(faults) > len(games):
                    raise Failure(str(fault), _FAULTS_IN_MOST) from None
                if not isinstance(fault, Stalled):
                    driver.end_unfinished()
                elif not await driver.restart():
                    raise
        if faults:
            self._warn_once(faults[0], f"it faulted in {len(faults)} of {len(games)} negotiations: ")

    def _warn_once(self, failure: Failure, opening: str = "") -> None:
        """One mistake can fail every trial, and its repeats would bury the other warnings."""
        if failure.mistake not in self._mistakes:
            self._mistakes.add(failure.mistake)
            self._warnings.append(f"{opening}{failure}")

    async def _play_against_boulware(self, match: CheckedMatch) -> None:
        """The other checks' opponent offers at random, which trips up agents that a contest would not."""
        await self._driver.open(match)
        while match.game.ending is None:
            if match.game.to_move == match.seat:
                match.handle(await self._driver.take_turn(match))
            else:
                match.apply(match.game.to_move, _boulware_move(match))
        await self._driver.close(match)

    async def _look_for_other_mistakes(self) -> None:
        driver = self._driver
        done = ("connects", "both-seats", "legal-offers", *DONE_BY_THE_RELAY)
        trials: list[_Trial] = [partial(self._make_check, name) for name in CHECKS if name not in done]
        trials += [partial(self._play_under, rules) for rules in self._other_rules]
        for trial in (*trials, *unusual_cases(driver)):
            try:
                await trial()
            except Skipped:
                continue
            except Failure as failure:
                self._warn_once(failure)
                if isinstance(failure, Stalled):  # one that loops would be as slow in each later trial
                    return
                driver.end_unfinished()

    async def _make_check(self, name: str) -> None:
        with during(f"in the check {name}"):
            await CHECKS[name](self._driver)

    async def _play_under(self, rules: Rules) -> None:
        for seat in (0, 1):
            with during(f"under {rules} rules"):
                await self._driver.play_through(self._driver.match(seat, rules=rules))


def _boulware_move(match: CheckedMatch) -> Move:
    turn, party = match.turn_message(), match.game.parties[match.game.to_move]
    best = party.utility.maximum
    target = best - (best - party.reservation) * turn.progress**5
    if turn.offer is not None and party.utility(turn.offer) >= target:
        return Move(match.id, turn.turn, "accept")
    return Move(match.id, turn.turn, "offer", party.utility.at_least(target))
