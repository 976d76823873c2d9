"""What the agents printed or logged during one stored negotiation."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from negobus.agent.mistakes import END_FAILED
from negobus_services.runs.rows import Trace
from negobus_services.runs.store import Store

_RECORD_START = re.compile(r"negotiation=|\d{4}-\d\d-\d\dT")


class LogLine(Struct, frozen=True, tag="log"):
    """A line of a log. Before the seat's first turn its step is 0, and after the ending it is the last step plus 1."""

    step: int
    seat: int
    text: str


def failed_after_an_ending(log: Path) -> bool:
    """Whether an agent's `on_end`, opponent model or memory failed. That is no fault, so only its log tells."""
    return END_FAILED.encode() in log.read_bytes()


def log_lines(store: Store, id: int) -> list[LogLine]:
    """The agents' log lines for one negotiation, in the order of play. Only logs in the run's folder are read."""
    trace = store.trace(id)
    found = []
    for seat, name in enumerate(trace.route[2:] if trace.route else ()):
        path = store.folder / "logs" / f"agent-{name}.log"
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                found += [LogLine(step, seat, text) for step, text in _about(trace, file)]
    return sorted(found, key=lambda line: (line.step, line.seat))


def _about(trace: Trace, log: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The step and text of each line about this negotiation: the agent's own, and our records with their tracebacks."""
    label = f"negotiation={trace.wire_id}"
    step, in_record = 0, False
    for line in map(str.rstrip, log):
        if _RECORD_START.match(line):
            in_record = label in line.split()[1:] and not line.startswith("negotiation=")
        first, _, rest = line.partition(" ")
        if first == label:
            yield step, rest
        elif first == f"{label}:" and (number := re.fullmatch(r"step (\d{1,9})", rest)):
            step = int(number[1])
        elif in_record:  # it is about a fault or a failure in on_end, which come last
            yield max(step, trace.ending.steps - 1), line
