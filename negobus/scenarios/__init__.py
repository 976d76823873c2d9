"""Scenario files."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from negobus.errors import InputError
from negobus_schemas.scenario import Additive, DiscreteIssue, Profile, Scenario, Table

EXAMPLES = Path(__file__).parents[1] / "examples"


def load_scenario(
    path: str | Path, domain: str | None = None, profiles: Sequence[str] | None = None
) -> Scenario:
    """The scenario in a folder, or the shipped example of that name, with the two profiles that play."""
    folder = Path(path) if Path(path).exists() else EXAMPLES / path
    if not folder.is_dir():
        raise InputError(f"there is no folder {path}: name a scenario's folder, or a shipped example")
    data = tomllib.loads((folder / "scenario.toml").read_text())
    issues = tuple(DiscreteIssue(name, tuple(values)) for name, values in data["issues"].items())
    sides = tuple(
        Profile(
            name,
            Additive(tuple(Table(side["weights"][i.name], tuple(side["scores"][i.name])) for i in issues)),
            side["reservation"],
        )
        for name, side in data["profiles"].items()
    )
    return Scenario(folder.name, issues, sides, data["description"])


def load_scenarios(
    paths: Sequence[str | Path], domain: str | None = None, profiles: Sequence[str] | None = None
) -> list[Scenario]:
    """The scenarios of a tournament, each with a name of its own."""
    return [load_scenario(path, domain, profiles) for path in paths]
