"""One case of a class, as the debrief looks at it: what each result was worth, and what would have been better."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from negobus.agent.match import Match
from negobus.agent.terms import DEFAULT_STEPS
from negobus.preferences.utility import TOLERANCE
from negobus.rules.negotiation import reservations
from negobus.rules.protocol import protocol_for, terms_under
from negobus_agents.loading import load_agent
from negobus_schemas.play import Ending, Event, Moved, Terms
from negobus_schemas.requests import Seat
from negobus_schemas.scenario import Outcome
from negobus_services.analysis.traces.moves import meaning_of
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan
from negobus_services.web.monitor.record import PrivateInfo
from negobus_services.web.monitor.space import space_of

DEFAULT_AGENT = "boulware"


class Improvement(NamedTuple):
    """An outcome that no side would have minded in place of their result, and its worth to each."""

    outcome: Outcome
    worth: list[float]
    gains: list[float]


class Case:
    """In a class each seat has the profile at its own position, so all lists are in the scenario's order."""

    def __init__(self, plan: Plan, position: int, agent: Entrant) -> None:
        self.scenario, self._play, self._agent = plan.scenarios[position], plan.settings.play, agent
        self._seats = tuple(Seat(f"seat{seat}") for seat in range(plan.settings.seats))
        self.roles = [profile.name for profile in self.scenario.profiles[: len(self._seats)]]
        self.reservation = reservations(self.scenario, self._seats)
        self._utilities, self._front = plan.scorers[position].utilities, plan.scorers[position].front

    def worth(self, outcome: Outcome | None) -> list[float]:
        """Before any discount. With no outcome, the reservation values."""
        return self.reservation if outcome is None else [utility(outcome) for utility in self._utilities]

    def improvement(self, agreement: Outcome | None) -> Improvement | None:
        """The improvement with the largest product of gains or, if some side cannot gain, with the largest sum."""
        positions, gains = self._gains(agreement)
        if not gains.any():
            return None
        all_gain = gains.all(axis=1).any()
        best = int((gains.prod(axis=1) if all_gain else gains.sum(axis=1)).argmax())
        position = int(positions[best])
        return Improvement(
            self._front.outcome(position), self._front.points[position].tolist(), gains[best].tolist()
        )

    def left_on_the_table(self, agreement: Outcome | None) -> float:
        """The most that the sides could have gained together, with none worse off."""
        return float(self._gains(agreement)[1].sum(axis=1).max(initial=0.0))

    def summary(self, ending: Ending, moves: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """`moves` are as `moves` gives them. `against` lists the seats that voted against the deal."""
        last_offer = max((place for place, move in enumerate(moves) if move["action"] == "offer"), default=0)
        votes = moves[last_offer:] if ending.agreement is not None else ()
        return {
            "ending": ending.kind,
            "steps": ending.steps,
            "agreement": ending.agreement,
            "payoffs": ending.payoffs,
            "worth": self.worth(ending.agreement),
            "against": [move["seat"] for move in votes if move["action"] == "vote_no"],
            "left": self.left_on_the_table(ending.agreement),
            "better": (better := self.improvement(ending.agreement)) and better._asdict(),
        }

    def moves(self, events: Sequence[Event], terms: Terms) -> list[dict[str, Any]]:
        """The moves among these events, as a replay shows them."""
        protocol, shown = protocol_for(terms, len(self._seats)), []
        for move in (event for event in events if isinstance(event, Moved)):
            meaning = meaning_of(move, protocol)
            outcome = protocol.offer if meaning == "vote_no" else move.outcome
            made = {"action": meaning, "outcome": outcome, "worth": self.worth(outcome), "text": move.text}
            shown.append({"step": move.step, "seat": move.seat} | made)
            protocol.apply(move)
        return shown

    @cached_property
    def setting(self) -> dict[str, Any]:
        """The scenario, its utility space, and the built-in agent's game. It may take a while."""
        scenario, terms = self.scenario, self._untimed_terms()
        profiles = scenario.profiles[: len(self._seats)]
        return {
            "scenario": scenario.name,
            "issues": scenario.issues,
            "roles": self.roles,
            "terms": terms,
            "unit": scenario.unit or None,
            "discounted": any(min(p.discount, p.offer_discount or 1) < 1 for p in profiles),
            "reservation": self.reservation,
            "space": space_of(PrivateInfo(scenario, self._seats)),
            "reference": self._reference(terms),
        }

    def _untimed_terms(self) -> Terms:
        _, steps = self._play.step_range() or (0, None if self._play.turns else DEFAULT_STEPS)
        return terms_under(
            self.scenario, range(len(self._seats)), replace(self._play.terms(steps), seconds=None)
        )

    def _reference(self, terms: Terms) -> dict[str, Any]:
        """A built-in agent in every seat, on the class's terms. It is played here, and is no row of the run."""
        agent = self._agent
        if not agent.kind.is_built_in or load_agent(agent.agent, params=agent.params).predictor:
            agent = Entrant(DEFAULT_AGENT)
        seats = [Seat(seat.agent, seed, agent.params) for seed, seat in enumerate(self._seats)]
        classes = dict.fromkeys(range(len(seats)), load_agent(agent.agent, params=agent.params))
        match = Match(self.scenario, seats, terms, classes, catch=True)
        ending = match.play()
        assert ending is not None
        moves = self.moves(match.trace, terms)
        return self.summary(ending, moves) | {"agent": agent.name, "moves": moves}

    def _gains(self, agreement: Outcome | None) -> tuple[np.ndarray, np.ndarray]:
        """The points of the front at which no side is worse off: their positions, and each side's gains."""
        gains = self._front.points - self.worth(agreement)
        positions = np.flatnonzero((gains >= -TOLERANCE).all(axis=1))
        return positions, np.where(gains[positions] > TOLERANCE, gains[positions], 0.0)
