"""What a person is told of the scenario: its name, its story, and who plays which role."""

from typing import Any

import msgspec
from msgspec import Struct

from negobus_schemas.scenario import Scenario
from negobus_services.runs.entrants import Entrant

PARAM = "briefing"
"""The parameter of `start` that carries it."""


class Briefing(Struct, frozen=True):
    scenario: str
    story: str
    role: str
    other_role: str


def briefing_params(scenario: Scenario, profile: int) -> dict[str, Any]:
    roles = [each.name for each in scenario.profiles[:2]]
    role = roles.pop(profile)
    return {PARAM: msgspec.to_builtins(Briefing(scenario.name, scenario.description, role, roles[0]))}


def params_for(entrant: Entrant, scenario: Scenario, profile: int) -> dict[str, Any]:
    """The parameters that the entrant's seat is sent.

    Only the organiser can grant a briefing: a generated scenario's story names the seed, from which a
    program could work out its opponent's preferences.
    """
    if entrant.human or (entrant.remote and entrant.params.get(PARAM) is True):
        return entrant.params | briefing_params(scenario, profile)
    return entrant.params


def briefing_in(params: dict[str, Any]) -> Briefing | None:
    try:
        return msgspec.convert(params.get(PARAM), Briefing)
    except msgspec.ValidationError:
        return None
