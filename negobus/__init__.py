"""What an agent's author imports. `negobus.run` plays agents, and `negobus.testing` tests them."""

from negobus.agent import Accept, Agent, Move, Offer, WalkAway
from negobus.analysis import Front, pareto_front
from negobus.domain import Domain
from negobus.errors import InputError, RunError
from negobus.ranking import Ranking
from negobus.scenarios import load_scenario
from negobus.serving import serve_agent
from negobus.utility import Utility
from negobus_schemas.prediction import Estimate
from negobus_schemas.scenario import Outcome, Scenario
from negobus_schemas.seat import End, Turn

__all__ = [
    "Accept",
    "Agent",
    "Domain",
    "End",
    "Estimate",
    "Front",
    "InputError",
    "Move",
    "Offer",
    "Outcome",
    "Ranking",
    "RunError",
    "Scenario",
    "Turn",
    "Utility",
    "WalkAway",
    "load_scenario",
    "pareto_front",
    "serve_agent",
]
