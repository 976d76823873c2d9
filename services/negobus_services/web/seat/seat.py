"""One negotiation from the seat of a person, or of the AGENT `http`.

It holds only what the referee has sent to that seat.
"""

import time
from collections.abc import Iterable
from itertools import count
from typing import Any, get_args

from negobus.errors import InputError
from negobus.preferences.utility import shared_domain
from negobus.rules.protocol import protocol_for
from negobus_schemas.limits import MAX_TEXT
from negobus_schemas.play import Action, Moved, OwnView, UncertainView
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Move, Start, Turn
from negobus_services.analysis.traces.moves import meaning_of
from negobus_services.runs.briefing import briefing_in
from negobus_services.web.seat.clock import GameClock
from negobus_services.web.seat.worths import Worths

MOST_OFFERS_SHOWN = 1_000
MOST_MOVES_SHOWN = 200


class SeatState:
    """`most_text` is the longest message that the person may send with a move: 0 in a run without text."""

    def __init__(self, start: Start, most_text: int = MAX_TEXT, clock: GameClock | None = None) -> None:
        view = start.view
        if isinstance(view, UncertainView):
            raise InputError("this seat does not play under uncertain rules")
        self.start, self.domain, self._most_text = start, shared_domain(start.issues), most_text
        self._worths = None if isinstance(view, OwnView) else Worths(self.domain, view)
        self.turn: Turn | None = None
        """The turn that waits for the person."""
        self.move: Move | None = None
        self.end: End | None = None
        self.ready = False
        self.next_turn = 0
        """The turn that follows the latest move."""
        self._protocol = protocol_for(start.terms, start.seats)
        self.clock = clock or GameClock()
        self._offers: list[dict[str, Any]] = []
        self._offered_in = 0
        """The turn of the latest offer."""
        self._moves: list[dict[str, Any]] = []
        self._asked_at = 0.0
        self._rejoined_after: float | None = None
        """After a rejoin, when the last move was made. The next turn's time counts from then, not from its arrival."""
        if history := [event for event in start.history if isinstance(event, Moved)]:
            self._add_moves(history)
            self._rejoined_after = history[-1].at
            self.clock.start(history[-1].at)
        self._fixed = {
            "id": start.id,
            "seat": start.seat,
            "seats": start.seats,
            "opener": self._protocol.place_of(0)[1],
            "opponent": start.opponent,
            "names": start.names,
            "most_text": most_text,
            "briefing": briefing_in(start.params),
            "terms": start.terms,
            "issues": start.issues,
            "own_turns": self._own_turns(),
        } | (self._worths.summary() if self._worths else {})

    def prompt(self, turn: Turn) -> None:
        """Put a turn to the person, unless it is a repeat of one that was put before."""
        if self.turn is None and (self.move is None or turn.turn > self.move.turn):
            self.turn = turn
            self.clock.set(turn.elapsed)
            waited_from = turn.elapsed if self._rejoined_after is None else self._rejoined_after
            self._asked_at, self._rejoined_after = time.monotonic() - (turn.elapsed - waited_from), None
            self._add_moves(self._protocol.moves_in(turn))

    def close(self, end: End) -> None:
        self.end = end
        if end.moves or end.text is not None:  # otherwise the ending says all that there is to show
            self._add_moves(self._protocol.closing_moves(end, self.start.seat))

    def play(self, number: int, action: Action, values: Outcome | None, text: str = "") -> Move:
        """Refuses a move that the referee would count as a fault, so that the person can try again."""
        turn = self.turn
        if turn is None or turn.turn != number or self.end is not None:
            raise InputError("It is not your turn.")
        if self._protocol.why_illegal(action):
            if action == "say":
                raise InputError("In this game a turn cannot hold only words.")
            is_own = self._protocol.offered_by == self.start.seat
            raise InputError(
                "You cannot accept your own offer." if is_own else "There is no offer to accept yet."
            )
        if text and not self._most_text:
            raise InputError("This game is played without messages.")
        if action == "say" and not text.strip():
            raise InputError("Write a message first.")
        if len(text) > self._most_text:
            raise InputError(f"A message may have {self._most_text:,} characters, not {len(text):,}.")
        outcome = self.domain.outcome(values or ()) if action == "offer" else None
        self._add_moves([Moved(turn.step, self.start.seat, action, outcome, turn.elapsed, 0.0, text or None)])
        self.turn = None
        self.move = Move(
            turn.id, number, action, outcome, round(self._seconds_on_turn(), 3), text=text or None
        )
        return self.move

    def legal_actions(self) -> list[Action]:
        if self.turn is None or self.end is not None:
            return []
        return [action for action in get_args(Action) if not self._protocol.why_illegal(action)]

    def _seconds_on_turn(self) -> float:
        return max(0.0, time.monotonic() - self._asked_at)

    def appraise(self, values: Outcome) -> dict[str, Any]:
        return self._known_worths().appraise(values)

    def suggest(self, target: float) -> dict[str, Any]:
        return self._known_worths().suggest(target)

    def _known_worths(self) -> Worths:
        if self._worths is None:
            raise InputError(
                "This seat is private, and was given no --profile: only you know its preferences."
            )
        return self._worths

    def _own_next_turn(self) -> int:
        """The number of the person's turn that is waiting, or else of the one that will come next."""
        if self.turn is not None:
            return self.turn.turn
        return next(
            turn for turn in count(self.next_turn) if self._protocol.place_of(turn)[1] == self.start.seat
        )

    def _own_turns(self) -> int | None:
        """How many turns the limits leave the person in all. None if only the clock limits play."""
        protocol = self._protocol
        step = protocol.place_of(protocol.last_turn)[0]
        return protocol.terms.steps and step + (protocol.turn_of(step, self.start.seat) <= protocol.last_turn)

    def _supported_in(self, consenting: set[int], turn: int) -> int | None:
        """The turn by which an offer has enough support if all agree from `turn` on. None if it cannot get that."""
        protocol, agreed = self._protocol, set(consenting)
        for number in range(turn, min(protocol.deal_turn(turn), protocol.last_turn) + 1):
            agreed.add(protocol.place_of(number)[1])
            if protocol.has_support(agreed):
                return number
        return None

    def view(self) -> dict[str, Any]:
        """All that the page shows. `progress` is by the steps alone: the page adds the running clock.

        `progress` is given for three turns: the seat's next (`now`), the one in which the standing offer could become
        a deal (`accepted`), and the one in which the seat's next offer could (`answer`).
        """
        terms, protocol, own = self.start.terms, self._protocol, self._own_next_turn()
        agreed_in = None if protocol.offer is None else self._supported_in(protocol.consenting, own)
        moments = {
            "now": own,
            "accepted": max(agreed_in or own, protocol.deal_turn(self._offered_in)),
            "answer": protocol.deal_turn(own),
        }
        own_moves = (move["action"] for move in reversed(self._moves) if move["seat"] == self.start.seat)
        elapsed = self.clock.elapsed
        left = terms.turn_seconds - self._seconds_on_turn()
        return self._fixed | {
            "offers": self._offers[-MOST_OFFERS_SHOWN:],
            "moves": self._moves[-MOST_MOVES_SHOWN:],
            "offered_by": protocol.offered_by,
            "turn": None if self.end else self.turn,
            "last_action": next(own_moves, None),
            "offers_made": protocol.offers_made,
            "is_voting": not protocol.may_propose(own),
            "can_offer": protocol.may_propose(own) and self._supported_in(set(), own) is not None,
            "can_agree": agreed_in is not None,
            "progress": {
                name: protocol.progress(min(number, protocol.last_turn), 0)
                for name, number in moments.items()
            },
            "elapsed": elapsed,
            "seconds_left": left if terms.seconds is None else min(left, terms.seconds - (elapsed or 0)),
            "end": self.end,
        }

    def _add_moves(self, moves: Iterable[Moved]) -> None:
        for move in moves:
            number = self._protocol.turn_of(move.step, move.seat)
            if number < self.next_turn:  # after a rejoin, a turn repeats the last moves of the history
                continue
            place, meaning = {"step": move.step, "seat": move.seat}, meaning_of(move, self._protocol)
            made = {"action": meaning, "outcome": move.outcome, "text": move.text}
            self._moves.append(place | made | {"turns_down": self._protocol.turns_down(move)})
            self._protocol.apply(move)
            self.next_turn = max(number + 1, self._protocol.turn)
            if meaning == "offer" and move.outcome is not None:
                self._offers.append(place | (self._worths.appraise(move.outcome) if self._worths else {}))
                self._offered_in = number
