import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import erfcx, ndtri

from negobus.preferences.estimation.normal import density_over_cdf, normal_scores


@pytest.mark.parametrize("count", [1, 2, 3, 100, 10_001])
def test_normal_scores_equal_scipys(count):
    assert_allclose(normal_scores(count), ndtri((np.arange(count) + 0.5) / count), rtol=1e-14)


@pytest.mark.filterwarnings("error")
def test_the_density_over_the_cdf_equals_scipys_from_one_tail_to_the_other():
    sizes = np.geomspace(1e-100, 1e100, 2_001)
    z = np.concatenate([np.linspace(-50, 50, 10_001), sizes, -sizes, [math.inf, math.nan]])
    expected = math.sqrt(2 / math.pi) / erfcx(z / -math.sqrt(2))
    assert_allclose(density_over_cdf(z), expected, rtol=1e-13, atol=1e-300)
