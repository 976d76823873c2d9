"""Loads the scenarios that a user names, as folders, tables or loaded scenarios."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from negobus.errors import InputError
from negobus.files import expanded
from negobus.scenarios import ScenarioChoice, load_scenario, load_scenarios
from negobus_schemas.scenario import Scenario
from negobus_services.playing.starting.declared import ScenarioSources
from negobus_services.playing.starting.values import as_json, check_names
from negobus_services.runs.flags import build
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import FIRST_LOOK

Source = Scenario | ScenarioChoice | str | Path


def as_source(given: object) -> Source:
    if isinstance(given, Scenario | ScenarioChoice | str | Path):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f"{given!r:.80} is not a scenario: give its folder, what load_scenario returns, "
            "or a table with path, domain and profiles"
        )
    check_names(given, ScenarioChoice.__struct_fields__, "key of a scenario")
    return build(ScenarioChoice, {key: as_json(value, key) for key, value in given.items()})


def found_from(source: Source, folder: Path) -> Source:
    """The source with its path counted from `folder`.

    A bare name that is no folder is left alone: it may be a shipped example.
    """
    if isinstance(source, ScenarioChoice):
        return msgspec.structs.replace(source, path=str(found_from(source.path, folder)))
    if not isinstance(source, str):
        return source
    placed = folder / expanded(source)
    return str(placed) if "/" in source or any(map(os.path.exists, (str(placed), source))) else source


def load_sources(sources: ScenarioSources, single: bool, seats: int = 2) -> list[Scenario]:
    given = [scenario for scenario in sources.scenarios if isinstance(scenario, Scenario)]
    paths = [path for path in sources.scenarios if not isinstance(path, Scenario)]
    if not sources.scenarios:
        raise InputError("a tournament needs a scenario: add --scenario DIR")
    for named in (sources.profiles, *(path.profiles for path in paths if isinstance(path, ScenarioChoice))):
        if named is not None and len(named) != seats:
            advice = "name one for each agent" if single else "name one for each seat, or change --seats"
            raise InputError(f"there are {seats} seats, but --profiles names {len(named)}: {advice}")
    if not paths:
        return given
    if single and isinstance(choice := paths[0], ScenarioChoice):
        return [load_scenario(choice.path, choice.domain, choice.profiles, seats=seats)]
    if single:
        return [load_scenario(paths[0], sources.domain, sources.profiles, seats=seats)]
    return given + load_scenarios(
        paths,
        sources.domain,
        sources.profiles,
        skip_unreadable=sources.skip_unreadable,
        seats=seats,
        all_pairs=sources.all_pairs,
    )


def shuffled(scenarios: list[Scenario]) -> list[Scenario]:
    """The scenarios in an order that ignores their names, so that the first few are a fair sample of all."""
    if len(scenarios) <= FIRST_LOOK:
        raise InputError(
            f"--stop-early first looks after {FIRST_LOOK} scenarios, and this run has {len(scenarios)}: "
            "add more, or leave it out"
        )
    return sorted(scenarios, key=digest)


def origin_of(sources: ScenarioSources) -> dict[str, Any]:
    """The settings that say where the scenarios came from.

    Paths are relative, since a report shows them and may be shared.
    """
    if any(isinstance(source, Scenario) for source in sources.scenarios):
        return {}
    paths = [
        msgspec.to_builtins(source) | {"path": os.path.relpath(source.path)}
        if isinstance(source, ScenarioChoice)
        else os.path.relpath(source)
        for source in sources.scenarios
    ]
    named = {name: getattr(sources, name) for name in ("domain", "profiles", "skip_unreadable", "all_pairs")}
    return {"scenarios": paths} | {name: value for name, value in named.items() if value}


def paths_in(origin: Mapping[str, Any]) -> list[str]:
    """The scenarios' files and folders."""
    return [source if isinstance(source, str) else source["path"] for source in origin.get("scenarios", ())]


def write_scenarios(scenarios: Sequence[Scenario], folder: Path) -> None:
    """Write each scenario into a folder of its own below this one, unless it is there already."""
    from negobus.scenarios.writing import save_scenario  # slow to load

    folder.mkdir(0o700, exist_ok=True)  # they are secret, and the run's folder may be open to others
    for scenario in scenarios:
        if not (folder / scenario.name / "scenario.toml").exists():
            save_scenario(scenario, folder / scenario.name)
