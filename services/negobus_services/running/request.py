"""Turns what a user asked for, in flags, a TOML file or Python, into what the runner takes."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.preferences.validation import check_ranking, place
from negobus.scenarios import load_scenario, load_scenarios
from negobus_agents.catalog import BUILT_IN
from negobus_schemas.scenario import Scenario
from negobus_services.running.runner import Setup, execute
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import AS_OPPONENT, Settings, build
from negobus_services.tournament.hooks import Observer

if TYPE_CHECKING:
    from negobus_services.monitor.human.service import Seats


class _Sources(Struct, frozen=True):
    agents: list[Any] = []
    opponents: list[Any] = []
    scenarios: list[Any] = []
    domain: str | None = None
    profiles: tuple[str, str] | None = None
    out: str | None = None


_FIELDS = (*_Sources.__struct_fields__, *Settings.__struct_fields__, *Setup.__struct_fields__)
NAMES = tuple(name for name in dict.fromkeys(_FIELDS) if name not in ("entrants", "single"))
_LISTS = ("agents", "opponents", "scenarios", "focus", "replace")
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
        return await execute(
            self.settings, self.scenarios, folder, self.setup, observer, self.classes, self.origin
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
    sources, classes = build(_Sources, values), _PickledClasses()
    entrants = [_entrant(agent, classes) for agent in sources.agents]
    opponents = _opponents([_entrant(agent, classes) for agent in sources.opponents], entrants)
    entrants += opponents
    focus = [classes.name(agent) if isinstance(agent, type) else agent for agent in values.get("focus", [])]
    if any(entrant.human for entrant in entrants):
        values = {"turn_seconds": HUMAN_SECONDS, "start_seconds": HUMAN_SECONDS} | values
    roles = {"entrants": entrants, "focus": focus, "opponents": [entrant.title for entrant in opponents]}
    settings = build(Settings, values | roles | {"single": single})
    setup = build(Setup, values)
    settings.check()  # before the scenarios, which may be slow to read
    out = None if sources.out is None else Path(sources.out).expanduser()
    scenarios = _scenarios(sources, single)
    if settings.ranking is not None:
        for scenario in scenarios:
            with place(f"--ranking {settings.ranking} is too large for {scenario.name}"):
                check_ranking(settings.ranking, scenario.issues)
    return RunRequest(settings, scenarios, setup, out, classes.pickled, _origin(sources))


def read_settings(file: Path) -> dict[str, Any]:
    """The settings in a TOML file, whose paths start from the file's own folder."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text, as TOML must be: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    values = {key.replace("-", "_"): value for key, value in table.items()}
    folder = file.resolve().parent
    try:
        _check_names(values, NAMES, "setting")
        for name in values.keys() & {"agents", "opponents"}:
            entrants = [_entrant(agent, _PickledClasses()) for agent in _as_list(values[name])]
            values[name] = [_run_from(entrant, folder) for entrant in entrants]
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if "scenarios" in values:
        values["scenarios"] = [_scenario_path(path, folder) for path in _as_list(values["scenarios"])]
    for name in ("out", "model"):
        if isinstance(values.get(name), str):
            values[name] = folder / Path(values[name]).expanduser()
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
    for key in given.keys() & set(NAMES):
        raise InputError(
            f"{key!r} is a setting of the whole run: in a file, put it above the first [[agents]]"
        )
    _check_names(given, Entrant.__struct_fields__, "key of an agent")
    fields = {
        key: classes.name(value) if isinstance(value, type) and key == "agent" else _as_json(value, key)
        for key, value in given.items()
    }
    return build(Entrant, fields)


def _opponents(given: list[Entrant], agents: list[Entrant]) -> list[Entrant]:
    """One that is also entered as an agent gets a label, so that its two sets of scores stay apart."""
    taken = {agent.title for agent in agents}
    return [msgspec.structs.replace(e, label=e.title + AS_OPPONENT) if e.title in taken else e for e in given]


def _run_from(entrant: Entrant, folder: Path) -> Entrant:
    if entrant.directory is None and (entrant.agent in BUILT_IN or entrant.remote or entrant.human):
        return entrant
    directory = folder / Path(entrant.directory or "").expanduser()
    return msgspec.structs.replace(entrant, directory=str(directory))


def _scenario_path(path: object, folder: Path) -> object:
    """A bare name that is no folder is left alone: it may be a shipped example."""
    if not isinstance(path, str):
        return path
    placed = folder / Path(path).expanduser()
    return placed if "/" in path or placed.exists() or Path(path).exists() else path


def _scenarios(sources: _Sources, single: bool) -> list[Scenario]:
    given = [scenario for scenario in sources.scenarios if isinstance(scenario, Scenario)]
    paths = [path for path in sources.scenarios if not isinstance(path, Scenario)]
    if not sources.scenarios:
        raise InputError("a tournament needs a scenario: add --scenario DIR")
    for path in paths:
        if not isinstance(path, str | Path):
            raise InputError(
                f"{path!r:.80} is not a scenario: give its folder, or what load_scenario returns"
            )
    if single and paths:
        return [load_scenario(paths[0], sources.domain, sources.profiles)]
    return given + (load_scenarios(paths, sources.domain, sources.profiles) if paths else [])


def _origin(sources: _Sources) -> dict[str, Any]:
    """Paths are relative, since a report shows them and may be shared."""
    if not all(isinstance(path, str | Path) for path in sources.scenarios):
        return {}
    paths = [os.path.relpath(path) for path in sources.scenarios]
    named = {"scenarios": paths, "domain": sources.domain, "profiles": sources.profiles}
    return {name: value for name, value in named.items() if value is not None}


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
