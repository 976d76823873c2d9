"""Refuses a run whose own agents do not start."""

import signal

from negobus.errors import InputError
from negobus_services.system.exits import how_it_ended
from negobus_services.tournament.hooks import Supervisor
from negobus_services.tournament.roster import Replica, Roster

START_ATTEMPTS = 2
LEAST_START_SECONDS = 60.0


def check_exit(replica: Replica, code: int, supervisor: Supervisor) -> None:
    """An agent that keeps exiting before it connects will not play at all."""
    replica.failed_starts = (
        0 if replica.expected is None else replica.failed_starts + (code != -signal.SIGKILL)
    )
    if replica.failed_starts >= START_ATTEMPTS:
        last_log_line = supervisor.last_log_line(replica.name)
        raise InputError(
            f"the agent {replica.name} {how_it_ended(code)} before it connected: {last_log_line}"
        )


def check_arrivals(roster: Roster, now: float, start_seconds: float, supervisor: Supervisor) -> None:
    """Processes that load together share the cores, so each is allowed the start-up budget of them all."""
    loading = roster.loading()
    budget = max(start_seconds, LEAST_START_SECONDS) * len(loading)
    for name, since in loading.items():
        if now - max(since, roster.last_arrival) > budget:
            raise InputError(
                f"the agent {name} did not connect within {budget:g} s: {supervisor.last_log_line(name)}. "
                "If it needs longer to load, raise --start-seconds."
            )
