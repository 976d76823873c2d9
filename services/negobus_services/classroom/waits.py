"""Whom each open game is waiting for, and for how long. The lecturer's page and its End button both go by this."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct

from negobus.rules.protocol import protocol_for
from negobus_services.classroom.games import is_agent
from negobus_services.playing.tournament.requester import Attempt
from negobus_services.runs.store import Writer
from negobus_services.web.seat.seat import SeatState

STUCK_SECONDS = 60.0
SAVE_SECONDS = 2.0
_META_KEY = "waits of open games"


class Awaited(NamedTuple):
    """The number of a game's next turn, and the seats that hold it up."""

    turn: int
    seats: list[int]


def awaited_in(game: Attempt, states: Mapping[int, SeatState]) -> Awaited:
    """`states` holds the students' seats, once the referee has told them of the game.

    As for the referee, play begins when every seat is ready, and then waits for the seat that is to move.
    """
    turn = max((state.next_turn for state in states.values()), default=0)
    agent = [seat for seat, player in enumerate(game.agents) if is_agent(player)]
    if turn == 0:
        students = [seat for seat, player in enumerate(game.agents) if not is_agent(player)]
        if agent and not game.sent:  # it is not running, or has no room for another game
            return Awaited(turn, agent[:1])
        if unready := [seat for seat in students if seat not in states or not states[seat].ready]:
            return Awaited(turn, unready)
    protocol = protocol_for(game.assign.terms, len(game.agents))
    if asked := [state.turn.turn for state in states.values() if state.turn and not state.end]:
        turn = max(turn, *asked)
    elif agent and turn == 0:
        return Awaited(turn, agent[:1])
    return Awaited(turn, [protocol.place_of(turn)[1]])


class Wait(Struct):
    """`seconds` has each awaited seat, with the time for which that seat has held up this turn."""

    turn: int
    seconds: dict[int, float]


class Waits:
    """Each open game's `Wait`. They are stored, so a restart goes on counting, without the time that it was down."""

    def __init__(self, store: Writer, now: float) -> None:
        self._store = store
        self.of_game = msgspec.json.decode(store.meta(_META_KEY) or "{}", type=dict[int, Wait])
        self._updated_at = self._saved_at = now
        self._saved = msgspec.json.encode(self.of_game)

    def update(self, games: Mapping[int, Awaited | None], now: float) -> None:
        """Takes every open game. None leaves a game waiting for whom it was."""
        passed, self._updated_at = now - self._updated_at, now
        before, self.of_game = self.of_game, {}
        for id, awaited in games.items():
            was = before.get(id, Wait(0, {}))
            turn, seats = awaited or (was.turn, list(was.seconds))
            earlier = was.seconds if turn == was.turn else {}
            self.of_game[id] = Wait(
                turn, {seat: earlier[seat] + passed if seat in earlier else 0.0 for seat in seats}
            )

    def save(self, now: float) -> None:
        """Writes only now and then, so it may be called often."""
        if now - self._saved_at < SAVE_SECONDS:
            return
        if (text := msgspec.json.encode(self.of_game)) != self._saved:
            self._store.set_meta(_META_KEY, text.decode())
            self._saved, self._saved_at = text, now
