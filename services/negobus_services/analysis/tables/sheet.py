"""A table's text, ready for the terminal or for LaTeX, and its lines for JSON and CSV. A factor is a column in all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, defstruct
from msgspec.structs import astuple

from negobus_services.analysis.factors import Family, families_in, level_text
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.tables.columns import NAME_COLUMNS, Table
from negobus_services.runs.settings import Settings


class Column(NamedTuple):
    """A column `is_name` if it holds users' text and no figures."""

    title: str
    texts: list[str]
    is_name: bool = False
    is_factor: bool = False


class Variant(NamedTuple):
    """An entrant that a sweep made: the sweep's name, and its level of each factor."""

    sweep: str
    levels: dict[str, Any]


def columns_of(table: Table, lines: Sequence[Any], reading: Reading, least_factors: int = 1) -> list[Column]:
    """The table's columns. With `least_factors` or more, a variant's name is split into its sweep and its levels.

    A table of pairs keeps the names, since it has two in a line.
    """
    cells = table.cells(lines, reading.standings().measure)
    columns = [Column(title, texts, title in (*NAME_COLUMNS, *table.names)) for title, texts in cells.items()]
    if "agent" not in cells or "other" in cells:
        return columns
    variants = list(map(_variants(reading.plan.settings).get, cells["agent"]))
    if len(factors := _factors(variants)) < least_factors:
        return columns
    at = list(cells).index("agent")
    names = [
        variant.sweep if variant else title for variant, title in zip(variants, cells["agent"], strict=True)
    ]
    added = [
        Column(
            f"param {factor}" if factor in cells else factor,
            [level_text(it.levels[factor]) if it and factor in it.levels else "" for it in variants],
            is_name=True,
            is_factor=True,
        )
        for factor in factors
    ]
    return [*columns[:at], Column("agent", names, True), *added, *columns[at + 1 :]]


def with_factors(
    table: Table, lines: Sequence[Any], settings: Settings
) -> tuple[type[Struct], Sequence[Any]]:
    """The lines with a further key for each factor, and their new type. A name that is taken gets `param_` first."""
    known = _variants(settings)
    variants = [known.get(getattr(line, "agent", "")) for line in lines]
    if not (factors := _factors(variants)) or hasattr(lines[0], "other"):
        return table.kind, lines
    taken = table.kind.__struct_fields__
    keys = {
        f"factor{place}": f"param_{name}" if name in taken else name for place, name in enumerate(factors)
    }
    fields = [(name, Any) for name in (*taken, *keys)]
    kind = defstruct(table.kind.__name__, fields, rename=keys)
    return kind, [
        kind(*astuple(line), *(variant.levels.get(name) if variant else None for name in factors))
        for line, variant in zip(lines, variants, strict=True)
    ]


def _variants(settings: Settings) -> dict[str, Variant]:
    """The entrants that a sweep made, by their titles."""
    swept = (family for family in families_in(settings) if family.is_swept)
    return {
        settings.entrants[index].title: _variant(family, index)
        for family in swept
        for index in family.members
    }


def _variant(family: Family, index: int) -> Variant:
    levels = zip(family.levels.items(), family.members[index], strict=True)
    return Variant(family.name, {factor: values[text] for (factor, values), text in levels})


def _factors(variants: Sequence[Variant | None]) -> list[str]:
    return list(dict.fromkeys(factor for variant in variants if variant for factor in variant.levels))
