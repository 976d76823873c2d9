"""One attempt at a planned negotiation, and who is to blame when an agent's process fails during it."""

import signal
from collections import Counter
from dataclasses import dataclass, field

from negobus.errors import InputError, RunError
from negobus_schemas.play import Event, Fault
from negobus_schemas.requests import Assign, Cancel
from negobus_schemas.topics import Peer
from negobus_services.runs.plan import PlannedNegotiation
from negobus_services.system.exits import how_it_ended
from negobus_services.tournament.hooks import Supervisor
from negobus_services.tournament.roster import Replica, Roster

KILLS_FORGIVEN = 3
"""SIGKILL comes from outside, unless it keeps striking the same negotiation when that is played alone."""

MAX_ABORTS = 50
START_ATTEMPTS = 2
LEAST_START_SECONDS = 60.0


@dataclass
class Attempt:
    planned: PlannedNegotiation
    assign: Assign
    referee: Peer
    replicas: tuple[Replica, Replica]
    alone: bool
    """It is being retried with both processes to itself."""
    opened: bool = False
    cancel: Cancel | None = None
    events: list[Event] = field(default_factory=list)


class Blame:
    """A process that dies takes all its negotiations with it. Only one that then fails alone is a fault."""

    def __init__(self) -> None:
        self._kills: Counter[int] = Counter()
        self._aborts: Counter[int] = Counter()

    def for_exit(self, attempt: Attempt, seat: int, code: int) -> Fault | None:
        """The fault, if the seat's process ending with this exit code is one."""
        if not attempt.alone:
            return None
        if code == -signal.SIGKILL:
            self._kills[attempt.planned.id] += 1
            if self._kills[attempt.planned.id] <= KILLS_FORGIVEN:
                return None
        return Fault(seat, f"its process {how_it_ended(code)}")

    def count_abort(self, id: int) -> None:
        self._aborts[id] += 1
        if self._aborts[id] > MAX_ABORTS:
            raise RunError(f"negotiation {id} was aborted {MAX_ABORTS} times: the run's logs say why")

    def forget(self, id: int) -> None:
        self._kills.pop(id, None)
        self._aborts.pop(id, None)


def check_exit(replica: Replica, code: int, supervisor: Supervisor) -> None:
    """An agent that keeps exiting before it connects will not play at all."""
    replica.idle_deaths = 0 if replica.expected is None else replica.idle_deaths + (code != -signal.SIGKILL)
    if replica.idle_deaths >= START_ATTEMPTS:
        last_words = supervisor.last_words(replica.name)
        raise InputError(f"the agent {replica.name} {how_it_ended(code)} before it connected: {last_words}")


def check_arrivals(roster: Roster, now: float, start_seconds: float, supervisor: Supervisor) -> None:
    """Processes that load together share the cores, so each is allowed the start-up budget of them all."""
    loading = roster.loading()
    budget = max(start_seconds, LEAST_START_SECONDS) * len(loading)
    for name, since in loading.items():
        if now - max(since, roster.last_arrival) > budget:
            raise InputError(
                f"the agent {name} did not connect within {budget:g} s: {supervisor.last_words(name)}. "
                "If it needs longer to load, raise --start-seconds."
            )
