"""The rules of play: stacked alternating offers, as one state machine with no I/O and no clock.

Every transition is in this file. `at` is the time in seconds since the first turn.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from negobus.errors import InputError
from negobus.user import DEFAULT_RANKING, User
from negobus.utility import Utility, shared_domain, shared_utility
from negobus.validation import check_ranking
from negobus_schemas.limits import MAX_QUESTIONS, MAX_REASON, MAX_STEPS
from negobus_schemas.play import Action, Asked, Ending, EndingKind, Fault, Moved, Terms
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Outcome, Scenario, Value

Values = Sequence[Value] | Mapping[str, Value]

DUPLICATE = "the move is a duplicate"


class NotAllowed(Exception):
    """A message that the rules ignore. The state is unchanged, and the text says why."""


class Party(NamedTuple):
    """All that is true of one seat. Its agent is told only a view of it."""

    utility: Utility
    reservation: float
    discount: float
    user: User | None


def progress(terms: Terms, step: int, at: float) -> float:
    """The share of the negotiation used: 0 in the first step and 1 in the last, or the clock's if more."""
    steps, seconds = terms.steps, terms.seconds
    share = 0.0 if steps is None else step / (steps - 1) if steps > 1 else 1.0
    return share if seconds is None else min(1.0, max(share, at / seconds))


def last_turn(terms: Terms) -> int:
    return 2 * (terms.steps or MAX_STEPS) - 1


def positions(seats: Sequence[Seat]) -> list[int]:
    """Which of the scenario's profiles each seat takes."""
    return [index if seat.profile is None else seat.profile for index, seat in enumerate(seats)]


def reservations(scenario: Scenario, seats: Sequence[Seat]) -> list[float]:
    """Each seat's reservation value: its own if it has one, else its profile's."""
    return [
        (scenario.profiles[position].reservation or 0.0) if seat.reservation is None else seat.reservation
        for seat, position in zip(seats, positions(seats), strict=True)
    ]


