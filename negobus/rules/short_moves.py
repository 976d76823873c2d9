"""Short moves: a turn and an offer as four values each, with the outcome given by its number.

Nearly all moves of a tournament are offers with no text, and the full messages cost several times what they do.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from negobus.errors import InputError
from negobus.preferences.domain import MEMO_SIZE, Domain
from negobus.rules.alternating import AlternatingOffers
from negobus.rules.negotiation import Negotiation
from negobus.rules.turns import SEATS
from negobus_schemas.play import Event, Moved
from negobus_schemas.requests import ShortOffers
from negobus_schemas.scenario import Outcome

OFFER = struct.Struct("<4I")
"""One of `ShortOffers.offers`."""

LISTED_AT_ONCE = 2_000
"""A space of up to this many outcomes is listed whole, since a list is quicker to read than a memo."""

Key = TypeVar("Key")
Found = TypeVar("Found")


class Memo(dict[Key, Found]):
    """Computes what it lacks. Looking up what it has calls no Python code."""

    def __init__(self, compute: Callable[[Key], Found]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Found:
        found = self._compute(key)
        if len(self) < MEMO_SIZE:
            self[key] = found
        return found


class Numbering:
    """Outcomes are numbered from 0 in the order of `Domain.at`. What has no counterpart raises an `InputError`."""

    def __init__(self, domain: Domain) -> None:
        self._domain, self.size = domain, domain.size
        self.outcomes: list[Outcome] | dict[int, Outcome] = Memo(self.outcome)
        """As `outcome`, for a number that is known to be in range."""
        self.numbers: dict[Any, int] = Memo(self._number)
        if self.size <= LISTED_AT_ONCE and not domain.continuous:
            self.outcomes = domain.listed()
            self.numbers.update(zip(self.outcomes, range(self.size), strict=True))

    def outcome(self, number: int) -> Outcome:
        if number >= self.size:
            raise InputError(f"there is no outcome number {number}")
        return self._domain.at(number)

    def _number(self, outcome: object) -> int:
        domain, number = self._domain, 0
        if type(outcome) is not tuple or domain.continuous:
            raise InputError("only a tuple of discrete values and whole numbers has a number")
        for axis, positions, value in zip(
            domain.axes, domain.positions, domain.outcome(outcome), strict=True
        ):
            number = number * len(axis) + (axis.index(value) if positions is None else positions[value])
        return number


@lru_cache(maxsize=64)
def numbering_of(domain: Domain) -> Numbering:
    return Numbering(domain)


class Rally:
    """A run of short offers that only pass the turn on. The rules are told of them once, when the run is over.

    Whoever plays an offer sets `offered` to its number and adds one to `turn`, which must stay within `last_turn`.
    """

    __slots__ = ("last_turn", "offered", "turn")

    def __init__(self, game: Negotiation) -> None:
        self.turn, self.offered = game.turn, -1
        is_open = game.ending is None and game.offer is not None
        self.last_turn = game.protocol.last_turn if is_open else 0

    def tell(self, game: Negotiation) -> None:
        if self.turn > game.turn:
            assert isinstance(game.protocol, AlternatingOffers)
            game.protocol.skip_to(self.turn, numbering_of(game.domain).outcomes[self.offered])


def whole_trace(others: list[Event], short: ShortOffers | None, domain: Domain) -> list[Event]:
    """The short offers, with the other events in their places among them."""
    if short is None:
        return others
    turns, numbers, at, think = np.frombuffer(short.offers, "<u4").reshape(-1, 4).T
    outcomes = map(numbering_of(domain).outcomes.__getitem__, numbers.tolist())
    steps, seats = (column.tolist() for column in np.divmod(turns, SEATS))
    times = (at / 1e6).tolist(), (think / 1e6).tolist()
    moves, done = list(map(Moved, steps, seats, repeat("offer"), outcomes, *times)), 0
    events: list[Event] = []
    for event, before in zip(others, short.before, strict=True):
        events += moves[done:before]
        events.append(event)
        done = before
    return events + moves[done:]
