"""Stacked alternating offers.

Seats move in order, once in each step. An offer replaces the standing one, and is agreed once every other seat has
accepted it. A turn that holds only words changes neither, and the offer's maker cannot accept it. Play also ends when
a seat walks away, or with the last turn.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import cast

from negobus.rules.protocol import Protocol
from negobus.rules.turns import SEATS, opponent
from negobus_schemas.play import Action, Moved, Terms
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Turn

_CLOSING_ACTIONS: dict[str, Action] = {"agreement": "accept", "walk_away": "walk_away"}


class AlternatingOffers(Protocol):
    """With two seats, a message gives the other's move only by its `offer` and `text`. With more, it lists `moves`."""

    __slots__ = ("_recent",)

    def __init__(self, terms: Terms, seats: int) -> None:
        super().__init__(terms, seats)
        self._recent: tuple[Moved, ...] = ()
        """The latest move of each seat but the one that moves next. It lacks the offers that `skip_to` passed over."""

    def place_of(self, turn: int) -> tuple[int, int]:
        return divmod(turn, self.seats)

    def turn_of(self, step: int, seat: int) -> int:
        return step * self.seats + seat

    def deal_turn(self, offered_in: int) -> int:
        return offered_in + self.seats - 1

    def may_propose(self, turn: int) -> bool:
        return True

    def has_support(self, consenting: set[int]) -> bool:
        return len(consenting) == self.seats

    def turns_down(self, move: Moved) -> bool:
        return move.action == "offer" and self.offer is not None

    def why_illegal(self, action: Action) -> str | None:
        if action == "accept" and self.offer is None:
            return "accepted in the opening turn, when no offer was standing"
        if action == "accept" and self.offered_by == self.to_move:
            return "accepted its own offer"
        return super().why_illegal(action)

    def apply(self, move: Moved, is_last: bool = False) -> None:
        if move.action == "offer":
            self._put_forward(move)
        elif move.action == "accept":
            self.consenting |= {move.seat, cast(int, self.offered_by)}
        self._recent = (*self._recent, move)[1 - self.seats :]
        if move.action == "accept" and self.has_support(self.consenting):
            self.ended = "agreement"
        elif is_last or self.turn == self.last_turn:
            self.ended = "deadline"
        elif move.action == "walk_away":
            self.ended = "walk_away"
        else:
            self._go_to(self.turn + 1)

    def skip_to(self, turn: int, standing: Outcome) -> None:
        """As `apply` for all moves before this turn, if they were offers with no text between two seats."""
        self._go_to(turn)
        self.offer, self.offered_by, self.offers_made = standing, opponent(self.to_move), turn
        self._recent = ()

    def turn_message(self, id: str, at: float) -> Turn:
        recent, share = self._recent, self.progress(self.turn, at)
        offer = None if self.offered_by == self.to_move else self.offer
        text = recent[-1].text if recent else None
        if self.seats > SEATS:
            return Turn(id, self.turn, self.step, share, at, offer, text, recent)
        return Turn(
            id, self.turn, self.step, share, at, offer, text, said=bool(recent) and recent[-1].action == "say"
        )

    def last_words(self, seat: int) -> tuple[str | None, tuple[Moved, ...]]:
        if seat == self.to_move:  # it made the last move, or was told of it in its turn
            return None, ()
        untold = tuple(takewhile(lambda move: move.seat != seat, reversed(self._recent)))[::-1]
        if not untold:
            return None, ()
        # With two seats, the kind of ending shows an accept or a walking away, and text alone shows the rest.
        last = untold[-1]
        is_listed = last.action == "offer" or (
            self.terms.talk and self.ended == "deadline" and last.action != "say"
        )
        return last.text, untold if self.seats > SEATS or is_listed else ()

    def moves_in(self, turn: Turn) -> Sequence[Moved]:
        if turn.said:
            return (Moved(*self.place_of(turn.turn - 1), "say", None, turn.elapsed, 0.0, turn.text),)
        if turn.moves or turn.offer is None:
            return turn.moves
        return (Moved(*self.place_of(turn.turn - 1), "offer", turn.offer, turn.elapsed, 0.0, turn.text),)

    def closing_moves(self, end: End, seat: int) -> Sequence[Moved]:
        if end.moves or self.ended or self.to_move == seat or self.seats > SEATS:
            return end.moves
        # Without talk, words before the deadline came with a walking away in the last turn.
        worded: Action = "say" if self.terms.talk else "walk_away"
        action = _CLOSING_ACTIONS.get(end.ending, None if end.text is None else worded)
        if action is None:
            return ()
        return (Moved(self.step, self.to_move, action, end.agreement, 0.0, 0.0, end.text),)
