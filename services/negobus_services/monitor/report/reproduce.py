"""A run's settings, written so that they play it again."""

import shlex
from collections.abc import Mapping
from typing import Any

import tomli_w

from negobus_services.results.config import as_config
from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import flag


def how_to_reproduce(plan: Plan, origin: Mapping[str, Any]) -> str:
    """A command for one negotiation, and a settings file for a tournament.

    `origin` is the run's `RunRequest.origin`. Without one, each scenario's name stands for its folder.
    """
    values = as_config(plan.settings) | {"scenarios": [s.name for s in plan.scenarios]} | dict(origin)
    if not plan.settings.single:
        return f"# negobus tournament --config settings.toml --out RUN\n{tomli_w.dumps(values)}"
    del values["agents"]
    words = ["negobus", "play", *(entrant.typed for entrant in plan.settings.entrants)]
    for name, value in ({"scenario": values.pop("scenarios")} | values).items():
        arguments = [] if value is True else value if isinstance(value, list | tuple) else [value]
        words += [flag(name), *map(str, arguments)]
    return shlex.join(words)
