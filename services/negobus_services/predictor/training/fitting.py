"""Trains one network, an epoch at a time, with a checkpoint after each."""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from negobus.errors import InputError, check_format
from negobus.files import drafting
from negobus_services.predictor.belief import Calibration
from negobus_services.predictor.features import VIEWS
from negobus_services.predictor.model import FORMAT, Card
from negobus_services.predictor.priors import cell_of
from negobus_services.predictor.training.calibration import Outputs
from negobus_services.predictor.training.dataset import TRAINING, VALIDATION, Dataset
from negobus_services.predictor.training.network import (
    DenseNetwork,
    Network,
    PaperNetwork,
    losses,
    shipped_network,
    upgraded,
)

CHECKPOINT = "checkpoint.pt"
BATCH = 256
EPOCH = 32_768
"""An epoch draws as many examples as the training set has, and this many at most."""

RATE = 3e-3
"""For a new network. One that has learned already goes on at a sixth of it."""

_CAUTIOUS = (Calibration(doubt=0.3, mass=0.75, prior_mass=0.75),) * len(VIEWS)
"""What a model keeps for any view that its runs give too few examples of."""

Start = Literal["shipped", "new", "paper"]


class Recipe(Struct, frozen=True):
    """A training begins with the best weights in the folder `start_from` or, without one, with `network`: the
    shipped weights, or a new network of the shipped kind or of the paper's."""

    epochs: int = 30
    seed: int = 0
    response_times: bool = False
    start_from: Path | None = None
    network: Start = "shipped"


class Epoch(NamedTuple):
    training_loss: float
    validation_loss: float
    rate: float


class Fitted(NamedTuple):
    """The network at its best epoch. Its `card` is not yet calibrated."""

    network: Network
    card: Card
    epochs: list[Epoch]
    resumed_at: int


def fit(data: Dataset, folder: Path, recipe: Recipe, report: Callable[[list[Epoch]], None]) -> Fitted:
    """A checkpoint in the folder is resumed, to the same result as an unbroken run."""
    training, validation = data.where(data.part == TRAINING), data.where(data.part == VALIDATION)
    torch.set_num_threads(1)  # the network is too small to gain from more, and the result would depend on it
    network, negotiations = _first_network(training, recipe)
    rate = RATE / (6 if negotiations else 1)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.4, patience=1)
    stateful = {"network": network, "optimiser": optimiser, "plateau": plateau}
    state: dict[str, Any] = {"format": FORMAT, "task": _task(data, recipe, network), "epochs": []}
    state["negotiations"] = max(negotiations, len(np.unique(training.negotiation)))
    if (folder / CHECKPOINT).exists():
        stored = _load(folder)
        if stored["format"] < FORMAT:
            raise InputError(
                f"an earlier release trained in {folder}: give it as --start-from, and choose another --out"
            )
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
        (loss, averaged), rate = _epoch(network, optimiser, training), optimiser.param_groups[0]["lr"]
        held_out = float(
            validation.weights() @ losses(_answers(averaged, validation), *_truths(validation)).numpy()
        )
        if not epochs or held_out < min(epoch.validation_loss for epoch in epochs):
            state["best"] = averaged.state_dict()
        epochs.append(Epoch(loss, held_out, rate))
        plateau.step(held_out)
        state |= {name: part.state_dict() for name, part in stateful.items()}
        state["epochs"] = list(map(list, epochs))
        with drafting(folder / CHECKPOINT) as draft:
            torch.save(state, draft)
        report(epochs)
    network.load_state_dict(state["best"])
    return Fitted(network, Card(recipe.response_times, state["negotiations"], _CAUTIOUS), epochs, resumed_at)


def outputs_of(network: Network, data: Dataset) -> Outputs:
    return Outputs(data, *(answer.double().numpy() for answer in _answers(network, data)))


def best_network(folder: Path) -> Network:
    """The network that a training exported."""
    state = _load(folder)
    weights = state["best"]
    network = PaperNetwork() if "lstm.weight_ih_l0" in weights else DenseNetwork()
    network.load_state_dict(weights if state["format"] == FORMAT else upgraded(weights, network))
    network.eval()
    return network


def _first_network(training: Dataset, recipe: Recipe) -> tuple[Network, int]:
    """The network to start from, and the number of negotiations that it has learned from."""
    torch.manual_seed(recipe.seed)
    history = torch.from_numpy(training.history)
    if recipe.start_from is not None:
        network, negotiations = best_network(recipe.start_from), _load(recipe.start_from)["negotiations"]
    elif recipe.network == "shipped":
        network, card = shipped_network()
        negotiations = card.negotiations
    else:
        network, negotiations = PaperNetwork() if recipe.network == "paper" else DenseNetwork(), 0
        network.fit_scales(history, torch.from_numpy(training.statistics))
    network.use_response_times(history if recipe.response_times else None)
    return network, negotiations


def _epoch(network: Network, optimiser: torch.optim.Optimizer, data: Dataset) -> tuple[float, Network]:
    """The mean loss, and a network with the mean of the epoch's weights. It errs less than the last step's."""
    averaged = AveragedModel(network.train())
    inputs, truths = _inputs(data), _truths(data)
    drawn = torch.multinomial(torch.from_numpy(data.weights()), min(EPOCH, len(data.truth)), replacement=True)
    total = 0.0
    for batch in drawn.split(BATCH):
        loss = losses(network(*(part[batch] for part in inputs)), *(part[batch] for part in truths)).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        averaged.update_parameters(network)
        total += loss.item() * len(batch)
    return total / len(drawn), averaged.module


def _answers(network: Network, data: Dataset) -> list[Tensor]:
    network.eval()
    with torch.no_grad():
        batches = map(network, *(part.split(512) for part in _inputs(data)))
        return [torch.cat(output) for output in zip(*batches, strict=True)]


def _inputs(data: Dataset) -> list[Tensor]:
    return [torch.from_numpy(part) for part in (data.history, data.statistics, data.prior, data.offers)]


def _truths(data: Dataset) -> list[Tensor]:
    return [torch.from_numpy(part) for part in (data.prior, cell_of(data.truth), data.accepted)]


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
    check_format(path, format, FORMAT)
    return state
