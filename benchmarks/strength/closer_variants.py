"""closer with one part taken out or put in, for closer_ablation.py."""

from functools import cache

import numpy as np

from negobus_agents.closer.agent import Closer
from negobus_agents.closer.features import SHARPNESS, features
from negobus_agents.closer.judge import Judge
from negobus_schemas.prediction import Predict, Seen
from negobus_services.predictor.model import Model

shipped_model = cache(Model)


class NoReciprocity(Closer):
    def _hold(self, turn):
        return self._best


class LastOfferOnly(Closer):
    def _price(self, situation):
        point, worth = super()._price(situation)
        return (len(situation.front) - 1 if situation.offers_left else point), worth


class NoJudge(Closer):
    """Holds firm, and then offers 65% of the opponent's lowest demand."""

    def _price(self, situation):
        if situation.offers_left:
            return len(situation.front) - 1, np.inf
        enough = situation.front[:, 1] >= 0.65 * situation.received[:, 1].min()
        point = int(enough.nonzero()[0][-1])
        return point, float(situation.advantage(situation.front[point, 0]))


class InformedJudge(Judge):
    """Also sees the predictor's range, and its chance that each offer is above the reservation value."""

    @staticmethod
    def inputs(situation):
        whole, each = features(situation)
        front = situation.front
        received = situation.received if len(situation.received) else front[:1]
        step = len(situation.sent)
        steps = max(len(received), step + situation.offers_left + situation.seat + 1, 2)
        seen = (
            tuple(Seen(step, *point) for step, point in enumerate(points.tolist()))
            for points in (situation.sent, received)
        )
        nash = tuple(front[front.prod(axis=1).argmax()].tolist())
        request = Predict("", situation.seat, step / (steps - 1), (0.0, 1.0), (0.0, 1.0), nash, *seen, steps)
        estimate = shipped_model().predict(request)
        places, theirs = np.array([estimate.low, estimate.point, estimate.high]), each[:, 1]
        rational = np.interp(theirs, estimate.edges, np.cumsum([0, *estimate.probabilities]))
        beyond = np.tanh((theirs[:, None] - places) / SHARPNESS[1])
        return np.concatenate([whole, places]), np.column_stack([each, rational, beyond])


def judged_by(judge):
    class Judged(Closer):
        def _price(self, situation):
            return judge.best_offer(situation)

    return Judged
