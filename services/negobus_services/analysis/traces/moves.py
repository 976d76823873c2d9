"""What the moves of a negotiation meant under its protocol: which were votes, and who objected to the deal."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from negobus.rules.protocol import Protocol, protocol_for
from negobus_schemas.play import Ending, Event, Moved, Terms
from negobus_services.runs.plan import PlannedNegotiation


class LastOffer(NamedTuple):
    """Its number among the offers, counted from 1, and the seats that turned it down."""

    number: int
    objectors: list[int]


def protocol_of(planned: PlannedNegotiation) -> Protocol:
    return protocol_for(planned.terms, len(planned.seats))


def vote_of(protocol: Protocol, event: Event) -> str | None:
    """The vote, "yes" or "no", of a move in a turn that can only answer a proposal. Any state of play will do."""
    if not (isinstance(event, Moved) and protocol.is_vote(event)):
        return None
    return "yes" if event.action == "accept" else "no"


def meaning_of(move: Moved, protocol: Protocol) -> str:
    """For pages, which know no rules: the move's action or, if it is a vote, "vote_yes" or "vote_no"."""
    return f"vote_{vote}" if (vote := vote_of(protocol, move)) else move.action


def is_proposal(protocol: Protocol, move: Moved) -> bool:
    """Whether it is an offer that was put to the others. A voter's counter-offer is only a no."""
    return move.action == "offer" and not protocol.is_vote(move)


def last_offer(planned: PlannedNegotiation, events: Iterable[Event]) -> LastOffer:
    protocol, objectors = protocol_of(planned), list[int]()
    for move in events:
        if isinstance(move, Moved):
            if is_proposal(protocol, move):
                objectors = []
            elif protocol.turns_down(move):
                objectors.append(move.seat)
            protocol.apply(move)
    return LastOffer(protocol.offers_made, objectors)


def protocol_after(terms: Terms, seats: int, moves: Sequence[Moved], ending: Ending) -> Protocol:
    """The state at the ending. Only the ending shows that a hidden deadline followed the last move."""
    by_clock = terms.seconds is not None and ending.at >= terms.seconds
    by_move = ending.kind == "agreement" or (ending.kind == "deadline" and not by_clock)
    protocol = protocol_for(terms, seats)
    for number, move in enumerate(moves, 1):
        protocol.apply(move, is_last=by_move and number == len(moves))
    return protocol