class Negotiation:
    """One negotiation. Once `ending` is set, nothing changes it or anything else."""

    def __init__(self, scenario: Scenario, seats: Sequence[Seat], terms: Terms) -> None:
        if len(seats) != 2:
            raise InputError(f"a negotiation has two seats, not {len(seats)}")
        if terms.steps is None and terms.seconds is None:
            raise InputError("a negotiation needs a deadline: steps, seconds or both")
        self.terms = terms
        self.domain = shared_domain(scenario.issues)
        for index, position in enumerate(taken := positions(seats)):
            if position >= len(scenario.profiles):
                raise InputError(
                    f"seat {index} takes profile {position}, but there are {len(scenario.profiles)}"
                )
        self.parties = tuple(map(partial(self._party, scenario), seats, taken, reservations(scenario, seats)))
        self.ready = [False, False]
        self.started = False
        self.turn = 0
        self.offer: Outcome | None = None
        self.ending: Ending | None = None
        self.answers: tuple[dict[Outcome, Asked], ...] = ({}, {})
        self._last_turn = last_turn(terms)

    def get_ready(self, seat: int) -> None:
        """The first turn begins when both seats are ready."""
        if self.ending is None:
            self.ready[seat] = True
            self.started = all(self.ready)

    def begin(self) -> None:
        """Take both seats to be ready."""
        self.get_ready(0)
        self.get_ready(1)

    def move(
        self, seat: int, turn: int, action: Action, values: Values | None, at: float, think: float = 0.0
    ) -> Moved | None:
        """Apply a move. Gives None for one that is illegal or past the deadline: either ends the play."""
        if turn != self.turn or seat != turn % 2 or not self.started or self.ending is not None:
            raise NotAllowed(self._why_not(seat, turn))
        if self.terms.seconds is not None and self.expire(at):
            return None
        outcome = None
        if action == "offer":
            if values is None:
                self.fault(seat, "illegal offer: it has no outcome", at)
                return None
            try:
                outcome = self.offer = self.domain.outcome(values)
            except InputError as error:
                self.fault(seat, f"illegal offer: {error}", at)
                return None
        elif action == "accept":
            if self.offer is None:
                self.fault(seat, "accepted in the opening turn, when no offer was standing", at)
                return None
            outcome = self.offer

        if action == "accept":
            self._end("agreement", at, agreement=outcome)
        elif turn == self._last_turn:
            self._end("deadline", at)
        elif action == "walk_away":
            self._end("walk_away", at)
        else:
            self.turn = turn + 1
        return Moved(turn // 2, seat, action, outcome, at, think)

    def ask(self, seat: int, values: Values, at: float) -> Asked | None:
        """Put a question to the seat's user. A repeat gives the first answer; an illegal one is a fault."""
        if self.ending is not None:
            raise NotAllowed("the negotiation has ended")
        user, answers = self.parties[seat].user, self.answers[seat]
        try:
            if user is None:
                raise InputError(f"there is no user to ask under {self.terms.rules} rules")
            outcome = self.domain.outcome(values)
            if outcome not in answers and len(answers) == MAX_QUESTIONS:
                raise InputError(f"a seat may ask {MAX_QUESTIONS} questions at most")
        except InputError as error:
            self.fault(seat, f"illegal question: {error}", at)
            return None
        if outcome not in answers:
            answers[outcome] = Asked(self.turn // 2, seat, outcome, *user.rank(outcome), at)
        return answers[outcome]

    def expire(self, at: float) -> bool:
        """End at the deadline if the clock has reached it."""
        seconds = self.terms.seconds
        if seconds is None or at < seconds or not self.started or self.ending is not None:
            return False
        self._end("deadline", at)
        return True

    def fault(self, seat: int, reason: str, at: float) -> None:
        self._end("fault", at, fault=Fault(seat, reason[:MAX_REASON]))

    def abort(self, at: float) -> None:
        self._end("aborted", at)

    def _end(
        self, kind: EndingKind, at: float, agreement: Outcome | None = None, fault: Fault | None = None
    ) -> None:
        if self.ending is not None:
            raise NotAllowed("the negotiation has ended")
        step = self.turn // 2
        used = 1.0 if kind == "deadline" else progress(self.terms, step, at)
        payoffs = tuple(
            (party.reservation if agreement is None else party.utility(agreement)) * party.discount**used
            - sum(asked.fee for asked in answers.values())
            for party, answers in zip(self.parties, self.answers, strict=True)
        )
        self.ending = Ending(kind, agreement, step + 1 if self.started else 0, payoffs, at, fault)

    def _why_not(self, seat: int, turn: int) -> str:
        if self.ending is not None:
            return f"the move for turn {turn} is late: the negotiation has ended"
        if not self.started:
            return f"the move for turn {turn} is early: no turn begins until both seats are ready"
        if turn % 2 != seat:
            return f"the move is out of turn: turn {turn} belongs to seat {turn % 2}"
        if 0 <= turn < self.turn:
            return f"{DUPLICATE}: turn {turn} has been played, and it is now turn {self.turn}"
        return f"the move for turn {turn} is early: it is now turn {self.turn}"

    def _party(self, scenario: Scenario, seat: Seat, position: int, reservation: float) -> Party:
        profile = scenario.profiles[position]
        utility = shared_utility(self.domain, profile.utility)
        user = None
        if self.terms.rules == "uncertain":
            fee = profile.elicitation_cost if seat.elicitation_cost is None else seat.elicitation_cost
            size = seat.ranking or profile.ranking or DEFAULT_RANKING
            check_ranking(size, scenario.issues)
            user = User(utility, size, fee, seat.user_seed)
        return Party(utility, reservation, profile.discount, user)


def replay(game: Negotiation, event: Moved | Asked) -> Moved | Asked | None:
    """Apply a recorded event again, and give what the rules now make of it."""
    if isinstance(event, Asked):
        return game.ask(event.seat, event.outcome, event.at)
    if not game.started:
        game.begin()
    turn = 2 * event.step + event.seat
    return game.move(event.seat, turn, event.action, event.outcome, event.at, event.think)
