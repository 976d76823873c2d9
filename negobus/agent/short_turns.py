"""A host's fast path for alternating offers between two seats: it answers short turns.

Most of a tournament's time is spent in the loop here, so it makes few calls and few objects.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import floor
from time import perf_counter
from typing import Any, NamedTuple

from negobus.agent.base import Offer
from negobus.agent.open_seat import OpenSeat, current_seat
from negobus.agent.session import Session
from negobus.errors import InputError
from negobus.preferences.domain import Domain
from negobus.rules.short_moves import numbering_of
from negobus.rules.turns import SEATS, opponent
from negobus_schemas.limits import MAX_SHORT
from negobus_schemas.play import Terms
from negobus_schemas.seat import ShortOffer, ShortTurn, Turn

PAUSE_SECONDS = 0.01


class ShortPlay:
    """What the loop needs to know of a negotiation's domain and terms. Seats share one, so it stays in the cache."""

    def __init__(self, domain: Domain, terms: Terms) -> None:
        numbering = numbering_of(domain)
        self.outcomes, self.numbers = numbering.outcomes, numbering.numbers
        self.last_step = (terms.steps or 1) - 1
        self.longest_think = min(terms.turn_seconds, MAX_SHORT / 1e6)


_shared_short_play = lru_cache(maxsize=64)(ShortPlay)


def short_play_for(seat: OpenSeat, session: Session) -> ShortPlay | None:
    """None unless the agent answers at once and asks nobody anything. The host then takes its turns in full."""
    asks = seat.is_async or session.agent.predictor or session.agent.utility_predictor
    if asks or (session.terms.steps or 1) == 1:
        return None
    return _shared_short_play(session.agent.domain, session.terms)


def in_full(session: Session, short: ShortTurn) -> Turn:
    """Raises an `InputError` if no outcome has the offer's number."""
    id, number, offer, elapsed = short
    step, at, outcome = number // SEATS, elapsed / 1e6, numbering_of(session.agent.domain).outcome(offer)
    return Turn(id, number, step, session.protocol.progress(number, at), at, outcome)


class Answered(NamedTuple):
    """A turn in which the agent took long, or did something other than make a bare offer."""

    seat: OpenSeat
    turn: Turn
    reply: object
    think: float


class Raised(NamedTuple):
    seat: OpenSeat
    error: BaseException


def answer(seats: Mapping[str, OpenSeat], messages: Iterable[Any], offers: list[ShortOffer]) -> Iterator[Any]:
    """Add to `offers` the answer to each short turn of a seat that has a `ShortPlay`, and yield all other messages.

    It also yields what the host must finish, and None every PAUSE_SECONDS, so that the host can send.
    """
    pause_at = perf_counter() + PAUSE_SECONDS
    for message in messages:
        if type(message) is not tuple:
            yield message
            continue
        id, number, offer, elapsed = message
        seat = seats.get(id)
        if (
            seat is None
            or (play := seat.short) is None
            or number <= seat.turn
            or not (session := seat.session)
        ):
            yield message
            continue
        current_seat.set(seat)
        seat.turn, seat.step = number, (step := number // SEATS)
        try:
            session.offers.append(outcome := play.outcomes[offer])
            if session.by_seat is not None:
                session.by_seat[opponent(session.seat)].append(outcome)
            turn = Turn(id, number, step, step / play.last_step, elapsed / 1e6, outcome)
            began = perf_counter()
            reply = session.agent.respond(turn)
            think = (ended := perf_counter()) - began
        except (Exception, SystemExit) as error:
            yield Raised(seat, error)
            continue
        if (
            type(reply) is not Offer
            or reply.text is not None
            or session.attached
            or think > play.longest_think
        ):
            yield Answered(seat, turn, reply, think)
            continue
        try:
            # With the seat's own id, and not the message's, a reply that is kept holds on to no new string.
            seat.reply = short = seat.id, number, play.numbers[reply.outcome], floor(think * 1e6)
        except (InputError, TypeError):  # it is illegal, or is a list or a dict
            yield Answered(seat, turn, reply, think)
            continue
        session.offers.append(outcome := play.outcomes[short[2]])
        if session.by_seat is not None:
            session.by_seat[session.seat].append(outcome)
        offers.append(short)
        if ended > pause_at:
            yield None
            pause_at = perf_counter() + PAUSE_SECONDS
