"""A run's settings as the values of a settings file that plays it again."""

from itertools import filterfalse
from typing import Any

import msgspec
import tomli_w

from negobus.errors import InputError
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings
from negobus_services.runs.submitted import is_team


def as_config(settings: Settings) -> dict[str, Any]:
    """The agents, any opponents, and each setting that is not at its default. Scenarios are not among them."""
    defaults = Settings(entrants=()).flat()
    values = {
        name: msgspec.to_builtins(value)
        for name, value in settings.flat().items()
        if value != defaults[name] and name not in ("entrants", "single", "opponents", "kept_draws")
    }
    if isinstance(settings.play.steps, tuple):
        values["steps"] = "{}..{}".format(*settings.play.steps)
    if any(map(is_team, settings.entrants)):
        values["submissions"] = "submissions"
    for entrant in filterfalse(is_team, settings.entrants):
        role = "opponents" if entrant.title in settings.opponents else "agents"
        values.setdefault(role, []).append(_written(entrant))
    return values


def _written(entrant: Entrant) -> object:
    """As it is typed, if that says it all. Otherwise as a table."""
    try:
        if Entrant.parse(entrant.typed) == entrant:
            return entrant.typed
    except InputError:
        pass
    return msgspec.to_builtins(entrant) if fits_a_table(entrant) else entrant.typed


def fits_a_table(entrant: Entrant) -> bool:
    """TOML has no null, which a parameter may hold."""
    try:
        tomli_w.dumps(entrant.params)
    except TypeError:
        return False
    return True
