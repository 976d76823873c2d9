"""A run's side of the conversation with its referees, for a tournament and for a class alike.

The requester assigns negotiations, repeats what goes unanswered, joins each trace from its parts, and hands each
result to the recorder. Its caller decides what to open and when, and its `InterruptionPolicy` decides what becomes
of a negotiation that was cut short.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.transport.payloads import Malformed
from negobus_schemas.play import Event, Fault, Terms
from negobus_schemas.presence import OPPONENT_MODEL, Hello
from negobus_schemas.requests import Assign, Cancel, Events, Follow, Opened, Refused, Result, Seat
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.topics import Peer
from negobus_services.playing.tournament.hold_ups import HoldUps
from negobus_services.playing.tournament.recorder import Recorder, Send, add_part, row_and_trace
from negobus_services.runs.plan import PlannedNegotiation, parse_id
from negobus_services.runs.rows import Row, Trace
from negobus_services.runs.store import Writer
from negobus_services.runs.written_offers import trace_to_store

log = get_logger(__name__)


@dataclass
class Attempt:
    """One try at a planned negotiation, from when it is opened until it ends."""

    planned: PlannedNegotiation
    assign: Assign
    referee: Peer
    sent: bool = False
    confirmed: bool = False
    """Whether the referee has answered the assignment since it last connected."""
    wire_id: str | None = None
    """The name under which the agents know the negotiation. None until it is first confirmed."""
    cancel: Cancel | None = None
    events: list[Event] = field(default_factory=list)

    @property
    def agents(self) -> list[str]:
        """For each seat, its agent's name on the broker."""
        return [seat.agent for seat in self.assign.seats]


class Ended(NamedTuple):
    """An attempt that is over. `kept` is what the recorder will store, or None if the attempt was aborted."""

    attempt: Attempt
    result: Result
    kept: tuple[Row, Trace] | None


class InterruptionPolicy(Protocol):
    """What becomes of a negotiation that a crash, or the end of a command, has cut short."""

    def attempt_number(self, id: int) -> int:
        """The number under which to assign the negotiation. A referee carries on with one that it already holds."""

    def aborted(self, attempt: Attempt) -> None:
        """The attempt is over, and has no result to store."""

    def take_leftover(self, id: int, part: Events | Result) -> bool:
        """Take a part of an attempt that is not open. False if its result must not be acknowledged yet."""


