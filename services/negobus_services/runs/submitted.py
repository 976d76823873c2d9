"""How a run's settings and rows tell of a contest's teams."""

from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store

PREFIX = "submission:"
"""Begins a team's `agent`. A digest of its files follows, so a mended submission is another entrant."""

FORFEIT = "forfeit: "
"""Begins the reason of a fault that an entrant was given for a negotiation that it did not play out."""

CANNOT_LOAD = "it cannot load: "


def is_team(entrant: Entrant) -> bool:
    return entrant.agent.startswith(PREFIX)


def forfeits_in(store: Store) -> dict[int, str]:
    """The entrants that have forfeited, by position, each with its reason."""
    found: dict[int, str] = {}
    for row, _ in store.faulted_rows():
        if row.fault is not None and row.fault.reason.startswith(FORFEIT):
            entrant = store.plan.entrants_of(row.id)[row.fault.seat]
            found.setdefault(entrant, row.fault.reason.removeprefix(FORFEIT))
    return found
