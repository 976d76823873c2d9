"""The installed packages on which a run's rows may depend, and their versions."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from negobus import entry_points
from negobus_agents.own_files import scripts
from negobus_agents.own_files.ownership import OURS
from negobus_services.runs.entrants import Entrant

PYTHON, NEGOBUS = "python", "negobus"
_OURS = (PYTHON, NEGOBUS, "highspy", "msgspec", "numpy", "onnxruntime", "pulp", "scipy")
"""What the rules, the scoring and the built-in agents compute with. The rest only carry or show results."""

_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
_MODULE = re.compile(r"""(?:^|"|negmas:)([A-Za-z_]\w*)(?:\.\w+)*[.:][A-Za-z_]\w*(?=$|["{])""")
"""The top package in `module:Class` or `negmas:module.Class`, as a spec or as a parameter."""


class Difference(Struct, frozen=True):
    """`now` is None for what is missing."""

    name: str
    was: str
    now: str | None

    def __str__(self) -> str:
        return f"{self.name} was {self.was}, and is {self.now or 'missing'} here"


def installed(names: Collection[str] | None = None) -> dict[str, str]:
    """The versions of Python and of these packages, or of all. To read their metadata would slow a run's start."""
    versions = {}
    for folder in reversed(sys.path):
        with suppress(OSError):
            for entry in os.listdir(folder or "."):  # noqa: PTH208
                if found := re.fullmatch(r"([^-]+)-([^-]+)(-.*)?\.(dist|egg)-info", entry):
                    versions[_canonical(found[1])] = found[2]
    versions[PYTHON] = sys.version.split()[0]
    return {name: versions[name] for name in sorted(versions) if names is None or name in names}


def needed(files: Iterable[Path], entrants: Iterable[Entrant], used: Iterable[str] = ()) -> set[str]:
    """Ours, those that the entrants name or that their files import, and all that those require.

    `used` are further modules that the entrants are known to use.
    """
    from importlib.metadata import packages_distributions

    modules = {module for file in files if file.suffix == ".py" for module in _imported_by(file)}
    modules.update(module.partition(".")[0] for module in used)
    plug_ins = set[str]()
    for entrant in entrants:
        plug_ins.update(_added_by(entrant))
        texts = [entrant.agent, *(value for value in entrant.params.values() if isinstance(value, str))]
        modules.update(module for text in texts for module in _MODULE.findall(text))
        modules.update(["negmas"] * entrant.kind.needs_negmas + ["jinja2"] * entrant.kind.asks_language_model)
    modules -= {*OURS, *sys.stdlib_module_names}  # or all that negobus shows results with would count
    providers = packages_distributions() if modules else {}
    found = set(_OURS)
    unread = {_canonical(name) for module in modules for name in providers.get(module, ())} | plug_ins
    while unread := unread - found:
        found |= unread
        unread = {name for package in unread for name in _required_by(package)}
    return found


def differences(was: Mapping[str, str], now: Mapping[str, str]) -> list[Difference]:
    return [
        Difference(name, version, now.get(name)) for name, version in was.items() if now.get(name) != version
    ]


def _added_by(entrant: Entrant) -> Iterator[str]:
    """The package that adds its name or prefix. After an editable install, no file of it leads to that package."""
    name, colon, _ = entrant.agent.partition(":")
    group = entry_points.KINDS if colon else entry_points.AGENTS
    if not entrant.kind.is_built_in and name in entry_points.names(group):
        yield _canonical(entry_points.package_of(entry_points.find(group, name)))


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _imported_by(file: Path) -> Iterator[str]:
    for package, listed in _IMPORT.findall(scripts.text_of(file)):
        yield from (name.split(".")[0] for name in re.findall(r"(?:^|,)\s*([\w.]+)", package or listed))


def _required_by(package: str) -> Iterator[str]:
    from importlib.metadata import PackageNotFoundError, requires

    from packaging.requirements import InvalidRequirement, Requirement

    with suppress(PackageNotFoundError):
        for text in requires(package) or ():
            with suppress(InvalidRequirement):
                requirement = Requirement(text)
                if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                    yield _canonical(requirement.name)
