"""Estimates a user's utility from a ranking of some outcomes."""

from negobus.preferences.estimation.belief import Belief, estimate_utility
from negobus.preferences.estimation.knots import Knots

__all__ = ["Belief", "Knots", "estimate_utility"]
