"""Fits a trained network's confidence to its errors, on scenarios that it was not trained on."""

import numpy as np
from scipy.optimize import minimize_scalar

from negobus.preferences.domain import Floats
from negobus_services.predictor.ranges import COVERAGE, SLACK, bin_of, probabilities_of, summarise
from negobus_services.predictor.training.dataset import Dataset


def calibrate(logits: Floats, data: Dataset) -> tuple[float, float]:
    """The temperature under which the truths are likeliest, and the mass at which ranges cover 0.8 of them."""
    weights, bins = data.weights(), bin_of(data.truth)

    def log_loss(temperature: float) -> float:
        return -float(weights @ np.log(probabilities_of(logits, temperature)[np.arange(len(bins)), bins]))

    temperature = float(minimize_scalar(log_loss, bounds=(0.5, 4), method="bounded").x)
    least, most = 0.6, 0.98
    for _ in range(8):
        mass = (least + most) / 2
        _, covered = score(logits, data, temperature, mass, slack=0.0)
        least, most = (mass, most) if covered < COVERAGE else (least, mass)
    return temperature, most


def score(
    logits: Floats, data: Dataset, temperature: float, mass: float, slack: float = SLACK
) -> tuple[float, float]:
    """Mean absolute error and coverage."""
    probabilities, weights = probabilities_of(logits, temperature), data.weights()
    low, point, high = np.array(
        [
            summarise(row, ceiling, mass, slack)
            for row, ceiling in zip(probabilities, data.statistics[:, 0], strict=True)
        ]
    ).T
    return float(weights @ abs(point - data.truth)), float(
        weights @ ((low <= data.truth) & (data.truth <= high))
    )
