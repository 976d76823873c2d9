"""The referee's fast path for alternating offers between two seats: it plays short offers.

Most of a tournament's time is spent in the loop here, so it makes few calls and few objects.
"""

from collections.abc import Iterator, Mapping
from math import floor
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.rules.alternating import AlternatingOffers
from negobus.rules.short_moves import OFFER, Rally, numbering_of
from negobus.rules.turns import SEATS
from negobus_schemas.limits import MAX_SHORT
from negobus_schemas.play import Terms
from negobus_schemas.presence import OWN_PROCESSES, SHORT_MOVES, Hello
from negobus_schemas.requests import Assign, Seat
from negobus_schemas.seat import Move, ShortOffer, ShortTurn, Turn
from negobus_schemas.topics import Peer
from negobus_services.referee.journal import Offered
from negobus_services.referee.negotiation import FIRST_RESEND, Effects, OpenNegotiation

IN_FULL = 16
"""Up to this many open negotiations use no short moves, so that a small run is easy to read on the wire."""

_HARMLESS: dict[type[Struct], set[str]] = {
    Assign: {"key", "seats", "terms", "scenario_id", "attempt", "grace", "drop_text", "show_text"}
    | {"replayable"},
    Terms: {"rules", "steps", "turn_seconds", "start_seconds"},
    Seat: {"agent", "seed", "params", "profile", "reservation", "ranking", "elicitation_cost", "user_seed"}
    | {"shown_as", "shared", "model", "memory", "fails_in_turn"},
}
"""The fields that make no difference to a bare offer. A new field turns the fast path off until it is listed here."""


def _other_fields(kind: type[Struct]) -> "tuple[attrgetter[Any], object]":
    """What reads the fields that are not harmless, and what it gives if all have their defaults."""
    others = [field for field in msgspec.structs.fields(kind) if field.name not in _HARMLESS[kind]]
    defaults = tuple(field.default for field in others)
    return attrgetter(*(field.name for field in others)), defaults if len(others) > 1 else defaults[0]


_OTHER_FIELDS = {kind: _other_fields(kind) for kind in _HARMLESS}


def _is_plain(part: Struct) -> bool:
    read, defaults = _OTHER_FIELDS[type(part)]
    return bool(read(part) == defaults)


def applies(negotiation: OpenNegotiation, present: Mapping[Peer, Hello], open_count: int) -> bool:
    """The one test of whether a negotiation uses short moves."""
    game, assign = negotiation.game, negotiation.assign
    hellos = [present.get(peer) for peer in (negotiation.requester, *negotiation.agents)]
    # Agents with a process for each negotiation keep few open, however large their run is.
    is_large = open_count > IN_FULL or any(hello and OWN_PROCESSES in hello.features for hello in hellos)
    return (
        is_large
        and type(game.protocol) is AlternatingOffers
        and game.seats == SEATS
        and not game.domain.continuous
        and game.domain.size <= MAX_SHORT
        and all(map(_is_plain, (assign, assign.terms, *assign.seats)))
        and all(hello and SHORT_MOVES in hello.features for hello in hellos)
    )


def next_turn(negotiation: OpenNegotiation, at: float) -> Turn | ShortTurn:
    """The turn that follows a move which was played in full. One that is repeated is never short."""
    turn = negotiation.game.protocol.turn_message(negotiation.id, at)
    numbering, microseconds = negotiation.trace.numbering, round(at * 1e6)
    if numbering is None or turn.text is not None or microseconds > MAX_SHORT:
        return negotiation.for_seat(negotiation.game.protocol.to_move, turn)
    return negotiation.id, turn.turn, numbering.numbers[turn.offer], microseconds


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
                if (rally := negotiation.rally) is None:
                    rally = negotiation.rally = Rally(negotiation.game)
                at = floor((now - negotiation.began) * 1e6)
                if (
                    turn == rally.turn < rally.last_turn
                    and negotiation.seats.get(agent) == turn % SEATS
                    and number < numbering.size
                    and at <= MAX_SHORT
                ):
                    if record is None:
                        out.records.append(record := Offered([], bytearray()))
                    record.ids.append(id)
                    record.offers += (packed := pack(turn, number, at, think))
                    negotiation.trace.offers += packed
                    negotiation.since, negotiation.resend_at = now, resend_at
                    rally.offered, rally.turn = number, (turn := turn + 1)
                    sends.append((negotiation.agents[turn % SEATS], (id, turn, number, at)))
                    continue
            message = _as_move(message, negotiation)
        record = None  # later offers are journalled after whatever this message brings about
        yield message


def _as_move(offer: ShortOffer, negotiation: OpenNegotiation | None) -> Move:
    id, turn, number, think = offer
    try:
        outcome = None if negotiation is None else numbering_of(negotiation.game.domain).outcome(number)
    except InputError:  # the rules call an offer with no outcome illegal
        outcome = None
    return Move(id, turn, "offer", outcome, think / 1e6)
