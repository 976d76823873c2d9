"""Scenarios and rankings for the tests of `uncertain` rules."""

from negobus import Domain, Ranking, Scenario, Utility, load_scenario
from negobus.rules.user import User
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Nonlinear,
    Profile,
    RealIssue,
    Table,
)
from tests.harness import SHARED

JOB = load_scenario("job_offer")

NUMERIC = Scenario(
    "numeric",
    (
        IntegerIssue("count", -5, 1_000_000),
        RealIssue("price", 1.0, 2.5),
        DiscreteIssue("colour", ("red", "blue")),
    ),
    (
        Profile(
            "buyer",
            Additive(
                (
                    Curve(0.3, ((-5, 0), (1e6, 1))),
                    Curve(0.6, ((1, 0.4), (1.33, 1), (2.5, 0))),
                    Table(0.1, (0, 1)),
                )
            ),
            0.3,
        ),
        Profile(
            "seller",
            Additive((Curve(0.6, ((-5, 1), (1e6, 0))), Curve(0.2, ((1, 0), (2.5, 1))), Table(0.2, (1, 0)))),
            0.3,
        ),
    ),
)


def _boxes(shift):
    spans = [
        (Bound(i, (i + shift) % 5, (i + shift) % 5 + 4), Bound((i + 1) % 4, shift, shift + 5))
        for i in range(4)
    ]
    return Nonlinear(tuple(Box(1 + i, bounds) for i, bounds in enumerate(spans)), 10)


NONLINEAR = Scenario(
    "nonlinear",
    tuple(IntegerIssue(name, 0, 9) for name in "abcd"),
    (Profile("one", _boxes(0), 0.2), Profile("two", _boxes(3), 0.2)),
)


def truth(scenario, profile=0):
    return Utility(Domain(scenario.issues), scenario.profiles[profile].utility)


def ranking_of(utility, size, seed=0):
    return Ranking(User(utility, size, 0, seed).first_ranking, utility.minimum, utility.maximum)


def genius(folder, domain, *profiles):
    return load_scenario(SHARED / "genius" / folder, domain, profiles)
