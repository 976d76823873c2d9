"""Issues, outcomes and preferences, as they travel and as runs store them."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

Value = str | int | float
Outcome = tuple[Value, ...]
"""One value for each issue, in the order of the issues."""

UtilityKind = Literal["additive", "nonlinear"]


class DiscreteIssue(Struct, frozen=True, cache_hash=True, tag="discrete"):
    """An issue that takes one of the listed values."""

    name: str
    values: tuple[Value, ...]


class IntegerIssue(Struct, frozen=True, tag="integer"):
    """An issue that takes a whole number from `low` to `high`, both included."""

    name: str
    low: int
    high: int


class RealIssue(Struct, frozen=True, tag="real"):
    """An issue that takes any number from `low` to `high`, both included."""

    name: str
    low: float
    high: float


Issue = DiscreteIssue | IntegerIssue | RealIssue


class Table(Struct, frozen=True, tag="table"):
    """A discrete issue's worth: `weight` × the score at the value's position."""

    weight: float
    scores: tuple[float, ...]


class Curve(Struct, frozen=True, tag="curve"):
    """A numeric issue's worth: `weight` × the line through the [value, score] points, flat past its ends."""

    weight: float
    points: tuple[tuple[float, float], ...]


class Additive(Struct, frozen=True, cache_hash=True, tag="additive"):
    """`offset` plus one term for each issue, and at most `cap`."""

    terms: tuple[Table | Curve, ...]
    offset: float = 0.0
    cap: float | None = None


class Bound(Struct, frozen=True):
    """Holds when the issue at position `issue` has a value from `low` to `high`, both included."""

    issue: int
    low: float
    high: float


class Box(Struct, frozen=True):
    """Worth `utility` when all its bounds hold or, if `inside` is false, when at least one fails."""

    utility: float
    bounds: tuple[Bound, ...]
    inside: bool = True


class Nonlinear(Struct, frozen=True, cache_hash=True, tag="nonlinear"):
    """The sum of the boxes that an outcome satisfies, divided by `divisor`, and at most `cap`."""

    boxes: tuple[Box, ...]
    divisor: float = 1.0
    cap: float | None = None


UtilitySpec = Additive | Nonlinear


class Profile(Struct, frozen=True):
    """One side's preferences. A `reservation` of null means that there is none, and pays 0.

    `story` is for the person or the language model that plays this side, and for no other.
    An `offer_discount` of d multiplies its pay-off by d^(n - 1) for a deal on the nth offer.
    Without a `utility` the profile is private: its agent brings its own preferences, and its pay-off is null.
    That needs `private` rules, and its seat takes no `reservation`, `model` or `memory`.
    """

    name: str
    utility: UtilitySpec | None = None
    reservation: float | None = 0.0
    discount: float = 1.0
    ranking: int | None = None
    elicitation_cost: float = 0.0
    story: str | UnsetType = UNSET  # left out when unset, since a scenario's JSON decides a run's seeds
    offer_discount: float | UnsetType = UNSET

    @property
    def known_utility(self) -> UtilitySpec:
        """For code that never meets a private profile: only an assignment and a recorded run may hold one."""
        if self.utility is None:
            raise ValueError(f"the profile {self.name!r} is private, so its utility is unknown")
        return self.utility


class Agreement(Struct, frozen=True):
    """A deal needs the votes of `quorum` seats, among them those whose profiles are named in `vetoes`."""

    quorum: int
    vetoes: tuple[str, ...] = ()


class Scenario(Struct, frozen=True, cache_hash=True):
    """The issues, and a profile for each side. `unit` is what utilities are counted in, such as "points" or "$".

    Without an `agreement`, a deal needs every seat.
    """

    name: str
    issues: tuple[Issue, ...]
    profiles: tuple[Profile, ...]
    description: str = ""
    unit: str | UnsetType = UNSET
    agreement: Agreement | UnsetType = UNSET
    folder: str | UnsetType = UNSET
    """Where its profiles were chosen from. Choices from one folder are alike, and count as one observation."""
