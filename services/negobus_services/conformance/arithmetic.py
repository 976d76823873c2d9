"""Test values for utility arithmetic, read from an agent's play alone.

An agent is offered a test outcome in the last turn, with a reservation value just below the outcome's worth,
and again with one just above. Most agents then accept the first and refuse the second. If one does not, the
same preferences are given to it in a form that needs no arithmetic. If it follows its reservation value there,
its strategy was not the cause.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import msgspec

from negobus.preferences.utility import shared_domain, shared_utility
from negobus_schemas.scenario import (
    Additive,
    Bound,
    Box,
    Curve,
    DiscreteIssue,
    IntegerIssue,
    Issue,
    Nonlinear,
    Outcome,
    Profile,
    Scenario,
    Table,
    UtilitySpec,
    Value,
)
from negobus_schemas.seat import Move
from negobus_services.conformance.driver import Driver
from negobus_services.conformance.link import Failure

MARGIN = 0.02
REPEATS = 8
"""How often a mistake must show, so that an agent that tosses a coin is not blamed."""


class Sample(NamedTuple):
    """`trait` says what the outcome's worth depends on."""

    trait: str
    issues: tuple[Issue, ...]
    utility: UtilitySpec
    outcome: Outcome


def values_for(kinds: Collection[str]) -> Iterator[Sample]:
    if "additive" in kinds:
        listed = DiscreteIssue("colour", ("red", "green", "blue")), DiscreteIssue("size", (2, 0, 1))
        tables = Table(0.7, (0.2, 1.0, 0.5)), Table(0.3, (0.9, 0.0, 1.0))
        yield Sample("the tables' weights and positions", listed, Additive(tables), ("red", 2))
        yield Sample("the `offset`", listed, Additive(tables, offset=-0.2), ("blue", 1))
        days = (IntegerIssue("days", 0, 12),)
        curve = Additive((Curve(0.8, ((2, 0.3), (6, 1.0), (10, 0.5))),))
        yield Sample("a curve between its first two points", days, curve, (3,))
        yield Sample("a curve between its last two points", days, curve, (9,))
        yield Sample("a curve before its first point", days, curve, (0,))
        yield Sample("a curve after its last point", days, curve, (12,))
        yield Sample("the `cap`", listed, Additive(tables, cap=0.7), ("green", 1))
    if "nonlinear" in kinds:
        levels = IntegerIssue("x", 0, 3), IntegerIssue("y", 0, 3)
        both = Bound(0, 1, 2), Bound(1, 1, 2)
        boxes = (
            Box(4, both),
            Box(3, (Bound(0, 2, 3),)),
            Box(2, (Bound(0, 0, 1), Bound(1, 0, 2)), inside=False),
        )
        yield Sample("a box's bounds and the `divisor`", levels, Nonlinear(boxes, 10), (1, 2))
        yield Sample("a box whose `inside` is false", levels, Nonlinear(boxes, 10), (0, 3))
        yield Sample("the `cap`", levels, Nonlinear(boxes, 10, cap=0.7), (2, 2))


async def check_values(driver: Driver, rules: str) -> bool:
    """Fails for a mistake. Otherwise says whether its answers showed most of the values to be right."""
    values, shown = list(values_for(driver.link.hello.utilities)), 0
    for value in values:
        worth = shared_utility(shared_domain(value.issues), value.utility)(value.outcome)
        answers = await _answers(driver, rules, value, worth)
        shown += answers == (True, False)
        if answers != (True, False) and await _is_a_mistake(driver, rules, value, worth, answers):
            what, reservation = ("accepted", worth + MARGIN) if answers[1] else ("refused", worth - MARGIN)
            spec = msgspec.json.encode(value.utility).decode()
            raise Failure(
                f"with {value.trait}: {list(value.outcome)} is worth {worth:.3f}, and it {what} that in the "
                f"last turn with a reservation value of {reservation:.3f}. The utility was {spec}"
            )
    return shown > len(values) / 2


async def _is_a_mistake(
    driver: Driver, rules: str, value: Sample, worth: float, answers: tuple[bool, ...]
) -> bool:
    plain = _without_arithmetic(value)
    for _ in range(REPEATS):
        if await _answers(driver, rules, plain, worth) != (True, False):
            return False
        if await _answers(driver, rules, value, worth) != answers:
            return False
    return True


async def _answers(driver: Driver, rules: str, value: Sample, worth: float) -> tuple[bool, ...]:
    """Whether it accepts the outcome with a reservation value just below its worth, and just above."""
    accepted = []
    for reservation in (worth - MARGIN, worth + MARGIN):
        profiles = Profile("opponent", value.utility), Profile("agent", value.utility, reservation)
        match = await driver.open(driver.match(1, Scenario("test value", value.issues, profiles), rules, 1))
        match.apply(0, Move(match.id, 0, "offer", value.outcome))
        move = await driver.take_turn(match)
        match.handle(move)
        await driver.close(match)
        accepted.append(move.action == "accept")
    return tuple(accepted)


def _without_arithmetic(value: Sample) -> Sample:
    """One issue, whose values stand for the outcomes, each with its worth written out."""
    outcomes = list(product(*map(_values, value.issues)))
    worths = tuple(map(shared_utility(shared_domain(value.issues), value.utility), outcomes))
    position = outcomes.index(value.outcome)
    if isinstance(value.utility, Additive):
        names = DiscreteIssue("outcome", tuple(f"number {i}" for i in range(len(outcomes))))
        return Sample(value.trait, (names,), Additive((Table(1.0, worths),)), (names.values[position],))
    boxes = tuple(Box(worth, (Bound(0, i - 0.5, i + 0.5),)) for i, worth in enumerate(worths))
    return Sample(
        value.trait, (IntegerIssue("outcome", 0, len(outcomes) - 1),), Nonlinear(boxes), (position,)
    )


def _values(issue: Issue) -> Sequence[Value]:
    return issue.values if isinstance(issue, DiscreteIssue) else range(int(issue.low), int(issue.high) + 1)
