"""A negotiation's row of results, and what is stored beside it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from negobus.errors import InputError
from negobus.preferences.scoring import KnownScores
from negobus.rules.negotiation import positions, reservations
from negobus_schemas.play import Ending, EndingKind, Event, Fault, Moved, Report
from negobus_schemas.scenario import Value
from negobus_services.runs.model_scores import Accuracies, score_models
from negobus_services.runs.plan import Plan, PlannedNegotiation
from negobus_services.runs.usage import Usage, usage_by_seat
from negobus_services.runs.written_offers import WrittenOffers


class Row(Struct, frozen=True):
    """Each tuple is in seat order. Under a step limit nothing here depends on timing, so equal runs have equal rows.

    Only a recording has None for a reservation value, utility, advantage, welfare or distance to the front: where that
    needs a private seat's preferences, and for the scores of a negotiation that was aborted.
    """

    id: int
    scenario: str
    profiles: tuple[str, ...]
    agents: tuple[str, ...]
    params: tuple[dict[str, Any], ...]
    repeat: int
    step_limit: int | None
    reservation: tuple[float | None, ...]
    ending: EndingKind
    agreement: dict[str, Value] | None
    steps: int
    utilities: tuple[float | None, ...]
    advantages: tuple[float | None, ...]
    distance_to_pareto: float | None
    distance_to_nash: float | None
    fault: Fault | None
    welfare: float | None = 0.0
    """The sum of the utilities. It is always worked out anew, since older rows were stored without it."""
    model_accuracy: tuple[float | None, ...] = ()
    """Kendall's tau between each seat's model of its opponent and the truth, or None where it has no model."""
    scores: tuple[float, ...] | None = None
    """Under rules that score models: each seat's advantage, plus its share of the point for them."""
    llm_usage: tuple[Usage | None, ...] | None = None
    """If any seat asked a language model: the prompts and tokens of each that did."""
    held_up: tuple[float, ...] | None = None
    """If a time limit governed it: the seconds of play in which a busy machine kept each seat's agent waiting."""
    surplus_shares: tuple[float | None, ...] = ()
    """Each seat's share of the surplus, or None where it can gain nothing from trade. Older rows lack it."""

    def __post_init__(self) -> None:
        force_setattr(self, "welfare", None if None in self.utilities else sum(known(self.utilities)))
        if not self.model_accuracy:
            force_setattr(self, "model_accuracy", (None,) * len(self.utilities))


def known(values: Sequence[float | None]) -> Sequence[float]:
    """A row's values where no seat can be private, as in any run but a recording."""
    if None in values:
        raise InputError(
            "this needs every seat's pay-off, and a negotiation has a private seat or was aborted"
        )
    return cast(Sequence[float], values)


class Trace(Struct, frozen=True, omit_defaults=True, dict=True):
    """All that the referee recorded. `wire_id` is the negotiation's id in messages and logs.

    `route` names the topic root, the referee and each seat's connection, which together give the topics.
    """

    wire_id: str
    events: list[Event]
    ending: Ending
    route: tuple[str, ...] | None = None
    reports: tuple[Report | None, ...] = ()
    held_up: tuple[float, ...] | None = None

    @cached_property
    def think(self) -> tuple[float, ...]:
        """The seconds that each seat spent on its moves."""
        seconds = [0.0] * len(self.ending.payoffs)
        for event in self.events:
            if type(event) is Moved:
                seconds[event.seat] += event.think
            elif isinstance(event, WrittenOffers):
                for seat, think in event.think.items():
                    seconds[seat] += think
        return tuple(seconds)


def make_row(
    plan: Plan,
    planned: PlannedNegotiation,
    ending: Ending,
    reports: Sequence[Report | None] = (),
    events: Sequence[Event] = (),
    held_up: tuple[float, ...] | None = None,
) -> Row:
    scenario = plan.scenarios[planned.scenario]
    taken, reservation = positions(planned.seats), tuple(reservations(scenario, planned.seats))
    entrants = [plan.settings.entrants[index] for index in planned.entrants]
    names = (issue.name for issue in scenario.issues)
    scorer = plan.scorers[planned.scenario]
    unknown = (None,) * len(taken)
    is_scored = ending.kind != "aborted"
    scored = scorer.score_known(ending, taken, reservation) if is_scored else KnownScores(unknown)
    accuracies: Accuracies = unknown
    scores, shares = None, accuracies
    if is_scored and not scorer.has_private_seats:
        rules = planned.terms.rules
        accuracies, scores = score_models(rules, scorer, taken, known(scored.advantages), reports)
        shares = plan.surplus(planned.scenario).shares(ending.known_payoffs, taken, reservation)
    return Row(
        id=planned.id,
        scenario=scenario.name,
        profiles=tuple(scenario.profiles[position].name for position in taken),
        agents=tuple(entrant.name for entrant in entrants),
        params=tuple(entrant.params for entrant in entrants),
        repeat=planned.repeat,
        step_limit=planned.terms.steps,
        reservation=tuple(
            None if paid is None else value for paid, value in zip(ending.payoffs, reservation, strict=True)
        ),
        ending=ending.kind,
        agreement=None if ending.agreement is None else dict(zip(names, ending.agreement, strict=True)),
        steps=ending.steps,
        utilities=ending.payoffs if is_scored else unknown,
        advantages=scored.advantages,
        distance_to_pareto=scored.distance_to_pareto,
        distance_to_nash=scored.distance_to_nash,
        fault=ending.fault,
        model_accuracy=accuracies,
        scores=scores,
        llm_usage=usage_by_seat(planned.seats, events),
        held_up=held_up,
        surplus_shares=shares,
    )


def with_shares(plan: Plan, row: Row) -> Row:
    """The row with its shares of the surplus. If it was stored without, this needs its scenario's Pareto front."""
    if row.surplus_shares or not 0 <= row.id < plan.size:
        return row
    seating = plan.numbering.seating(row.id)
    shares = plan.surplus(seating.scenario).shares(
        known(row.utilities), seating.profiles, known(row.reservation)
    )
    return replace(row, surplus_shares=shares)
