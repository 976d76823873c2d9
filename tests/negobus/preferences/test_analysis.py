import math

import numpy as np
import pytest
from hypothesis import given, settings

from negobus import Front
from negobus.preferences import search
from negobus.scenarios.generators import additive
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Nonlinear,
    Profile,
    Scenario,
    Table,
)
from tests.scenario_files import all_outcomes, by_definition, scenarios, utilities


def brute_force_front(points):
    """Compares every point with every other. Rounding makes equal what differs only by float noise."""
    points = np.unique(np.round(points, 10), axis=0)
    at_least = (points[:, None] <= points[None]).all(axis=2)
    return points[at_least.sum(axis=1) == 1]


@settings(max_examples=150)
@given(scenarios())
def test_the_front_and_its_points_equal_brute_force(scenario):
    points = np.array([[by_definition(scenario, side, o) for side in (0, 1)] for o in all_outcomes(scenario)])
    sides = utilities(scenario)
    front, expected = Front(*sides), brute_force_front(points)
    assert front.points == pytest.approx(expected, abs=1e-9)
    assert [[u(front.outcome(i)) for u in sides] for i in range(len(front))] == front.points.tolist()
    assert front.points[front.max_welfare()].sum() == pytest.approx(points.sum(axis=1).max())
    assert front.opposition() == pytest.approx(min(math.dist(point, points.max(axis=0)) for point in points))
    assert front.distance((0.3, 0.1)) == pytest.approx(
        min(math.dist(p, (0.3, 0.1)) for p in expected), abs=1e-9
    )
    floor = [profile.reservation or 0.0 for profile in scenario.profiles]
    gains = points[(points >= np.array(floor) - 1e-12).all(axis=1)] - floor
    if not len(gains):
        assert front.nash(floor) is front.kalai(floor) is None
    else:
        assert (front.points[front.nash(floor)] - floor).prod() == pytest.approx(gains.prod(axis=1).max())
        closest = min(abs(x - y) for x, y in expected - floor if min(x, y) >= -1e-9)
        assert np.ptp(front.points[front.kalai(floor)] - floor) == pytest.approx(closest, abs=1e-9)


def test_float_noise_adds_no_point():
    issues = (DiscreteIssue("x", ("noisy", "better")),)
    sides = [Profile("", Additive((Table(1.0, scores),))) for scores in [(0.1 + 0.2, 0.3), (0.5, 0.9)]]
    assert Front(*utilities(Scenario("", issues, sides))).points.tolist() == [[0.3, 0.9]]


@pytest.mark.parametrize("decimals", [1, 2, 12])
def test_dropping_points_before_sorting_loses_none(decimals):
    points = np.random.default_rng(0).dirichlet([2, 2, 1], 2000)[:, :2].round(decimals)
    assert points[search.undominated(*points.T)] == pytest.approx(brute_force_front(points), abs=1e-9)


def test_an_additive_front_is_exact_among_10_to_the_30_outcomes():
    """The largest weighted sum has a closed form, and every one must lie on the front."""
    sides = utilities(next(additive(1, 3, issues=30, values=10)))
    front, worths = Front(*sides), np.array([[u.worth(i, np.arange(10.0)) for u in sides] for i in range(30)])
    assert front.exact
    for share in np.linspace(0, 1, 50):
        best = (share * worths[:, 0] + (1 - share) * worths[:, 1]).max(axis=1).sum()
        assert (front.points @ [share, 1 - share]).max() == pytest.approx(best, abs=1e-11)


def shortfall(front, truth):
    """The most that both utilities of a true point must drop for the found front to match it."""
    return max((point - front.points).max(axis=1).min() for point in truth[:: len(truth) // 300 + 1])


def test_a_thinned_front_says_so_and_stays_close(monkeypatch):
    sides = utilities(next(additive(1, 3, issues=7, values=10, conflict=1)))
    monkeypatch.setattr(search, "FRONT_POINTS", 10**6)
    monkeypatch.setattr(search, "PAIRS", 10**7)
    truth = Front(*sides)
    monkeypatch.setattr(search, "FRONT_POINTS", 200)
    thinned = Front(*sides)
    assert truth.exact and not thinned.exact and len(thinned) <= 201 < len(truth)
    assert shortfall(thinned, truth.points) < 0.01


def test_the_front_over_huge_integer_ranges_has_no_gaps():
    issues = tuple(IntegerIssue(name, 0, 10**9) for name in "xy")
    first = Additive((Curve(0.8, ((0, 0), (1e9, 1))), Curve(0.2, ((0, 0), (1e9, 1)))))
    second = Additive((Curve(0.2, ((0, 1), (1e9, 0))), Curve(0.8, ((0, 1), (1e9, 0)))))
    front = Front(*utilities(Scenario("", issues, (Profile("", first), Profile("", second)))))
    xs = np.linspace(0, 1, 101)
    assert not front.exact and front.points[front.nash()].tolist() == [0.8, 0.8]
    assert shortfall(front, np.column_stack([xs, np.interp(xs, [0, 0.8, 1], [1, 0.8, 0])])) < 1e-3


def random_boxes(rng, issues):
    def box():
        lows = rng.integers(0, 6, 3)
        bounded = rng.choice(issues, rng.integers(1, 4), replace=False)
        bounds = tuple(
            Bound(int(i), int(low), int(low + rng.integers(0, 5)))
            for i, low in zip(bounded, lows, strict=False)
        )
        return Box(float(rng.integers(1, 100)), bounds, bool(rng.random() < 0.8))

    return Nonlinear(tuple(box() for _ in range(40)), 1000.0)


@pytest.mark.parametrize("mixed", [False, True])
def test_a_searched_nonlinear_space_gives_what_listing_it_gives(monkeypatch, mixed):
    rng, issues = np.random.default_rng(5), tuple(IntegerIssue(str(i), 0, 7) for i in range(6))
    slopes = Additive(tuple(Curve(w, ((0, 0), (7, 1))) for w in rng.dirichlet(np.ones(6)).tolist()))
    specs = random_boxes(rng, 6), slopes if mixed else random_boxes(rng, 6)
    scenario = Scenario("", issues, tuple(Profile("", spec) for spec in specs))
    listed = utilities(scenario)
    truth = Front(*listed)
    monkeypatch.setattr("negobus.preferences.domain.MAX_LISTED", 0)
    searched = utilities(scenario)
    front = Front(*searched)
    assert truth.exact and not front.exact
    assert [(u.minimum, u.maximum) for u in searched] == [(u.minimum, u.maximum) for u in listed]
    assert shortfall(front, truth.points) < 0.01
