"""A run's settings, written so that they play it again."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from negobus_services.analysis.formats.config import as_config, fits_a_table
from negobus_services.runs.classes import CLASS_SETTINGS, is_class, is_student
from negobus_services.runs.flags import flag
from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import Settings
from negobus_services.runs.submitted import is_team


def how_to_reproduce(plan: Plan, origin: Mapping[str, Any], predictor: str | None = None) -> str:
    """A command for one negotiation or a class, and a settings file for a tournament.

    `origin` is the run's `RunRequest.origin`. Without one, each scenario's name stands for its folder.
    `predictor` is the version of the model that the run's agents asked, if any did.
    """
    settings = plan.settings
    values = as_config(settings) | {"scenarios": [s.name for s in plan.scenarios]} | dict(origin)
    notes = "".join(f"# {' '.join(note.split())}\n" for note in _to_supply(settings, origin, predictor))
    if is_class(settings):
        agents = [entrant.typed for entrant in settings.entrants if not is_student(entrant)]
        terms = {name: values[name] for name in CLASS_SETTINGS if name in values}
        *earlier, last = values["scenarios"]
        rounds = [f"--scenario={path}" for path in earlier]
        options = {"opponent": agents} | _scenario({"scenarios": [last]}) | terms | {"out": "RUN"}
        return notes + _command(["classroom", *values.get("homework", ()), *rounds], options)
    if settings.single:
        terms = {name: values[name] for name in values if name not in ("agents", "scenarios", "seats")}
        agents = [entrant.typed for entrant in settings.entrants]
        return notes + _command(["play", *agents], _scenario(values) | terms)
    return f"# negobus tournament --config settings.toml --out RUN\n{notes}{tomli_w.dumps(values)}"


def _to_supply(settings: Settings, origin: Mapping[str, Any], predictor: str | None) -> Iterator[str]:
    """What the text cannot say, so that its reader must."""
    if is_class(settings):
        yield "This holds the same class again. Its students will make their own moves."
    if any(map(is_team, settings.entrants)) and "submissions" not in origin:
        yield "Set `submissions` to the folder of the teams: this run does not record its name."
    if predictor is not None:
        yield f"The predictor's model was {predictor}. If it was given with --model, give it again."
    for entrant in settings.entrants:
        if not entrant.kind.is_stored:
            yield f"{entrant.agent} was a class in a Python program: name it as FILE.py:CLASS."
        elif entrant.directory and (settings.single or not fits_a_table(entrant)):
            yield f"{entrant.name} was run from {entrant.directory}: do this there."


def _scenario(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that name the one scenario. From Python it may have been a table, with its own choices."""
    given = values["scenarios"][0]
    if isinstance(given, str):
        return {"scenario": given}
    return {"scenario": given["path"], "domain": given.get("domain"), "profiles": given.get("profiles")}


def _command(arguments: list[str], options: Mapping[str, Any]) -> str:
    words = ["negobus", *arguments]
    for name, value in options.items():
        if value is True:
            words.append(flag(name))
        elif value not in (None, []):
            words += [flag(name), *map(str, value if isinstance(value, list | tuple) else [value])]
    return shlex.join(words)
