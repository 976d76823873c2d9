"""The network of §2.1.2, its loss, and its export to ONNX. Only training imports torch."""

import io
import warnings

import msgspec
import onnx
import torch
from torch import Tensor, nn

from negobus_schemas.prediction import BINS
from negobus_services.predictor.features import ANCHORS, COLUMNS, ROWS, STATISTICS, TIME_COLUMNS
from negobus_services.predictor.model import BLANK_CHECKSUM, BLOCK, Card, with_checksum
from negobus_services.predictor.ranges import EDGES

DROPOUT = 0.1
PENALTY = 4.0


class Normalise(nn.Module):  # type: ignore[misc]
    """Centres and scales each column as in the training set. A column with a `gain` of 0 is never seen."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("gain", torch.ones(columns))

    def fit(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(0))
        self.gain.copy_(1 / rows.std(0, correction=0).clamp(min=0.02))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * self.gain).clamp(-6, 6)


class Network(nn.Module):  # type: ignore[misc]
    """An LSTM on the history beside a dense layer on the statistics, two more layers, and a logit for each bin.

    The last layer also weighs shapes that are pinned to places such as the fitted curve's end: a bump there,
    and a step down past it. A plain layer would have to learn each shape anew in each of the 29 bins.
    """

    def __init__(self) -> None:
        super().__init__()
        self.history_scale, self.statistics_scale = Normalise(COLUMNS), Normalise(STATISTICS)
        self.lstm = nn.LSTM(COLUMNS, 32, batch_first=True)
        self.dense = nn.Sequential(nn.Linear(STATISTICS, 96), nn.SiLU())
        self.hidden = nn.Sequential(
            *(nn.Dropout(DROPOUT), nn.Linear(128, 64), nn.SiLU()),
            *(nn.Dropout(DROPOUT), nn.Linear(64, 64), nn.SiLU()),
        )
        self.plain = nn.Linear(64, BINS)
        self.shapes = nn.Linear(64, 3 * ANCHORS + 1)
        edges = torch.tensor(EDGES, dtype=torch.float32)
        self.register_buffer("lows", edges[:-1], persistent=False)
        self.register_buffer("widths", edges.diff(), persistent=False)

    def fit_scales(self, history: Tensor, statistics: Tensor) -> None:
        self.history_scale.fit(history.flatten(0, 1))
        self.statistics_scale.fit(statistics)

    def use_response_times(self, history: Tensor | None) -> None:
        """Show the network the response times, scaled as in this history; with None, hide them."""
        scale = self.history_scale
        if history is None:
            scale.mean[TIME_COLUMNS], scale.gain[TIME_COLUMNS] = 0, 0
        elif not scale.gain[TIME_COLUMNS].any():
            self.lstm.weight_ih_l0.data[:, TIME_COLUMNS] = 0  # so it starts from what it knew without them
            times = history.flatten(0, 1)[:, TIME_COLUMNS]
            scale.mean[TIME_COLUMNS], scale.gain[TIME_COLUMNS] = (
                times.mean(0),
                1 / times.std(0).clamp(min=0.02),
            )

    def forward(self, history: Tensor, statistics: Tensor) -> Tensor:
        remembered = self.lstm(self.history_scale(history))[0][:, -1]
        hidden = self.hidden(torch.cat([remembered, self.dense(self.statistics_scale(statistics))], 1))
        anchors = statistics[:, :ANCHORS, None].clamp(0.0125, 0.7125)
        gaps = self.lows + 0.0125 - anchors
        squares = gaps * gaps
        # The part of each bin that lies under the ceiling: alone, it makes the value uniform up to there.
        under = ((statistics[:, :1, None] - self.lows).clamp(min=0).minimum(self.widths) * 40 + 1e-3).log()
        shapes = torch.cat(
            [1 / (1 + 2500 * squares), 1 / (1 + 100 * squares), (-60 * gaps).sigmoid(), under], 1
        )
        weights = 3 * self.shapes(hidden)
        return under[:, 0] + 0.3 * self.plain(hidden) + (weights[:, :, None] * shapes).sum(1)


def losses(logits: Tensor, bins: Tensor) -> Tensor:
    """Eq. 3: cross-entropy plus a penalty for distance, here the ranked probability score.

    Unlike a distance between argmaxes it has a gradient, and honest probabilities still minimise it.
    """
    below = logits.softmax(1).cumsum(1)
    truth = (torch.arange(BINS) >= bins[:, None]).float()
    distance = 0.025 * ((below - truth) ** 2).sum(1)
    return nn.functional.cross_entropy(logits, bins, reduction="none") + PENALTY * distance


def export(network: Network, card: Card) -> bytes:
    """The model file."""
    file = io.BytesIO()
    inputs = torch.zeros(BLOCK, ROWS, COLUMNS), torch.zeros(BLOCK, STATISTICS)
    with warnings.catch_warnings(action="ignore"):  # it warns of batch sizes that vary, and ours is fixed
        torch.onnx.export(
            network.eval(),
            inputs,
            file,
            input_names=["history", "statistics"],
            output_names=["logits"],
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(graph, {"card": msgspec.json.encode(card).decode(), "seal": BLANK_CHECKSUM})
    return with_checksum(graph.SerializeToString())
