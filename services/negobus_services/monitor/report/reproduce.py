"""A run's settings, written so that they play it again."""

import shlex
from collections.abc import Mapping
from typing import Any

import msgspec
import tomli_w

from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import Settings, flag


def how_to_reproduce(plan: Plan, origin: Mapping[str, Any]) -> str:
    """A command for one negotiation, and a settings file for a tournament.

    `origin` is the run's `RunRequest.origin`. Without one, each scenario's name stands for its folder.
    """
    settings, files = plan.settings, dict(origin)
    scenarios = files.pop("scenarios", [scenario.name for scenario in plan.scenarios])
    values: dict[str, Any] = {
        field.name: value
        for field in msgspec.structs.fields(Settings)
        if (value := getattr(settings, field.name)) != field.default
        and field.name not in ("entrants", "single")
    }
    if isinstance(settings.steps, tuple):
        values["steps"] = "{}..{}".format(*settings.steps)
    if settings.single:
        words = ["negobus", "play", *(e.typed for e in settings.entrants), "--scenario", *scenarios]
        for name, value in values.items():
            words += [flag(name)] if value is True else [flag(name), str(value)]
        for name, value in files.items():
            words += [flag(name), *([value] if isinstance(value, str) else value)]
        return shlex.join(words)
    agents = [msgspec.to_builtins(e) if e.directory else e.typed for e in settings.entrants]
    text = tomli_w.dumps(values | files | {"agents": agents, "scenarios": scenarios})
    return f"# negobus tournament --config settings.toml --out RUN\n{text}"
