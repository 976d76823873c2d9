"""Loads an entrant's Python class in this process, and builds the host that serves it."""

import contextlib
import io
import logging
import sys
from typing import TextIO

from negobus.agent.base import Agent
from negobus.agent.host import Host, bus_for, hello_for
from negobus.agent.open_seat import current_seat
from negobus.agent.private import OwnProfile
from negobus.transport.connection import Connection
from negobus.transport.lines import LineBus
from negobus_agents.loading import check_parameters, load_agent
from negobus_schemas.presence import Hello
from negobus_services.runs.entrants import Entrant


class OnLines:
    """Connects an agent to a relay, on standard input and output. Make it before the agent is loaded.

    If the relay wants a template, this process becomes one, and goes on from here once for each negotiation.
    """

    def __init__(self) -> None:
        from negobus_services.processes.sandbox.template import become_copy  # Windows cannot import it

        self._report_libraries = become_copy(_warm_up)
        self.bus = LineBus()

    def greet(self, hello: Hello) -> LineBus:
        self._report_libraries()
        self.bus.send(None, hello)
        return self.bus


def _warm_up() -> None:
    from negobus_services.processes.launcher.warm_up import warm_up  # only a template needs it

    warm_up()


def make_host(
    entrant: Entrant,
    connection: Connection,
    name: str,
    pickled: bytes | None = None,
    connect_seconds: float = 0.0,
    lines: OnLines | None = None,
    own: OwnProfile | None = None,
) -> Host:
    agent = load_agent(entrant.agent, pickled, entrant.params)
    check_parameters(agent, entrant.agent, entrant.params)
    hello = hello_for(agent, entrant.kind.version(agent))
    give_process_to(agent)
    bus = bus_for(hello, connection, name, connect_seconds, own) if lines is None else lines.greet(hello)
    return Host(lambda **params: agent(**entrant.params | params), bus)


def give_process_to(agent: type[Agent]) -> None:
    """Say that no other agent runs here. The bridge to a NegMAS negotiator then has less to put back in each turn."""
    if hasattr(agent, "has_own_process"):
        agent.has_own_process = True


def label_output() -> None:
    """Begin each line that an agent prints or logs with its negotiation's id."""
    root = logging.getLogger()
    for ours in map(logging.getLogger, ("negobus", "negobus_services")):  # their lines already name it
        ours.setLevel(ours.getEffectiveLevel())
        ours.handlers, ours.propagate = list(root.handlers), False
    # With no handler on the root logger, the agent's own logging.basicConfig takes effect. Without one, records
    # go to the last-resort handler.
    root.handlers = []
    root.setLevel(logging.INFO)
    sys.stdout, sys.stderr = _Labelled(sys.stdout), _Labelled(sys.stderr)
    logging.lastResort = logging.StreamHandler(sys.stderr)


class _Labelled(io.TextIOWrapper):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream.buffer, errors="backslashreplace", encoding="utf-8", write_through=True)
        self._original = stream  # it would close the buffer if it were collected
        self._at_start = True
        self._marked: tuple[str, int] | None = None

    def write(self, text: str) -> int:
        id, step = (None, None) if (seat := current_seat.get()) is None else (seat.id, seat.step)
        for line in text.splitlines(keepends=True):
            with contextlib.suppress(OSError):  # a full disk is not the agent's fault
                if id and step is not None and self._at_start and (id, step) != self._marked:
                    self._marked = id, step
                    super().write(f"negotiation={id}: step {step}\n")  # for `negobus trace --logs`
                super().write(f"negotiation={id} {line}" if id and self._at_start else line)
            self._at_start = line.endswith("\n")
        return len(text)
