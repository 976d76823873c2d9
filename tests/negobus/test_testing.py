import asyncio

import pytest

from negobus import Accept, Agent, InputError, Offer
from negobus.testing import Sparring
from negobus_agents.baselines.informed import NashSeeker
from negobus_agents.baselines.simple import Random
from negobus_agents.baselines.time_dependent import Linear
from tests.harness import json_lines
from tests.samples import pie


class Diarist(Agent):
    async def on_start(self):
        self.diary = ["start"]

    async def respond(self, turn):
        await asyncio.sleep(0)
        self.diary.append(turn.offer)
        return Offer({"share": 2})

    def on_end(self, end):
        self.diary.append((end.ending, end.payoff))


async def test_async_hooks_run_in_order_even_inside_an_event_loop():
    game = Sparring(Diarist, pie(), steps=3)
    game.offer([9])
    game.accept()
    assert game.agent.diary == ["start", (9,), ("agreement", 0.8)]
    assert game.agent.offers == [(9,), (2,)]


def test_in_seat_0_the_agent_has_opened():
    assert Sparring(Linear, pie(), seat=0).moves == [Offer((10,))]


def test_an_agents_exception_reaches_the_test():
    class Peeker(Agent):
        def respond(self, turn):
            return Offer(self.opponent_utility.best)

    with pytest.raises(InputError, match="--rules anl2024"):
        Sparring(Peeker, pie(), seat=0)


def test_an_illegal_move_is_a_fault():
    class Eager(Agent):
        def respond(self, turn):
            return Accept()

    assert "no offer was standing" in Sparring(Eager, pie(), seat=0).ending.fault.reason


def test_an_agent_is_refused_under_rules_that_it_cannot_play():
    with pytest.raises(InputError, match="anl2024"):
        Sparring(NashSeeker, pie())


def test_a_stored_trace_and_its_seed_reproduce_the_agents_moves(tmp_path):
    json_lines(
        "play", "hardliner", "random", "--scenario", "job_offer", "--steps", 9, "--seed", 3, "--out", tmp_path
    )
    trace = json_lines("trace", tmp_path, 0, "--all")
    game = Sparring(Random, "job_offer", steps=9, seed=trace[0]["seeds"][1])
    offers = [game.agent.domain.named(move.outcome) for move in game.replay(trace)]
    assert offers == [line["outcome"] for line in trace if line.get("seat") == 1 and line["type"] == "move"]
    assert len({str(offer) for offer in offers}) > 1


@pytest.mark.parametrize(("given", "steps"), [({}, 150), ({"steps": 100}, 100)])
def test_only_a_step_limit_that_was_not_given_gives_way_to_the_turns(given, steps):
    assert Sparring(Linear, "job_offer", turns=300, **given).agent.steps == steps
