"""The tournament's loop: keep the agents busy, store each result once, and replay what was lost."""

import time
from collections import Counter
from collections.abc import Sequence

import msgspec

from negobus.errors import InputError, RunError
from negobus.log import get_logger
from negobus.transport.bus import Bus, Connected, Gone
from negobus.transport.connection import Connection
from negobus.transport.payloads import Malformed
from negobus_schemas import PROTOCOL
from negobus_schemas.presence import Hello
from negobus_schemas.requests import (
    Assign,
    Cancel,
    Events,
    Follow,
    Opened,
    Recall,
    Recalled,
    RefereeToRequester,
    Refused,
    Result,
    Stored,
)
from negobus_schemas.topics import Peer
from negobus_services.runs.plan import parse_id
from negobus_services.runs.rows import Row, Trace, make_row
from negobus_services.runs.store import Writer
from negobus_services.tournament.attempts import Attempt, Blame, check_arrivals, check_exit
from negobus_services.tournament.backlog import Backlog, most_open
from negobus_services.tournament.forfeits import Forfeits
from negobus_services.tournament.hooks import Observer, Supervisor
from negobus_services.tournament.predictors import PredictorWatch
from negobus_services.tournament.replacement import VOID_SITTINGS
from negobus_services.tournament.roster import Replica, Roster

log = get_logger(__name__)

TICK = 0.05
RESEND_SECONDS = 2.0
BUSY = 64
REFEREE_GRACE = 30.0
"""A referee that is gone for this long loses its negotiations to the others."""


