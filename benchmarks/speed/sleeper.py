"""The soak test's agent. It sleeps in each turn, so that a small run is still playing when a blow falls.

Its moves depend on all that it has heard, and on its memory, so one that is wrongly rebuilt plays otherwise.
"""

import os
import time

from negobus import Accept, Agent, Move, Offer, Say, Turn

SECONDS = float(os.environ.get("SOAK_SLEEP_SECONDS", 0))


class Sleeper(Agent):
    multilateral = True
    capacity = 8

    def on_start(self) -> None:
        self.heard = self.memory.get("heard", 0)

    def respond(self, turn: Turn) -> Move:
        time.sleep(SECONDS)
        self.heard += 1 + turn.said + sum(move.action == "say" for move in turn.moves)
        if self.terms.talk and self.rng.random() < 0.4:
            return Say(f"I have heard {self.heard} turns and {len(self.offers)} offers.")
        share = 1 - turn.progress / 2 - self.heard % 7 / 100
        target = max(self.reservation, self.utility.maximum * share)
        if turn.offer is not None and self.utility(turn.offer) >= target:
            return Accept()
        text = f"That makes {self.heard}." if self.terms.talk else None
        return Offer(self.utility.at_least(target), text)

    def on_end(self, end) -> None:
        self.memory["heard"] = self.heard
