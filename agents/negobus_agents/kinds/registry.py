"""Finds the kind of an AGENT. No other module looks at a prefix to do so: it asks the kind for a property."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from negobus import entry_points
from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus.wording import did_you_mean, joined
from negobus_agents.catalog import BUILT_IN
from negobus_agents.kinds import classes, composed, outsiders, programs
from negobus_agents.kinds.kind import Kind

_OURS: dict[str, type[Kind]] = {
    "human": outsiders.Person,
    "http": outsiders.PlainHttp,
    "exec:": programs.Program,
    "stdio:": programs.LinesProgram,
    "llm:": classes.Prompt,
    "negmas:": classes.NegmasNegotiator,
    "genius:": classes.GeniusParty,
    "remote:": outsiders.Remote,
    outsiders.Submission.prefix: outsiders.Submission,
    **dict.fromkeys(BUILT_IN, classes.BuiltIn),
    "boa": composed.Composed,
}
"""By a prefix with its colon, or by a whole name. Another package cannot take one of these."""

_PLAIN_NAME = re.compile(r"[\w-]+")


class _Unloadable(Kind):
    """Stands in for another package's kind that fails to load, so that a stored run of it can still be read."""

    def __init__(self, error: InputError) -> None:
        self._error = error

    def check(self, spec: str, params: Mapping[str, Any], directory: Path) -> None:
        raise self._error

    def load(self, spec: str) -> type[Agent]:
        raise self._error


@cache
def kind_of(spec: str) -> Kind:
    """This never fails: whatever no kind claims is taken for a Python class, whose `check` may then refuse it."""
    name, colon, _ = spec.partition(":")
    if ours := _OURS.get(name + colon):
        return ours()
    if not _PLAIN_NAME.fullmatch(name):
        return classes.PythonClass()
    if not colon:
        is_installed = name in entry_points.names(entry_points.AGENTS)
        return classes.InstalledAgent() if is_installed else classes.GivenClass()
    if name not in entry_points.names(entry_points.KINDS):
        return classes.PythonClass()
    try:
        found: Kind | type[Kind] = entry_points.load(entry_points.KINDS, name, Kind)
    except InputError as error:
        return _Unloadable(error)
    return found if isinstance(found, Kind) else found()


def installed() -> list[str]:
    """How the agents and the kinds of other packages are typed."""
    kinds = [kind_of(f"{prefix}:").usage or f"{prefix}:..." for prefix in _installed(entry_points.KINDS, ":")]
    return [*_installed(entry_points.AGENTS), *kinds]


def _installed(group: str, colon: str = "") -> list[str]:
    return [name for name in entry_points.names(group) if name + colon not in _OURS]


def unknown_agent(spec: str) -> InputError:
    hint = did_you_mean(spec, [*BUILT_IN, *_installed(entry_points.AGENTS)])
    forms = [classes.PythonClass.usage, *(kind.usage for kind in _OURS.values() if kind.usage), *installed()]
    return InputError(
        f"unknown agent {spec!r}. {hint}"
        f"Use one of {', '.join(BUILT_IN)}, or {joined(dict.fromkeys(forms), 'or')}."
    )
