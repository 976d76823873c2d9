"""Trains the network, an epoch at a time, with a checkpoint after each."""

import copy
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor

from negobus.errors import InputError
from negobus_services.predictor.model import FORMAT, Card
from negobus_services.predictor.ranges import bin_of
from negobus_services.predictor.training.calibration import calibrate, score
from negobus_services.predictor.training.dataset import TEST, TRAINING, VALIDATION, Dataset
from negobus_services.predictor.training.network import Network, export, losses

CHECKPOINT, MODEL = "checkpoint.pt", "model.onnx"
BATCH = 256
EPOCH = 32_768
"""An epoch draws as many examples as the training set has, and this many at most."""

RATE = 3e-3


class Recipe(Struct, frozen=True):
    """`start_from` is the folder of an earlier training, whose best weights this one begins with."""

    epochs: int = 30
    seed: int = 0
    response_times: bool = False
    start_from: Path | None = None


class Epoch(NamedTuple):
    training_loss: float
    validation_loss: float
    rate: float


class Trained(Struct, frozen=True):
    """The figures are for the test scenarios, at all moments, as shares of the opponent's scale."""

    card: Card
    examples: int
    epochs: list[Epoch]
    resumed_at: int
    test_mae: float
    test_coverage: float
    test_constant_mae: float
    """The error of always guessing the training scenarios' median."""


def train(
    data: Dataset, folder: Path, recipe: Recipe, report: Callable[[list[Epoch]], None] = lambda _: None
) -> Trained:
    """Write the model into the folder. A checkpoint there is resumed, to the same result as an unbroken run."""
    parts = [data.where(data.part == part) for part in (TRAINING, VALIDATION, TEST)]
    if not all(len(part.truth) for part in parts):
        raise InputError(
            "there is too little to train on: the split is by scenario, so it takes negotiations on at least "
            "three. `negobus scenario generate anl2024` makes more."
        )
    training, validation, test = parts
    torch.set_num_threads(1)  # the network is too small to gain from more, and the result would depend on it
    network, negotiations = _first_network(training, recipe)
    optimiser = torch.optim.AdamW(
        network.parameters(), RATE / (3 if recipe.start_from else 1), weight_decay=0.05
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=2)
    stateful = {"network": network, "optimiser": optimiser, "plateau": plateau}
    state: dict[str, Any] = {"format": FORMAT, "task": _task(data, recipe, network), "epochs": []}
    state["negotiations"] = max(negotiations, len(np.unique(training.negotiation)))
    if (folder / CHECKPOINT).exists():
        stored = _load(folder)
        if stored["task"] != state["task"]:
            raise InputError(
                f"{folder} holds a training on other runs or with other options: choose another --out"
            )
        state = stored
        for name, part in stateful.items():
            part.load_state_dict(state[name])
    epochs = [Epoch(*epoch) for epoch in state["epochs"]]
    resumed_at = len(epochs)
    while len(epochs) < recipe.epochs:
        torch.manual_seed(int(np.random.default_rng([recipe.seed, len(epochs)]).integers(2**62)))
        loss, rate = _epoch(network, optimiser, training), optimiser.param_groups[0]["lr"]
        held_out = float(
            validation.weights() @ losses(_logits(network, validation), _bins(validation)).numpy()
        )
        if not epochs or held_out < min(epoch.validation_loss for epoch in epochs):
            state["best"] = copy.deepcopy(network.state_dict())
        epochs.append(Epoch(loss, held_out, rate))
        plateau.step(held_out)
        state |= {name: part.state_dict() for name, part in stateful.items()} | {
            "epochs": list(map(list, epochs))
        }
        torch.save(state, folder / f"{CHECKPOINT}.draft")
        (folder / f"{CHECKPOINT}.draft").replace(folder / CHECKPOINT)
        report(epochs)

    network.load_state_dict(state["best"])
    temperature, mass = calibrate(_logits(network, validation).double().numpy(), validation)
    card = Card(temperature, mass, recipe.response_times, state["negotiations"])
    (folder / f"{MODEL}.draft").write_bytes(export(network, card))
    (folder / f"{MODEL}.draft").replace(folder / MODEL)
    figures = score(_logits(network, test).double().numpy(), test, temperature, mass)
    constant = float(test.weights() @ np.abs(test.truth - np.median(training.truth)))
    return Trained(card, len(data.truth), epochs, resumed_at, *figures, constant)


def best_network(folder: Path) -> Network:
    """The network that a training exported."""
    network = Network()
    network.load_state_dict(_load(folder)["best"])
    network.eval()
    return network


def _first_network(training: Dataset, recipe: Recipe) -> tuple[Network, int]:
    torch.manual_seed(recipe.seed)
    history = torch.from_numpy(training.history)
    if recipe.start_from is None:
        network, negotiations = Network(), 0
        network.fit_scales(history, torch.from_numpy(training.statistics))
    else:
        network, negotiations = best_network(recipe.start_from), _load(recipe.start_from)["negotiations"]
    network.use_response_times(history if recipe.response_times else None)
    return network, negotiations


def _epoch(network: Network, optimiser: torch.optim.Optimizer, data: Dataset) -> float:
    network.train()
    history, statistics, bins = torch.from_numpy(data.history), torch.from_numpy(data.statistics), _bins(data)
    drawn = torch.multinomial(torch.from_numpy(data.weights()), min(EPOCH, len(bins)), replacement=True)
    total = 0.0
    for batch in drawn.split(BATCH):
        loss = losses(network(history[batch], statistics[batch]), bins[batch]).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        total += loss.item() * len(batch)
    return total / len(drawn)


def _logits(network: Network, data: Dataset) -> Tensor:
    network.eval()
    history, statistics = (torch.from_numpy(inputs).split(1024) for inputs in data[:2])
    with torch.no_grad():
        return torch.cat(list(map(network, history, statistics)))


def _bins(data: Dataset) -> Tensor:
    return torch.from_numpy(bin_of(data.truth))


def _task(data: Dataset, recipe: Recipe, network: Network) -> str:
    """Tells one training from another. The number of epochs is no part of it, so that it may be raised."""
    digest = hashlib.sha256(repr((recipe.seed, recipe.response_times)).encode())
    for array in (data.truth, data.part, network.plain.weight.detach().numpy()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _load(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise InputError(f"{folder} holds no {CHECKPOINT}: name the --out of an earlier training")
    try:
        state: dict[str, Any] = torch.load(path, weights_only=True)
        format = state["format"]
    except (RuntimeError, OSError, EOFError, LookupError, TypeError, ValueError, pickle.UnpicklingError):
        raise InputError(f"{path} is damaged: remove it to train from the start") from None
    if format > FORMAT:
        raise InputError(f"{path} has format {format}, and this negobus reads up to {FORMAT}: upgrade it")
    return state
