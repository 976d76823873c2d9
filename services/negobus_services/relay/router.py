"""Decides where each message between a program and the bus goes. It does no I/O.

The program is told each `start`, `turn` and `end` once, and `Seating` answers the repeats.
"""

from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct

from negobus.agent.seating import Seating, TakenSeat
from negobus_schemas.limits import MAX_REASON
from negobus_schemas.seat import Done, Failed, ShortOffer
from negobus_schemas.topics import Peer

MAX_PREDICTIONS = 4_096
"""Unanswered requests to the predictor that are kept, to be sent again."""

Send = tuple[Peer, object]


class Header(Struct, gc=False):
    """What is read of a message. The rest passes through as it is, so new fields need no change here."""

    type: str
    id: str | None = None
    turn: Any = None
    think: object = UNSET
    report: object = False

    @property
    def opens(self) -> bool:
        return self.type in ("start", "short_start")

    @property
    def predicts(self) -> bool:
        return self.type in ("predict", "predict_reservation", "predict_utility")


_decode = msgspec.json.Decoder(Header | ShortOffer).decode


def read_header(message: bytes | Raw, short: str = "move") -> Header:
    """`short` is the type that a short message stands for: "turn" if it comes from a referee."""
    read = _decode(message)
    return read if isinstance(read, Header) else Header(short, read[0], read[1], read[3])


class _Open(TakenSeat):
    __slots__ = ("asked_at",)
    asked_at: float


class Router:
    """Callers take what has gathered in `lines`, for the program, and in `sends`, for the bus.

    They also keep `now` at the time in seconds.
    """

    def __init__(self) -> None:
        self.now = self._answered_at = 0.0
        self.lines: list[tuple[str | None, Raw]] = []
        """Each with the id that it names."""
        self.sends: list[Send] = []
        self._seating: Seating[_Open] = Seating(lambda to, message: self.sends.append((to, message)))
        self.open = self._seating.open
        self._predictor: Peer | None = None
        self._predictions: dict[str | None, Raw] = {}

    def from_referee(self, referee: Peer, header: Header, message: Raw) -> None:
        id, seating = header.id, self._seating
        if id is None or not (header.opens or header.type in ("turn", "end")):
            self.lines.append((id, message))
            return
        if header.opens:
            if is_new := seating.is_new_start(referee, id):
                self.open[id] = _Open(id, referee)
        elif header.type == "turn":
            is_new = seating.is_new_turn(referee, id, header.turn)
        else:
            is_new = seating.is_new_end(referee, id, bool(header.report))
        if is_new:
            self.open[id].asked_at = self.now
            self.lines.append((id, message))

    def from_program(self, header: Header, message: Raw) -> bool:
        """False if the message is about no open negotiation, and so has nowhere to go."""
        if header.predicts:
            if len(self._predictions) < MAX_PREDICTIONS:
                self._predictions[header.id] = message
            if self._predictor is not None:
                self.sends.append((self._predictor, message))
            return True
        seat = self.open.get(header.id or "")
        if seat is None:
            return False
        if header.type == "move" and header.think is UNSET:
            # The referee would count the way there and back, and the time in the program's queue. A run gives
            # agents that seem slow few negotiations at once.
            think = self.now - max(seat.asked_at, self._answered_at)
            message = Raw(b'%b,"think":%.6f}' % (bytes(message).rstrip()[:-1], think))
        self._answered_at = self.now
        if header.type in ("ready", "move", "failed"):
            self._seating.reply(seat, message, failed=header.type == "failed")
        elif header.type in ("done", "lost"):
            self._seating.leave(seat, message)
        else:
            self.sends.append((seat.referee, message))
        return True

    def waited(self, id: str) -> float:
        """The seconds for which the program has owed this negotiation an answer."""
        seat = self.open[id]
        return 0.0 if seat.reply is not None else self.now - seat.asked_at

    def unanswered(self) -> int:
        return sum([seat.reply is None for seat in self.open.values()])

    def from_predictor(self, header: Header, message: Raw) -> None:
        self._predictions.pop(header.id, None)
        self.lines.append((header.id, message))

    def use_predictor(self, predictor: Peer | None) -> None:
        """A predictor has come or gone. Ask this one all that is unanswered."""
        self._predictor = predictor
        if predictor is not None:
            self.sends += ((predictor, request) for request in self._predictions.values())

    def fail(self, id: str, reason: str) -> None:
        """Answer for a program that has ended, if the negotiation is waiting for it."""
        seat = self.open.get(id)
        if seat is not None and seat.ending:
            self._seating.leave(seat, Done(id))
        elif seat is not None and seat.reply is None:
            self._seating.reply(seat, Failed(id, reason[:MAX_REASON]), failed=True)
