"""Requests about an opponent that concedes along a known curve, in a pie worth `scale`."""

from negobus_agents.parts.concession import concession_curve
from negobus_schemas.prediction import Predict, Seen


def request(reservation=0.3, e=0.25, steps=100, scale=1.0, id="q", at=0.95):
    now = int(at * steps)
    demands = [scale * concession_curve(step / (steps - 1), 1, reservation, e) for step in range(now)]
    received = tuple(Seen(step, scale - demand, demand) for step, demand in enumerate(demands))
    sent = tuple(Seen(step, scale, 0.0) for step in range(now))
    ends = (0.0, scale)
    return Predict(id, 0, now / (steps - 1), ends, ends, (scale / 2, scale / 2), sent, received, steps)
