"""An episode: one in-process match in which some seats wait for a learner's actions."""

import warnings
from collections import UserDict
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from negobus.agent.base import playable_rules
from negobus.agent.match import Match
from negobus.agent.session import Session
from negobus.agent.terms import check_seats
from negobus.envs.draws import Drawn, Draws, check_choice
from negobus.envs.policy import PolicyAgent
from negobus.errors import InputError
from negobus.preferences.scoring import advantage
from negobus.rules.negotiation import Negotiation
from negobus.rules.protocol import protocol_for
from negobus_schemas.play import Fault, Moved

RENDER_MODES = ["ansi"]


class Looked(NamedTuple):
    """A learner observed before its first turn, which may have changed what it keeps."""

    seat: int


class Episode:
    """Plays the opponents' turns by itself, and stops at each turn of a learner."""

    def __init__(self, match: Match, scenario: str, learner: type[PolicyAgent], seats: Iterable[int]) -> None:
        self.match, self.scenario = match, scenario
        self.done: list[Any] = []
        """The learners' actions and looks, in order."""
        self._observations: dict[int, Any] = {}
        self._sessions: dict[int, Session] = {}
        self._learners: dict[int, PolicyAgent] = {}
        for seat in seats:
            session = self._sessions[seat] = Session(learner, match.start_message(seat))
            self._learners[seat] = cast(PolicyAgent, session.agent)
            session.agent.on_start()
        self._play_on()

    def observation(self, seat: int) -> Any:
        """What a learner observed in its latest turn. Before its first, what it observes with no offer."""
        if seat not in self._observations:
            self.done.append(Looked(seat))
            unplayed = protocol_for(self.match.game.terms, len(self.match.seats))
            no_offer = replace(unplayed.turn_message(self.match.id, 0.0), turn=unplayed.turn_of(0, seat))
            self._observations[seat] = self._sessions[seat].respond(no_offer)
        return self._observations[seat]

    def step(self, action: Any) -> None:
        """Move for the learner whose turn it is."""
        match, seat, turn = self.match, self.match.game.to_move, self._turn
        kept = deepcopy(action)  # the caller may use its array again
        move = self._learners[seat].move_for(action, turn)
        match.apply(seat, self._sessions[seat].move(turn, move, 0.0))
        if match.game.ending is not None:
            match.end_as(match.game.ending)  # which tells the opponents
        self._play_on()
        self.done.append(kept)

    def reward(self, seat: int) -> float:
        return reward(self.match.game, seat)

    def summary(self, seat: int) -> dict[str, Any]:
        return summary(self.match.game, seat, self.scenario)

    def moves(self) -> list[Moved]:
        return [event for event in self.match.trace if isinstance(event, Moved)]

    def text(self) -> str:
        """The moves so far, one in each line."""
        return "\n".join(
            f"step {m.step}, seat {m.seat}: {m.action} {m.outcome or m.text or ''}" for m in self.moves()
        )

    def _play_on(self) -> None:
        match = self.match
        if match.play() is None:
            seat, self._turn = match.game.to_move, match.turn_message()
            self._observations[seat] = self._sessions[seat].respond(self._turn)
            return
        for seat, session in self._sessions.items():
            session.agent.on_end(match.end_message(seat))


class Episodes:
    """Makes episodes for learners of one class."""

    def __init__(self, draws: Draws, learner: type[PolicyAgent]) -> None:
        rules = draws.terms.rules
        if not (isinstance(learner, type) and issubclass(learner, PolicyAgent)):
            raise InputError(f"learner must be a subclass of PolicyAgent, not {learner!r:.80}")
        if rules not in playable_rules(learner):
            raise InputError(f"rules must be one of {', '.join(playable_rules(learner))}, not {rules!r}")
        check_seats(learner, learner.__name__, rules, draws.seats)
        self.draws, self.learner, self.seats = draws, learner, draws.seats
        # A session hands on whatever `respond` returns, so here it gives the observation in place of a move.
        self._observer = type(learner.__name__, (learner,), {"respond": learner.observe})

    def __deepcopy__(self, _: object) -> "Episodes":
        """It never changes, so copies of an environment share it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Episodes, (self.draws, self.learner)

    def starter(self, drawn: Drawn) -> Callable[[], Episode]:
        """What starts that episode, the same one at each call."""
        return partial(self._begin, drawn)

    def _begin(self, drawn: Drawn) -> Episode:
        learners = (seat for seat in range(self.seats) if seat not in drawn.others)
        name = self.draws.scenarios[drawn.scenario].name
        return Episode(self.draws.match(drawn), name, self._observer, learners)


def reward(game: Negotiation, seat: int) -> float:
    """The seat's advantage, as a run scores it. Call it after the ending."""
    assert game.ending is not None
    party = game.parties[seat]
    return advantage(game.ending.known_payoffs[seat], party.reservation, party.utility.maximum)


def summary(game: Negotiation, seat: int, scenario: str) -> dict[str, Any]:
    """The `info` of the last step.

    A vector environment merges the `info` of its copies. It takes a `dict` apart into an array for each key,
    which fails beside None, and cuts 2.5 to 2 beside a whole number. Any other mapping it leaves whole.
    """
    ending = game.ending
    assert ending is not None
    return {
        "scenario": scenario,
        "ending": ending.kind,
        "agreement": ending.agreement and UserDict(game.domain.named(ending.agreement)),
        "steps": ending.steps,
        "utility": ending.known_payoffs[seat],
    }


def usable_render_mode(asked: str | None) -> str | None:
    """Stable-Baselines3 asks every registered environment for "rgb_array", though its user may want no pictures."""
    if asked == "rgb_array":
        warnings.warn(
            'a negotiation has no pictures, so render() gives None: use "ansi" for text', stacklevel=4
        )
        return None
    check_choice("render_mode", asked, RENDER_MODES)
    return asked


def warn_of_fault(who: str, fault: Fault) -> None:
    """Call this from an environment's `step`, so that the warning names the user's line."""
    warnings.warn(
        f"{who} faulted, which ends an episode with no deal, or in a vote is a no: {fault.reason}",
        stacklevel=3,
    )
