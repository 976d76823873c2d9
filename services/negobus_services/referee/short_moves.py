"""Plays short offers. Most of a tournament's time is spent in this loop, so it makes few calls and few objects."""

from collections.abc import Iterator, Mapping
from typing import Any

from negobus.errors import InputError
from negobus.rules.short_moves import OFFER, numbering_of
from negobus_schemas.limits import MAX_SHORT
from negobus_schemas.seat import Move, ShortOffer
from negobus_services.referee.journal import Offered
from negobus_services.referee.negotiation import FIRST_RESEND, Effects, OpenNegotiation


def play(
    negotiations: Mapping[str, OpenNegotiation], agent: str, messages: list[Any], now: float, out: Effects
) -> Iterator[Any]:
    """Play each short offer that simply passes the turn on. Yield all other messages, a short one as a `Move`."""
    sends, resend_at, pack = out.sends, now + FIRST_RESEND, OFFER.pack
    record = None
    for message in messages:
        if type(message) is tuple:
            id, turn, number, think = message
            negotiation = negotiations.get(id)
            if negotiation is not None and (numbering := negotiation.trace.numbering) is not None:
                game, at = negotiation.game, int((now - negotiation.began) * 1e6)
                seat = negotiation.seats.get(agent)
                if (
                    number < numbering.size
                    and at <= MAX_SHORT
                    and game.counter(seat, turn, numbering.outcomes[number])
                ):
                    if record is None:
                        out.records.append(record := Offered([], bytearray()))
                    record.ids.append(id)
                    record.offers += (packed := pack(turn, number, at, think))
                    negotiation.trace.offers += packed
                    negotiation.since, negotiation.resend_at = now, resend_at
                    sends.append((negotiation.agents[game.to_move], (id, turn + 1, number, at)))
                    continue
            message = _as_move(message, negotiation)
        record = None  # later offers are journalled after whatever this message brings about
        yield message


def _as_move(offer: ShortOffer, negotiation: OpenNegotiation | None) -> Move:
    id, turn, number, think = offer
    try:
        outcome = None if negotiation is None else numbering_of(negotiation.game.domain).outcomes[number]
    except InputError:  # the rules call an offer with no outcome illegal
        outcome = None
    return Move(id, turn, "offer", outcome, think / 1e6)
