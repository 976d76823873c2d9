"""Ava (Ball, De Hauwere and De Vries, 2019) as published and improved, and the parts of both."""

from negobus.preferences.estimation import Belief
from negobus_agents.ava.acceptance import accepts, target_utility
from negobus_agents.ava.agent import Ava
from negobus_agents.ava.bidding import NashBidding
from negobus_agents.ava.elicitation import best_question
from negobus_agents.ava.linear_program import linear_program_utility
from negobus_agents.ava.opponent import FrequencyModel
from negobus_agents.ava.paper import AvaPaper
from negobus_agents.ava.search import near_front

__all__ = [
    "Ava",
    "AvaPaper",
    "Belief",
    "FrequencyModel",
    "NashBidding",
    "accepts",
    "best_question",
    "linear_program_utility",
    "near_front",
    "target_utility",
]
