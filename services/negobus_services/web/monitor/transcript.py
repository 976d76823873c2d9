"""The messages between a referee and its seats, rebuilt from the trace so that nothing has to copy them."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from negobus.rules import views
from negobus.rules.negotiation import Negotiation
from negobus.rules.protocol import protocol_for
from negobus_schemas.play import Asked, Dismissed, Ending, Estimated, Event, Moved, Noted, Prompted
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import Answer, Ask, Move, Ready, Rejected
from negobus_services.analysis.traces.moves import meaning_of, protocol_after
from negobus_services.web.monitor.record import NegotiationInfo


class Line(Struct, array_like=True, gc=False):
    """One message to or from `seat`. `worth` is its outcome's utility to each seat, where that is known."""

    kind: str
    seat: int
    step: int
    at: float
    body: Struct
    worth: list[float] | None = None


class MoveLine(Line):
    """A move, with what the protocol made of it, so that the page need not know the rules."""

    offered_by: int | None = None
    """The seat whose offer stands after the move."""
    turns_down: bool = False
    is_deal: bool = False
    meaning: str = ""
    """See `meaning_of`."""


class Transcript:
    """Call `opening`, then `lines` with the events in order, then `closing`."""

    def __init__(self, info: NegotiationInfo) -> None:
        self._id, self._private, terms = info.seated.id, info.private, info.seated.terms
        self._negotiation = Negotiation(*info.private, terms) if info.private else None
        self._utilities = info.known.utilities if info.known else None
        self._seats = len(info.seated.agents)
        self._protocol = protocol_for(terms, self._seats)
        self._started = False
        self._attached: dict[str, Any] = {}
        """The fields of the next move that the trace holds as events of their own."""
        self._played: list[Moved] = []
        self._held: list[Line] = []
        """Under a hidden deadline, the turn after a move waits here until something shows that play went on."""

    def opening(self) -> list[Line]:
        if self._negotiation is None or self._private is None:
            return []
        return [
            Line("start", seat, 0, 0.0, views.start(self._id, self._negotiation, self._private.seats, seat))
            for seat in range(self._seats)
        ]

    def lines(self, events: Iterable[Event]) -> list[Line]:
        lines: list[Line] = []
        for event in events:
            if not self._started and (event.at > 0 or isinstance(event, Moved)):
                lines += self._first_turn()
            if not isinstance(event, Dismissed):
                lines += self._held
                self._held = []
            place = event.seat, event.step, event.at
            match event:
                case Moved():
                    lines += self._move(event)
                case Estimated():
                    self._attached["estimate"] = event.low, event.point, event.high
                    self._attached["chances"] = event.chances
                    self._attached["information"] = event.information
                    self._attached["limit"] = event.limit
                case Noted():
                    self._attached["notes"] = event.notes
                case Asked():
                    answer = Answer(self._id, event.outcome, event.rank, event.fee)
                    lines.append(Line("question", *place, Ask(self._id, event.outcome)))
                    lines.append(Line("answer", *place, answer, self._worth(event.outcome)))
                case Prompted():  # it stays as the trace has it, since a voice's prompts never reach the seat
                    lines.append(Line("prompt", *place, event))
                case Dismissed():
                    lines.append(Line("rejection", *place, Rejected(event.reason, self._id)))
        return lines

    def closing(self, ending: Ending) -> list[Line]:
        lines = self._first_turn() if ending.steps and not self._started else []
        if self._held:
            self._protocol = protocol_after(self._protocol.terms, self._seats, self._played, ending)
            lines += [] if self._protocol.ended else self._held
        paid = ending if ending.payoffs else replace(ending, payoffs=(0.0,) * self._seats)
        for seat in range(self._seats):
            end = views.end_under(self._protocol, self._id, paid, seat)
            if not ending.payoffs:  # a spectator is told none
                end = replace(end, payoff=None)
            lines.append(Line("end", seat, max(0, ending.steps - 1), ending.at, end))
        return lines

    def _first_turn(self) -> list[Line]:
        self._started = True
        return [
            *(Line("ready", seat, 0, 0.0, Ready(self._id)) for seat in range(self._seats)),
            self._turn(0.0),
        ]

    def _move(self, moved: Moved) -> list[Line]:
        protocol, outcome = self._protocol, moved.outcome if moved.action == "offer" else None
        move = Move(
            self._id, protocol.turn, moved.action, outcome, moved.think, text=moved.text, **self._attached
        )
        self._attached = {}
        line = MoveLine(moved.action, moved.seat, moved.step, moved.at, move, self._worth(moved.outcome))
        line.turns_down, line.meaning = protocol.turns_down(moved), meaning_of(moved, protocol)
        protocol.apply(moved)
        line.offered_by, line.is_deal = protocol.offered_by, protocol.ended == "agreement"
        following = [] if protocol.ended else [self._turn(moved.at)]
        if protocol.terms.end_chance:
            self._played.append(moved)
            self._held, following = following, []
        return [line, *following]

    def _turn(self, at: float) -> Line:
        turn = self._protocol.turn_message(self._id, at)
        return Line("turn", self._protocol.to_move, turn.step, at, turn)

    def _worth(self, outcome: Outcome | None) -> list[float] | None:
        if outcome is None or self._utilities is None:
            return None
        return [utility(outcome) for utility in self._utilities]
