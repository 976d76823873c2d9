"""Messages between a referee and the agent in one seat."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from negobus_schemas.language import Prompt, Reply
from negobus_schemas.limits import MAX_SHORT
from negobus_schemas.play import (
    Action,
    Asked,
    Chances,
    EndingKind,
    Fault,
    Memory,
    Moved,
    Notes,
    OpponentModel,
    Terms,
    View,
)
from negobus_schemas.scenario import Additive, Issue, Outcome, Value


class InGroup(Struct, frozen=True):
    """Tells a group's shared seat which of its negotiations belong together. `deals` have been made so far."""

    requester: str
    key: str
    max_deals: int
    deals: int = 0


class Start(Struct, frozen=True, tag="start"):
    """Opens a negotiation. `history` is empty unless it is sent again to an agent that answered `lost`.

    If names are revealed, `opponent` is that of the next seat, and with more than two `seats`, `names` has
    them all. `memory` is what the agent kept from the last negotiation of its series, and null if none is carried.
    Only the seat that a group's negotiations share is told of the `group`. `seed` is below 2^53.
    `history` holds all seats' moves and this seat's own questions.
    """

    id: str
    seat: int
    seed: int
    terms: Terms
    issues: tuple[Issue, ...]
    view: View
    params: dict[str, Any] = {}
    opponent: str | None = None
    history: tuple[Moved | Asked, ...] = ()
    seats: int = 2
    names: tuple[str | None, ...] = ()
    memory: Memory | None = None
    group: InGroup | None = None


class ShortStart(Struct, frozen=True, tag="short_start"):
    """Stands for the `start` of the earlier negotiation `like`, with these fields and this view's `reservation`.

    Only an agent whose hello asks for it gets one. If it no longer has that `start`, it answers `lost`.
    """

    id: str
    like: str
    seat: int
    seed: int
    terms: Terms
    reservation: float
    params: dict[str, Any]
    opponent: str | None
    memory: Memory | None


class Turn(Struct, frozen=True, gc=False, omit_defaults=True, tag="turn"):
    """Asks for a move. `offer` is the offer that the seat may accept, and null if there is none.

    `turn` counts all seats' turns from 0. `progress` is `step` / (`steps` - 1) or `elapsed` / `seconds`, whichever
    is larger. It is 1 in the last step and, under a limit in `turns`, in the seat's own last turn.
    `elapsed` is the referee's clock, in seconds since the first turn. `text` came with the move just before.
    With more than two seats, or with votes, `moves` lists the others' moves since this seat's last. Otherwise
    `said` is true if the opponent's turn held only words, so that `offer` is not a new one.
    """

    id: str
    turn: int
    step: int
    progress: float
    elapsed: float
    offer: Outcome | None
    text: str | None = None
    moves: tuple[Moved, ...] = ()
    said: bool = False


class Answer(Struct, frozen=True, tag="answer"):
    """The user's answer: insert `outcome` at position `rank` of the ranking, unless it is there already."""

    id: str
    outcome: Outcome
    rank: int
    fee: float


class ModelAnswer(Struct, frozen=True, tag="model_answer"):
    """The language model's reply to the seat's prompt of this `number`."""

    id: str
    number: int
    reply: Reply


class End(Struct, frozen=True, tag="end"):
    """Closes a negotiation. `payoff` is the seat's own, and null if it is not scored or is hidden.

    `text` and `moves` are as in `turn`, for the moves that the seat has not been told of. With two seats,
    `moves` holds only a last offer, to which the deadline left no reply, or under talk another last move.
    With `report`, the result waits for the model or the memory in the seat's `done`. A seat at fault is asked
    for neither, and is the only one that gets the `fault`'s true reason.
    """

    id: str
    ending: EndingKind
    agreement: Outcome | None
    steps: int
    payoff: float | None
    fault: Fault | None = None
    text: str | None = None
    moves: tuple[Moved, ...] = ()
    report: bool = False


class Rejected(Struct, frozen=True, tag="rejected"):
    """Says why a message changed nothing."""

    reason: str
    id: str | None = None


class Ready(Struct, frozen=True, tag="ready"):
    """Answers `start`."""

    id: str


class Move(Struct, frozen=True, gc=False, omit_defaults=True, tag="move"):
    """Answers `turn`. An offer's `outcome` lists the values in order, or maps issue names to values.

    `think` is the time in seconds that the agent spent on the turn; without it the referee records its own
    wait. `estimate` is the [low, point, high] that the predictor gave in this turn, for the trace, and
    its `chances`, `information` and `limit`, as [low, point, high], may go with it. `notes` holds the agent's own
    numbers and strings, which only the trace gets.
    `text` is passed on to the other seats unread. `utility_estimate` is the opponent's utility as estimated in
    this turn, which the trace keeps if it is within 16 KiB.
    """

    id: str
    turn: int
    action: Action
    outcome: Outcome | dict[str, Value] | None = None
    think: Annotated[float, Meta(ge=0)] | None = None
    estimate: tuple[float, float, float] | None = None
    notes: Notes | None = None
    chances: Chances = ()
    text: str | None = None
    utility_estimate: Additive | None = None
    information: float | None = None
    limit: tuple[float, float, float] | None = None


class Ask(Struct, frozen=True, tag="ask"):
    """Asks the user where an outcome stands in the ranking. Asking again gives the same answer, unpaid."""

    id: str
    outcome: Outcome | dict[str, Value]


class AskModel(Struct, frozen=True, tag="ask_model"):
    """Asks the language model that the run gave this seat. Send it again if the `turn` is repeated.

    `number` counts the seat's prompts from 0. One that was answered before gets the same reply.
    It is a fault to ask without the grant, over 16 times in a turn, or with a prompt over 256 KiB.
    """

    id: str
    number: Annotated[int, Meta(ge=0)]
    prompt: Prompt


class Failed(Struct, frozen=True, tag="failed"):
    """Says that the agent cannot go on. The negotiation ends as its fault."""

    id: str
    reason: str


class Lost(Struct, frozen=True, tag="lost"):
    """Answers a `turn`, a `short_start` or an `end` with `report` that names an unknown negotiation.

    The referee sends `start` again.
    """

    id: str


class Done(Struct, frozen=True, omit_defaults=True, tag="done"):
    """Answers `end`, which the referee repeats until then. `model` and `memory` count if it asked for a report."""

    id: str
    model: OpponentModel | None = None
    memory: Memory | None = None


_Short = Annotated[int, Meta(ge=0, le=MAX_SHORT)]
ShortTurn = Annotated[
    tuple[str, _Short, _Short, _Short],
    Meta(
        description="Stands for a `turn`: [id, turn, the offer's number, elapsed microseconds]. It is sent only "
        "with two seats, a step limit alone, and no talk, votes or real issue."
    ),
]
ShortOffer = Annotated[
    tuple[str, _Short, _Short, _Short],
    Meta(
        description="Stands for a `move` that offers: [id, turn, the outcome's number, microseconds of thought]."
    ),
]

RefereeToAgent = Start | ShortStart | Turn | Answer | ModelAnswer | End | Rejected
AgentToReferee = Ready | Move | Ask | AskModel | Failed | Lost | Done
