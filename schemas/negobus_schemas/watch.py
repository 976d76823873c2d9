"""Messages between a referee and those who look on.

A `watcher` is an organiser, and is sent everything. A `spectator` is sent only what both seats know, and who
plays what. The role in the topic decides which, so a broker's ACL enforces it.
"""

from typing import Annotated

from msgspec import Meta, Struct

from negobus_schemas.play import Ending, EndingKind, Event, Moved, Terms
from negobus_schemas.requests import Key, Seat, Seed
from negobus_schemas.scenario import Issue, Outcome, Scenario

LEASE_SECONDS = 3.0
"""A `watch` lapses after this long, so an onlooker that dies or stalls costs nothing more."""

MAX_ONLOOKERS = 32
"""Watchers of one referee, and as many spectators."""

MAX_FILTERS = 256
"""Agents, and as many negotiations, in one `watch`."""

MAX_SURVEYED = 50
"""Negotiations listed in one `surveyed`."""

Filter = Annotated[tuple[Key, ...], Meta(max_length=MAX_FILTERS)]


class Watch(Struct, frozen=True, tag="watch"):
    """Asks for negotiations as they are played, each from its start. Repeat it every second.

    `agents` holds names, which match their replicas too. `negotiations` holds ids, keys, or what follows a
    key's last '-'. An empty list matches all. Without `events`, only seatings and endings are sent.
    A new `session`, or new filters, start the open negotiations again: that is how to mend a gap.
    """

    session: Seed = 0
    agents: Filter = ()
    negotiations: Filter = ()
    events: bool = True


class Survey(Struct, frozen=True, tag="survey"):
    """Asks once what is open."""


class Watching(Struct, frozen=True, tag="watching"):
    """Answers `watch`, once all that it matches has been seated. `fresh` says that it began anew."""

    session: int
    fresh: bool


class Glance(Struct, frozen=True):
    """An open negotiation. `steps` counts the steps begun."""

    id: str
    key: str
    scenario: str
    agents: tuple[str, ...]
    steps: int
    step_limit: int | None


class Surveyed(Struct, frozen=True, tag="surveyed"):
    """Answers `survey` with the number of open negotiations, and the oldest of them.

    `steps` counts those of all the referee's negotiations, open or ended: its growth is the throughput.
    """

    open: int
    steps: int
    negotiations: list[Glance]


class Seated(Struct, frozen=True, tag="seated"):
    """Introduces a negotiation. `agents` names the connections and `profiles` the sides, in seat order."""

    id: str
    key: str
    scenario: str
    issues: tuple[Issue, ...]
    profiles: tuple[str, ...]
    agents: tuple[str, ...]
    terms: Terms


class Disclosed(Struct, frozen=True, tag="disclosed"):
    """Comes just before `seated`, to watchers only. `scenario` is sent once for each `scenario_number`."""

    id: str
    seats: tuple[Seat, ...]
    scenario_number: int
    scenario: Scenario | None


class Traced(Struct, frozen=True, tag="traced"):
    """To watchers only: a part of a trace, from position `first`. The last part holds the ending."""

    id: str
    first: int
    events: list[Event]
    ending: Ending | None


class Verdict(Struct, frozen=True):
    """An ending without pay-offs or a fault's reason. `faulted` is the seat at fault."""

    kind: EndingKind
    agreement: Outcome | None
    steps: int
    at: float
    faulted: int | None


class Shown(Struct, frozen=True, tag="shown"):
    """To spectators: the moves from turn `first`. The last part holds the ending."""

    id: str
    first: int
    moves: list[Moved]
    ending: Verdict | None


OnlookerToReferee = Watch | Survey
RefereeToWatcher = Watching | Surveyed | Disclosed | Seated | Traced
RefereeToSpectator = Watching | Surveyed | Seated | Shown
