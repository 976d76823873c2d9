"""Ava, improved."""

from collections import Counter

import numpy as np

from negobus import Accept, Agent, Move, Offer, Outcome, Turn, WalkAway
from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.estimation import Belief
from negobus_agents.ava.acceptance import accepts
from negobus_agents.ava.elicitation import best_question
from negobus_agents.ava.opponent import FrequencyModel
from negobus_agents.ava.prospects import survey
from negobus_agents.ava.timing import Timing
from negobus_agents.parts.concession import concession_curve
from negobus_schemas.limits import MAX_QUESTIONS

REPEAT = 0.1
FADE = 0.5
"""In the opponent model, an offer made again counts for `REPEAT`, and one made at the deadline for `FADE` less."""

STALENESS = 0.05
"""What a bid loses, in the opponent's estimated utility, each time that it is refused."""

SURVEYS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1.0)
"""The shares of its time at which it searches again."""

ASK_FROM = 0.7
"""Until this share of its time it bids close to its best, and knows too little of the opponent to ask well."""

LEAST_GAIN = 0.001
"""A question's value is not measured more finely than this share of the range of utilities."""

IMPATIENCE = 0.5
"""Under a discount, the target is eased by this power of what waiting for the deadline would cost."""


class Ava(Agent):
    """Ava, improved: a Bayesian estimate of its user, questions that earn their fee, and a search for bids.

    It concedes towards the deal with the best expected gain, late if `e` is small. It asks its user at most
    `questions` questions.
    """

    _floor: float
    _fallback: float

    def __init__(self, e: float = 0.1, questions: int = 30) -> None:
        if not isinstance(e, int | float) or not e > 0:
            raise InputError(f"e must be a number above 0, not {e!r}")
        if not isinstance(questions, int) or questions < 0:
            raise InputError(f"questions must be a whole number from 0, not {questions!r}")
        self.e, self.questions = e, questions

    def on_start(self) -> None:
        self._belief: Belief | None = None
        self._believe()
        self.opponent = FrequencyModel(self.domain)
        self._timing = Timing(self)
        self._received: dict[Outcome, None] = {}
        self._refusals: Counter[bytes] = Counter()
        self._last_offers: set[bytes] = set()
        self._questions_left = min(self.questions, MAX_QUESTIONS)
        self._surveyed_at = 0.0
        self._survey(None)

    async def respond(self, turn: Turn) -> Move:
        if self.utility.maximum < self.reservation:
            return WalkAway()
        offer = turn.offer
        if offer is not None:
            self.opponent.observe(
                offer, (1 - FADE * turn.progress) * (REPEAT if offer in self._received else 1)
            )
            self._received[offer] = None
            self._floor = max(self._floor, self.utility(offer))
        now = self._timing.at(turn)
        if now.last_word and offer is not None:
            while await self._ask(turn, self.domain.encode([offer]), np.ones(1), self.reservation):
                pass
            if self.utility(offer) >= self.reservation:
                return Accept()
        if now.last_offer or any(self._surveyed_at < share <= now.used for share in SURVEYS):
            self._surveyed_at = now.used
            self._survey(offer)
            while now.used >= ASK_FROM and not now.last_word:
                if not await self._ask(turn, self._prospects.rows, self._prospects.chances, self._fallback):
                    break
                self._survey(offer)
        target = self._target(now.used, turn.progress)
        bid = self._bid(target, now.last_offer)
        if offer is not None and accepts(self.utility(offer), target, self.utility(bid), self.reservation):
            return Accept()
        if now.used == 1 and target * self.discount ** (1 - turn.progress) < self.reservation >= self._floor:
            # Nothing worth having was offered, and waiting only shrinks the reservation value.
            return WalkAway()
        return Offer(bid)

    async def _ask(self, turn: Turn, rows: Floats, chances: Floats, fallback: float) -> bool:
        """Ask the best question about the choice among these rows, if it is worth its fee."""
        if self._belief is None or self._questions_left <= 0:
            return False
        question = best_question(self._belief, rows, chances, fallback, self.rng)
        price = max(self.elicitation_cost, LEAST_GAIN * (self.utility.maximum - self.utility.minimum))
        if question is None or question[1] * self.discount**turn.progress <= price:
            return False
        self._questions_left -= 1
        await self.ask_user(question[0])
        self._believe()
        return True

    def _believe(self) -> None:
        if self.ranking is not None:
            self._belief = Belief(self.domain, self.ranking)
            self.utility = self._belief.utility

    def _survey(self, offer: Outcome | None) -> None:
        self._prospects = prospects = survey(self.utility, self.opponent, self._received, self.reservation)
        self._floor = prospects.floor
        self._fallback = self.reservation
        if self.seat == 1 and offer is not None:  # the second seat can still take the opponent's last offer
            self._fallback = max(self.reservation, self.utility(offer))
        self._keys = [row.tobytes() for row in prospects.rows]
        if self._last_offers:  # against a clock there may be time for several
            prospects.chances[[key in self._last_offers for key in self._keys]] *= 0.1
        self._aim = prospects.aim(self._fallback)
        self._appeal = prospects.other - STALENESS * np.array(
            [self._refusals.get(key, 0) for key in self._keys]
        )

    def _target(self, used: float, progress: float) -> float:
        target = concession_curve(used, self.utility.maximum, float(self._prospects.own[self._aim]), self.e)
        eased: float = target * self.discount ** (IMPATIENCE * used * (1 - progress))
        return max(self._floor, eased)

    def _bid(self, target: float, last: bool) -> Outcome:
        """What the opponent should like best among the outcomes that meet the target."""
        if last:
            index = self._aim
            self._last_offers.add(self._keys[index])
        else:
            index = int(np.where(self._prospects.own >= target, self._appeal, -np.inf).argmax())
        self._appeal[index] -= STALENESS
        self._refusals[self._keys[index]] += 1
        return self.domain.decode(self._prospects.rows[index])
