"""Estimates a user's utility from a ranking of some outcomes."""

from negobus.estimation.belief import Belief, estimate_utility
from negobus.estimation.knots import Knots

__all__ = ["Belief", "Knots", "estimate_utility"]
