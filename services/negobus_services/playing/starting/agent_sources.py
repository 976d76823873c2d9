"""Turns the agents that a user names, as text, tables or classes, into entrants."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from negobus.errors import InputError
from negobus.files import expanded
from negobus_agents.kinds.registry import kind_of
from negobus_services.playing.starting.values import as_json, check_names
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.flags import build
from negobus_services.runs.settings import AS_OPPONENT
from negobus_services.runs.sweeps import variants_named


class PickledClasses:
    """Gives each class a name of its own, since a function may make several that are called the same."""

    def __init__(self) -> None:
        self.pickled: dict[str, bytes] = {}
        self._names: dict[type, str] = {}

    def name(self, agent: type) -> str:
        if agent not in self._names:
            import cloudpickle

            name = agent.__name__
            if name in self.pickled or (name.isidentifier() and kind_of(name).is_stored):  # the name is taken
                name = f"{name}-{len(self.pickled) + 1}"
            try:
                self.pickled[name] = cloudpickle.dumps(agent)
            except Exception as error:
                raise InputError(
                    f"{agent.__name__} cannot be sent to its own process ({error}). "
                    "Create that object inside the class's methods, or move the class to a file."
                ) from None
            self._names[agent] = name
        return self._names[agent]


def as_entrant(given: object, classes: PickledClasses) -> Entrant:
    if isinstance(given, Entrant):
        return given
    if isinstance(given, str):
        return Entrant.parse(given)
    if isinstance(given, type):
        return Entrant(classes.name(given))
    if not isinstance(given, Mapping):
        raise InputError(
            f"{given!r:.80} is not an agent: give a name, a class (not an object of it), "
            "or a table with agent, label, params, directory and voice"
        )
    check_names(given, Entrant.__struct_fields__, "key of an agent")
    fields = {
        key: classes.name(value) if isinstance(value, type) and key == "agent" else as_json(value, key)
        for key, value in given.items()
    }
    return build(Entrant, fields)


def with_variants(names: list[Any], entrants: list[Entrant]) -> list[Any]:
    """The names, with that of a sweep replaced by all its variants, unless an entrant has that name itself."""
    own = [name for entrant in entrants for name in (entrant.name, entrant.title)]
    return [
        title for name in names for title in (name not in own and variants_named(name, entrants)) or [name]
    ]


def as_opponents(given: list[Entrant], agents: list[Entrant]) -> list[Entrant]:
    """The opponents. One that is also entered as an agent gets a label, so that its two sets of scores stay apart."""
    taken = {agent.title for agent in agents}
    return [msgspec.structs.replace(e, label=e.title + AS_OPPONENT) if e.title in taken else e for e in given]


def run_from(entrant: Entrant, folder: Path) -> Entrant:
    if entrant.directory is None and not entrant.kind.needs_folder and not entrant.voice:
        return entrant
    directory = folder / expanded(entrant.directory or "")
    return msgspec.structs.replace(entrant, directory=str(directory))
