"""What each entrant used of its language model over a run."""

from collections.abc import Iterable

from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store, TimedRow
from negobus_services.runs.usage import Usage

SPENT = "tokens spent"
"""The store's key for `tokens_spent`."""


def tokens_spent(store: Store) -> int:
    """The tokens that all commands on this run have used.

    That includes negotiations that were cut short or replaced.
    """
    return int(store.meta(SPENT) or 0)


def totals(plan: Plan, rows: Iterable[TimedRow]) -> dict[str, Usage]:
    """The usage of each entrant, by title, that sent a prompt. The rows are not read if no entrant could have."""
    entrants = plan.settings.entrants
    if not any(entrant.uses_language for entrant in entrants):
        return {}
    used = [Usage()] * len(entrants)
    for row, _ in rows:
        for entrant, usage in zip(plan.entrants_of(row.id), row.llm_usage or (), strict=False):
            used[entrant] += usage or Usage()
    return {entrant.title: usage for entrant, usage in zip(entrants, used, strict=True) if usage.prompts}
