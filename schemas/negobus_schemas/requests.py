"""Messages between a referee and a requester: the tournament, or any program that opens negotiations."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from negobus_schemas.language import Exchange, Prompt
from negobus_schemas.limits import MAX_DEALS, MAX_KEY, MAX_PACE, MAX_RANKING, MAX_SEED
from negobus_schemas.play import Ending, Event, Fault, Memory, Moved, Report, Seconds, Terms
from negobus_schemas.scenario import Scenario

Key = Annotated[str, Meta(min_length=1, max_length=MAX_KEY)]
Seed = Annotated[int, Meta(ge=0, le=MAX_SEED)]


class Seat(Struct, frozen=True, omit_defaults=True):
    """Who takes a seat. `profile` is a position in the scenario's profiles, by default the seat's own.

    `reservation`, `ranking` and `elicitation_cost` replace the profile's. `user_seed` draws the ranking and
    the hidden deadline, so it must be secret. If no seat has one, a referee draws them for such a deadline.
    `shown_as` is the name that the opponent is told. With `shared`, the agent's process holds other
    negotiations that may be what stalls it, so its silence aborts this one and is no fault.
    `model` asks it for a model of its opponent. With a `memory`, it starts with that and is asked for the next.
    With `asks_model`, the requester answers its prompts. If it is `voiced`, the requester words its moves.
    With `fails_in_turn`, a failure to start becomes a fault only at its first turn, so earlier seats still move.
    """

    agent: str
    seed: Seed = 0
    params: dict[str, Any] = {}
    profile: Annotated[int, Meta(ge=0)] | None = None
    reservation: float | None = None
    ranking: Annotated[int, Meta(ge=2, le=MAX_RANKING)] | None = None
    elicitation_cost: Annotated[float, Meta(ge=0)] | None = None
    user_seed: Seed = 0
    shown_as: str | None = None
    shared: bool = False
    model: bool = False
    memory: Memory | None = None
    asks_model: bool = False
    voiced: bool = False
    fails_in_turn: bool = False


class Group(Struct, frozen=True):
    """Joins a negotiation to the requester's others with this `key`, of which at most `max_deals` end in agreement.

    The same agent takes `seat` in all of them. One that is assigned after the last deal is withdrawn at once.
    """

    key: Key
    seat: Annotated[int, Meta(ge=0)]
    max_deals: Annotated[int, Meta(ge=1, le=MAX_DEALS)] = 1


class Assign(Struct, frozen=True, tag="assign"):
    """Opens a negotiation. Sending the same `key` and `attempt` again opens nothing more.

    A scenario that was sent with a `scenario_id` may be left out of later assignments with that id.
    `grace` is the time in seconds that a disconnected agent has to come back. `pace` is a pause in
    seconds after each offer, for an audience: no turn's budget is charged, but a limit in `seconds` runs on.
    `drop_text` takes the text off each move, and `show_text` lets spectators see it.
    A key that has been agreed is never played again, unless its assignments are `replayable`, as a tournament's are.
    Fields of the sender's own may stand beside `key`, but an unknown one in the scenario, a seat or the terms is
    refused, since a misspelt limit would be no limit.
    """

    key: Key
    seats: tuple[Seat, ...]
    terms: Terms
    scenario: Scenario | None = None
    scenario_id: str | None = None
    attempt: Annotated[int, Meta(ge=0)] = 0
    grace: Seconds = 30.0
    pace: Annotated[float, Meta(ge=0, le=MAX_PACE)] = 0.0
    drop_text: bool = False
    show_text: bool = False
    group: Group | None = None
    replayable: bool = False


class Cancel(Struct, frozen=True, tag="cancel"):
    """Ends an open negotiation as `aborted` or, with a `fault`, as that fault.

    With `plays_on`, the fault counts as the seat's own would: under votes, the others play on without that seat.
    """

    key: Key
    attempt: int = 0
    fault: Fault | None = None
    plays_on: bool = False


class Follow(Struct, frozen=True, tag="follow"):
    """Asks for a negotiation's events as they happen, from position `first` of its trace."""

    key: Key
    attempt: int = 0
    first: Annotated[int, Meta(ge=0)] = 0


