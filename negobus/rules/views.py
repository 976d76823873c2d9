"""All that a seat is told. Whatever the rules hide stays hidden because it is left out here."""

from collections.abc import Iterable, Sequence

from negobus.rules.negotiation import Negotiation
from negobus.rules.turns import progress, step_and_seat
from negobus_schemas.play import (
    Anl2024View,
    Asked,
    Ending,
    Event,
    Fault,
    Moved,
    PrivateView,
    Terms,
    UncertainView,
    View,
)
from negobus_schemas.requests import Seat
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Start, Turn


def start(id: str, game: Negotiation, seats: Sequence[Seat], seat: int, trace: Iterable[Event] = ()) -> Start:
    history = tuple(
        event
        for event in trace
        if isinstance(event, Moved) or (isinstance(event, Asked) and event.seat == seat)
    )
    own, other = seats[seat], seats[game.others(seat)[0]]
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
    return Turn(id, game.turn, game.step, progress(game.terms, game.step, at), at, game.offer)


def turn_at(id: str, terms: Terms, number: int, at: float, offer: Outcome | None) -> Turn:
    step, _ = step_and_seat(number)
    return Turn(id, number, step, progress(terms, step, at), at, offer)


def end(id: str, terms: Terms, ending: Ending, seat: int) -> End:
    hidden = ending.kind == "aborted" or RULE_SETS[terms.rules].hides_payoff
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
    if game.rule_set.shows_opponent:
        return Anl2024View(
            utility.spec, reservation, discount, game.parties[game.others(seat)[0]].utility.spec
        )
    return PrivateView(utility.spec, reservation, discount)
