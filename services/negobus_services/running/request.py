"""Turns what a user asked for, in flags, a TOML file or Python, into what the runner takes."""

import contextlib
import difflib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.validation import check_ranking, place
from negobus.scenarios import ScenarioChoice, load_scenario, load_scenarios
from negobus_agents.catalog import BUILT_IN
from negobus_schemas.scenario import Scenario
from negobus_services.running import submissions
from negobus_services.running.runner import Setup, execute
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import digest
from negobus_services.runs.settings import AS_OPPONENT, FIRST_LOOK, Settings, build
from negobus_services.runs.sweeps import variants, variants_named
from negobus_services.tournament.hooks import Observer

if TYPE_CHECKING:
    from negobus_services.monitor.human.service import Seats

_Source = Scenario | ScenarioChoice | str | Path


class _Sources(Struct, frozen=True):
    agents: list[Any] = []
    sweeps: list[Any] = []
    opponents: list[Any] = []
    scenarios: list[Any] = []
    domain: str | None = None
    profiles: tuple[str, str] | None = None
    skip_unreadable: bool = False
    out: str | None = None


_FIELDS = (*_Sources.__struct_fields__, *Settings.__struct_fields__, *Setup.__struct_fields__)
NAMES = tuple(name for name in dict.fromkeys(_FIELDS) if name not in ("entrants", "single"))
_LISTS = ("agents", "sweeps", "opponents", "scenarios", "focus", "replace")
HUMAN_SECONDS = 900.0
_TOURNAMENT_ONLY = (
    "focus",
    "repeats",
    "self_play",
    "fixed_profiles",
    "replicas",
    "forfeit_after",
    "replace",
    "opponents",
    "games",
    "extend",
    "sweeps",
    "stop_early",
    "skip_unreadable",
    "submissions",
    "memory",
    "no_sandbox",
    "forget",
)


class RunRequest(NamedTuple):
    """`classes` holds the agent classes that were handed over in Python, pickled.

    `origin` holds the settings that name the scenarios' files, if all of them come from files.
    """

    settings: Settings
    scenarios: list[Scenario]
    setup: Setup
    out: Path | None = None
    classes: Mapping[str, bytes] = {}
    origin: Mapping[str, Any] = {}

    async def play(self, folder: Path, observer: Observer) -> "Seats | None":
        with submissions.entered(self.settings, self.setup, folder, self.origin) as (settings, setup, teams):
            return await execute(
                settings, self.scenarios, folder, setup, observer, self.classes, self.origin, teams
            )


def prepare(values: Mapping[str, Any], single: bool = False) -> RunRequest:
    """The keys are those of `NAMES`. With `single`, two agents play one negotiation on one scenario."""
    _check_names(values, [n for n in NAMES if not (single and n in _TOURNAMENT_ONLY)], "setting")
    values = {
        name: _as_list(value) if name in _LISTS else _as_json(value, name)
        for name, value in values.items()
        if value is not None
    }
    if isinstance(values.get("steps"), str):
        values["steps"] = _step_limits(values["steps"])
    values["scenarios"] = list(map(_source, values.get("scenarios", [])))
    sources, classes = build(_Sources, values), _PickledClasses()
    entrants = submissions.teams_in(values) + [_entrant(agent, classes) for agent in sources.agents]
    swept = [variant for sweep in sources.sweeps for variant in variants(_entrant(sweep, classes))]
    entrants += swept
    opponents = _opponents([_entrant(agent, classes) for agent in sources.opponents], entrants)
    entrants += opponents
    focus = [classes.name(agent) if isinstance(agent, type) else agent for agent in values.get("focus", [])]
    focus = _with_variants(focus, swept)
    values["replace"] = _with_variants(values.get("replace", []), swept)
    if any(entrant.human for entrant in entrants):
        values = {"turn_seconds": HUMAN_SECONDS, "start_seconds": HUMAN_SECONDS} | values
    if "submissions" in values:
        values = submissions.DEFAULTS | values
    roles = {"entrants": entrants, "focus": focus, "opponents": [entrant.title for entrant in opponents]}
    settings = build(Settings, values | roles | {"single": single})
    setup = build(Setup, values)
    settings.check()  # before the scenarios, which may be slow to read
    out = None if sources.out is None else _out_folder(sources.out)
    scenarios = _scenarios(sources, single)
    if settings.ranking is not None:
        for scenario in scenarios:
            with place(f"--ranking {settings.ranking} is too large for {scenario.name}"):
                check_ranking(settings.ranking, scenario.issues)
    if settings.stop_early:
        scenarios = _shuffled(scenarios)
    return RunRequest(settings, scenarios, setup, out, classes.pickled, _origin(sources))


