"""The factors of a run: the parameters in which entrants of one agent differ. A factor's values are its levels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings

DEFAULT_LEVEL = "default"
"""The level of an entrant that leaves the parameter out."""

_PLACE_OF_CLASS = re.compile(r"[\w./-]+:(?:[\w./-]+[.:])?(?=[A-Z]\w*$)")


class Family(NamedTuple):
    """Entrants that differ only in their parameters. It `is_swept` if a sweep made and labelled them.

    `levels` has each factor's values by their text, in the order in which they were entered. `members` has each
    entrant's position in the run, with the texts of its levels.
    """

    name: str
    is_swept: bool
    levels: dict[str, dict[str, Any]]
    members: dict[int, tuple[str, ...]]


def families_in(settings: Settings, among: Iterable[int] | None = None) -> list[Family]:
    """The families that have a factor, among all entrants or those at these positions. Opponents are in none."""
    groups: defaultdict[tuple[Any, ...], dict[int, Entrant]] = defaultdict(dict)
    for index in range(len(settings.entrants)) if among is None else sorted(among):
        if (entrant := settings.entrants[index]).title not in settings.opponents:
            key = (
                _sweep_of(entrant),
                entrant.agent,
                home_of(entrant, settings.entrants),
                entrant.voice,
                settings.in_focus(entrant),
            )
            groups[key][index] = entrant
    found = (_family(sweep, agent, members) for (sweep, agent, *_), members in groups.items())
    return [family for family in found if family.levels]


def home_of(entrant: Entrant, entrants: Iterable[Entrant]) -> str | None:
    """The folder that tells its agent from another of the same name.

    A `boa` of built-in parts is stored without one, yet it is a variant of the `boa` that has a user's part.
    """
    if entrant.directory or entrant.kind.needs_folder:
        return entrant.directory
    return next((it.directory for it in entrants if it.agent == entrant.agent and it.directory), None)


def level_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def in_short(names: Iterable[str]) -> dict[str, str]:
    """For a paper: `negmas:package.Atlas3` becomes `Atlas3`, unless another of the names would too."""
    short = {name: name[found.end() :] if (found := _PLACE_OF_CLASS.match(name)) else name for name in names}
    taken = Counter(short.values())
    return {name: brief if taken[brief] == 1 else name for name, brief in short.items()}


def short_titles(settings: Settings) -> dict[str, str]:
    """Each title `in_short`. A variant with several factors keeps only their levels, and its sweep's name if needed."""
    titles = in_short(entrant.title for entrant in settings.entrants)
    sweeps = [family for family in families_in(settings) if family.is_swept]
    for family in sweeps:
        if len(family.levels) > 1:
            short = [in_short(levels) for levels in family.levels.values()]
            for index, levels in family.members.items():
                shown = ", ".join(texts[level] for texts, level in zip(short, levels, strict=True))
                titles[settings.entrants[index].title] = f"{family.name}({shown})" if sweeps[1:] else shown
    return titles


def _sweep_of(entrant: Entrant) -> str | None:
    """The name of the sweep that labelled it, as in `boulware(e=0.1)`."""
    starts = [found for name in entrant.params if (found := (entrant.label or "").find(f"({name}=")) > 0]
    return entrant.title[: min(starts)] if starts and entrant.title.endswith(")") else None


def _family(sweep: str | None, agent: str, members: dict[int, Entrant]) -> Family:
    names = list(dict.fromkeys(name for entrant in members.values() for name in entrant.params))
    levels = {
        name: {_level(entrant, name): entrant.params.get(name, DEFAULT_LEVEL) for entrant in members.values()}
        for name in names
    }
    levels = {name: values for name, values in levels.items() if len(values) > 1}
    places = {index: tuple(_level(entrant, name) for name in levels) for index, entrant in members.items()}
    return Family(sweep or agent, sweep is not None, levels, places)


def _level(entrant: Entrant, name: str) -> str:
    return level_text(entrant.params.get(name, DEFAULT_LEVEL))
