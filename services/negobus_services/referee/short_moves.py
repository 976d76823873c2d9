"""Plays short offers. Most of a tournament's time is spent in this loop, so it makes few calls and few objects."""

from collections.abc import Iterator, Mapping
from typing import Any

from negobus.errors import InputError
from negobus.rules.short_moves import numbering_of
from negobus_schemas.limits import MAX_SHORT
from negobus_schemas.seat import Move, ShortOffer
from negobus_services.referee.journal import Offered
from negobus_services.referee.negotiation import FIRST_RESEND, Effects, OpenNegotiation
from negobus_services.referee.trace import pack_offer


def play(
    negotiations: Mapping[str, OpenNegotiation], agent: str, messages: list[Any], now: float, out: Effects
) -> Iterator[Any]:
    """Play each short offer that simply passes the turn on. Yield all other messages, a short one as a `Move`."""
    records, sends, resend_at = out.records, out.sends, now + FIRST_RESEND
    for message in messages:
        if type(message) is not tuple:
            yield message
            continue
        id, turn, number, think = message
        negotiation = negotiations.get(id)
        if negotiation is not None and (numbering := negotiation.trace.numbering) is not None:
            game, at = negotiation.game, int((now - negotiation.began) * 1e6)
            if (
                number < game.domain.size
                and at <= MAX_SHORT
                and game.counter(negotiation.seats.get(agent), turn, numbering.outcomes[number])
            ):
                negotiation.trace.offers += pack_offer(turn, number, at, think)
                negotiation.since, negotiation.resend_at = now, resend_at
                records.append(Offered(id, turn, number, at, think))
                sends.append((negotiation.agents[game.to_move], (id, turn + 1, number, at)))
                continue
        yield _as_move(message, negotiation)


def _as_move(offer: ShortOffer, negotiation: OpenNegotiation | None) -> Move:
    id, turn, number, think = offer
    try:
        outcome = None if negotiation is None else numbering_of(negotiation.game.domain).outcomes[number]
    except InputError:  # the rules call an offer with no outcome illegal
        outcome = None
    return Move(id, turn, "offer", outcome, think / 1e6)
