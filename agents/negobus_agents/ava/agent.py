"""Ava, improved."""

import numpy as np

from negobus import Accept, Agent, Move, Offer, Outcome, Turn, WalkAway
from negobus.estimation import Belief
from negobus_agents.ava.acceptance import accepts
from negobus_agents.ava.elicitation import best_question
from negobus_agents.ava.opponent import FrequencyModel
from negobus_agents.ava.prospects import survey
from negobus_agents.concession import concession_curve
from negobus_schemas.limits import MAX_QUESTIONS

SMOOTHING = 0.5
REPEAT = 0.1
"""How much an offer counts in the opponent model when it is made again."""

FADE = 0.5
STALENESS = 0.05
"""What a bid loses, in the opponent's estimated utility, each time that it is refused."""

SURVEYS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1.0)
"""The shares of its time at which it searches again, and weighs questions."""

ASK_FROM = 0.7
LEAST_GAIN = 0.001
HASTE = 2.0
WAITING = 0.5


class Ava(Agent):
    """Ava, improved: a Bayesian estimate of its user, questions that earn their fee, and a search for bids.

    It concedes towards the deal with the best expected gain, late if `e` is small. It asks its user at most
    `questions` questions.
    """

    def __init__(self, e: float = 0.1, questions: int = 30) -> None:
        self.e, self.questions = e, questions

    def on_start(self) -> None:
        self._belief: Belief | None = None
        self._believe()
        self.opponent = FrequencyModel(self.domain, SMOOTHING)
        self._received: dict[Outcome, None] = {}
        self._refused: dict[bytes, int] = {}
        self._questions_left = min(self.questions, MAX_QUESTIONS)
        self._surveys_due = list(SURVEYS)
        self._progress = self._pace = 0.0
        self._fallback = self.reservation
        self._survey()

    async def respond(self, turn: Turn) -> Move:
        if self.utility.maximum < self.reservation:
            return WalkAway()
        if turn.offer is not None:
            fresh = 1 - FADE * turn.progress
            self.opponent.observe(turn.offer, fresh * (REPEAT if turn.offer in self._received else 1.0))
            self._received[turn.offer] = None
        used, final = self._clock(turn)
        due = bool(self._surveys_due) and used >= self._surveys_due[0]
        if due or final:
            self._surveys_due = [share for share in self._surveys_due if share > used]
            await self._reconsider(turn, used)
        target = self._target(used, turn.progress)
        bid = self._bid(target, final)
        if turn.offer is not None:
            if final and self._last_word(turn):
                target = self.reservation
            if accepts(self.utility(turn.offer), target, self.utility(bid), self.reservation):
                return Accept()
        return Offer(bid)

    def _clock(self, turn: Turn) -> tuple[float, bool]:
        """The share used of the time that it gives itself, and whether this offer may be its last to count."""
        self._pace = max(turn.progress - self._progress, 0.8 * self._pace)
        self._progress = turn.progress
        final = self.steps is not None and turn.step + self.seat >= self.steps - 1
        if self.seconds is not None and turn.elapsed / self.seconds + max(0.02, 3 * self._pace) >= 1:
            final = True
        return 1.0 if final else min(1.0, turn.progress / self.discount**HASTE), final

    def _last_word(self, turn: Turn) -> bool:
        """Whether a counter-offer might come too late."""
        if self.steps is not None and turn.step + self.seat >= self.steps:
            return True
        return self.seconds is not None and turn.elapsed / self.seconds + max(0.01, 2 * self._pace) >= 1

    async def _reconsider(self, turn: Turn, used: float) -> None:
        self._survey(turn)
        while self._belief is not None and self._questions_left > 0 and used >= ASK_FROM:
            rows, _, _, chances = self._prospects
            question = best_question(self._belief, rows, chances, self._fallback, self.rng)
            least = LEAST_GAIN * (self.utility.maximum - self.utility.minimum)
            if question is None or question[1] * self.discount**turn.progress <= max(
                self.elicitation_cost, least
            ):
                return
            self._questions_left -= 1
            await self.ask_user(question[0])
            self._believe()
            self._survey(turn)

    def _believe(self) -> None:
        if self.ranking is not None:
            self._belief = Belief(self.domain, self.ranking)
            self.utility = self._belief.utility

    def _survey(self, turn: Turn | None = None) -> None:
        self._prospects = prospects = survey(self.utility, self.opponent, self._received, self.reservation)
        self._fallback = self.reservation
        if self.seat == 1 and turn is not None and turn.offer is not None:  # it can still take the last offer
            self._fallback = max(self.reservation, self.utility(turn.offer))
        self._aim = prospects.aim(self._fallback)
        self._keys = [row.tobytes() for row in prospects.rows]
        self._appeal = prospects.other - STALENESS * np.array(
            [self._refused.get(key, 0) for key in self._keys]
        )

    def _target(self, used: float, progress: float) -> float:
        aim = float(self._prospects.own[self._aim])
        target = concession_curve(used, self.utility.maximum, aim, self.e)
        return max(self.reservation, target * self.discount ** (WAITING * used * (1 - progress)))

    def _bid(self, target: float, final: bool) -> Outcome:
        index = (
            self._aim
            if final
            else int(np.where(self._prospects.own >= target, self._appeal, -np.inf).argmax())
        )
        self._appeal[index] -= STALENESS
        self._refused[self._keys[index]] = self._refused.get(self._keys[index], 0) + 1
        return self.domain.decode(self._prospects.rows[index])
