"""Loads an entrant's class, and the predictor that it may ask, into this process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from negobus.agent.base import Agent, playable_rules
from negobus.agent.match import Predictor
from negobus.agent.terms import check_seats
from negobus.errors import InputError
from negobus_agents.loading import check_parameters, load_agent
from negobus_agents.python_classes import as_agent
from negobus_services.runs.entrants import Entrant


class Loaded(NamedTuple):
    """An agent's class, and the entrant that names it and holds its parameters."""

    agent: type[Agent]
    entrant: Entrant


def load(given: Any, params: Mapping[str, Any] = {}) -> Loaded:
    """`given` is an `Entrant`, an AGENT as on the command line, or a class of ours or of NegMAS's.

    `params` are put over the entrant's own.
    """
    given = Entrant(str(given)) if isinstance(given, Path) else given
    if isinstance(given, str | Entrant):
        entrant = Entrant.parse(given) if isinstance(given, str) else given
        entrant = replace(entrant, params={**entrant.params, **params})
        agent = load_agent(entrant.agent, params=entrant.params)
    elif isinstance(given, type):
        agent, entrant = as_agent(given, given.__name__), Entrant(given.__name__, params=dict(params))
    else:
        raise InputError(f"{given!r:.80} is not an agent: give a name, or a class (not an object of it)")
    return Loaded(agent, entrant)


def check(loaded: Loaded, rules: str, seats: int = 2) -> None:
    """Refuse rules or a number of seats that the class cannot play, and parameters that it does not take."""
    agent, entrant = loaded
    check_seats(agent, entrant.agent, rules, seats)
    if rules not in (playable := playable_rules(agent)):
        raise InputError(
            f"{entrant.agent} cannot play under {rules} rules, only under {' or '.join(playable)}"
        )
    check_parameters(agent, entrant.agent, entrant.params)


def predictor_for(
    agent: type[Agent], model: Path | None = None, version: str | None = None
) -> Predictor | None:
    """The model that answers the agent, if it asks. Without `model`, the shipped one, which must be `version`."""
    if not agent.predictor:
        return None
    from negobus_services.predictor.model import Model

    loaded = Model(model.expanduser() if model else None)
    if version not in (None, loaded.version):
        raise InputError(
            f"the run's predictor had the model {version}, and {model or 'the shipped one'} is "
            f"{loaded.version}: name the run's model file with --model"
        )
    return loaded.predict
