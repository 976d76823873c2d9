"""Fits closer's judge to lessons: first the chance of acceptance, then the worth of waiting, last offer first."""

import numpy as np
import torch

from negobus_agents.closer.agent import CLOSING_OFFERS
from negobus_agents.closer.judge import Judge

MEMBERS, WIDTH = 3, 48
BATCH, DRAWN = 128, 12
"""Situations in a batch, and candidates drawn from each."""


class Ensemble(torch.nn.Module):
    """`judge.forward`, with dropout and for a batch of situations."""

    def __init__(self, wholes, eaches):
        super().__init__()
        shapes = [
            (wholes, WIDTH),
            (eaches, WIDTH),
            (1, WIDTH),
            (WIDTH, WIDTH),
            (1, WIDTH),
            (WIDTH, 1),
            (1, 1),
        ]
        self.arrays = torch.nn.ParameterList(
            torch.randn(MEMBERS, rows, columns) * (0 if rows == 1 else rows**-0.5) for rows, columns in shapes
        )

    def forward(self, whole, each):
        of_whole, of_each, first_bias, hidden, second_bias, out, out_bias = self.arrays
        count, drawn, _ = each.shape
        shared = torch.nn.functional.dropout(whole.expand(MEMBERS, -1, -1), 0.05) @ of_whole + first_bias
        layer = (each.flatten(0, 1) @ of_each).view(MEMBERS, count, drawn, -1) + shared[:, :, None]
        layer = (layer.relu().flatten(1, 2) @ hidden + second_bias).relu()
        return (layer @ out + out_bias).view(MEMBERS, count, drawn)


def fit(examples, epochs, decay, drawn):
    """`examples` holds (whole, rows, targets from 0 to 1). Each example counts once, however many rows it has."""
    wholes, rows, targets = (
        torch.tensor(join(part), dtype=torch.float32)
        for join, part in zip(
            (np.stack, np.concatenate, np.concatenate), zip(*examples, strict=True), strict=True
        )
    )
    sizes = torch.tensor([len(example[2]) for example in examples])
    starts, centre = sizes.cumsum(0) - sizes, wholes.mean(0)
    scale = 0.5 / wholes.std(0).clamp(min=0.1)
    wholes = (wholes - centre) * scale
    network = Ensemble(wholes.shape[1], rows.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(examples)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for batch in batches:
        picked = starts[batch, None] + (torch.rand(len(batch), drawn) * sizes[batch, None]).long()
        logits = network(wholes[batch], rows[picked])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[picked].expand_as(logits))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    arrays = [array.detach() for array in network.arrays]
    arrays[0] = arrays[0] * scale[:, None]
    arrays[2] = arrays[2] - centre[None] @ arrays[0]
    return [array.numpy() for array in arrays]


def acceptance_example(lesson, whole, each):
    """Where the bisection stopped short, the chance rises evenly across the candidates that it left open."""
    open_ones = lesson.accepted - lesson.refused
    return whole, each, np.clip((np.arange(len(each)) - lesson.refused + 1) / (open_ones + 1), 0, 1)


def worth_of_reply(judge, situation, candidate, reply):
    if reply is None:
        return 0.0
    after = situation._replace(
        offers_left=situation.offers_left - 1,
        sent=np.vstack([situation.sent, situation.front[situation.candidates()[candidate]]]),
        received=np.vstack([situation.received, reply]),
    )
    worth = after.standing if after.offers_left < 0 else max(after.standing, judge.best_offer(after)[1])
    return min(1.0, worth)


def train(lessons, kind=Judge, epochs=20, decay=0.2, seed=0):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    inputs = [kind.inputs(lesson.situation) for lesson in lessons]
    examples = [acceptance_example(lesson, *seen) for lesson, seen in zip(lessons, inputs, strict=True)]
    judge, examples = kind(fit(examples, epochs, decay, DRAWN), []), []
    for left in range(CLOSING_OFFERS):
        for (situation, _, _, replies), (whole, each) in zip(lessons, inputs, strict=True):
            if situation.offers_left == left and replies and (left or situation.seat):
                worths = [worth_of_reply(judge, situation, *reply) for reply in replies.items()]
                examples.append((whole, each[list(replies)], np.array(worths)))
        judge.waiting = fit(examples, epochs, decay, 3)
    return judge
