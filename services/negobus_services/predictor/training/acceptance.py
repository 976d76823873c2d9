"""The layer that gives the chance that an offer is accepted, now and at the opponent's last turn."""

import torch
from torch import Tensor, nn

from negobus_services.predictor.features import Statistic

PLACES = 11

_NAMED = torch.tensor(
    [
        *(Statistic.LOWEST, Statistic.NASH, Statistic.REFUSED, Statistic.WHOLE_END),
        *(Statistic.CURVE_END, Statistic.WHOLE_END, Statistic.LATE_END),
        *(Statistic.LOG_E, Statistic.LOG_WHOLE_POWER, Statistic.LOG_LATE_POWER),
        Statistic.STEP_LENGTH,
    ]
)
_POWER_SIGNS = torch.tensor([-1.0, 1.0, 1.0])
"""The first curve has an `e`, which is one over its power."""

_EXTRAPOLATIONS = torch.tensor([[0.0, 0.0, 1.0], [0.0, -1.0, 2.0], [1.0, -3.0, 3.0]]).T
"""From its last three demands to its next: if it stands still, goes on in a line, or goes on in a parabola."""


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
        """The chances, indexed by example, "now" or "last", and offer.

        `rational` is each offer's chance of being above the value.
        """
        shifts, widths, weights = (
            self.layer(hidden).view(-1, 2, 3 * PLACES + 2).split([PLACES, PLACES, PLACES + 2], 2)
        )
        middles = _places(history, statistics) + 0.05 * shifts
        slopes = 1 / (0.001 + 0.03 * widths.clamp(max=3).exp())
        steps = ((offers[:, :, None] - middles[..., None]) * slopes[..., None]).sigmoid()
        weights = weights.softmax(2)
        return (weights[:, :, None, :PLACES] @ steps)[:, :, 0] + weights[..., PLACES : PLACES + 1] * rational


def _places(history: Tensor, statistics: Tensor) -> Tensor:
    """Where the steps are, indexed by example, "now" or "last", and place.

    A served model's time goes by its number of operations, not their size, so the three curves are worked out
    together.
    """
    named = statistics[:, None].index_select(2, _NAMED)
    fixed, ends, log_powers, length = named.split([4, 3, 3, 1], 2)
    times = torch.cat([history[:, -1:, :1] + length, torch.ones_like(length)], 1)
    record_times = (times + length) / (1 + 2 * length)  # the clock of the curves through its record lows
    clocks = torch.cat([times, record_times, record_times], 2).clamp(1e-6, 1)
    curves = 1 - (1 - ends) * clocks ** (log_powers * _POWER_SIGNS).exp()
    from_demands = history[:, None, -3:, 1] @ _EXTRAPOLATIONS
    both = torch.cat([from_demands, fixed, torch.full_like(length, 0.5)], 2)
    return torch.cat([torch.cat([both, both], 1), curves], 2).clamp(-0.25, 1.25)
