"""Answers short turns. Most of a tournament's time is spent in this loop, so it makes few calls and few objects."""

from collections.abc import Iterator, Mapping
from time import perf_counter
from typing import Any, NamedTuple

from negobus.agent.base import Offer
from negobus.agent.open_seat import OpenSeat, current_seat
from negobus.errors import InputError
from negobus.rules.turns import SEATS
from negobus_schemas.seat import ShortOffer, Turn

PAUSE_SECONDS = 0.01


class Answered(NamedTuple):
    """A turn in which the agent took long, or did something other than make a bare offer."""

    game: OpenSeat
    turn: Turn
    reply: object
    think: float


class Raised(NamedTuple):
    game: OpenSeat
    error: BaseException


def answer(games: Mapping[str, OpenSeat], messages: list[Any], offers: list[ShortOffer]) -> Iterator[Any]:
    """Add to `offers` the answer to each short turn of a seat that `is_plain`, and yield all other messages.

    It also yields what the host must finish, and None every PAUSE_SECONDS, so that the host can send.
    """
    pause_at = perf_counter() + PAUSE_SECONDS
    for message in messages:
        if type(message) is not tuple:
            yield message
            continue
        id, number, offer, elapsed = message
        game = games.get(id)
        if game is None or not game.is_plain or number <= game.turn or (session := game.session) is None:
            yield message
            continue
        current_seat.set(game)
        game.turn, game.step = number, (step := number // SEATS)
        try:
            session.offers.append(outcome := session.numbering.outcomes[offer])
            turn = Turn(id, number, step, step / session.last_step, elapsed / 1e6, outcome)
            began = perf_counter()
            reply = session.agent.respond(turn)
            think = (ended := perf_counter()) - began
        except (Exception, SystemExit) as error:
            yield Raised(game, error)
            continue
        if type(reply) is not Offer or reply.text is not None or session.notes or think > session.short_think:
            yield Answered(game, turn, reply, think)
            continue
        try:
            game.reply = short = id, number, session.numbering.numbers[reply.outcome], int(think * 1e6)
        except (InputError, TypeError):  # it is illegal, or is a list or a dict
            yield Answered(game, turn, reply, think)
            continue
        session.offers.append(session.numbering.outcomes[short[2]])
        offers.append(short)
        if ended > pause_at:
            yield None
            pause_at = perf_counter() + PAUSE_SECONDS
