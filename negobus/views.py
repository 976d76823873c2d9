"""All that a seat is told. Whatever the rules hide stays hidden because it is left out here."""

from collections.abc import Iterable, Sequence

from negobus.rules import Negotiation, progress
from negobus_schemas.play import (
    Anl2024View,
    Asked,
    Event,
    Fault,
    Moved,
    PrivateView,
    Terms,
    UncertainView,
    View,
)
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Start, Turn


def start(id: str, game: Negotiation, seats: Sequence[Seat], seat: int, trace: Iterable[Event] = ()) -> Start:
    history = tuple(
        event
        for event in trace
        if isinstance(event, Moved) or (isinstance(event, Asked) and event.seat == seat)
    )
    own, other = seats[seat], seats[1 - seat]
    return Start(
        id,
        seat,
        own.seed,
        game.terms,
        game.domain.issues,
        _view(game, seat),
        own.params,
        other.shown_as,
        history,
    )


def turn(id: str, game: Negotiation, at: float) -> Turn:
    return turn_at(id, game.terms, game.turn, at, game.offer)


def turn_at(id: str, terms: Terms, number: int, at: float, offer: Outcome | None) -> Turn:
    step = number // 2
    return Turn(id, number, step, progress(terms, step, at), at, offer)


def end(id: str, game: Negotiation, seat: int) -> End:
    ending = game.ending
    assert ending is not None
    # Under `uncertain` rules the pay-off would give away a true utility.
    hidden = ending.kind == "aborted" or game.terms.rules == "uncertain"
    fault = ending.fault
    if fault is not None and fault.seat != seat:
        # The real reason may hold the opponent's name, or its secrets in an exception's text.
        fault = Fault(fault.seat, "the opponent faulted")
    return End(
        id, ending.kind, ending.agreement, ending.steps, None if hidden else ending.payoffs[seat], fault
    )


def _view(game: Negotiation, seat: int) -> View:
    utility, reservation, discount, user = game.parties[seat]
    if user is not None:
        return UncertainView(
            user.first_ranking, utility.minimum, utility.maximum, user.fee, reservation, discount
        )
    if game.terms.rules == "anl2024":
        return Anl2024View(utility.spec, reservation, discount, game.parties[1 - seat].utility.spec)
    return PrivateView(utility.spec, reservation, discount)
