"""Finds out whether the opponent concedes in step with us and, while it does, gives it a new offer each turn."""

from negobus import Outcome, Utility

REPEATS = 3
"""Our first offers are all the same, to see whether the opponent concedes unprompted."""

MARGIN = 0.03
"""A new offer is meant to draw a concession, not to be accepted, so it stays this share of the opponent's range
under its lowest demand."""


class Reciprocity:
    """`answered` counts our new offers that drew a new one from the opponent, before the first that did not."""

    def __init__(self, own: Utility, opponent: Utility, reservation: float) -> None:
        self.answered = 0
        self._own, self._opponent = own, opponent
        self._position = len(own.sorted_outcomes) - 1
        self._lowest_position = own.sorted_outcomes.first_at_least(reservation)
        self._theirs: set[Outcome] = set()
        self._lowest_demand = opponent.maximum
        self._turns = 0
        self._in_step = True
        self._awaits_answer = False

    def next_offer(self, standing: Outcome | None) -> Outcome | None:
        """Our next best outcome that is not yet good enough for the opponent, or None to hold firm."""
        if not self._in_step:
            return None
        self._turns += 1
        if standing is None:  # words alone earn no new offer
            return None
        self._hear(standing)
        if not self._in_step or self._turns <= REPEATS:
            return None
        opponent, sorted_outcomes = self._opponent, self._own.sorted_outcomes
        tempting = self._lowest_demand - MARGIN * (opponent.maximum - opponent.minimum)
        while self._position > self._lowest_position:
            self._position -= 1
            if opponent(sorted_outcomes[self._position]) < tempting:
                self._awaits_answer = True
                return sorted_outcomes[self._position]
        self._in_step = False
        return None

    def _hear(self, offer: Outcome) -> None:
        is_new = offer not in self._theirs
        self._theirs.add(offer)
        self._lowest_demand = min(self._lowest_demand, self._opponent(offer))
        if self._awaits_answer:
            self.answered += is_new
            self._in_step = is_new
        elif len(self._theirs) > 2:  # one may answer our opening offer
            self._in_step = False
