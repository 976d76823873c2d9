"""One negotiation from a person's seat. It holds only what the referee has sent to that seat."""

import time
from typing import Any

import numpy as np

from negobus.errors import InputError
from negobus.preferences.utility import shared_domain, shared_utility
from negobus.rules.turns import step_and_seat, turn_number
from negobus_schemas.play import Action, Anl2024View, Moved, UncertainView
from negobus_schemas.scenario import Additive, Outcome, Table
from negobus_schemas.seat import End, Move, Start, Turn

MOST_OFFERS_SHOWN = 1_000


class SeatState:
    def __init__(self, start: Start) -> None:
        view = start.view
        if isinstance(view, UncertainView):
            raise InputError("a person does not play under uncertain rules")
        self.start, self._domain = start, shared_domain(start.issues)
        self._own = shared_utility(self._domain, view.utility)
        self._other = (
            shared_utility(self._domain, view.opponent_utility) if isinstance(view, Anl2024View) else None
        )
        self._offers = {
            turn_number(event.step, event.seat): event.outcome
            for event in start.history
            if isinstance(event, Moved) and event.outcome is not None
        }
        self.turn: Turn | None = None
        """The turn that waits for the person."""
        self.move: Move | None = None
        self.end: End | None = None
        self._asked_at = 0.0

    def prompt(self, turn: Turn) -> None:
        """Put a turn to the person, unless it is a repeat of one that was put before."""
        if self.turn is None and (self.move is None or turn.turn > self.move.turn):
            self.turn, self._asked_at = turn, time.monotonic()
            if turn.offer is not None:
                self._offers[turn.turn - 1] = turn.offer

    def play(self, number: int, action: Action, values: Outcome | None) -> Move:
        """Refuses a move that the referee would count as a fault, so that the person can try again."""
        turn = self.turn
        if turn is None or turn.turn != number or self.end is not None:
            raise InputError("It is not your turn.")
        if action == "accept" and turn.offer is None:
            raise InputError("There is no offer to accept yet.")
        outcome = None
        if action == "offer":
            outcome = self._offers[number] = self._domain.outcome(values or ())
        self.turn = None
        self.move = Move(turn.id, number, action, outcome, round(time.monotonic() - self._asked_at, 3))
        return self.move

    def appraise(self, values: Outcome) -> dict[str, Any]:
        outcome = self._domain.outcome(values)
        other = {} if self._other is None else {"opponent_worth": self._other(outcome)}
        return {"outcome": outcome, "worth": self._own(outcome)} | other

    def suggest(self, target: float) -> dict[str, Any]:
        """An outcome worth about `target`: of the nearest few, the best for the opponent if that is known."""
        if self._other is None:
            return self.appraise(self._own.at_least(target))
        return self.appraise(max(self._own.near(target, 8), key=self._other))

    def view(self) -> dict[str, Any]:
        start, turn, terms = self.start, self.turn, self.start.terms
        left = terms.turn_seconds if turn is None or not terms.seconds else terms.seconds - turn.elapsed
        return {
            "id": start.id,
            "seat": start.seat,
            "opponent": start.opponent,
            "terms": terms,
            "issues": start.issues,
            "reservation": start.view.reservation,
            "discount": start.view.discount,
            "range": (self._own.minimum, self._own.maximum),
            "best": self.appraise(self._own.best),
            "offers": [
                dict(zip(("step", "seat"), step_and_seat(number), strict=True)) | self.appraise(outcome)
                for number, outcome in sorted(self._offers.items())[-MOST_OFFERS_SHOWN:]
            ],
            "turn": None if self.end else turn,
            "seconds_left": min(left, terms.turn_seconds) - (time.monotonic() - self._asked_at),
            "end": self.end,
        } | self._preferences()

    def _preferences(self) -> dict[str, Any]:
        """What each listed value is worth, and how much each issue can change the whole."""
        spec = self._own.spec
        if not isinstance(spec, Additive):
            return {}
        worths = [
            [t.weight * score for score in t.scores] if isinstance(t, Table) else None for t in spec.terms
        ]
        ends = self._domain.encode([self._own.worst, self._own.best])
        stakes = [float(np.ptp(self._own.worth(issue, column))) for issue, column in enumerate(ends.T)]
        return {"worths": worths, "stakes": stakes}
