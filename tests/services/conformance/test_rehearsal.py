"""`check --submissions` fails a team only if the contest would make it forfeit."""

import asyncio
from itertools import count

import pytest

from negobus import Accept, Agent, Offer
from negobus.agent.garbage import GarbageCollection
from negobus.errors import InputError
from negobus_agents.python_classes import as_agent
from negobus_services.conformance import scenarios
from negobus_services.conformance.checks import CHECKS
from negobus_services.conformance.link import Failure
from negobus_services.conformance.rehearsal import Contest, Rehearsal
from negobus_services.runs.entrants import Entrant
from tests.harness import needs_negmas
from tests.services.conformance.without_broker import driver_for

WITH_A_REAL_ISSUE = scenarios.edge_cases(["additive"])["a real issue, whose values cannot be listed"]


class Sound(Agent):
    def respond(self, turn):
        if turn.offer is not None and turn.progress > 0.8 and self.utility(turn.offer) >= self.reservation:
            return Accept()
        return Offer(self.utility.best)


class NoRealIssues(Sound):
    def on_start(self):
        if any(isinstance(getattr(issue, "low", 0), float) for issue in self.domain.issues):
            raise ValueError("I list every outcome")


class NeverOpens(Sound):
    def respond(self, turn):
        return Offer(self.utility.best) if turn.offer else Accept()


class Peeks(Sound):
    def on_start(self):
        self.theirs = self.opponent_utility.best


class Informed(Peeks):
    rules = ("anl2024",)


@pytest.fixture(autouse=True)
def connected(monkeypatch):
    async def connects(driver):
        pass

    monkeypatch.setitem(CHECKS, "connects", connects)
    monkeypatch.setattr(GarbageCollection, "ended", lambda *_: None)  # slow in a process as large as this


async def rehearsed(agent, only=(), **terms):
    with driver_for(agent) as driver:
        return await Rehearsal(Entrant("submission:", "ann"), driver, Contest(steps=4, **terms)).result(only)


@pytest.mark.parametrize(
    ("agent", "terms", "result", "text"),
    [
        (NoRealIssues, {}, "passed", "with a real issue"),
        (NoRealIssues, {"scenarios": [WITH_A_REAL_ISSUE]}, "failed", "I list every outcome"),
        (NeverOpens, {}, "passed", "it faulted in 3 of 6 negotiations"),
        (Peeks, {}, "failed", "under private rules"),
        (Informed, {}, "passed", "it forfeits unless the contest has --rules anl2024"),
        (Informed, {"rules": "private"}, "failed", "cannot play under private rules"),
    ],
)
async def test_only_a_forfeit_fails_and_another_mistake_is_a_warning(agent, terms, result, text):
    found = await rehearsed(agent, **terms)
    assert found.result == result
    assert text in (found.problem or found.warnings[0])


@pytest.mark.parametrize(("agent", "terms"), [(Sound, {}), (Peeks, {"rules": "anl2024"})])
async def test_a_team_that_is_sound_under_the_contests_rules_gets_no_warning(agent, terms):
    found = await rehearsed(agent, **terms)
    assert (found.result, found.warnings) == ("passed", ())


async def test_one_mistake_gets_one_warning_and_hides_no_other():
    class Both(NoRealIssues):
        def respond(self, turn):
            if turn.offer is None:
                raise ValueError("I never open")
            return super().respond(turn)

    warnings = (await rehearsed(Both)).warnings
    assert [sum(text in each for each in warnings) for text in ("I never open", "I list every")] == [1, 1]


async def test_a_check_that_is_asked_for_by_name_must_be_passed():
    found = await rehearsed(NoRealIssues, ["legal-offers"])
    assert (found.result, found.check) == ("failed", "legal-offers")


async def test_the_advice_for_an_unusual_scenario_says_that_only_such_scenarios_fail():
    with driver_for(NoRealIssues) as driver, pytest.raises(Failure) as raised:
        await CHECKS["legal-offers"](driver)
    assert "if it is to play with a real issue" in raised.value.fix


async def test_time_in_which_the_machine_holds_the_agent_up_is_not_counted():
    def third_look():
        looks = count(1)
        return lambda: next(looks) == 3

    with driver_for(Sound) as driver:
        assert not await driver.link.until(third_look(), 0.01)
        driver.link.stack.held_up = lambda: {"ours": 60.0}
        assert await driver.link.until(third_look(), 0.01)


def test_unknown_rules_are_refused():
    with pytest.raises(InputError, match="--rules must be one of private"):
        Contest.named("secret", [], None)


async def test_a_negmas_negotiator_that_needs_its_opponents_utility_claims_no_third_seat():
    needs_negmas()
    from negmas.sao import AspirationNegotiator

    class League(AspirationNegotiator):
        negobus_rules = ("anl2024",)

    with driver_for(as_agent(League, "League")) as driver:
        await CHECKS["features"](driver)
        assert "multilateral" not in driver.link.hello.features


async def test_a_team_that_runs_out_of_time_twice_fails():
    class Silent(Sound):
        async def respond(self, turn):
            await asyncio.Event().wait()

    with driver_for(Silent) as driver:
        driver.turn_seconds = 0.01
        found = await Rehearsal(Entrant("submission:", "ann"), driver, Contest()).result(())
    assert (found.result, found.problem[:9]) == ("failed", "in seat 1")
    assert "raise --turn-seconds" in found.fix
