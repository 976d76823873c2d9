"""Finds the agent's class in a Python file, a module or a pickle, and explains what is wrong if there is none."""

import ast
import inspect
import pickle
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from negobus.agent.base import Agent
from negobus.agent.mistakes import hint
from negobus.errors import InputError
from negobus_agents import importing
from negobus_agents.negmas_bridge import loading
from negobus_agents.other_games import other_game_among, other_game_in

_LIBRARIES = ("negobus", "negobus_agents", "negobus_services", "negmas", *loading.COLLECTIONS)


def agent_in(source: str, name: str, spec: str) -> type[Agent]:
    """The class of that name in a file or module or, with no name, its only agent. Errors call it `spec`."""
    module, found = _import(source, name, spec)
    if _is_agent(found):
        return as_agent(found, spec)
    classes = agent_classes(module)
    if name:
        advice = f"choose from {', '.join(classes)}" if classes else "derive a class from negobus.Agent"
        raise InputError(f"{spec} is not an agent class: {advice}")
    if not classes:
        _refuse_other_games(spec, *_defined_first(module))
        raise InputError(
            f"{source} holds no agent class: derive one from negobus.Agent, with a respond method"
        )
    if len(classes) > 1:
        choices = " or ".join(f"{source}:{name}" for name in classes)
        raise InputError(f"{source} holds {len(classes)} agent classes: name the class too, as in {choices}")
    return as_agent(next(iter(classes.values())), spec)


def negotiator_in(source: str, name: str, spec: str) -> type[Agent]:
    _, found = _import(source, name, spec)
    if not loading.is_negotiator(found):
        raise InputError(f"{source} has no NegMAS negotiator called {name}: check the name in {spec}")
    return as_agent(found, spec)


def part_in(source: str, name: str, spec: str, base: type, method: str) -> type:
    """As `agent_in`, for a part of `boa`: a subclass of `base` that has this method of its own."""
    module, _ = _import(source, name, spec)
    parts = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, base)
        and getattr(value, method) is not getattr(base, method)
    }
    if name in parts:
        return parts[name]
    own = {key: part for key, part in parts.items() if part.__module__ == module.__name__ and key[0] != "_"}
    if not name and len(own) == 1:
        return own.popitem()[1]
    advice = f"derive a class from negobus_agents.parts.{base.__name__}, with the method {method}"
    if own:
        advice = "name one, as in " + " or ".join(f"{source}:{key}" for key in own)
    holds = "is no" if name else "holds more than one" if own else "holds no"
    raise InputError(f"{spec} {holds} {base.__name__.lower()} part: {advice}")


def unpickled(pickled: bytes, spec: str) -> type[Agent]:
    return as_agent(_run_users_code(lambda: pickle.loads(pickled), spec), spec)


def check_constructor(cls: type, params: Mapping[str, Any], name: str) -> None:
    """Refuse parameters that an agent or a part does not take, so that they are no fault in every negotiation."""
    defined = getattr(cls, "negotiator_class", cls)
    if not params and inspect.getattr_static(defined, "__init__") is object.__init__:
        return  # the usual case, and the slowest for `signature`
    try:
        inspect.signature(defined).bind(**params)
        if defined is not cls and params:
            loading.try_parameters(defined, dict(params))
    except TypeError as error:
        takes = ", ".join(inspect.signature(defined).parameters) or "no parameters"
        raise InputError(f"wrong parameters for {name}: {error}. It takes {takes}.") from None


def _import(source: str, name: str, spec: str) -> tuple[ModuleType, object]:
    module = _run_users_code(lambda: importing.import_source(source), spec)
    found = _run_users_code(lambda: getattr(module, name, None), spec) if name else module
    _refuse_other_games(spec, found)
    return module, found


def _run_users_code(work: Callable[[], Any], spec: str) -> Any:
    try:
        return work()
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {spec}: {_other_game_behind(error) or _describe(error)}") from None


def as_agent(found: Any, name: str) -> type[Agent]:
    """The class itself, or the one that plays it if it is a NegMAS negotiator. Errors call it `name`."""
    if loading.is_negotiator(found):
        from negobus_agents.negmas_bridge.agent import bridge

        return bridge(found)
    if not (isinstance(found, type) and issubclass(found, Agent)):
        _refuse_other_games(name, found)
        raise InputError(f"{name} is not an agent class: derive a class from negobus.Agent")
    if found.respond is Agent.respond:
        raise InputError(f"{name} has no respond method: add `def respond(self, turn)`")
    return found


def agent_classes(module: ModuleType) -> dict[str, type]:
    """The agents that a module defines or, if it defines none, those of the user's that it imports.

    Base classes that make no moves, and private ones, count only if there is no other.
    """
    names: dict[type, str] = {}
    for name, value in vars(module).items():
        if _is_agent(value):
            names.setdefault(value, name)  # a later name is an alias
    classes = [cls for cls in names if cls.__module__ == module.__name__]
    classes = classes or [cls for cls in names if cls.__module__.partition(".")[0] not in _LIBRARIES]
    classes = [cls for cls in classes if _makes_moves(cls)] or classes
    classes = [cls for cls in classes if not names[cls].startswith("_")] or classes
    return {names[cls]: cls for cls in classes}


def _is_agent(found: object) -> bool:
    return loading.is_negotiator(found) or (isinstance(found, type) and issubclass(found, Agent))


def _refuse_other_games(spec: str, *found: object) -> None:
    if refusal := other_game_among(value for value in found if not _is_agent(value)):
        raise InputError(f"cannot play {spec}: {refusal}")


def _defined_first(module: ModuleType) -> list[object]:
    """The module's values, with those that it defines before those that it imports."""
    return sorted(
        vars(module).values(), key=lambda value: getattr(value, "__module__", "") != module.__name__
    )


def _other_game_behind(error: BaseException) -> str | None:
    """What the agent is, if its import failed in a file that needs another game's package."""
    if not isinstance(error, ImportError):
        return None
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    sources = (file.read_text("utf-8-sig", "replace") for file in files if file.is_file())
    return next(filter(None, map(other_game_in, sources)), None)


def _makes_moves(cls: type) -> bool:
    if inspect.isabstract(cls):
        return False
    return cls.respond is not Agent.respond if issubclass(cls, Agent) else loading.makes_moves(cls)


def _describe(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "importlib" not in frame.filename
        and frame.filename not in (__file__, importing.__file__, ast.__file__)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}{hint(error) or '. Mend that and try again.'}"
