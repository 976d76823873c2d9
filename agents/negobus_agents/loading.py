"""Loads the class that an AGENT names into this process, and checks its parameters."""

import sys
from collections.abc import Mapping
from typing import Any

from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus_agents.fingerprints import values_fingerprint
from negobus_agents.kinds.registry import kind_of
from negobus_agents.own_files import LOADED
from negobus_agents.python_classes import check_constructor, unpickled


def load_agent(spec: str, pickled: bytes | None = None, params: Mapping[str, Any] = {}) -> type[Agent]:
    """`params` are the entrant's. They matter only where they choose the class, as `boa`'s do."""
    kind = kind_of(spec).given(params)
    if not kind.loads_here:
        raise InputError(f"{spec} is not a Python class, so it plays only in a run, such as `negobus play`")
    agent = unpickled(pickled, spec) if pickled else kind.load(spec)
    defined = getattr(agent, "negotiator_class", agent)
    sys.audit(
        LOADED, agent, {"its code or the values that it uses": values_fingerprint(defined)} if pickled else {}
    )
    return agent


def check_parameters(agent: type[Agent], spec: str, params: Mapping[str, Any]) -> None:
    """Refuse parameters that the agent's constructor does not take."""
    if (kind := kind_of(spec)).parameters_choose_class:
        return
    check_constructor(agent, params, spec)
    if kind.is_built_in:
        agent(**params)  # our constructors only check and keep their parameters
