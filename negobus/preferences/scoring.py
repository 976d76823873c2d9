"""A negotiation's scores, measured against its scenario."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from negobus.preferences.analysis import Front, reservation_ceilings
from negobus.preferences.multilateral import MultilateralFront, front_of
from negobus.preferences.utility import TOLERANCE, Utility, shared_domain, shared_utility
from negobus_schemas.play import Ending
from negobus_schemas.scenario import Scenario


class Scores(NamedTuple):
    advantages: tuple[float, ...]
    distance_to_pareto: float
    distance_to_nash: float | None


class KnownScores(NamedTuple):
    """As `Scores`, with None for what needs the preferences of a private seat."""

    advantages: tuple[float | None, ...]
    distance_to_pareto: float | None = None
    distance_to_nash: float | None = None


def advantage(payoff: float, reservation: float, best: float) -> float:
    """The gain over the reservation value, as a share of the most possible. If that is 0, the gain itself."""
    room = best - reservation
    return (payoff - reservation) / (room if room > TOLERANCE else 1.0)


class ScenarioScorer:
    """Measures outcomes of one scenario. `profiles` gives each seat's position in the scenario's profiles.

    The first `seats` profiles play. `utilities` and the front's points are in their order.
    """

    def __init__(self, scenario: Scenario, seats: int = 2) -> None:
        self._scenario, self._seats = scenario, seats
        self.has_private_seats = any(profile.utility is None for profile in scenario.profiles[:seats])
        self._last_nash: tuple[list[float], list[float] | None] = [], None
        """Reservation values, and their Nash point."""

    @property
    def known_utilities(self) -> list[Utility | None]:
        domain, profiles = shared_domain(self._scenario.issues), self._scenario.profiles[: self._seats]
        return [None if each.utility is None else shared_utility(domain, each.utility) for each in profiles]

    @property
    def utilities(self) -> list[Utility]:
        domain = shared_domain(self._scenario.issues)
        return [shared_utility(domain, each.known_utility) for each in self._scenario.profiles[: self._seats]]

    @cached_property
    def front(self) -> Front | MultilateralFront:
        return front_of(self.utilities)

    def reservation(self, profile: int, share: float) -> float:
        """A fresh reservation value, as in ANL 2024: a share of just under the profile's Nash utility."""
        return share * float(reservation_ceilings(self.front)[profile])

    def score(self, ending: Ending, profiles: Sequence[int], reservation: Sequence[float]) -> Scores:
        utilities, front = self.utilities, self.front
        floor = [reservation[profiles.index(profile)] for profile in range(self._seats)]
        point = floor if ending.agreement is None else [utility(ending.agreement) for utility in utilities]
        if floor != self._last_nash[0]:  # negotiations that end together mostly have the same values
            index = front.nash(floor)
            self._last_nash = floor, None if index is None else front.points[index].tolist()
        nash = self._last_nash[1]
        advantages = tuple(
            advantage(payoff, value, utilities[profile].maximum)
            for payoff, value, profile in zip(ending.known_payoffs, reservation, profiles, strict=True)
        )
        to_nash = None if nash is None else math.dist(point, nash)
        return Scores(advantages, front.distance(point), to_nash)

    def score_known(
        self, ending: Ending, profiles: Sequence[int], reservation: Sequence[float]
    ) -> KnownScores:
        """As `score`, where a seat may be private."""
        if not self.has_private_seats:
            return KnownScores(*self.score(ending, profiles, reservation))
        utilities = self.known_utilities
        seats = zip(ending.payoffs, reservation, (utilities[profile] for profile in profiles), strict=True)
        return KnownScores(
            tuple(
                None if payoff is None or utility is None else advantage(payoff, value, utility.maximum)
                for payoff, value, utility in seats
            )
        )