class Requester:
    """`on_events` is given each negotiation's events as they happen. Without it they come only with the result."""

    def __init__(
        self,
        store: Writer,
        topic_root: str,
        send: Send,
        recorder: Recorder,
        policy: InterruptionPolicy,
        on_events: Callable[[PlannedNegotiation, list[Event]], None] | None = None,
        hold_ups: HoldUps | None = None,
    ) -> None:
        self._store, self._root, self._send = store, topic_root, send
        self._recorder, self._policy = recorder, policy
        self._on_events, self._hold_ups = on_events, hold_ups
        self._prefix = key_prefix(store)
        self.attempts: dict[int, Attempt] = {}
        """The open attempts, by their negotiations' ids."""
        self.load: Counter[Peer] = Counter()
        """How many of them each referee holds."""
        self._sent_scenarios: set[tuple[Peer, int]] = set()

    def open(
        self,
        planned: PlannedNegotiation,
        seats: Sequence[Seat],
        referee: Peer,
        grace: float,
        pace: float = 0.0,
        show_text: bool = False,
    ) -> Attempt:
        """Begin an attempt. The referee hears of it when it is prompted."""
        plan = self._store.plan
        assign = Assign(
            f"{self._prefix}{planned.id}",
            tuple(seats),
            planned.terms,
            scenario_id=plan.digests[planned.scenario][:24],
            attempt=self._policy.attempt_number(planned.id),
            grace=grace,
            pace=pace,
            drop_text=plan.settings.play.no_text,
            show_text=show_text,
            replayable=True,
        )
        self.attempts[planned.id] = attempt = Attempt(planned, assign, referee)
        self.load[referee] += 1
        return attempt

    def prompt(self, attempt: Attempt) -> None:
        """Send the attempt's referee whatever it has not answered. Messages may be lost, so call this again."""
        assign, referee, scenario = attempt.assign, attempt.referee, attempt.planned.scenario
        if not attempt.confirmed:
            if (referee, scenario) not in self._sent_scenarios:
                self._sent_scenarios.add((referee, scenario))
                assign = replace(assign, scenario=self._store.scenarios[scenario])
            self._send(referee, assign)
            attempt.sent = True
        if attempt.cancel is not None:
            self._send(referee, attempt.cancel)
        elif self._on_events:
            self._send(referee, Follow(assign.key, assign.attempt, len(attempt.events)))

    def cancel(self, attempt: Attempt, fault: Fault | None, plays_on: bool = False) -> None:
        """Have the referee end the attempt as this fault or, without one, abort it. See `Cancel`."""
        attempt.cancel = Cancel(attempt.assign.key, attempt.assign.attempt, fault, plays_on)
        self.prompt(attempt)

    def abandon(self, attempt: Attempt) -> None:
        """Count the attempt as aborted, without waiting for its referee to say so."""
        self._close(attempt)
        self._policy.aborted(attempt)

    def referee_arrived(self, referee: Peer) -> None:
        """It may have restarted without its journal, so the next prompts tell it everything again."""
        self._sent_scenarios.clear()
        for attempt in self.attempts.values():
            attempt.confirmed &= attempt.referee != referee

    def find(self, key: str | None, number: int) -> Attempt | None:
        """The open attempt that a referee's message is about."""
        id = self._id_of(key)
        attempt = None if id is None else self.attempts.get(id)
        return attempt if attempt is not None and attempt.assign.attempt == number else None

    def handle(self, sender: Peer, message: object) -> Ended | None:
        """Take a message from the bus, and give the attempt that it ends, if any. Other kinds are ignored."""
        match message:
            case Result() | Events():
                return self._on_part(sender, message)
            case Opened() if attempt := self.find(message.key, message.attempt):
                if attempt.wire_id not in (None, message.id):  # the referee lost its journal, and began again
                    attempt.events.clear()
                attempt.confirmed, attempt.wire_id = True, message.id
            case Refused(code="unknown_scenario") if attempt := self.find(message.key, message.attempt):
                self._sent_scenarios.discard((attempt.referee, attempt.planned.scenario))
                self.prompt(attempt)
            case Refused(code="invalid") if attempt := self.find(message.key, message.attempt):
                raise InputError(f"the referee refused negotiation {attempt.planned.id}: {message.reason}")
            case Malformed():
                log.warning("unreadable message", sender=sender.name, reason=message.reason)
        return None

    def _on_part(self, referee: Peer, part: Events | Result) -> Ended | None:
        attempt = self.find(part.key, part.attempt)
        if attempt is None:
            id = self._id_of(part.key)
            if id is not None and self._policy.take_leftover(id, part) and isinstance(part, Result):
                self._recorder.acknowledge(referee, part)
            return None
        scenario = self._store.scenarios[attempt.planned.scenario]
        if isinstance(part, Result) and part.short and not (attempt.events or part.first or self._on_events):
            part = replace(part, events=trace_to_store(part.events, part.short, scenario), short=None)
        fresh = add_part(attempt.events, part, scenario)
        if fresh and self._on_events:
            self._on_events(attempt.planned, fresh)
        if fresh is None or not isinstance(part, Result):
            return None
        self._recorder.acknowledge(referee, part)
        if part.ending.kind == "aborted":
            self.abandon(attempt)
            return Ended(attempt, part, None)
        self._close(attempt)
        return Ended(attempt, part, self._keep(attempt, part))

    def _keep(self, attempt: Attempt, result: Result) -> tuple[Row, Trace]:
        planned, agents = attempt.planned, attempt.agents
        route = self._root, attempt.referee.name, *agents
        held_up = self._hold_ups.take(agents, planned.terms, result.ending) if self._hold_ups else None
        row, trace = row_and_trace(self._store.plan, planned, result, attempt.events, route, held_up)
        self._recorder.keep(row, trace)
        return row, trace

    def _close(self, attempt: Attempt) -> None:
        del self.attempts[attempt.planned.id]
        self.load[attempt.referee] -= 1

    def _id_of(self, key: str | None) -> int | None:
        """None for a key of another run. Runs that share a login share a requester's name, and hear each other's."""
        return parse_id(key.removeprefix(self._prefix)) if key and key.startswith(self._prefix) else None


def key_prefix(store: Writer) -> str:
    """A referee knows each of the run's negotiations by a key: this, followed by the negotiation's id."""
    return f"{store.meta('id')}-"


def wants_opponent_model(terms: Terms, seats: int, agent: Hello | None) -> bool:
    """Whether to ask an agent for its opponent model: it must keep one, and the rules must score it."""
    return (
        agent is not None and OPPONENT_MODEL in agent.features and RULE_SETS[terms.rules].takes_models(seats)
    )
