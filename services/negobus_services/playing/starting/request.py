"""Turns what a user asked for, in flags, a TOML file or Python, into what the runner takes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from negobus.errors import InputError, place
from negobus.files import expanded
from negobus.preferences.validation import check_ranking
from negobus.scenarios import ScenarioChoice
from negobus_services.analysis.folders import refuse_shared_folders
from negobus_services.playing.starting import submissions
from negobus_services.playing.starting.agent_sources import (
    PickledClasses,
    as_entrant,
    as_opponents,
    run_from,
    with_variants,
)
from negobus_services.playing.starting.declared import (
    FLAGS,
    SINGLE_NAMES,
    TOURNAMENT_NAMES,
    AgentSources,
    Destination,
    ScenarioSources,
)
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.playing.starting.scenario_sources import (
    as_source,
    found_from,
    load_sources,
    origin_of,
    paths_in,
    shuffled,
)
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.starting.spreading import check_spread
from negobus_services.playing.starting.values import as_json, as_list, check_names, out_folder, step_limits
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.flags import build
from negobus_services.runs.settings import Settings
from negobus_services.runs.sweeps import variants

_LISTS = ("agents", "sweeps", "opponents", "scenarios", "focus", "replace")
HUMAN_SECONDS = 900.0


def prepare(values: Mapping[str, Any], single: bool = False) -> RunRequest:
    """Check the user's settings, given by their flat names, and load the scenarios.

    With `single`, the agents play one negotiation on one scenario.
    """
    check_names(values, SINGLE_NAMES if single else TOURNAMENT_NAMES, "setting")
    values = {
        name: as_list(value) if name in _LISTS else as_json(value, name)
        for name, value in values.items()
        if value is not None
    }
    if isinstance(values.get("steps"), str):
        values["steps"] = step_limits(values["steps"])
    values["scenarios"] = list(map(as_source, values.get("scenarios", [])))
    sources, classes = build(ScenarioSources, values), PickledClasses()
    settings = _settings_in(values, classes, single)  # before the scenarios, which may be slow to read
    values["replace"] = with_variants(values.get("replace", []), list(settings.entrants))
    setup, out_name = Setup.from_flat(**values), build(Destination, values).out
    out = None if out_name is None else out_folder(out_name)
    secret = setup.teams.submissions is not None and not sources.scenarios
    check_spread(settings, setup, secret)
    if setup.teams.submissions is None:
        scenarios, origin = load_sources(sources, single, settings.seats), origin_of(sources)
    else:
        from negobus_services.contest.secrecy import secret_scenarios, warn_of_leaks  # slow to load

        scenarios = (
            secret_scenarios(settings, out) if secret else load_sources(sources, False, settings.seats)
        )
        origin = origin_of(sources)
        warn_of_leaks(settings, scenarios, paths_in(origin))
        origin["submissions"] = os.path.relpath(Path(setup.teams.submissions).expanduser())
        if setup.teams.memory_mb is not None:  # with less, a team may forfeit when the run is reproduced
            origin["memory"] = setup.teams.memory_mb
    if settings.play.ranking is not None:
        for scenario in scenarios:
            with place(f"--ranking {settings.play.ranking} is too large for {scenario.name}"):
                check_ranking(settings.play.ranking, scenario.issues)
    if settings.stop_early:
        refuse_shared_folders(scenarios)
        scenarios = shuffled(scenarios)
    return RunRequest(
        settings=settings,
        scenarios=scenarios,
        setup=setup,
        out=out,
        classes=classes.pickled,
        origin=origin,
        secret=secret,
    )


def _settings_in(values: dict[str, Any], classes: PickledClasses, single: bool) -> Settings:
    """Makes entrants of the agents that the user named. People and teams have their own default time limits."""
    given = build(AgentSources, values)
    entrants = submissions.teams_in(values) + [as_entrant(agent, classes) for agent in given.agents]
    entrants += [variant for sweep in given.sweeps for variant in variants(as_entrant(sweep, classes))]
    opponents = as_opponents([as_entrant(agent, classes) for agent in given.opponents], entrants)
    entrants += opponents
    focus = [classes.name(agent) if isinstance(agent, type) else agent for agent in values.get("focus", [])]
    if any(entrant.kind.is_person for entrant in entrants):
        values = {"turn_seconds": HUMAN_SECONDS, "start_seconds": HUMAN_SECONDS} | values
    if "submissions" in values:
        values = submissions.DEFAULTS | values
    if single:
        values = values | {"single": True, "seats": len(entrants)}
    roles = {"focus": with_variants(focus, entrants), "opponents": [entrant.title for entrant in opponents]}
    return Settings.checked(entrants=entrants, **values | roles)


def read_settings(file: Path) -> dict[str, Any]:
    """The settings in a TOML file, whose paths start from the file's own folder."""
    from negobus.scenarios.plain_toml import read_toml  # slow to load

    values = {key.replace("-", "_"): value for key, value in read_toml(file).items()}
    folder = file.resolve().parent
    with place(file):
        check_names(values, TOURNAMENT_NAMES, "setting")
        _check_sections(values)
        for name in values.keys() & set(AgentSources.__struct_fields__):
            entrants = [as_entrant(agent, PickledClasses()) for agent in as_list(values[name])]
            values[name] = [run_from(entrant, folder) for entrant in entrants]
        if "scenarios" in values:
            values["scenarios"] = [
                found_from(as_source(entry), folder) for entry in as_list(values["scenarios"])
            ]
    for name, declared in FLAGS.items():
        if declared.flag.is_path and isinstance(values.get(name), str):
            values[name] = folder / expanded(values[name])
    return values


def _check_sections(values: Mapping[str, Any]) -> None:
    """Refuse a run's setting that has slipped into a section.

    In TOML, a key that is written below [[agents]] or the like belongs to that table.
    """
    own_keys = {*Entrant.__struct_fields__, *ScenarioChoice.__struct_fields__}
    for section, entries in values.items():
        keys = (key for entry in as_list(entries) if isinstance(entry, Mapping) for key in entry)
        for key in keys:
            if key.replace("-", "_") in TOURNAMENT_NAMES and key not in own_keys:
                raise InputError(
                    f"{key!r} is a setting of the whole run: in a file, put it above the first [[{section}]]"
                )
