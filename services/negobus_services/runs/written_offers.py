"""Short offers as the JSON that a store keeps of them.

A large run stores each trace and never reads it, so making an object of every move would be a tenth of its work.
"""

import struct
from functools import lru_cache
from typing import cast

import msgspec

from negobus.preferences.domain import Domain
from negobus.preferences.utility import shared_domain
from negobus.rules.protocol import protocol_for
from negobus.rules.short_moves import OFFER, Memo, numbering_of
from negobus.rules.turns import SEATS
from negobus_schemas.play import Event, Terms
from negobus_schemas.requests import ShortOffers
from negobus_schemas.scenario import Scenario

_place_of = protocol_for(Terms(), SEATS).place_of
_OPENINGS = Memo[int, bytes](
    lambda turn: b'{"type":"move","step":%d,"seat":%d,"action":"offer"' % _place_of(turn)
)
_MOVE = b'%b,"outcome":%b,"at":%de-6,"think":%de-6},'
_FIELDS = 4


class WrittenOffers:
    """Stands in a trace's events for the offers of consecutive turns. It is good only for storing."""

    def __init__(self, packed: bytes, domain: Domain) -> None:
        fields = list(struct.unpack(f"<{len(packed) // OFFER.size * _FIELDS}I", packed))
        turns, numbers, _, thinks = (fields[field::_FIELDS] for field in range(_FIELDS))
        self.think = {
            _place_of(turn)[1]: sum(thinks[first::SEATS]) / 1e6 for first, turn in enumerate(turns[:SEATS])
        }
        """The seconds that each seat spent on them."""
        fields[0::_FIELDS] = map(_OPENINGS.__getitem__, turns)
        fields[1::_FIELDS] = map(_outcomes_of(domain).__getitem__, numbers)
        self.json = msgspec.Raw((_MOVE * len(turns) % tuple(fields)).removesuffix(b","))


def trace_to_store(others: list[Event], short: ShortOffers, scenario: Scenario) -> list[Event]:
    """As `whole_trace`, with `WrittenOffers` in place of each stretch of short offers."""
    events: list[Event | WrittenOffers] = []
    ends = [before * OFFER.size for before in short.before] + [len(short.offers)]
    for place, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if start < end:
            events.append(WrittenOffers(short.offers[start:end], shared_domain(scenario.issues)))
        events += others[place : place + 1]
    return cast(list[Event], events)


@lru_cache(maxsize=64)
def _outcomes_of(domain: Domain) -> Memo[int, bytes]:
    numbering = numbering_of(domain)
    return Memo(lambda number: msgspec.json.encode(numbering.outcome(number)))
