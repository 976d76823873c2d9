"""The AGENT `http`: a program that asks for its turns, and answers them, by plain HTTP.

A request may come late or twice, and names nothing but a turn. So a caller's turns are numbered through all of its
negotiations, and no number is used twice. That also lets one simple loop play several negotiations at once.
"""

from collections import deque
from typing import Any

from negobus.agent.seating import BEFORE_TURNS
from negobus.errors import InputError
from negobus_schemas.limits import MAX_OPEN
from negobus_schemas.presence import GROUPS, OWN_PREFERENCES
from negobus_schemas.seat import Done, End, Ready, Start, Turn
from negobus_schemas.topics import Peer
from negobus_services.web.seat.plain_json import Choice, described, outcome_in
from negobus_services.web.seat.player import Player
from negobus_services.web.seat.seat import SeatState
from negobus_services.web.server import Refused

ENDINGS_KEPT = 256
AFTER_READ_SECONDS = 5.0
"""After a run the seat answers for this long after the last request, if its endings have been read."""
UNREAD_SECONDS = 30.0


class Caller(Player):
    """It can take a private seat with no `--profile`, since the program that calls may keep its own preferences."""

    features = (*Player.features, GROUPS, OWN_PREFERENCES)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._open: dict[str, SeatState] = {}
        self._ended: deque[SeatState] = deque(maxlen=ENDINGS_KEPT)
        self._unread: deque[SeatState] = deque(maxlen=ENDINGS_KEPT)
        self._turns: dict[int, SeatState] = {}
        """The turns that wait for the caller, by their numbers, oldest first."""
        self._last_number = -1
        self.called_at = 0.0
        self.waiting_requests = 0

    @property
    def is_up_to_date(self) -> bool:
        return not self._open and not self._unread

    def leaves_at(self, run_ended_at: float) -> float:
        if self._unread:
            return max(run_ended_at, self.called_at) + UNREAD_SECONDS
        return self.called_at + AFTER_READ_SECONDS

    def news(self, id: str | None = None) -> SeatState | None:
        """The negotiation that the caller should hear of now: one that has ended, or else one whose turn waits.

        No clock starts until the caller asks this, and has no ending to deal with first.
        """
        if id is not None:
            seat = self.negotiation(id)
            self._get_ready()
            return seat if seat.end or seat.turn else None
        if self._unread:
            return self._unread[0]
        self._get_ready()
        return next(iter(self._turns.values()), None) if self._has_more else self.negotiation_in_hand()

    def negotiation(self, id: str | None) -> SeatState:
        """The one with this id, or by default the one in hand."""
        if id is None:
            if (seat := self.negotiation_in_hand()) is None:
                raise Refused(409, "No negotiation has begun: GET waits for one.")
            return seat
        seat = self._open.get(id) or next((each for each in self._ended if each.start.id == id), None)
        if seat is None:
            raise Refused(404, f"This seat has no negotiation {id!r:.80}, or it ended long ago.")
        return seat

    def negotiation_in_hand(self) -> SeatState | None:
        """The one whose turn has waited longest, or else the oldest that is open, or else the last to end."""
        candidates = self._turns.values(), self._open.values(), reversed(self._ended)
        return next((seat for seats in candidates for seat in seats), None)

    def read(self, seat: SeatState | None) -> dict[str, Any]:
        """As `describe`, for an answer after which the caller is taken to know any ending in it."""
        if seat is not None and seat in self._unread:
            self._unread.remove(seat)
        return self.describe(seat)

    def describe(self, seat: SeatState | None) -> dict[str, Any]:
        number = next((number for number, waiting in self._turns.items() if waiting is seat), None)
        return described(seat, number) | {"more": self._has_more or bool(self._unread)}

    def play(self, choice: Choice) -> SeatState:
        """Whatever is refused changes nothing, and the turn can still be played."""
        seat = self._turns.get(choice.turn)
        if seat is None:
            raise Refused(409, self._why_not(choice.turn))
        if choice.id not in (None, seat.start.id):
            raise InputError(f"Turn {choice.turn} belongs to the negotiation {seat.start.id}.")
        assert seat.turn is not None
        move = seat.play(seat.turn.turn, choice.action, outcome_in(choice, seat), choice.text or "")
        del self._turns[choice.turn]
        self._seating.reply(self._seating.open[move.id], move)
        self.changed.fire()
        return seat

    @property
    def _has_more(self) -> bool:
        return self._played != self._games

    def _why_not(self, number: int) -> str:
        cause = "is over" if 0 <= number <= self._last_number else "has not been put to you"
        if self._turns:
            state = f"The turn that waits for you is {next(iter(self._turns))}."
        elif self._ended and not self._open:
            state = "The negotiation has ended, and GET says how."
        else:
            state = "It is not your turn, and GET waits for it."
        return f"Turn {number} {cause}, so nothing was played. {state}"

    def _handle(self, referee: Peer, message: object) -> None:
        seating = self._seating
        match message:
            case Start(id=id) if seating.is_new_start(referee, id):
                self._on_start(referee, message)
            case Turn(id=id) if seating.is_new_turn(referee, id, message.turn):
                self._last_number = max(self._last_number + 1, message.turn)
                self._turns[self._last_number] = self._open[id]
                self._open[id].prompt(message)
            case End(id=id) if seating.is_new_end(referee, id, report=False):
                self._on_end(message)
                seating.leave(seating.open[id], Done(id))
            case _:
                return
        self.changed.fire()

    def _on_start(self, referee: Peer, start: Start) -> None:
        # A negotiation that its referee has lost never ends, so the oldest makes room. A run opens only one at a time.
        if len(self._open) >= (MAX_OPEN if self._games is None else 1):
            oldest = next(iter(self._open))
            self._take_out(oldest)
            del self._seating.open[oldest]
        if (seat := self._sit_down(referee, start)) is not None:
            self.seat = self._open[start.id] = seat

    def _on_end(self, end: End) -> None:
        seat = self._take_out(end.id)
        if end.ending == "aborted" and self._games is not None:
            return  # the run plays it again
        seat.close(end)
        self._played += 1
        self._ended.append(seat)
        self._unread.append(seat)

    def _take_out(self, id: str) -> SeatState:
        seat = self._open.pop(id)
        self._turns = {number: each for number, each in self._turns.items() if each is not seat}
        return seat

    def _get_ready(self) -> None:
        for taken in self._seating.open.values():
            if taken.turn == BEFORE_TURNS and taken.reply is None:
                self._seating.reply(taken, Ready(taken.id))
