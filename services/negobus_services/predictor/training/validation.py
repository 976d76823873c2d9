"""Trains a model, and calibrates and measures it on opponents that its training never saw.

Beside the model, it trains one more network for each group of opponents, without that group. What those networks
answer about the opponents that they never met sets the model's calibration, and shows what to expect of it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import Struct

from negobus.errors import InputError
from negobus.files import drafting
from negobus_services.analysis.intervals import interval
from negobus_services.predictor.model import Card
from negobus_services.predictor.training.calibration import Outputs, calibrate
from negobus_services.predictor.training.dataset import TEST, TRAINING, VALIDATION, Dataset
from negobus_services.predictor.training.fitting import Epoch, Fitted, Recipe, fit, outputs_of
from negobus_services.predictor.training.network import Network, export, shipped_network

MODEL = "model.onnx"
GROUPS = 3


class Figures(Struct, frozen=True):
    """Over all moments, as shares of the opponent's scale. `brier` is null where there are no chances to count."""

    mae: float
    coverage: float
    brier: float | None


class Comparison(Struct, frozen=True):
    """Two models on the same examples. `gain` is the mean over scenarios of the shipped model's error minus the
    trained one's, and its 95% interval runs from `gain_low` to `gain_high`. Those are null with one scenario."""

    examples: int
    trained: Figures
    shipped: Figures
    gain: float
    gain_low: float | None
    gain_high: float | None


class Trained(Struct, frozen=True):
    """The `test_` figures and `known` are for the test scenarios, with the opponents that training met.

    `left_out` is for opponents and scenarios that it did not meet, and null if the runs have too few opponents.
    """

    card: Card
    examples: int
    epochs: list[Epoch]
    resumed_at: int
    test_mae: float
    test_coverage: float
    test_constant_mae: float
    """The error of always guessing the training scenarios' median."""
    known: Comparison
    left_out: Comparison | None


def train(
    data: Dataset,
    folder: Path,
    recipe: Recipe,
    report: Callable[[str, list[Epoch]], None] = lambda name, epochs: None,
    groups: Sequence[Sequence[str]] | None = None,
    least_prior_mass: float = 0.0,
) -> Trained:
    """Write the model into the folder, and those that each left a group of opponents out into `left-out-N` there.

    Its ranges hold at least `least_prior_mass` of the prior, whether or not these opponents need that.
    """
    if not _has_parts(data, TRAINING, VALIDATION, TEST):
        raise InputError(
            "there is too little to train on: the split is by scenario, so it takes negotiations on at least "
            "three. `negobus scenario generate anl2024` makes more."
        )
    whole = fit(data, folder, recipe, partial(report, "all opponents"))
    if groups is None:
        opponents = np.unique(data.opponent).tolist()
        groups = [opponents[first::GROUPS] for first in range(GROUPS)]
    folds: dict[Path, tuple[Fitted, Outputs]] = {}
    for number, group in enumerate(groups, 1):
        left_out = np.isin(data.opponent, group)
        kept = data.where(~left_out)
        met = np.isin(data.scenario, kept.scenario[kept.part == TRAINING])
        unseen = data.where(left_out & ~met)
        if len(unseen.truth) and _has_parts(kept, TRAINING, VALIDATION):
            (place := folder / f"left-out-{number}").mkdir(exist_ok=True)
            fitted = fit(kept, place, recipe, partial(report, f"without group {number} of {len(groups)}"))
            folds[place] = fitted, outputs_of(fitted.network, unseen)

    def calibrated(fitted: Fitted, without: Path | None = None) -> Card:
        """A fold is calibrated on the other folds, so that its own figures are not flattered."""
        others = [outputs for place, (_, outputs) in folds.items() if place != without]
        validation = data.where(data.part == VALIDATION)
        outputs = Outputs.joined(others or [outputs_of(fitted.network, validation)])
        return calibrate(outputs, fitted.card, least_prior_mass)

    measured = []
    for place, (fitted, outputs) in folds.items():
        measured.append((outputs, card := calibrated(fitted, place)))
        _write(fitted.network, card, place)
    _write(whole.network, card := calibrated(whole), folder)
    test = data.where(data.part == TEST)
    known = _compare([(outputs_of(whole.network, test), card)])
    constant = float(test.weights() @ np.abs(test.truth - np.median(data.truth[data.part == TRAINING])))
    figures = known.trained.mae, known.trained.coverage, constant
    return Trained(
        card,
        len(data.truth),
        whole.epochs,
        whole.resumed_at,
        *figures,
        known,
        _compare(measured) if measured else None,
    )


def _compare(trained: Sequence[tuple[Outputs, Card]]) -> Comparison:
    network, shipped_card = shipped_network()
    shipped = [(outputs_of(network, outputs.data), shipped_card) for outputs, _ in trained]
    data = Outputs.joined([outputs for outputs, _ in trained]).data
    weights, errors, figures = data.weights(), [], []
    for parts in (trained, shipped):
        error, covered, briers = np.concatenate([outputs.scores(card) for outputs, card in parts], axis=1)
        brier = None if np.isnan(briers).all() else float(np.nanmean(briers))
        errors.append(error)
        figures.append(Figures(float(weights @ error), float(weights @ covered), brier))
    _, scenarios = np.unique(data.scenario, return_inverse=True)
    gains = np.bincount(scenarios, weights * (errors[1] - errors[0])) / np.bincount(scenarios, weights)
    gain = interval(gains)
    return Comparison(len(weights), figures[0], figures[1], gain.mean, gain.low, gain.high)


def _has_parts(data: Dataset, *parts: int) -> bool:
    return bool(np.isin(parts, data.part).all())


def _write(network: Network, card: Card, folder: Path) -> None:
    with drafting(folder / MODEL) as draft:
        draft.write_bytes(export(network, card))
