"""How far each open game has come, and who holds it up."""

import time
from typing import Any

from negobus.rules.protocol import protocol_for
from negobus_services.classroom.games import Games, is_agent
from negobus_services.classroom.students import Students
from negobus_services.classroom.waits import STUCK_SECONDS, Awaited, Waits, awaited_in
from negobus_services.playing.tournament.requester import Attempt
from negobus_services.runs.store import Writer
from negobus_services.web.seat.seat import SeatState


class Progress:
    """Call `update` before asking about a game."""

    def __init__(self, store: Writer, games: Games, students: Students) -> None:
        self._games, self._students = games, students
        self.waits = Waits(store, time.monotonic())

    def update(self) -> None:
        found: dict[int, Awaited | None] = {}
        for id, game in self._games.open.items():
            states = self._states(game)
            # After a restart, the seats know nothing until the referee has told them of their game again.
            is_known = len(states) == sum(not is_agent(player) for player in game.agents)
            was = self.waits.of_game.get(id)
            was_queued = (
                was is not None and was.turn == 0 and any(is_agent(game.agents[s]) for s in was.seconds)
            )
            found[id] = awaited_in(game, states) if is_known or was is None or was_queued else None
            if is_known and is_agent(game.agents[0]) and all(state.ready for state in states.values()):
                # No student is told when the agent's first turn begins. All seats share the game's clock.
                next(iter(states.values())).clock.start()
        self.waits.update(found, time.monotonic())

    def awaited(self, id: int) -> tuple[int, float]:
        """The seat that a game waits for, and for how long. Of several, it has held it up longest or else is away."""
        seconds, away = self.waits.of_game[id].seconds, self._away(self._games.open[id])
        return min(seconds.items(), key=lambda each: (-each[1], not away[each[0]]))

    def view(self, id: int) -> dict[str, Any]:
        """An open game on the lecturer's page."""
        game, wait = self._games.open[id], self.waits.of_game[id]
        terms, away, (seat, seconds) = game.assign.terms, self._away(game), self.awaited(id)
        elapsed = next((state.clock.elapsed for state in self._states(game).values()), None)
        return {
            "step": protocol_for(terms, len(away)).place_of(wait.turn)[0],
            "steps": terms.steps,
            "seconds_left": None if elapsed is None else terms.seconds and max(0, terms.seconds - elapsed),
            "awaited": seat,
            "all_awaited": list(wait.seconds),
            "seconds": int(seconds),
            "away": away,
            "stuck": any(away[each] for each in wait.seconds) or seconds > STUCK_SECONDS,
        }

    def _away(self, game: Attempt) -> list[bool]:
        return [not is_agent(player) and not self._students.by_id[player].present for player in game.agents]

    def _states(self, game: Attempt) -> dict[int, SeatState]:
        """The seats of those of its students who have been told of this game."""
        held = {
            seat: self._students.by_id[id].seat for seat, id in enumerate(game.agents) if not is_agent(id)
        }
        return {seat: state for seat, state in held.items() if state and state.start.id == game.wire_id}
