"""A model file, and the estimates that it gives. The file is ONNX, and its metadata holds a `Card` and a checksum."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus_schemas.prediction import Estimate, FittedCurve, Predict
from negobus_services.predictor.features import COLUMNS, ROWS, STATISTICS, Features, Singles, features_of
from negobus_services.predictor.ranges import EDGES, probabilities_of, summarise

FORMAT = 1
"""Covers the features too: a change to them is a new format."""

SHIPPED = Path(__file__).with_name("model.onnx")
MAX_BYTES = 64 * 2**20

BLOCK = 8
"""The network always runs on this many rows. Matrix kernels round differently for different shapes, so only
a fixed one gives a request the same bits whatever it shares a batch with."""

BLANK_CHECKSUM = f"negobus-model:{FORMAT}:{'0' * 64}"
_CHECKSUM = re.compile(rb"negobus-model:(\d{1,9}):([0-9a-f]{64})")


class Card(Struct, frozen=True):
    """`temperature` softens the network's output, and a range that holds `mass` of it covers 0.8."""

    temperature: float
    mass: float
    response_times: bool
    negotiations: int


def with_checksum(blank: bytes) -> bytes:
    """The file with its own digest in place of the blank checksum's zeros."""
    checksum = BLANK_CHECKSUM[:-64] + hashlib.sha256(blank).hexdigest()
    return blank.replace(BLANK_CHECKSUM.encode(), checksum.encode())


class Model:
    """Refuses a file that is damaged, too new or not ours, before onnxruntime reads any of it."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or SHIPPED
        data, digest = read_sealed(path)
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        self.card = msgspec.json.decode(self._session.get_modelmeta().custom_metadata_map["card"], type=Card)
        self.version = f"{FORMAT}-{digest[:12]}"

    def predict(self, request: Predict) -> Estimate:
        return self.estimates([request.id], [features_of(request)])[0]

    def estimates(self, ids: Sequence[str], features: Sequence[Features]) -> list[Estimate]:
        if not features:
            return []
        logits = self.logits(
            np.array([f.history for f in features]), np.array([f.statistics for f in features])
        )
        return list(map(self._estimate, ids, features, probabilities_of(logits, self.card.temperature)))

    def logits(self, history: Singles, statistics: Singles) -> Floats:
        parts = []
        for first in range(0, len(history), BLOCK):
            count = min(BLOCK, len(history) - first)
            inputs = {
                "history": np.zeros((BLOCK, ROWS, COLUMNS), np.float32),
                "statistics": np.zeros((BLOCK, STATISTICS), np.float32),
            }
            inputs["history"][:count] = history[first : first + count]
            inputs["statistics"][:count] = statistics[first : first + count]
            parts.append(self._session.run(None, inputs)[0][:count])
        return np.concatenate(parts, dtype=np.float64)

    def _estimate(self, id: str, features: Features, probabilities: Floats) -> Estimate:
        floor, span, curve = features.floor, features.span, features.curve
        low, point, high = (
            floor + span * place for place in summarise(probabilities, features.ceiling, self.card.mass)
        )
        return Estimate(
            id,
            point,
            low,
            high,
            tuple(probabilities.tolist()),
            tuple((floor + span * EDGES).tolist()),
            FittedCurve(floor + span * curve.start, floor + span * curve.end, curve.e, curve.fitted),
            self.version,
        )


def read_sealed(path: Path) -> tuple[bytes, str]:
    """A model file's bytes and digest, if its checksum is right. A training's folder stands for its model."""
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
    if int(checksum[1]) > FORMAT:
        raise InputError(
            f"{path} has format {int(checksum[1])}, and this negobus reads up to {FORMAT}: upgrade it"
        )
    digest = checksum[2].decode()
    if hashlib.sha256(data.replace(checksum[2], b"0" * 64)).hexdigest() != digest:
        raise InputError(f"{path} is damaged (its checksum is wrong): copy it or train it again")
    return data, digest
