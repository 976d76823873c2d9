"""The chances that the opponent accepts an offer: a row for "now", and one for "at its last turn"."""

import numpy as np

from negobus.preferences.domain import Floats
from negobus_services.predictor.belief import EDGES
from negobus_services.predictor.features import Features, Statistic

GRID = np.linspace(0, 1, 201)
"""A model file gives its chances for offers worth these shares of the opponent's scale."""

LEAST = 1e-4


def calibrated(chances: Floats, sharpness: float, bias: float) -> Floats:
    """Platt scaling: the log of the odds is multiplied by `sharpness`, and `bias` is added."""
    chances = chances.clip(LEAST, 1 - LEAST)
    scaled: Floats = 1 / (1 + np.exp(-bias) * (1 / chances - 1) ** sharpness)
    return scaled


def from_grid(grid: Floats, offers: Floats) -> Floats:
    return np.array([np.interp(offers, GRID, row) for row in grid])


def from_reservation_value(probabilities: Floats, features: Features) -> Floats:
    """The chances, for a model that gives none itself.

    It takes the opponent to accept what meets its latest demand and, at its last turn, whatever is above its
    reservation value.
    """
    last = np.interp(features.offers, EDGES, np.cumsum([0, *probabilities]))
    meets_demand = features.offers >= features.statistics[Statistic.LATEST] - 1e-6
    return np.array([last if features.statistics[Statistic.IS_LAST_OFFER] else meets_demand, last])
