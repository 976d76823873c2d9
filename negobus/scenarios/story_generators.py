"""Random cases in dollars or points, with a story for each role. A story is written from its profile's numbers.

What all seats are told (the name, the description and the issues) is drawn apart from what one side knows.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from negobus.errors import InputError
from negobus.scenarios.generators import streams
from negobus.scenarios.seeds import describe
from negobus.wording import counted, joined
from negobus_schemas.scenario import Additive, Curve, DiscreteIssue, IntegerIssue, Profile, Scenario, Table

GOODS = {"desk": 100, "guitar": 200, "camera": 400, "canoe": 600, "piano": 1_000, "motorbike": 2_000}
"""What may be for sale, and its usual price in dollars."""

ITEMS = ("tent", "lamp", "rope")
CAMPS = ("north", "south")
POOLS = [counts for counts in itertools.product(range(1, 6), repeat=len(ITEMS)) if 5 <= sum(counts) <= 7]
POOL_WORTH = 10


def price(count: int, seed: int, no_gain: float = 0.25) -> Iterator[Scenario]:
    """A price p pays the buyer its value − p, and the seller p − its cost.

    With the chance `no_gain` the cost is above the value, so that any deal leaves one side worse off than none.
    """
    if not 0 <= no_gain <= 1:
        raise InputError(f"--no-gain must be from 0 to 1, not {no_gain}")
    for index, rng in streams(count, seed):
        good = list(GOODS)[rng.integers(len(GOODS))]
        usual = GOODS[good]
        low, high = usual // 2, usual * 3 // 2
        cost = value = 0
        while value - cost < usual // 20:
            cost, value = sorted(rng.integers(usual * 6 // 10, usual * 14 // 10, 2, endpoint=True).tolist())
        if rng.random() < no_gain:
            cost, value = value, cost
        buyer = Profile(
            "buyer",
            Additive((_line(low, high, value - low, value - high),)),
            story=f"You want to buy this {good}, and it is worth ${value:,} to you. You gain ${value:,} less the "
            "price, so a higher price than that is a loss. Without a deal you gain nothing and lose nothing.",
        )
        seller = Profile(
            "seller",
            Additive((_line(low, high, low - cost, high - cost),)),
            story=f"You want to sell this {good}, and a dealer would pay you ${cost:,} for it. You gain the price "
            f"less ${cost:,}, so a lower price than that is a loss. Without a deal you gain nothing and lose nothing.",
        )
        told = f"A buyer and a seller haggle over the price of a used {good}, in dollars"
        issues = (IntegerIssue("price", low, high),)
        yield Scenario(f"price_{index:04}", issues, (buyer, seller), describe(told, index, seed), "$")


def items(count: int, seed: int) -> Iterator[Scenario]:
    """Two sides divide 5 to 7 items of three kinds, as in Deal or No Deal (Lewis et al., 2017).

    The pool is worth 10 points to each. Every kind is worth something to someone, and at least one kind to both.
    """
    every_valuation = np.array(list(itertools.product(range(POOL_WORTH + 1), repeat=len(ITEMS))))
    for index, rng in streams(count, seed):
        counts = POOLS[rng.integers(len(POOLS))]
        valuations = every_valuation[every_valuation @ counts == POOL_WORTH]
        points = rng.choice(valuations, 2)
        while not (points.any(axis=0).all() and points.all(axis=0).any()):
            points = rng.choice(valuations, 2)
        # A value names both shares, so it reads the same from either side.
        issues = tuple(
            DiscreteIssue(
                f"{item}s", tuple(f"{n} to {CAMPS[0]}, {total - n} to {CAMPS[1]}" for n in range(total + 1))
            )
            for item, total in zip(ITEMS, counts, strict=True)
        )
        profiles = tuple(_camp(side, counts, points[side].tolist()) for side in range(len(CAMPS)))
        pool = joined(map(counted, counts, ITEMS))
        told = f"The {CAMPS[0]} camp and the {CAMPS[1]} camp divide {pool}"
        yield Scenario(f"items_{index:04}", issues, profiles, describe(told, index, seed), "points")


def _line(low: int, high: int, at_low: int, at_high: int) -> Curve:
    return Curve(1.0, ((float(low), float(at_low)), (float(high), float(at_high))))


def _camp(side: int, counts: Sequence[int], points: Sequence[int]) -> Profile:
    name = CAMPS[side]
    tables = [
        Table(1.0, tuple(float(each * (total - n if side else n)) for n in range(total + 1)))
        for total, each in zip(counts, points, strict=True)
    ]
    worths = [f"{counted(each, 'point')} for each {item}" for item, each in zip(ITEMS, points, strict=True)]
    story = (
        f"You speak for the {name} camp, so your share is what goes to {name}. You get {joined(worths)} in your share. "
        f"The whole pool would give you {POOL_WORTH} points, and no deal gives you none. The other camp has its own "
        "values."
    )
    return Profile(name, Additive(tuple(tables)), story=story)
