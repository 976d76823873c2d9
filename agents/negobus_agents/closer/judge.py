"""Prices an offer: its chance of being accepted, and the advantage that waiting brings if it is not."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from negobus.preferences.domain import Floats
from negobus_agents.closer.features import features
from negobus_agents.closer.situation import Situation

WEIGHTS = Path(__file__).with_name("judge.npz")
LAYERS = 7

Weights = Sequence[NDArray[np.float32]]
"""An ensemble of networks with two hidden layers. The first axis of each array counts its members."""


def forward(weights: Weights, whole: Floats, each: Floats) -> Floats:
    """The members' mean output, from 0 to 1, for each row of `each`."""
    of_whole, of_each, first_bias, hidden, second_bias, out, out_bias = weights
    layer = np.maximum(whole[None] @ of_whole + each @ of_each + first_bias, 0)
    logits = np.maximum(layer @ hidden + second_bias, 0) @ out + out_bias
    mean: Floats = (0.5 + 0.5 * np.tanh(logits[:, :, 0] / 2)).mean(axis=0)
    return mean


class Judge:
    inputs = staticmethod(features)

    def __init__(self, acceptance: Weights, waiting: Weights) -> None:
        self.acceptance, self.waiting = acceptance, waiting

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = [file[name] for name in file.files]
        return cls(arrays[:LAYERS], arrays[LAYERS:])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, *self.acceptance, *self.waiting)

    def best_offer(self, situation: Situation) -> tuple[int, float]:
        """The point of the front with the most expected advantage, and that advantage."""
        candidates, inputs = situation.candidates(), self.inputs(situation)
        chance = forward(self.acceptance, *inputs)
        worth = chance * situation.advantage(situation.front[candidates, 0])
        if situation.offers_left or situation.seat:
            worth += (1 - chance) * forward(self.waiting, *inputs)
        best = int(worth.argmax())
        return int(candidates[best]), float(worth[best])


@cache
def shipped_judge() -> Judge:
    return Judge.load(WEIGHTS)
