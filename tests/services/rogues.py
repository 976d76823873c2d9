"""Agents that misbehave, or that wait for the test. They run in processes of their own."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

from negobus import Accept, Agent, Offer
from negobus_agents.baselines.simple import Random


class Rogue(Random):
    """Plays at random, but does `deed` in its second turn: always, or where its seed is `only`."""

    def __init__(self, deed, only=None):
        self.deed, self.only = deed, only

    def respond(self, turn):
        if turn.step == 1 and self.only in (None, self.seed):
            print("up to no good")
            match self.deed:
                case "raise":
                    raise KeyError("no such plan")
                case "exit":
                    sys.exit(4)
                case "crash":
                    os._exit(9)
                case "sleep":
                    time.sleep(600)
                case "spin":
                    while True:
                        pass
                case "issue":
                    return Offer({"pension": "yes"})
                case "value":
                    return Offer(("a million", *self.utility.best[1:]))
                case "garbage":
                    return "let me think"
        move = super().respond(turn)
        return Offer(self.utility.best) if turn.step == 0 else move


class Dreamer(Agent):
    async def respond(self, turn):
        await asyncio.sleep(600)


class Eager(Agent):
    def respond(self, turn):
        return Accept()


class Witness(Agent):
    """Never yields, and prints each ending that it is told."""

    def respond(self, turn):
        return Offer(self.utility.best)

    def on_end(self, end):
        print("told", end.ending)


class Gated(Agent):
    """Offers at random for ten steps and then accepts. In step 5 it waits while `hold` exists, and says so."""

    def __init__(self, hold):
        self.hold = Path(hold)

    async def respond(self, turn):
        if turn.step == 5 and self.hold.exists():
            self.hold.with_suffix(".reached").touch()
            while self.hold.exists():
                await asyncio.sleep(0.01)
        return Accept() if turn.step == 10 else Offer(self.domain.sample(self.rng, 1)[0])

    def on_end(self, end):
        print("told", end.ending)


class Parent(Gated):
    def on_start(self):
        subprocess.Popen(["sleep", "600"])


class Plodder(Agent):
    """Takes 0.3 s over its one move."""

    def respond(self, turn):
        time.sleep(0.3)
        return Offer(self.utility.best)
