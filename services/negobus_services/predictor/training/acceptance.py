"""The layer that gives the chance that an offer is accepted, now and at the opponent's last turn."""

import torch
from torch import Tensor, nn

from negobus_services.predictor.features import Statistic

PLACES = 11


class Acceptance(nn.Module):  # type: ignore[misc]
    """A mixture of guesses at the least that the opponent accepts, so that a better offer never has a lower chance.

    Each guess is a logistic step near a place such as the opponent's latest demand, or where its curve will be by
    then. The layer gives each step a weight, a shift and a width. Two more parts of the mixture are that the
    opponent accepts whatever is above its reservation value, and that it accepts nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = nn.Linear(width, 2 * (3 * PLACES + 2))

    def forward(
        self, hidden: Tensor, history: Tensor, statistics: Tensor, offers: Tensor, rational: Tensor
    ) -> Tensor:
        """By example, "now" or "last", and offer. `rational` is each offer's chance of being above the value."""
        shifts, widths, weights = (
            self.layer(hidden).view(-1, 2, 3 * PLACES + 2).split([PLACES, PLACES, PLACES + 2], 2)
        )
        middles, widths = (
            _places(history, statistics) + 0.05 * shifts,
            0.001 + 0.03 * widths.clamp(max=3).exp(),
        )
        steps, weights = (
            ((offers[..., None] - middles[:, :, None]) / widths[:, :, None]).sigmoid(),
            weights.softmax(2),
        )
        return (steps @ weights[..., :PLACES, None])[..., 0] + weights[..., PLACES, None] * rational


def _places(history: Tensor, statistics: Tensor) -> Tensor:
    """By example, "now" or "last", and place."""

    def statistic(name: Statistic) -> Tensor:
        return statistics[:, int(name), None]

    def on_curve(times: Tensor, end: Statistic, log_power: Tensor) -> Tensor:
        return 1 - (1 - statistic(end)) * (times.clamp(1e-6, 1).log() * log_power.exp()).exp()

    length = statistic(Statistic.STEP_LENGTH)
    times = torch.cat([history[:, -1, :1] + length, torch.ones_like(length)], 1)
    record_times = (times + length) / (1 + 2 * length)  # the clock of the curves through its record lows
    latest, before, earlier = (history[:, row, 1:2] for row in (-1, -2, -3))
    named = Statistic.LOWEST, Statistic.NASH, Statistic.REFUSED, Statistic.WHOLE_END
    fixed = [
        latest,
        2 * latest - before,
        3 * (latest - before) + earlier,
        *map(statistic, named),
        0.5 + 0 * latest,
    ]
    curves = [
        on_curve(times, Statistic.CURVE_END, -statistic(Statistic.LOG_E)),
        on_curve(record_times, Statistic.WHOLE_END, statistic(Statistic.LOG_WHOLE_POWER)),
        on_curve(record_times, Statistic.LATE_END, statistic(Statistic.LOG_LATE_POWER)),
    ]
    return torch.cat([torch.stack(fixed, 2).expand(-1, 2, -1), torch.stack(curves, 2)], 2).clamp(-0.25, 1.25)
