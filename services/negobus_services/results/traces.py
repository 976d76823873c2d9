"""A stored trace as plain lines, with outcomes in the scenario's own words."""

from collections.abc import Iterator
from typing import Any

import msgspec

from negobus.agent.conditions import conditions
from negobus_schemas.play import Moved
from negobus_services.runs.store import Store


def trace_lines(store: Store, id: int, everything: bool = False) -> Iterator[dict[str, Any]]:
    """The valid moves or, with `everything`, each event with its `type` and timing, between start and end."""
    trace, planned = store.trace(id), store.plan[id]
    scenario = store.scenarios[planned.scenario]
    names = [issue.name for issue in scenario.issues]

    def named(fields: dict[str, Any], key: str) -> dict[str, Any]:
        values = fields.get(key)
        return fields if values is None else fields | {key: dict(zip(names, values, strict=True))}

    if everything:
        start = {"type": "start", "negotiation": trace.wire_id, "seeds": [s.seed for s in planned.seats]}
        yield start | {"conditions": conditions(scenario, planned.seats, planned.terms)}
    for event in trace.events:
        fields = named(msgspec.to_builtins(event), "outcome")
        if everything:
            yield fields
        elif isinstance(event, Moved):
            yield {key: fields[key] for key in ("step", "seat", "action", "outcome")}
    if everything:
        yield {"type": "end"} | named(msgspec.to_builtins(trace.ending), "agreement")
