import math

import pytest

from negobus import InputError
from negobus.preferences.validation import check_scenario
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
    Scenario,
    Table,
)

NUMBER, WORD = IntegerIssue("n", 0, 9), DiscreteIssue("w", ("a", "b"))
FLAT = Nonlinear(())


def scenario(issues=(NUMBER,), spec=FLAT, sides=2, description="", **settings):
    return Scenario("s", tuple(issues), (Profile("p", spec, **settings),) * sides, description)


def curve(*points, weight=1.0):
    return scenario(spec=Additive((Curve(weight, points),)))


CASES = {
    "at least one issue": scenario([]),
    "a profile for each of the two sides": scenario(sides=1),
    "65 profiles": scenario(sides=65),
    "2 issues are named 'n'": scenario([NUMBER, NUMBER]),
    "201 issues": scenario(IntegerIssue(str(i), 0, 1) for i in range(201)),
    "issue 'w': it has no values": scenario([DiscreteIssue("w", ())]),
    "runs down from 3 to 2": scenario([IntegerIssue("n", 3, 2)]),
    "an end of its range .* not 10000000000000000000": scenario([IntegerIssue("n", 0, 10**19)]),
    "an end of its range .* not inf": scenario([RealIssue("r", 0, math.inf)]),
    "a value must be a number .* not nan": scenario([DiscreteIssue("w", (math.nan,))]),
    "not valid Unicode": scenario([DiscreteIssue("w", ("\ud800",))]),
    "bytes in the scenario as JSON": scenario(description="x" * 2**23),
    "the discount must be": scenario(discount=math.nan),
    "the reservation value must be": scenario(reservation=-math.inf),
    "the elicitation cost must be": scenario(elicitation_cost=-1),
    "a ranking holds from 2": scenario(ranking=1),
    "bytes in a ranking": scenario(
        [DiscreteIssue("w", ("x" * 500,)), IntegerIssue("n", 1, 10_000)], ranking=10_000
    ),
    "0 terms for 1 issues": scenario(spec=Additive(())),
    "the offset must be": scenario(spec=Additive((Curve(1, ((0, 0),)),), math.inf)),
    "one score for each": scenario([WORD], Additive((Table(1, (1,)),))),
    "a score must be": scenario([WORD], Additive((Table(1, (1, 1e300)),))),
    "listed twice, with different scores": scenario(
        [DiscreteIssue("w", (1, 1.0))], Additive((Table(1, (0, 1)),))
    ),
    "it needs a curve": curve(),
    "the weight must be": curve((0, 0), weight=math.nan),
    "must rise, but 1 follows 1": curve((1, 0), (1, 1)),
    "too close for a finite slope": curve((0, 0), (1e-320, 1)),
    "the cap must be": scenario(spec=Nonlinear((), cap=math.nan)),
    "the divisor must be": scenario(spec=Nonlinear((), 0)),
    "an issue that does not exist": scenario(spec=Nonlinear((Box(1, (Bound(-1, 0, 1),)),))),
    "which is not integer or real": scenario([WORD], Nonlinear((Box(1, (Bound(0, 0, 1),)),))),
    "a box's bound must be": scenario(spec=Nonlinear((Box(1, (Bound(0, 0, math.nan),)),))),
    "5,001 boxes": scenario(spec=Nonlinear((Box(1, ()),) * 5001)),
    "20,001 bounds": scenario(spec=Nonlinear((Box(1, (Bound(0, 0, 1),) * 20_001),))),
    "501 boxes over 2,000,000 outcomes": scenario(
        [IntegerIssue("n", 1, 2_000_000)], Nonlinear((Box(1, ()),) * 501)
    ),
}


@pytest.mark.parametrize("cause", CASES)
def test_a_scenario_that_would_crash_or_stall_play_is_refused(cause):
    with pytest.raises(InputError, match=cause):
        check_scenario(CASES[cause])
