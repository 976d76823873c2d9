import numpy as np
import pytest

from negobus_agents.parts.concession import concession_curve
from negobus_agents.parts.curve import fit_curve


def demands(progress, start, end, e):
    return concession_curve(progress, start, end, e)


@pytest.mark.parametrize("e", [0.02, 0.05, 0.25, 1.0, 4.0])
@pytest.mark.parametrize(("start", "end"), [(1.0, 0.3), (250.0, 40.0)])
@pytest.mark.parametrize("first", [0, 91])
def test_it_recovers_known_parameters_from_all_offers_or_the_last_five(first, start, end, e):
    progress = np.arange(first, 96) / 99
    curve = fit_curve(progress, demands(progress, start, end, e), start, 0.0)
    assert curve.fitted
    assert (curve.end, curve.e) == pytest.approx((end, e), rel=1e-3)


def test_it_sees_through_noise():
    progress = np.arange(96) / 99
    noisy = demands(progress, 1, 0.4, 0.2) + np.random.default_rng(0).normal(0, 0.01, 96)
    curve = fit_curve(progress, noisy, 1.0, 0.0)
    assert (curve.end, curve.e) == pytest.approx((0.4, 0.2), abs=0.02)


@pytest.mark.parametrize(
    "seen",
    [[0.9], [0.9, 0.8], [1.0] * 5, [0.7] * 5, [0.5, 0.6, 0.7, 0.8, 0.9], [1, 1, 1, 1, 0.2]],
    ids=["one offer", "two", "hardliner", "flat", "rising", "a cliff"],
)
def test_a_fit_that_fails_ends_at_the_lowest_demand(seen):
    curve = fit_curve(0.9 + np.arange(len(seen)) / 100, np.array(seen, float), 1.0, 0.0)
    assert (curve.fitted, curve.end, curve.e) == (False, min(seen), 1.0)


def test_the_end_is_never_under_the_floor():
    progress = np.arange(30) / 99
    assert fit_curve(progress, demands(progress, 1, -1, 1), 1.0, 0.0).end == 0