def read_settings(file: Path) -> dict[str, Any]:
    """The settings in a TOML file, whose paths start from the file's own folder."""
    from negobus.scenarios.plain_toml import read_toml  # slow to load

    values = {key.replace("-", "_"): value for key, value in read_toml(file).items()}
    folder = file.resolve().parent
    with place(file):
        _check_names(values, NAMES, "setting")
        for name in values.keys() & {"agents", "sweeps", "opponents"}:
            entrants = [_entrant(agent, _PickledClasses()) for agent in _as_list(values[name])]
            values[name] = [_run_from(entrant, folder) for entrant in entrants]
        if "scenarios" in values:
            values["scenarios"] = [
                _found_from(_source(entry), folder) for entry in _as_list(values["scenarios"])
            ]
    for name in ("out", "model", "submissions"):
        if isinstance(values.get(name), str):
            values[name] = folder / _expanded(values[name])
    return values


def _step_limits(text: str) -> int | tuple[int, int]:
    low, dots, high = text.partition("..")
    try:
        return (int(low), int(high)) if dots else int(low)
    except ValueError:
        raise InputError(
            f"--steps must be a whole number or a range such as 10..1000, not {text!r}"
        ) from None


class _PickledClasses:
    """Gives each class a name of its own, since a function may make several that are called the same."""

    def __init__(self) -> None:
        self.pickled: dict[str, bytes] = {}
        self._names: dict[type, str] = {}

    def name(self, agent: type) -> str:
        if agent not in self._names:
            import cloudpickle

            name = agent.__name__
            name = f"{name}-{len(self.pickled) + 1}" if name in self.pickled or name in BUILT_IN else name
            try:
                self.pickled[name] = cloudpickle.dumps(agent)
            except Exception as error:
                raise InputError(
                    f"{agent.__name__} cannot be sent to its own process ({error}). "
                    "Create that object inside the class's methods, or move the class to a file."
                ) from None
            self._names[agent] = name
        return self._names[agent]


def _entrant(given: object, classes: _PickledClasses) -> Entrant:
    if isinstance(given, Entrant):
        return given
    if isinstance(given, str):
        return Entrant.parse(given)
    if isinstance(given, type):
        return Entrant(classes.name(given))
    if not isinstance(given, Mapping):
        raise InputError(
            f"{given!r:.80} is not an agent: give a name, a class (not an object of it), "
            "or a table with agent, label, params and directory"
        )
    _check_table(given, Entrant, "an agent", "agents")
    fields = {
        key: classes.name(value) if isinstance(value, type) and key == "agent" else _as_json(value, key)
        for key, value in given.items()
    }
    return build(Entrant, fields)


def _with_variants(names: list[Any], swept: list[Entrant]) -> list[Any]:
    """A sweep's name stands for all its variants."""
    return [title for name in names for title in variants_named(name, swept) or [name]]


def _opponents(given: list[Entrant], agents: list[Entrant]) -> list[Entrant]:
    """One that is also entered as an agent gets a label, so that its two sets of scores stay apart."""
    taken = {agent.title for agent in agents}
    return [msgspec.structs.replace(e, label=e.title + AS_OPPONENT) if e.title in taken else e for e in given]


def _run_from(entrant: Entrant, folder: Path) -> Entrant:
    if entrant.directory is None and (entrant.agent in BUILT_IN or entrant.remote or entrant.human):
        return entrant
    directory = folder / _expanded(entrant.directory or "")
    return msgspec.structs.replace(entrant, directory=str(directory))


