"""A stored trace as plain lines, with outcomes in the scenario's own words."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from negobus.agent.conditions import conditions
from negobus.rules.protocol import Protocol
from negobus_schemas.play import Event, Memory, Moved, Noted, Notes, Prompted
from negobus_services.analysis.traces.logs import LogLine, log_lines
from negobus_services.analysis.traces.moves import protocol_of, vote_of
from negobus_services.runs.rows import Trace
from negobus_services.runs.store import Store


def with_logs(
    protocol: Protocol, events: Iterable[Event], lines: Iterable[LogLine]
) -> Iterator[Event | LogLine]:
    """The events merged with the log lines. Each log line goes before the events of its turn."""

    def turn(item: Event | LogLine) -> int:
        return protocol.turn_of(item.step, item.seat)

    both: list[Iterable[Event | LogLine]] = [sorted(lines, key=turn), events]
    return heapq.merge(*both, key=turn)


def trace_lines(
    store: Store, id: int, everything: bool = False, logs: bool = False, prompts: bool = False
) -> Iterator[dict[str, Any]]:
    """The valid moves or, with `everything`, each event with its `type` and timing, between start and end.

    With `logs`, the agents' log lines come before the moves that they led to, with the `type` "log".
    With `prompts`, so do a language model's prompts and replies, with the `type` "prompt".
    A move that answers a proposal has a `vote` too.
    """
    trace, planned = store.trace(id), store.plan[id]
    scenario = store.scenarios[planned.scenario]
    names = [issue.name for issue in scenario.issues]

    def named(fields: dict[str, Any], key: str) -> dict[str, Any]:
        values = fields.get(key)
        return fields if values is None else fields | {key: dict(zip(names, values, strict=True))}

    if everything:
        start = {"type": "start", "negotiation": trace.wire_id, "seeds": [s.seed for s in planned.seats]}
        yield start | {"conditions": conditions(scenario, planned.seats, planned.terms)}
    notes: dict[tuple[int, int], Notes] = {}
    protocol = protocol_of(planned)
    for event in with_logs(protocol, trace.events, log_lines(store, id) if logs else []):
        fields = named(msgspec.to_builtins(event), "outcome")
        if isinstance(event, Noted):
            notes[event.step, event.seat] = event.notes
        elif isinstance(event, Moved):
            fields["notes"] = notes.pop((event.step, event.seat), None)
            fields["text"] = event.text
        ballot = {"vote": vote} if isinstance(event, Moved) and (vote := vote_of(protocol, event)) else {}
        if everything or isinstance(event, LogLine) or (prompts and isinstance(event, Prompted)):
            yield fields | ballot
        elif isinstance(event, Moved):
            yield {
                key: fields[key] for key in ("step", "seat", "action", "outcome", "notes", "text")
            } | ballot
    if everything:
        kept = {"memory": memories(trace)} if store.settings.carry_memory else {}
        yield {"type": "end"} | named(msgspec.to_builtins(trace.ending), "agreement") | kept


def memories(trace: Trace) -> list[Memory | None]:
    """What each seat kept for its next negotiation. None for one that was not asked, as after its fault."""
    reports = trace.reports or (None,) * len(trace.ending.payoffs)
    return [None if report is None else report.memory for report in reports]
