import math

import numpy as np
import pytest
from scipy.optimize import brentq

from negobus_agents.parts import roots
from negobus_agents.parts.roots import root_between

SHAPES = {
    "line": lambda gap: gap,
    "falling": lambda gap: math.expm1(-3 * gap),
    "steep": lambda gap: math.atan(200 * gap),
    "flat at the root": lambda gap: gap**3 + gap / 1000,
    "several roots": lambda gap: gap + math.sin(9 * gap) / 3,
    "step": lambda gap: math.copysign(1, gap),
    "tiny": lambda gap: 1e-100 * math.sinh(gap),
}


@pytest.mark.parametrize("tolerance", [1e-2, 1e-5, 1e-13])
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_it_stops_where_scipy_does_even_when_that_is_short_of_the_root(shape, tolerance):
    """The shipped models were trained on curves that were fitted with scipy's `brentq`."""
    for root, below, above in np.random.default_rng(0).uniform(0.05, 5, (50, 3)).tolist():
        search = (lambda x, root=root: shape(x - root)), root - below, root + above
        assert root_between(*search, tolerance) == pytest.approx(brentq(*search, rtol=tolerance), rel=1e-12)


@pytest.mark.parametrize("end", [1.0, 2.0])
def test_a_root_may_be_at_an_end(end):
    assert root_between(lambda x: x - end, 1.0, 2.0, 1e-5) == end


@pytest.mark.parametrize(
    "function",
    [lambda x: 1e-200, lambda x: -x, lambda x: math.nan, lambda x: {1: -1, 2: 1}.get(x, math.nan)],
    ids=["above", "below", "NaN", "NaN inside"],
)
def test_it_finds_none_without_a_change_of_sign(function):
    assert root_between(function, 1.0, 2.0, 1e-5) is None


def test_a_search_that_does_not_settle_finds_none(monkeypatch):
    monkeypatch.setattr(roots, "MAX_STEPS", 2)
    assert root_between(math.cos, 0.0, 3.0, 1e-12) is None