class Stored(Struct, frozen=True, tag="stored"):
    """Acknowledges a result and its trace. The referee repeats them until then, and forgets them after."""

    key: Key
    attempt: int = 0


class Recall(Struct, frozen=True, tag="recall"):
    """Aborts the sender's open negotiations whose keys begin with `prefix`, and asks for their results.

    `agents` names the connections that the sender runs now. If another replica of one of them still owes a
    report, one of these is asked for it instead.
    """

    prefix: str
    agents: tuple[str, ...] = ()


class CheckIn(Struct, frozen=True, tag="check_in"):
    """Asks whether the referee is at work, and whom it is waiting for.

    `held_up` gives, for agents that the sender runs, the seconds since its last `check_in` in which their
    machine did not let them run. The sender's negotiations do not charge them for that time.
    """

    held_up: dict[str, Annotated[float, Meta(ge=0)]] = {}


class Supplied(Struct, frozen=True, omit_defaults=True, tag="supplied"):
    """Answers `reply_wanted` with one exchange, or `words_wanted` with the `text` and the exchanges behind it."""

    key: Key
    attempt: int
    seat: int
    number: int
    exchanges: tuple[Exchange, ...] = ()
    text: str | None = None


class Opened(Struct, frozen=True, tag="opened"):
    """Confirms an assignment. `id` is the name under which the agents know the negotiation."""

    key: str
    attempt: int
    id: str


RefusalCode = Literal[
    "invalid", "full", "unknown_scenario", "unknown_key", "finished", "elsewhere", "unavailable"
]


class Refused(Struct, frozen=True, tag="refused"):
    """Says why a request changed nothing.

    `finished` comes with the `id` and the `ending` of the negotiation, if the assignment was a repeat of that one.
    `referee` is the one that has the key or its group (`elsewhere`), or that may have and is away (`unavailable`).
    A referee that was started without its ledger counts as away.
    """

    code: RefusalCode
    reason: str
    key: str | None = None
    attempt: int = 0
    id: str | None = None
    ending: Ending | None = None
    referee: str | None = None


class Events(Struct, frozen=True, tag="events"):
    """A part of a trace, from position `first`."""

    key: str
    attempt: int
    first: int
    events: list[Event]


class ReplyWanted(Struct, frozen=True, tag="reply_wanted"):
    """Passes on a seat's prompt. It is repeated, and the negotiation's clock stands still, until `supplied`."""

    key: str
    attempt: int
    seat: int
    number: int
    prompt: Prompt


class WordsWanted(Struct, frozen=True, tag="words_wanted"):
    """As `reply_wanted`, for the text of a voiced seat's move in turn `number`. That move is the last of `moves`."""

    key: str
    attempt: int
    seat: int
    number: int
    moves: tuple[Moved, ...]


class ShortOffers(Struct, frozen=True):
    """A trace's offers that were made as short moves.

    `offers` has four unsigned 32-bit numbers for each, low byte first: its turn, its outcome's number,
    and `at` and `think` in microseconds. `before` says for each of the other events how many of these
    offers came before it.
    """

    offers: bytes
    before: list[int]


class Result(Struct, frozen=True, tag="result"):
    """The ending, and the trace from position `first`. A long trace's start comes before it, as `events`.

    `silent` is the seat whose silence ended the negotiation, or whose one turn outlasted its time limit.
    `reports` has an item for each seat, unless none of them handed anything in. A requester whose hello
    lists "short_moves" may get `short`, and `events` then holds only the other events.
    """

    key: str
    attempt: int
    id: str
    ending: Ending
    first: int
    events: list[Event]
    silent: int | None = None
    reports: tuple[Report | None, ...] = ()
    short: ShortOffers | None = None


class Recalled(Struct, frozen=True, tag="recalled"):
    """Answers `recall` with the number of results under `prefix` that are not yet acknowledged."""

    prefix: str
    results: int


class CheckedIn(Struct, frozen=True, tag="checked_in"):
    """Answers `check_in`. `waiting` gives the seconds for which each slow agent has owed an answer."""

    waiting: dict[str, float]


RequesterToReferee = Assign | Cancel | Follow | Stored | Recall | CheckIn | Supplied
RefereeToRequester = Opened | Refused | Events | ReplyWanted | WordsWanted | Result | Recalled | CheckedIn
