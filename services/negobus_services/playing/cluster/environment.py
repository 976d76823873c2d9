"""The versions in which a worker must be like the command's machine."""

import contextlib
import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from negobus_agents.own_files.ownership import OURS


def versions(packages: Iterable[str]) -> dict[str, str]:
    """The versions of Python, of each of these packages that is installed, and of negobus's source."""
    found = {"Python": "{}.{}".format(*sys.version_info)}
    for name in sorted(packages):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {"negobus's source": _source_digest()}


def differences_from(wanted: Mapping[str, str]) -> list[str]:
    """How this machine differs, as in "numpy is 2.1.0, not 2.3.1"."""
    found = versions(wanted)
    return [
        f"{name} is {found.get(name, 'missing')}, not {version}"
        for name, version in wanted.items()
        if found.get(name) != version
    ]


@cache
def _source_digest() -> str:
    """A digest of our own code, since two checkouts can differ and still have the same version number."""
    digest = hashlib.sha256()
    for spec in filter(None, map(importlib.util.find_spec, OURS)):
        for top in map(Path, spec.submodule_search_locations or ()):
            for file in sorted(top.rglob("*.py"), key=Path.as_posix):
                # A wheel holds the starters, which a checkout keeps elsewhere.
                if "_bundled" not in file.parts:
                    digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
