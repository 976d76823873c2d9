"""The two networks, their loss, and their files. Only training imports torch."""

import io
import warnings
from collections.abc import Mapping

import msgspec
import onnx
import torch
from torch import Tensor, nn

from negobus_services.predictor.chances import GRID, LEAST
from negobus_services.predictor.features import ANCHORS, COLUMNS, ROWS, STATISTICS, TIME_COLUMNS
from negobus_services.predictor.model import BLANK_CHECKSUM, INPUTS, SHIPPED, Card, read_sealed, with_checksum
from negobus_services.predictor.priors import CELL_EDGES, CELLS
from negobus_services.predictor.training.acceptance import Acceptance

DROPOUT = 0.1
NOISE = 0.25
"""Training blurs each scaled input by this much. Games against real agents are few, and without it the network
learns to tell them apart by their scenarios, and their answers by heart."""

PENALTY = 4.0
CHANCES_WEIGHT = 2.0
DEMAND_COLUMN = 1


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
        scaled = ((values - self.mean) * self.gain).clamp(-6, 6)
        return scaled + NOISE * torch.randn_like(scaled) * (self.gain > 0) if self.training else scaled


class Network(nn.Module):  # type: ignore[misc]
    """What both networks share: scaled inputs, and a last layer that gives a logit for each cell of the scale.

    A logit says how well a reservation value in that cell explains the offers. The prior is no part of it.

    That layer also weighs shapes that are pinned to places such as the fitted curve's end: a bump there,
    and a step down past it. A plain layer would have to learn each shape anew in each of the 40 cells.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.history_scale, self.statistics_scale = Normalise(COLUMNS), Normalise(STATISTICS)
        self.plain = nn.Linear(width, CELLS)
        self.shapes = nn.Linear(width, 3 * ANCHORS + 1)
        self.register_buffer("lows", torch.tensor(CELL_EDGES[:-1], dtype=torch.float32), persistent=False)

    def history_weights(self) -> Tensor:
        """A view of the weights that read the history, whose last axis is its columns."""
        raise NotImplementedError

    def fit_scales(self, history: Tensor, statistics: Tensor) -> None:
        self.history_scale.fit(history.flatten(0, 1))
        self.statistics_scale.fit(statistics)

    def use_response_times(self, history: Tensor | None) -> None:
        """Show the network the response times, scaled as in this history; with None, hide them."""
        scale = self.history_scale
        if history is None:
            scale.mean[TIME_COLUMNS], scale.gain[TIME_COLUMNS] = 0, 0
        elif not scale.gain[TIME_COLUMNS].any():
            self.history_weights()[..., TIME_COLUMNS] = 0  # so it starts from what it knew without them
            times = history.flatten(0, 1)[:, TIME_COLUMNS]
            scale.mean[TIME_COLUMNS] = times.mean(0)
            scale.gain[TIME_COLUMNS] = 1 / times.std(0).clamp(min=0.02)

    def logits(self, hidden: Tensor, statistics: Tensor) -> Tensor:
        anchors = statistics[:, :ANCHORS, None].clamp(0.0125, 0.9875)
        gaps = self.lows + 0.0125 - anchors
        squares = gaps * gaps
        # The part of each cell that lies under the lowest demand.
        under = ((statistics[:, 1:2, None] - self.lows) * CELLS).clamp(0, 1)
        shapes = torch.cat(
            [1 / (1 + 2500 * squares), 1 / (1 + 100 * squares), (-60 * gaps).sigmoid(), under], 1
        )
        weights = 3 * self.shapes(hidden)
        return 0.3 * self.plain(hidden) + (weights[:, :, None] * shapes).sum(1)


class PaperNetwork(Network):
    """§2.1.2 of the AgentRenting report: an LSTM on the history beside a dense layer on the statistics, and two
    more layers. It gives no chances."""

    def __init__(self) -> None:
        super().__init__(64)
        self.lstm = nn.LSTM(COLUMNS, 32, batch_first=True)
        self.dense = nn.Sequential(nn.Linear(STATISTICS, 96), nn.SiLU())
        self.hidden = nn.Sequential(
            *(nn.Dropout(DROPOUT), nn.Linear(128, 64), nn.SiLU()),
            *(nn.Dropout(DROPOUT), nn.Linear(64, 64), nn.SiLU()),
        )

    def history_weights(self) -> Tensor:
        return self.lstm.weight_ih_l0.data

    def forward(
        self, history: Tensor, statistics: Tensor, prior: Tensor, offers: Tensor | None = None
    ) -> list[Tensor]:
        remembered = self.lstm(self.history_scale(history))[0][:, -1]
        hidden = self.hidden(torch.cat([remembered, self.dense(self.statistics_scale(statistics))], 1))
        return [self.logits(hidden, statistics)]


class DenseNetwork(Network):
    """Three dense layers. Beside the logits it gives the chances of `offers` or, without them, those of `GRID`."""

    def __init__(self) -> None:
        super().__init__(96)
        self.of_history = nn.Linear(ROWS * COLUMNS, 160, bias=False)
        self.of_statistics = nn.Linear(STATISTICS + ROWS - 1, 160)
        self.hidden = nn.Sequential(
            *(nn.SiLU(), nn.Dropout(DROPOUT), nn.Linear(160, 128), nn.SiLU(), nn.Linear(128, 96), nn.SiLU())
        )
        self.acceptance = Acceptance(96)
        self.register_buffer("grid", torch.tensor(GRID, dtype=torch.float32)[None, None], persistent=False)

    def history_weights(self) -> Tensor:
        return self.of_history.weight.data.view(-1, ROWS, COLUMNS)

    def forward(
        self, history: Tensor, statistics: Tensor, prior: Tensor, offers: Tensor | None = None
    ) -> list[Tensor]:
        demands = history[:, :, DEMAND_COLUMN]
        changes = (30 * (demands[:, 1:] - demands[:, :-1])).tanh()
        hidden = self.hidden(
            self.of_history(self.history_scale(history).flatten(1)) / 2
            + self.of_statistics(torch.cat([self.statistics_scale(statistics), changes], 1))
        )
        logits, offers = self.logits(hidden, statistics), self.grid if offers is None else offers
        covered = ((offers[:, :, None] - self.lows[:, None]) * CELLS).clamp(0, 1)
        rational = ((logits + prior.log()).softmax(1).detach()[:, None, None] @ covered)[:, :, 0]
        return [logits, self.acceptance(hidden, history, statistics, offers, rational)]


def losses(outputs: list[Tensor], prior: Tensor, cells: Tensor, accepted: Tensor) -> Tensor:
    """The loss of each example. The cells' part is eq. 3: cross-entropy plus a penalty for distance.

    The penalty is the ranked probability score. Unlike a distance between argmaxes it has a gradient, and honest
    probabilities still minimise it. The chances' part is the mean cross-entropy of the answers that are known.
    """
    logits = outputs[0] + prior.log()
    below = logits.softmax(1).cumsum(1)
    truth = (torch.arange(CELLS) >= cells[:, None]).float()
    distance = 0.025 * ((below - truth) ** 2).sum(1)
    loss = nn.functional.cross_entropy(logits, cells, reduction="none") + PENALTY * distance
    if len(outputs) == 1:
        return loss
    known, chances = ~accepted.isnan(), LEAST + (1 - 2 * LEAST) * outputs[1]
    missed = nn.functional.binary_cross_entropy(chances, accepted.nan_to_num(), known, reduction="none")
    return loss + CHANCES_WEIGHT * (missed.sum(2) / known.sum(2).clamp(min=1)).sum(1)


def export(network: Network, card: Card) -> bytes:
    """The model file. Its weights keep their names, so that `shipped_network` can read them back."""
    file = io.BytesIO()
    inputs = torch.zeros(1, ROWS, COLUMNS), torch.zeros(1, STATISTICS), torch.ones(1, CELLS)
    with warnings.catch_warnings(action="ignore"):  # it warns of batch sizes that vary, and ours is fixed
        torch.onnx.export(
            network.eval(),
            inputs,
            file,
            input_names=INPUTS,
            output_names=["logits", "chances"] if isinstance(network, DenseNetwork) else ["logits"],
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(graph, {"card": msgspec.json.encode(card).decode(), "seal": BLANK_CHECKSUM})
    return with_checksum(graph.SerializeToString())


def upgraded(weights: Mapping[str, Tensor], network: Network) -> dict[str, Tensor]:
    """An earlier format's weights, to start from. Inputs and cells that it lacked begin with no effect."""
    new = {name: torch.zeros_like(tensor) for name, tensor in network.state_dict().items()}
    new["statistics_scale.gain"] += 1
    for name, old in weights.items():
        if name == "of_statistics.weight":  # the changes in demand come after the statistics
            new[name][:, 1 - ROWS :], old = old[:, 1 - ROWS :], old[:, : 1 - ROWS]
        if not name.startswith(("plain.", "shapes.")):  # they gave the prior too
            new[name][tuple(map(slice, old.shape))] = old
    return new


def shipped_network() -> tuple[Network, Card]:
    model, network = onnx.load_from_string(read_sealed(SHIPPED)[0]), DenseNetwork()
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in model.graph.initializer}
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    (card,) = (each.value for each in model.metadata_props if each.key == "card")
    return network, msgspec.json.decode(card, type=Card)
