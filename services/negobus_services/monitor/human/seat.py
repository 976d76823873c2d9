"""One negotiation from a person's seat. It holds only what the referee has sent to that seat."""

import time
from typing import Any

import numpy as np

from negobus.errors import InputError
from negobus.preferences.utility import Utility, shared_domain, shared_utility
from negobus.rules import turns
from negobus_schemas.play import Action, Anl2024View, Moved, UncertainView
from negobus_schemas.scenario import Additive, Curve, Outcome, Table
from negobus_schemas.seat import End, Move, Start, Turn
from negobus_services.runs.briefing import briefing_in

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
        self.turn: Turn | None = None
        """The turn that waits for the person."""
        self.move: Move | None = None
        self.end: End | None = None
        self.ready = False
        self.next_turn, self.changed_at = 0, time.monotonic()
        """The turn that follows the latest offer, and when that offer, or else the start, came."""
        self._offers: dict[int, dict[str, Any]] = {}
        self._asked_at = 0.0
        self._began_at: float | None = None
        """When the first turn began, on this machine's clock."""
        self._rejoined_after: float | None = None
        """The time of the last move in the history, until a turn comes."""
        for event in start.history:
            if isinstance(event, Moved) and event.outcome is not None:
                self._add_offer(turns.turn_number(event.step, event.seat), event.outcome)
                self._rejoined_after = event.at
        self._fixed = {
            "id": start.id,
            "seat": start.seat,
            "opponent": start.opponent,
            "briefing": briefing_in(start.params),
            "terms": start.terms,
            "issues": start.issues,
            "reservation": view.reservation,
            "discount": view.discount,
            "range": (self._own.minimum, self._own.maximum),
            "best": self.appraise(self._own.best),
        } | _preferences(self._own)

    def prompt(self, turn: Turn) -> None:
        """Put a turn to the person, unless it is a repeat of one that was put before."""
        if self.turn is None and (self.move is None or turn.turn > self.move.turn):
            self.turn, self._began_at = turn, time.monotonic() - turn.elapsed
            waited_from = turn.elapsed if self._rejoined_after is None else self._rejoined_after
            self._asked_at, self._rejoined_after = self._began_at + waited_from, None
            if turn.offer is not None:
                self._add_offer(turn.turn - 1, turn.offer)

    def play(self, number: int, action: Action, values: Outcome | None) -> Move:
        """Refuses a move that the referee would count as a fault, so that the person can try again."""
        turn = self.turn
        if turn is None or turn.turn != number or self.end is not None:
            raise InputError("It is not your turn.")
        if action == "accept" and turn.offer is None:
            raise InputError("There is no offer to accept yet.")
        outcome = None
        if action == "offer":
            self._add_offer(number, outcome := self._domain.outcome(values or ()))
        self.turn = None
        self.move = Move(turn.id, number, action, outcome, round(self._seconds_on_turn(), 3))
        return self.move

    def _seconds_on_turn(self) -> float:
        return max(0.0, time.monotonic() - self._asked_at)

    def appraise(self, values: Outcome) -> dict[str, Any]:
        outcome = self._domain.outcome(values)
        other = {} if self._other is None else {"opponent_worth": self._other(outcome)}
        return {"outcome": outcome, "worth": self._own(outcome)} | other

    def suggest(self, target: float) -> dict[str, Any]:
        """An outcome worth about `target`: of the nearest few, the best for the opponent if that is known."""
        if self._other is None:
            return self.appraise(self._own.at_least(target))
        return self.appraise(max(self._own.near(target, 8), key=self._other))

    def _own_next_turn(self) -> int:
        """The number of the person's turn that is waiting, or else of the one that will come next."""
        if self.turn is not None:
            return self.turn.turn
        upcoming = range(self.next_turn, self.next_turn + turns.SEATS)
        return next(number for number in upcoming if turns.step_and_seat(number)[1] == self.start.seat)

    def view(self) -> dict[str, Any]:
        """All that the page shows. `progress` is by the steps alone: the page adds the running clock."""
        terms, own = self.start.terms, self._own_next_turn()
        step, answered_in = turns.step_and_seat(own)[0], turns.step_and_seat(own + 1)[0]
        elapsed = None if self._began_at is None else time.monotonic() - self._began_at
        left = terms.turn_seconds - self._seconds_on_turn()
        return self._fixed | {
            "offers": list(self._offers.values())[-MOST_OFFERS_SHOWN:],
            "turn": None if self.end else self.turn,
            "last_action": self.move and self.move.action,
            "can_offer": own < turns.last_turn(terms),
            "progress": {
                "now": turns.progress(terms, step, 0),
                "answer": turns.progress(terms, answered_in, 0),
            },
            "elapsed": elapsed,
            "seconds_left": left if terms.seconds is None else min(left, terms.seconds - (elapsed or 0)),
            "end": self.end,
        }

    def _add_offer(self, number: int, outcome: Outcome) -> None:
        step, seat = turns.step_and_seat(number)
        self.next_turn, self.changed_at = number + 1, time.monotonic()
        self._offers[number] = {"step": step, "seat": seat} | self.appraise(outcome)


def _preferences(own: Utility) -> dict[str, Any]:
    """What each listed value is worth, how much each issue can change the whole, and where numbers are best."""
    if not isinstance(own.spec, Additive):
        return {}
    terms, ends = own.spec.terms, own.domain.encode([own.worst, own.best])
    return {
        "worths": [[t.weight * score for score in t.scores] if isinstance(t, Table) else None for t in terms],
        "stakes": [float(np.ptp(own.worth(issue, column))) for issue, column in enumerate(ends.T)],
        "better": [_better_end(term) if isinstance(term, Curve) else None for term in terms],
    }


def _better_end(curve: Curve) -> str | None:
    """None if the curve both rises and falls."""
    changes = np.diff([curve.weight * score for _, score in curve.points])
    return "higher" if (changes >= 0).all() else "lower" if (changes <= 0).all() else None
