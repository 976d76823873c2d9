"""The comparisons that a user asks for. A correction for their number counts only these."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import listed
from negobus_services.analysis.factors import Family, families_in, level_text
from negobus_services.analysis.intervals import holm
from negobus_services.analysis.standings import Comparison, Standings
from negobus_services.runs.settings import Settings
from negobus_services.runs.sweeps import titles_named


class Asked(NamedTuple):
    """What --compare and --against name: entrants, sweeps, or levels as FACTOR=LEVEL. Nothing stands for all."""

    compare: tuple[str, ...] = ()
    against: tuple[str, ...] = ()

    @property
    def is_all(self) -> bool:
        return not (self.compare or self.against)


def comparisons(standings: Standings, asked: Asked) -> list[Comparison]:
    """The paired comparisons of what --compare names with what --against names.

    FACTOR=LEVEL stands for each entrant with that level, against those that differ from it only in that factor.
    """
    lines, settings = standings.comparisons(), standings.plan.settings
    if asked.is_all:
        return lines
    compare, against = (
        _Side(settings, "--compare", asked.compare),
        _Side(settings, "--against", asked.against),
    )
    lines = [
        line
        for line in lines
        if any(
            compare.holds(one, other) and against.holds(other, one)
            for one, other in ((line.agent, line.other), (line.other, line.agent))
        )
    ]
    if not lines and standings.stored:
        raise InputError(
            "--compare and --against leave no comparison: only agents that met the same field are compared, "
            "so an opponent never is"
        )
    return [
        replace(line, p_adjusted=p) for line, p in zip(lines, holm([line.p for line in lines]), strict=True)
    ]


def level_named(name: str, families: Sequence[Family], option: str) -> tuple[str, str | None]:
    """The factor and the text of the level in FACTOR=LEVEL. The level is None for a factor alone."""
    factor, equals, level = (part.strip() for part in name.partition("="))
    levels = list(dict.fromkeys(text for family in families for text in family.levels.get(factor, ())))
    if not levels:
        factors = ", ".join(dict.fromkeys(known for family in families for known in family.levels))
        raise InputError(
            f"{option} {name!r} names no factor of this run: give FACTOR=LEVEL, with one of {factors}"
        )
    if level not in levels:
        with suppress(msgspec.DecodeError):  # 0.50 is 0.5
            level = level_text(msgspec.json.decode(level))
    if equals and level not in levels:
        raise InputError(f"{option} {name!r} names no level of {factor}; they are {', '.join(levels)}")
    return factor, level if equals else None


class _Side:
    """The entrants that one option names."""

    def __init__(self, settings: Settings, option: str, names: Sequence[str]) -> None:
        self._is_all, self._titles, self._pairs = not names, set[str](), set[tuple[str, str]]()
        titles, families = [entrant.title for entrant in settings.entrants], families_in(settings)
        for name in names:
            if found := titles_named(name, settings.entrants):
                self._titles.update(found)
            elif any(name.partition("=")[0].strip() in family.levels for family in families):
                factor, level = level_named(name, families, option)
                for family in (family for family in families if factor in family.levels):
                    self._pairs |= {
                        (titles[a], titles[b]) for a, b in _differing_only_in(family, factor, level)
                    }
            else:
                raise InputError(
                    f"{option} {name!r} is no entrant and no FACTOR=LEVEL; "
                    f"the entrants are {listed(titles, 12)}"
                )

    def holds(self, title: str, beside: str) -> bool:
        return self._is_all or title in self._titles or (title, beside) in self._pairs


def _differing_only_in(family: Family, factor: str, level: str | None) -> list[tuple[int, int]]:
    """The pairs of members that differ in this factor alone, and of which the first has this level."""
    at = list(family.levels).index(factor)
    rest = {index: levels[:at] + levels[at + 1 :] for index, levels in family.members.items()}
    having = [index for index, levels in family.members.items() if level in (None, levels[at])]
    return [(one, other) for one in having for other in rest if one != other and rest[one] == rest[other]]
