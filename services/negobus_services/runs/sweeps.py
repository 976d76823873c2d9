"""Sweeps: one entrant with lists of parameter values becomes one labelled variant for each combination."""

import math
import re
from collections.abc import Sequence
from itertools import product

import msgspec

from negobus.errors import InputError
from negobus_services.runs.entrants import Entrant

MAX_VARIANTS = 256
"""Each variant runs in a process of its own."""


def variants(sweep: Entrant) -> list[Entrant]:
    """An entrant for each combination of the parameters that are lists. The labels are such as `boulware(e=0.1)`."""
    lists = {name: values for name, values in sweep.params.items() if isinstance(values, list | tuple)}
    if not lists or not all(lists.values()):
        raise InputError(
            f"the sweep of {sweep.name} needs a list of values for a parameter, as in 'boulware{{\"e\": [0.1, 0.5]}}'"
        )
    if (count := math.prod(map(len, lists.values()))) > MAX_VARIANTS:
        raise InputError(
            f"the sweep of {sweep.name} has {count:,} variants, and may have {MAX_VARIANTS} at most"
        )
    stem = sweep.label or re.split(r"[:./]", sweep.agent.removesuffix(".py"))[-1]
    found: dict[str, Entrant] = {}
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        label = f"{stem}({', '.join(f'{name}={_shown(value)}' for name, value in chosen.items())})"
        if label in found:
            raise InputError(f"the sweep of {sweep.name} gives {label} twice: list each value once")
        found[label] = msgspec.structs.replace(sweep, label=label, params=sweep.params | chosen)
    return list(found.values())


def titles_named(name: str, entrants: Sequence[Entrant]) -> list[str]:
    """The entrant with this title, else those with this name, else all variants of the sweep of this name."""
    return (
        [entrant.title for entrant in entrants if entrant.title == name]
        or [entrant.title for entrant in entrants if entrant.name == name]
        or variants_named(name, entrants)
    )


def variants_named(name: str, entrants: Sequence[Entrant]) -> list[str]:
    return [entrant.title for entrant in entrants if entrant.title.startswith(f"{name}(")]


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"  # so that numpy's 0.30000000000000004 is 0.3
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
