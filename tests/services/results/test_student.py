import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import stdtr, stdtrit

from negobus_services.results.student import critical_value, two_sided_p

FREEDOMS = [1, 2, 3, 4, 5, 9, 30, 99, 1_000, 54_321, 10**6, 10**9]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("freedom", FREEDOMS)
def test_p_values_equal_scipys_however_small(freedom):
    ts = np.concatenate([np.linspace(0, 40, 201), np.geomspace(1e-3, 1e150, 300)])
    ours = [two_sided_p(t, freedom) for t in ts.tolist()]
    assert_allclose(ours, 2 * stdtr(freedom, -ts), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("t", [1e-300, 1e-15, 1e-8, 1e-4])
def test_p_values_near_1_equal_the_closed_forms(t):
    assert two_sided_p(t, 1) == pytest.approx(1 - 2 / math.pi * math.atan(t), abs=1e-14)
    assert two_sided_p(t, 2) == pytest.approx(1 - t / math.sqrt(2 + t * t), abs=1e-14)


@pytest.mark.parametrize("freedom", FREEDOMS)
def test_p_values_run_from_exactly_1_to_exactly_0(freedom):
    assert [two_sided_p(t, freedom) for t in (0.0, 1e200, math.inf)] == [1, 0, 0]
    assert two_sided_p(1e-16, freedom) <= 1
    assert two_sided_p(-2.0, freedom) == two_sided_p(2.0, freedom)
    assert math.isnan(two_sided_p(math.nan, freedom))


@pytest.mark.parametrize("freedom", FREEDOMS)
def test_critical_values_equal_scipys(freedom):
    levels = np.array([0.1, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999, 1 - 1e-9])
    ours = [critical_value(level, freedom) for level in levels.tolist()]
    assert_allclose(ours, -stdtrit(freedom, (1 - levels) / 2), rtol=1e-12)
