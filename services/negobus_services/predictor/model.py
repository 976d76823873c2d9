"""A model file, and the estimates that it gives. The file is ONNX, and its metadata holds a `Card` and a checksum."""

import hashlib
import re
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
from msgspec import Struct

from negobus.errors import InputError, check_format
from negobus.preferences.domain import Floats
from negobus.preferences.opponent.limit import limit_of
from negobus_schemas.prediction import Estimate, FittedCurve, ReservationRequest
from negobus_schemas.scenario import Additive
from negobus_services.predictor import chances, earlier
from negobus_services.predictor.belief import EDGES, Calibration, belief_from
from negobus_services.predictor.earlier import EarlierCard
from negobus_services.predictor.features import Features, Singles, Statistic, view_of
from negobus_services.predictor.hidden import features_for
from negobus_services.predictor.runtimes import load_network

FORMAT = 3
"""Covers the features too: a change to them is a new format. Format 2 added the chances. Format 3 takes a prior, and
answers where the opponent's utility is hidden."""

INPUTS = ("history", "statistics", "prior")
SHIPPED = Path(__file__).with_name("model.onnx")

MAX_BYTES = 64 * 2**20

BLANK_CHECKSUM = f"negobus-model:{FORMAT}:{'0' * 64}"
_CHECKSUM = re.compile(rb"negobus-model:(\d{1,9}):([0-9a-f]{64})")


class Card(Struct, frozen=True):
    """How a model was trained, and its calibration for each of VIEWS."""

    response_times: bool
    negotiations: int
    calibrations: tuple[Calibration, ...]


def with_checksum(blank: bytes) -> bytes:
    """The file with its own digest in place of the blank checksum's zeros."""
    checksum = BLANK_CHECKSUM[:-64] + hashlib.sha256(blank).hexdigest()
    return blank.replace(BLANK_CHECKSUM.encode(), checksum.encode())


class Model:
    """Refuses a file that is damaged, too new or not ours, before a runtime reads any of it."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or SHIPPED
        data, self.format, digest = read_sealed(path)
        self._network = load_network(data)
        card = self._network.metadata["card"]
        self.card: Card | EarlierCard = (
            msgspec.json.decode(card, type=Card)
            if self.format == FORMAT
            else msgspec.json.decode(card, type=EarlierCard)
        )
        self.version = f"{self.format}-{digest[:12]}"

    def predict(self, request: ReservationRequest) -> Estimate:
        return self.estimate(request, features_for(request))

    def estimate(self, request: ReservationRequest, features: Features) -> Estimate:
        scaling: Calibration | EarlierCard
        if isinstance(self.card, Card):
            logits, *grid = self.outputs(*features.inputs)
            scaling = self.card.calibrations[view_of(features.statistics)]
            found = belief_from(logits, features.prior, scaling)
        else:
            earlier.check(request, self.format)
            logits, *grid = self.outputs(*earlier.inputs(features))
            scaling, found = self.card, earlier.belief(self.card, self.format, features, logits)
        platt = scaling.sharpness, scaling.bias
        floor, span, curve = features.floor, features.span, features.curve
        low, point, high = (floor + span * place for place in (found.low, found.point, found.high))
        now, last = _chances(features, found.probabilities, platt, *grid) if request.offers else ([], [])
        estimated, is_a_number = features.estimated, features.statistics[Statistic.IS_A_NUMBER]
        return Estimate(
            id=request.id,
            point=point,
            low=low,
            high=high,
            probabilities=tuple(found.probabilities.tolist()),
            edges=tuple((floor + span * EDGES).tolist()),
            curve=FittedCurve(floor + span * curve.start, floor + span * curve.end, curve.e, curve.fitted),
            model=self.version,
            accept_now=tuple(now),
            accept_last=tuple(last),
            information=round(found.information, 3),
            limit=limit_of(estimated, low, point, high) if estimated and is_a_number else None,
            core=(floor + span * found.core[0], floor + span * found.core[1]),
            utility=None if estimated is None else cast(Additive, estimated.spec),
        )

    def outputs(self, *inputs: Singles) -> list[Floats]:
        """For one request: the logits and, from a network that gives them, the chances at `chances.GRID`.

        Each request is run alone, so its answer has the same bits however busy the service is. Some files
        were exported for a fixed batch of eight requests, so they get eight copies.
        """
        named = {
            name: rows[None].repeat(self._network.rows, 0)
            for name, rows in zip(INPUTS, inputs, strict=False)
            if name in self._network.inputs
        }
        return [output[0].astype(np.float64) for output in self._network.run(None, named)]


def _chances(
    features: Features, probabilities: Floats, platt: tuple[float, float], grid: Floats | None = None
) -> list[list[float]]:
    if features.too_late:
        found = np.zeros((2, len(features.offers)))
    elif grid is None:
        found = chances.from_reservation_value(probabilities, features)
    else:
        found = chances.calibrated(chances.from_grid(grid, features.offers), *platt)
    rounded: list[list[float]] = found.round(4).tolist()
    return rounded


def read_sealed(path: Path) -> tuple[bytes, int, str]:
    """A model file's bytes, format and digest, if its checksum is right. A training's folder stands for its model."""
    path = path / SHIPPED.name if path.is_dir() else path
    if not path.is_file():
        raise InputError(
            f"there is no model file {path}: name the model.onnx that `negobus predictor train` wrote"
        )
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    checksum = _CHECKSUM.search(data) if len(data) <= MAX_BYTES else None
    if checksum is None:
        raise InputError(
            f"{path} is damaged or is not a negobus model: make one with `negobus predictor train`"
        )
    check_format(path, int(checksum[1]), FORMAT)
    digest = checksum[2].decode()
    if hashlib.sha256(data.replace(checksum[2], b"0" * 64)).hexdigest() != digest:
        raise InputError(f"{path} is damaged (its checksum is wrong): copy it or train it again")
    return data, int(checksum[1]), digest
