"""The terms of a negotiation, each seat's view of it, the events of its trace, and its ending."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from negobus_schemas.language import Prompt, Reply
from negobus_schemas.limits import MAX_NOTE_TEXT, MAX_NOTES, MAX_STEPS
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Additive, Outcome, UtilitySpec

Rules = Annotated[str, Meta(extra_json_schema={"enum": sorted(RULE_SETS)})]
Action = Literal["offer", "accept", "walk_away", "say"]
EndingKind = Literal["agreement", "deadline", "walk_away", "fault", "aborted", "withdrawn"]
Seconds = Annotated[float, Meta(gt=0)]
_NoteText = Annotated[str, Meta(max_length=MAX_NOTE_TEXT)]
Notes = Annotated[dict[_NoteText, _NoteText | bool | int | float | None], Meta(max_length=MAX_NOTES)]

Memory = dict[str, Any]
OpponentModel = UtilitySpec | tuple[float, ...]
"""A utility, or a number for each outcome that is scored. Only the order that it gives the outcomes counts."""

MAX_CHANCES = 32
_Chance = Annotated[float, Meta(ge=0, le=1)]
Chances = Annotated[tuple[tuple[float, _Chance, _Chance], ...], Meta(max_length=MAX_CHANCES)]
"""For some offers: [its utility to the opponent, the chance that it accepts it now, and at its last turn]."""


class Terms(Struct, frozen=True):
    """The rules, the deadline (`steps`, `seconds` or both), and the budgets for a turn and for start-up.

    With `talk`, a turn may hold only words. `turns` limits the turns of all seats together, within the `steps`.
    If no `steps` were set, they are `turns` divided by the seats, rounded up. After each move that makes no deal,
    play ends with the chance `end_chance`. With a `quorum`, offers are put to a vote, in which the seats in
    `vetoes` must agree. A requester leaves those two out: the referee takes them from the scenario.
    """

    rules: Rules = "private"
    steps: Annotated[int, Meta(ge=1, le=MAX_STEPS)] | None = None
    seconds: Seconds | None = None
    turn_seconds: Seconds = 30.0
    start_seconds: Seconds = 60.0
    talk: bool = False
    turns: Annotated[int, Meta(ge=1)] | None = None
    end_chance: _Chance = 0.0
    quorum: int | None = None
    vetoes: tuple[int, ...] = ()


class PrivateView(Struct, frozen=True, tag="private"):
    """What a seat knows under `private` and `anl2026` rules: its own profile."""

    utility: UtilitySpec
    reservation: float
    discount: float
    offer_discount: float = 1.0


class Anl2024View(Struct, frozen=True, tag="anl2024"):
    """What a seat knows under `anl2024` rules: its own profile and the opponent's utility."""

    utility: UtilitySpec
    reservation: float
    discount: float
    opponent_utility: UtilitySpec
    offer_discount: float = 1.0


class UncertainView(Struct, frozen=True, tag="uncertain"):
    """What a seat knows under `uncertain` rules: some outcomes, worst first, and the utilities of the ends."""

    ranking: tuple[Outcome, ...]
    worst_utility: float
    best_utility: float
    elicitation_cost: float
    reservation: float
    discount: float
    offer_discount: float = 1.0


class OwnView(Struct, frozen=True, tag="own"):
    """What a private seat is told: only the names of the scenario and of its side. It brings its own preferences."""

    scenario: str
    profile: str


ToldView = PrivateView | Anl2024View | UncertainView
View = ToldView | OwnView


class Moved(Struct, frozen=True, gc=False, omit_defaults=True, tag="move"):
    """A valid move, `at` seconds after the first turn. An accept holds the outcome that it accepted.

    Under votes, a `forfeit` was played for a seat that had faulted: a no, or a proposal given up.
    """

    step: int
    seat: int
    action: Action
    outcome: Outcome | None
    at: float
    think: float
    text: str | None = None
    forfeit: bool = False


class Asked(Struct, frozen=True, tag="question"):
    """A seat's question to its user. The outcome went in at position `rank` of the seat's ranking."""

    step: int
    seat: int
    outcome: Outcome
    rank: int
    fee: float
    at: float


class Estimated(Struct, frozen=True, omit_defaults=True, tag="estimate"):
    """The predictor's estimate of the opponent's reservation value, as the seat reported it with a move."""

    step: int
    seat: int
    low: float
    point: float
    high: float
    at: float
    chances: Chances = ()
    information: float | None = None
    limit: tuple[float, float, float] | None = None


class Modelled(Struct, frozen=True, tag="utility_estimate"):
    """An estimate of the opponent's utility, as the seat reported it with a move."""

    step: int
    seat: int
    utility: Additive
    at: float


class Noted(Struct, frozen=True, tag="notes"):
    """The seat's own values for the move that follows. They reach neither its opponent nor a spectator."""

    step: int
    seat: int
    notes: Notes
    at: float


class Prompted(Struct, frozen=True, tag="prompt"):
    """A prompt for the seat's turn, and its language model's reply. No opponent or spectator gets either."""

    step: int
    seat: int
    prompt: Prompt
    reply: Reply
    at: float


class Dismissed(Struct, frozen=True, tag="rejection"):
    """A message from a seat that changed nothing."""

    step: int
    seat: int
    reason: str
    at: float


Event = Moved | Asked | Estimated | Modelled | Noted | Prompted | Dismissed


class Fault(Struct, frozen=True):
    """The seat that broke the rules, and how."""

    seat: int
    reason: str


class Ending(Struct, frozen=True):
    """How a negotiation ended, `at` seconds after the first turn. `steps` counts the steps begun.

    A private seat's pay-off is null. `withdrawn` says that its group had made all its deals, and pays as no agreement.
    Under votes play goes on after a voter's fault, so any kind may have a `fault`, which is then the first.
    """

    kind: EndingKind
    agreement: Outcome | None
    steps: int
    payoffs: tuple[float | None, ...]
    at: float
    fault: Fault | None = None

    @property
    def known_payoffs(self) -> tuple[float, ...]:
        """For code that never meets a private seat."""
        known = tuple(payoff for payoff in self.payoffs if payoff is not None)
        if len(known) < len(self.payoffs):
            raise ValueError("the pay-off of a private seat is unknown")
        return known


class Report(Struct, frozen=True, omit_defaults=True):
    """What a seat handed in after the ending: its model of the opponent, and what it wants to remember."""

    model: OpponentModel | None = None
    memory: Memory | None = None
