"""Brings each scenario's rows together, since a scenario is one observation."""

import contextlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator

from negobus_services.runs.plan import Plan
from negobus_services.runs.store import TimedRow


def in_scenario_order(plan: Plan, rows: Iterable[TimedRow]) -> Iterable[TimedRow]:
    """The rows come in the order of their ids. A list of games or a recording may come back to a scenario."""
    if plan.settings.recorded and len(plan.scenarios) > 1:
        return _sorted_on_disk(plan, rows)
    if plan.settings.listed is not None:
        return sorted(rows, key=lambda timed: plan.scenario_of(timed.row.id))
    return rows


def _sorted_on_disk(plan: Plan, rows: Iterable[TimedRow]) -> Iterator[TimedRow]:
    """A recording may hold more rows than fit in memory. A database with no name is a private temporary file."""
    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE rows (scenario INTEGER, row BLOB)")
        keyed = ((plan.scenario_of(timed.row.id), pickle.dumps(timed)) for timed in rows)
        db.executemany("INSERT INTO rows VALUES (?, ?)", keyed)
        for (pickled,) in db.execute("SELECT row FROM rows ORDER BY scenario, rowid"):
            yield pickle.loads(pickled)
