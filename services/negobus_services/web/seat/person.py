"""A person as an agent: an ordinary one on the wire, whose moves come from a page in a browser."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from negobus.agent.seating import BEFORE_TURNS
from negobus.errors import InputError
from negobus_schemas.play import Action
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import Done, End, Lost, Ready, Start, Turn
from negobus_schemas.topics import Peer
from negobus_services.web.seat.player import Player
from negobus_services.web.seat.seat import SeatState
from negobus_services.web.server import Refused

MOST_PAGES = 16
RELOAD_SECONDS = 2.0
"""A person counts as present for this long after their page closes, so that a reload does not show."""
HIDDEN_SECONDS = 10.0
"""The same for a hidden page, which looks in only every few seconds."""
AFTER_SEEN_SECONDS = 20.0
UNSEEN_SECONDS = 120.0


class Person(Player):
    """A page shows one negotiation at a time, which is `seat`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.ending_seen_at: float | None = None
        self._next: SeatState | None = None
        """The next negotiation, which waits until the person has read the ending of this one."""
        self._dismissed = self._replayed = False
        self._pages, self._visible_pages, self._present_until = 0, 0, 0.0

    @property
    def is_up_to_date(self) -> bool:
        return self.seat is None or self.seat.end is not None

    def leaves_at(self, run_ended_at: float) -> float:
        seen_at = self.ending_seen_at
        return run_ended_at + UNSEEN_SECONDS if seen_at is None else seen_at + AFTER_SEEN_SECONDS

    @property
    def present(self) -> bool:
        return self._visible_pages > 0 or time.monotonic() < self._present_until

    @property
    def _has_result(self) -> bool:
        return self.seat is not None and self.seat.end is not None and self.seat.end.ending != "aborted"

    @contextlib.contextmanager
    def page_open(self, hidden: bool) -> Iterator[None]:
        self._pages += 1
        self._visible_pages += not hidden
        try:
            self._get_ready()
            yield
        finally:
            self._pages -= 1
            self._visible_pages -= not hidden
            self._present_until = time.monotonic() + (HIDDEN_SECONDS if hidden else RELOAD_SECONDS)

    def check_room_for_page(self) -> None:
        if self._pages >= MOST_PAGES:
            raise Refused(429, f"This seat is open in {MOST_PAGES} pages: close some.")

    def events(self) -> Iterator[tuple[str, object]]:
        """What the page is sent after each change."""
        if self.seat is not None:
            place = {
                "game": self._played + (not self._has_result),
                "games": self._games,
                "last": self._played == self._games,
                "next": self._next is not None,
                "replayed": self._replayed,
            }
            yield "seat", self.seat.view() | place

    def seat_for(self, id: str) -> SeatState:
        if self.seat is None or self.seat.start.id != id:
            raise InputError("That negotiation is over.")
        return self.seat

    def play(self, id: str, turn: int, action: Action, outcome: Outcome | None, text: str = "") -> None:
        move = self.seat_for(id).play(turn, action, outcome, text)
        self._seating.reply(self._seating.open[id], move)
        self.changed.fire()

    def note_ending_seen(self) -> None:
        self.ending_seen_at = self.ending_seen_at or time.monotonic()

    def dismiss_ending(self) -> None:
        """Go on to the next negotiation: now if it is waiting, or else as soon as it comes."""
        self._dismissed = True
        if self._next is not None:
            self._take(self._next)

    def rejoin(self, referee: Peer, id: str) -> None:
        """Ask for a negotiation that began before this process did."""
        if self.seat is None or self.seat.start.id != id:
            self._send(referee, Lost(id))

    def _handle(self, referee: Peer, message: object) -> None:
        seating = self._seating
        match message:
            case Start(id=id) if id in seating.open and seating.open[id].turn == BEFORE_TURNS:
                # A restarted referee no longer knows who was ready.
                if self.seat and self.seat.start.id == id:
                    self.seat.ready = False
                    self._get_ready()
            case Start() if seating.is_new_start(referee, message.id):
                self._on_new_start(referee, message)
            case Turn() if seating.is_new_turn(referee, message.id, message.turn):
                self.seat_for(message.id).prompt(message)
                self.changed.fire()
            case Turn() if self.seat and self.seat.turn and self.seat.start.id == message.id:
                # This is a repeat, whose time may show that the referee has stopped its clock for a while.
                self.seat.clock.set(message.elapsed)
            case End() if seating.is_new_end(referee, message.id, report=False):
                self._on_end(message)

    def _on_end(self, end: End) -> None:
        if self._next is not None and self._next.start.id == end.id:
            self._take(self._next)  # it has ended before the person came to it
        if self.seat is not None and self.seat.start.id == end.id:
            self.seat.close(end)
            self._played += end.ending != "aborted"
            self.changed.fire()
        self._seating.leave(self._seating.open[end.id], Done(end.id))

    def _on_new_start(self, referee: Peer, start: Start) -> None:
        if (seat := self._sit_down(referee, start)) is None:
            return
        if self._dismissed or not self._has_result:
            self._take(seat)
        else:
            self._next = seat
            self.changed.fire()

    def _take(self, seat: SeatState) -> None:
        self._replayed = self.seat is not None and not self._has_result
        if self.seat is not None:  # it is still open only if its referee has lost it
            self._seating.open.pop(self.seat.start.id, None)
        self.seat, self._next, self._dismissed, self.ending_seen_at = seat, None, False, None
        self._get_ready()
        self.changed.fire()

    def _get_ready(self) -> None:
        """No clock starts until the person can see the page."""
        taken = self.seat and self._seating.open.get(self.seat.start.id)
        if self._visible_pages and self.seat and taken and taken.turn == BEFORE_TURNS:
            self.seat.ready = True
            self._seating.reply(taken, Ready(taken.id))
