"""Imports the class that an AGENT names: a built-in agent, a class in a file or module, or a NegMAS negotiator."""

import importlib
import importlib.util
import inspect
import pickle
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus_agents.catalog import BUILT_IN, locate
from negobus_agents.negmas_bridge import loading


def load_agent(spec: str, pickled: bytes | None = None) -> type[Agent]:
    source, class_name = ("", "") if pickled else locate(spec)
    try:
        found = pickle.loads(pickled) if pickled else getattr(_import(source), class_name, None)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {spec}: {_where(error)}. Mend that and try again.") from None
    if loading.is_negotiator(found):
        from negobus_agents.negmas_bridge.agent import bridge

        return bridge(found)
    if spec.startswith(loading.PREFIX):
        raise InputError(f"{source} has no NegMAS negotiator called {class_name}: check the name in {spec}")
    if not (isinstance(found, type) and issubclass(found, Agent)):
        module = vars(_import(source)) if source else {}
        agents = [
            k for k, v in module.items() if isinstance(v, type) and issubclass(v, Agent) and v is not Agent
        ]
        hint = f"choose from {', '.join(agents)}" if agents else "derive a class from negobus.Agent"
        raise InputError(f"{spec} is not an agent class: {hint}")
    if found.respond is Agent.respond:
        raise InputError(f"{spec} has no respond method: add `def respond(self, turn)`")
    return found


def check_parameters(agent: type[Agent], spec: str, params: Mapping[str, Any]) -> None:
    """Refuse parameters that the agent's constructor does not take."""
    defined = getattr(agent, "negotiator_class", agent)
    try:
        inspect.signature(defined).bind(**params)
        if defined is not agent and params:
            loading.try_parameters(defined, dict(params))
    except TypeError as error:
        takes = ", ".join(inspect.signature(defined).parameters) or "no parameters"
        raise InputError(f"wrong parameters for {spec}: {error}. It takes {takes}.") from None
    if spec in BUILT_IN:
        agent(**params)  # our constructors only check and keep their parameters


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        loading.defer_collections(source)
        return importlib.import_module(source)
    path = Path(source).expanduser().resolve()
    sys.path.append(str(path.parent))
    # A file called random.py must not take the place of the standard module.
    name = path.stem if path.stem not in {*sys.modules, *sys.stdlib_module_names} else f"agent_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _where(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "importlib" not in frame.filename and frame.filename != __file__
    ]
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno})" if frames else text
