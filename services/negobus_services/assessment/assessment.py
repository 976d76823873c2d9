"""All that an assessment found, as `assess --json` prints it and the page shows it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from negobus_services.analysis.behaviour.summary import Behaviour
from negobus_services.assessment.checks import Finding, findings
from negobus_services.assessment.games import Game
from negobus_services.assessment.panel import VERSION, Cast
from negobus_services.assessment.scores import Lead, Split, behaviour_in, leads, split_of
from negobus_services.language.entrants import cost_of
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.usage import Usage


class Assessment(Struct, frozen=True):
    """What was found of one agent.

    Where two are compared, the second has its `lead` over the first, and `noise`: the first's lead over itself
    when it plays again with other random draws.
    """

    agent: str
    panel: int
    findings: list[Finding]
    surplus: Split
    behaviour: Behaviour
    lead: list[Lead] | None = None
    noise: list[Lead] | None = None


def assess_one(entrant: Entrant, name: str, games: Sequence[Game]) -> Assessment:
    used = sum((game.usage or Usage() for game in games), Usage())
    behaviour = replace(behaviour_in(games, name), cost=cost_of(entrant, used))
    return Assessment(name, VERSION, findings(games), split_of(games), behaviour)


def assessments(cast: Cast, games: Mapping[str, Sequence[Game]]) -> list[Assessment]:
    found = [assess_one(entrant, cast.name(entrant), games[entrant.title]) for entrant in cast.assessed]
    if cast.again is not None:
        first, second, again = (games[entrant.title] for entrant in (*cast.assessed, cast.again))
        found[1] = replace(found[1], lead=leads(second, first), noise=leads(again, first))
    return found