class Tournament:
    """`hosts` names each entrant's local processes, and `referees` those that the run waits for."""

    def __init__(
        self,
        store: Writer,
        connection: Connection,
        name: str,
        hosts: Sequence[Sequence[str]],
        referees: Sequence[str],
        supervisor: Supervisor,
        observer: Observer,
        grace: float,
        forfeit_after: float | None = None,
        pace: float = 0.0,
        own_broker: bool = False,
    ) -> None:
        self._store, self._supervisor, self._observer, self._grace = store, supervisor, observer, grace
        self._plan, self._pace = store.plan, pace
        self._bus = Bus(
            connection,
            Peer("requester", name),
            {"referee": RefereeToRequester},
            hello=Hello(PROTOCOL),
            watches=("agent", "referee", "predictor"),
        )
        self._roster = Roster(self._plan, hosts)
        self._backlog = Backlog(self._plan, store.ids())
        self._predictors = PredictorWatch(store, self._bus, self._roster, supervisor, grace)
        self._forfeits = Forfeits(store, self._roster, observer, forfeit_after)
        self._void_below = int(store.meta(VOID_SITTINGS) or 0) * 10**9
        self._most_open = most_open(self._plan, own_broker)
        self._blame = Blame()
        self._attempts: dict[int, Attempt] = {}
        self._prefix = f"{store.meta('id')}-"
        # Each sitting numbers its attempts above all earlier ones, which makes those stale.
        self._first_attempt = self._next_attempt = int(store.meta("sittings") or 0) * 10**9
        store.set_meta("sittings", str(self._first_attempt // 10**9 + 1))
        self._awaited = [Peer("referee", referee) for referee in referees]
        self._cleared: set[Peer] = set()
        """Referees that hold nothing more from an earlier sitting."""
        self._load: Counter[Peer] = Counter()
        self._gone_since: dict[Peer, float] = {}
        self._sent_scenarios: set[tuple[Peer, int]] = set()
        self._finished: list[tuple[Row, Trace]] = []
        self._receipts: list[tuple[Peer, Stored]] = []
        self._early_parts: dict[tuple[str, int], Events] = {}
        self._playing = False

    async def run(self) -> None:
        self._observer.planned(
            self._plan, self._plan.size - self._backlog.remaining, self._store.count_faults()
        )
        async with self._bus as bus:
            tick_at = resend_at = 0.0
            while self._backlog.remaining or not self._playing:
                for sender, messages in await bus.receive(TICK, TICK if len(self._attempts) >= BUSY else 0.0):
                    for message in messages:
                        self._hear(sender, message)
                self._commit()
                now = time.monotonic()
                if now >= tick_at:
                    self._watch(now)
                    tick_at = now + TICK
                if now >= resend_at:
                    self._resend(None)
                    resend_at = now + RESEND_SECONDS
                self._assign()
            await bus.flush()
        if (stored := self._store.count()) != self._plan.size:
            raise RunError(
                f"the run planned {self._plan.size:,} negotiations, but its store holds {stored:,}"
            )

    def _hear(self, sender: Peer, message: object) -> None:
        match message:
            case Result():
                self._on_result(sender, message)
            case Opened() | Events() | Refused():
                self._on_reply(message)
            case Recalled(results=0):
                self._cleared.add(sender)
            case Connected():
                for name in self._roster.replicas:
                    self._roster.leave(name)
            case Hello() if sender.role == "referee":
                self._sent_scenarios.clear()
                self._resend(sender)
            case Hello() if sender.role == "agent":
                self._forfeits.admit(sender.name, message)
            case Gone() if sender.role == "agent":
                self._roster.leave(sender.name)
            case Malformed():
                log.warning("unreadable message", sender=sender.name, reason=message.reason)

    def _id(self, key: str | None) -> int | None:
        number = (key or "").removeprefix(self._prefix)
        return parse_id(number) if number != key else None

    def _current(self, key: str | None, attempt: int) -> Attempt | None:
        id = self._id(key)
        found = None if id is None else self._attempts.get(id)
        return found if found is not None and found.assign.attempt == attempt else None

    def _on_reply(self, reply: Opened | Events | Refused) -> None:
        attempt = self._current(reply.key, reply.attempt)
        if attempt is None:
            if isinstance(reply, Events) and reply.attempt < self._first_attempt:
                whole = self._early_parts.setdefault((reply.key, reply.attempt), Events(reply.key, 0, 0, []))
                if reply.first == len(whole.events):
                    whole.events.extend(reply.events)
        elif isinstance(reply, Opened):
            attempt.opened = True
        elif isinstance(reply, Events):
            self._extend(attempt, reply)
        elif reply.code == "unknown_scenario":
            self._sent_scenarios.discard((attempt.referee, attempt.planned.scenario))
            self._send(attempt)
        elif reply.code == "invalid":
            raise InputError(f"the referee refused negotiation {attempt.planned.id}: {reply.reason}")

    def _extend(self, attempt: Attempt, part: Events | Result) -> bool:
        """Add a part to the attempt's trace. False if an earlier part was lost: it will come again."""
        if part.first > len(attempt.events):
            return False
        fresh = part.events[len(attempt.events) - part.first :]
        attempt.events += fresh
        if fresh and self._observer.live:
            self._observer.happened(attempt.planned, fresh)
        return True

    def _on_result(self, referee: Peer, result: Result) -> None:
        id = self._id(result.key)
        if id is None:
            return  # another run's, under the same requester's name
        attempt = self._current(result.key, result.attempt)
        if attempt is not None:
            if not self._extend(attempt, result):
                return
            self._settle(attempt, result)
        elif result.attempt < self._void_below:
            pass  # it may be a replaced entrant's
        elif not self._playing and result.ending.kind != "aborted" and not self._backlog.done[id]:
            # It finished in an earlier sitting, which was stopped before it could store the result.
            early = self._early_parts.pop((result.key, result.attempt), None)
            events = ([] if early is None else early.events)[: result.first] + result.events
            if len(events) != result.first + len(result.events):
                return
            self._keep(
                make_row(self._plan, self._plan[id], result.ending), Trace(result.id, events, result.ending)
            )
        self._receipts.append((referee, Stored(result.key, result.attempt)))

    def _settle(self, attempt: Attempt, result: Result) -> None:
        self._release(attempt)
        if result.ending.kind == "aborted":
            self._replay(attempt)
        else:
            row = make_row(self._plan, attempt.planned, result.ending)
            first, second = attempt.replicas
            route = self._bus.connection.root, attempt.referee.name, first.name, second.name
            trace = Trace(result.id, attempt.events, result.ending, route)
            self._keep(row, trace)
            self._forfeits.count(row)
            think = sum(trace.think())
            for replica in attempt.replicas:
                replica.adapt(think)
        if result.silent is not None and attempt.cancel is None:
            stalled = attempt.replicas[result.silent]
            if stalled.local:
                log.warning("restarting a stalled agent", agent=stalled.name, negotiation=result.id)
                self._supervisor.restart(stalled.name)
                self._abandon(stalled, None)

    def _keep(self, row: Row, trace: Trace) -> None:
        self._backlog.finish(row.id)
        self._blame.forget(row.id)
        self._finished.append((row, trace))

    def _replay(self, attempt: Attempt) -> None:
        self._blame.count_abort(attempt.planned.id)
        self._backlog.retry(attempt.planned.id)
        self._observer.aborted(attempt.planned)

    def _release(self, attempt: Attempt) -> None:
        del self._attempts[attempt.planned.id]
        self._load[attempt.referee] -= 1
        for replica in attempt.replicas:
            replica.open.discard(attempt.planned.id)
            replica.reserved = False

    def _commit(self) -> None:
        """Store first, acknowledge after: until then the referee's journal keeps the result."""
        if self._finished:
            self._store.add(self._finished)
            self._observer.stored([row for row, _ in self._finished])
            self._finished.clear()
        for referee, receipt in self._receipts:
            self._bus.send(referee, receipt)
        for referee in {referee for referee, _ in self._receipts} - self._cleared:
            self._bus.send(referee, Recall(self._prefix))
        self._receipts.clear()

    def _watch(self, now: float) -> None:
        for name, code in self._supervisor.poll():
            replica = self._roster.replicas[name]
            check_exit(replica, code, self._supervisor)
            self._abandon(replica, code)
        if self._bus.connected:
            check_arrivals(self._roster, now, self._plan.settings.start_seconds, self._supervisor)
        referees = self._bus.present("referee")
        self._gone_since = {
            peer: self._gone_since.get(peer, now)
            for peer, load in self._load.items()
            if load and peer not in referees
        }
        for peer, since in self._gone_since.items():
            if referees and now - since > REFEREE_GRACE:
                self._cleared.discard(peer)
                for attempt in [attempt for attempt in self._attempts.values() if attempt.referee == peer]:
                    self._release(attempt)
                    self._replay(attempt)
        absent = self._roster.missing()
        services = ([] if referees else ["the referee"]) + self._predictors.missing(now)
        self._observer.waiting(absent + services)
        held_up = self._forfeits.holds_up_play(absent, now, self._bus.connected) or bool(services)
        # Replaced rows are given up only once no agent of ours can still get the command refused.
        held_up |= self._store.tentative and bool(self._roster.loading())
        if not held_up and not self._playing and self._cleared.issuperset([*self._awaited, *referees]):
            self._store.confirm()
            self._playing = True
        if self._playing:
            for row, trace in self._forfeits.due(self._backlog.done, self._attempts):
                self._keep(row, trace)
            self._commit()

    def _abandon(self, replica: Replica, exit_code: int | None) -> None:
        """End the open negotiations of a process that has died, or that was restarted for stalling."""
        replica.hello, replica.expected = None, time.monotonic()
        for id in replica.open:
            attempt = self._attempts[id]
            if attempt.cancel is None:
                seat = int(attempt.replicas[1] is replica)
                fault = None if exit_code is None else self._blame.for_exit(attempt, seat, exit_code)
                attempt.cancel = Cancel(attempt.assign.key, attempt.assign.attempt, fault)
                self._send(attempt)

    def _assign(self) -> None:
        referees = [peer for peer in self._cleared if peer in self._bus.peers]
        if not self._playing or not referees or len(self._attempts) >= self._most_open * len(referees):
            return
        for id, replicas, alone in self._backlog.ready(self._roster):
            planned = self._plan[id]
            lone = alone or self._plan.size == 1
            seats = tuple(
                msgspec.structs.replace(seat, agent=replica.name, shared=replica.local and not lone)
                for seat, replica in zip(planned.seats, replicas, strict=True)
            )
            digest = self._plan.digests[planned.scenario][:24]
            assign = Assign(
                f"{self._prefix}{id}",
                seats,
                planned.terms,
                None,
                digest,
                self._next_attempt,
                self._grace,
                self._pace,
            )
            self._next_attempt += 1
            referee = min(referees, key=self._load.__getitem__)
            self._attempts[id] = attempt = Attempt(planned, assign, referee, replicas, alone)
            self._load[referee] += 1
            for replica in replicas:
                replica.open.add(id)
                replica.reserved = alone
            self._send(attempt)
            if len(self._attempts) >= self._most_open * len(referees):
                return

    def _resend(self, arrived: Peer | None) -> None:
        """Repeat what may have been lost: on a timer, and everything to a referee that has just connected."""
        for referee in self._bus.present("referee"):
            if referee not in self._cleared:
                self._bus.send(referee, Recall(self._prefix))
        for attempt in self._attempts.values():
            attempt.opened &= attempt.referee != arrived
            self._send(attempt)

    def _send(self, attempt: Attempt) -> None:
        assign, referee = attempt.assign, attempt.referee
        if not attempt.opened:
            if (referee, attempt.planned.scenario) not in self._sent_scenarios:
                self._sent_scenarios.add((referee, attempt.planned.scenario))
                assign = msgspec.structs.replace(
                    assign, scenario=self._plan.scenarios[attempt.planned.scenario]
                )
            self._bus.send(referee, assign)
        if attempt.cancel is not None:
            self._bus.send(referee, attempt.cancel)
        elif self._observer.live:
            self._bus.send(referee, Follow(assign.key, assign.attempt, len(attempt.events)))