def _source(given: object) -> _Source:
    if isinstance(given, Scenario | ScenarioChoice | str | Path):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f"{given!r:.80} is not a scenario: give its folder, what load_scenario returns, "
            "or a table with path, domain and profiles"
        )
    _check_table(given, ScenarioChoice, "a scenario", "scenarios")
    return build(ScenarioChoice, {key: _as_json(value, key) for key, value in given.items()})


def _found_from(source: _Source, folder: Path) -> _Source:
    """A bare name that is no folder is left alone: it may be a shipped example."""
    if isinstance(source, ScenarioChoice):
        return msgspec.structs.replace(source, path=str(_found_from(source.path, folder)))
    if not isinstance(source, str):
        return source
    placed = folder / _expanded(source)
    return str(placed) if "/" in source or any(map(os.path.exists, (str(placed), source))) else source


def _scenarios(sources: _Sources, single: bool) -> list[Scenario]:
    given = [scenario for scenario in sources.scenarios if isinstance(scenario, Scenario)]
    paths = [path for path in sources.scenarios if not isinstance(path, Scenario)]
    if not sources.scenarios:
        raise InputError("a tournament needs a scenario: add --scenario DIR")
    if not paths:
        return given
    if single and isinstance(choice := paths[0], ScenarioChoice):
        return [load_scenario(choice.path, choice.domain, choice.profiles)]
    if single:
        return [load_scenario(paths[0], sources.domain, sources.profiles)]
    return given + load_scenarios(
        paths, sources.domain, sources.profiles, skip_unreadable=sources.skip_unreadable
    )


def _shuffled(scenarios: list[Scenario]) -> list[Scenario]:
    """In an order that has nothing to do with their names, so that the first few are a fair sample of all."""
    if len(scenarios) <= FIRST_LOOK:
        raise InputError(
            f"--stop-early first looks after {FIRST_LOOK} scenarios, and this run has {len(scenarios)}: "
            "add more, or leave it out"
        )
    return sorted(scenarios, key=digest)


def _origin(sources: _Sources) -> dict[str, Any]:
    """Paths are relative, since a report shows them and may be shared."""
    if any(isinstance(source, Scenario) for source in sources.scenarios):
        return {}
    paths = [
        msgspec.to_builtins(source) | {"path": os.path.relpath(source.path)}
        if isinstance(source, ScenarioChoice)
        else os.path.relpath(source)
        for source in sources.scenarios
    ]
    named = {name: getattr(sources, name) for name in ("domain", "profiles", "skip_unreadable")}
    return {"scenarios": paths} | {name: value for name, value in named.items() if value}


def _out_folder(text: str) -> Path:
    """Refuses a name that no folder can have, before anything is loaded or started."""
    if not text:
        raise InputError("--out needs the name of a folder")
    try:
        with contextlib.suppress(FileNotFoundError):
            _expanded(text).stat()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot make the folder {text:.100} ({cause}): choose another --out") from None
    return _expanded(text)


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises if ~name is no user


def _check_table(given: Mapping[str, Any], kind: type[Struct], what: str, section: str) -> None:
    for key in given.keys() & set(NAMES) - set(kind.__struct_fields__):
        raise InputError(
            f"{key!r} is a setting of the whole run: in a file, put it above the first [[{section}]]"
        )
    _check_names(given, kind.__struct_fields__, f"key of {what}")


def _check_names(values: Mapping[str, Any], known: Collection[str], what: str) -> None:
    for name in values:
        if name not in known:
            close = difflib.get_close_matches(str(name).lower(), known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"{name!r} is not a {what}. {hint}")


def _as_list(value: Any) -> list[Any]:
    alone = isinstance(value, str | Mapping | type) or not hasattr(value, "__iter__")
    return [value] if alone else list(value)


def _as_json(value: object, name: str) -> Any:
    """The value as JSON would hold it. A sweep made with numpy gives numpy's numbers."""

    def convert(odd: Any) -> object:
        if isinstance(odd, Path):
            return str(odd)
        if hasattr(odd, "tolist"):
            return odd.tolist()
        raise TypeError(f"{odd!r:.80}")

    try:
        return msgspec.to_builtins(value, enc_hook=convert)
    except TypeError as error:
        raise InputError(f"{name} can hold only what JSON can, not {error}") from None
