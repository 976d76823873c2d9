"""What a template does once, so that none of its copies has to.

The first negotiation in a process imports modules and fills caches, which takes longer than the negotiation itself.
A template plays that one with agents of ours, on a scenario that has nothing to do with the run.
"""

import asyncio
import contextlib
import importlib
import sys

from negobus.agent.base import Agent
from negobus.agent.match import Match
from negobus.rules import views
from negobus.rules.negotiation import Negotiation
from negobus.transport import starts
from negobus.transport.lines import line_reader
from negobus_agents.baselines.time_dependent import Linear
from negobus_agents.loading import check_parameters
from negobus_agents.python_classes import as_agent
from negobus_schemas.play import Terms
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Additive, Curve, DiscreteIssue, Profile, RealIssue, Scenario, Table

_SCENARIO = Scenario(
    "warm-up",
    (DiscreteIssue("side", ("left", "right")), RealIssue("share", 0.0, 1.0)),
    tuple(
        Profile(str(a), Additive((Table(0.5, (a, b)), Curve(0.5, ((0.0, a), (1.0, b))))))
        for a, b in ((0.0, 1.0), (1.0, 0.0))
    ),
)
_SEATS, _TERMS = [Seat("first", profile=0), Seat("second", profile=1)], Terms(steps=20)


def warm_up() -> None:
    _import_structlog()
    line_reader()
    starts.unpack(starts.pack(views.start("warm-up", Negotiation(_SCENARIO, _SEATS, _TERMS), _SEATS, 0)))
    asyncio.run(asyncio.sleep(0))
    _play(Linear)
    if negotiators := sys.modules.get("negmas.sao"):
        with contextlib.suppress(Exception):  # it may be a version that the bridge cannot play
            _play(as_agent(negotiators.AspirationNegotiator, "warm-up"))


def _import_structlog() -> None:
    """A copy that logs a fault needs it. Its optional colours would add a fifth to the memory that each fork maps."""
    hidden = [name for name in ("rich", "better_exceptions") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("structlog")
    finally:
        for name in hidden:
            del sys.modules[name]


def _play(agent: type[Agent]) -> None:
    check_parameters(Agent, "warm-up", {})
    Match(_SCENARIO, _SEATS, _TERMS, {0: agent, 1: Linear}).play()
