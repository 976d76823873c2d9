"""Imports a user's code by its module's name or by its file's path."""

import ast
import importlib
import importlib.util
import sys
import zlib
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from negobus_agents.negmas_bridge.loading import defer_collections


def import_source(source: str) -> ModuleType:
    """A file can import the modules beside it and, if it is in a package, the rest of that package."""
    if not source.endswith(".py"):
        _add_to_path(Path.cwd())
        defer_collections(source)
        return importlib.import_module(source)
    path = Path(source).expanduser().resolve()
    packages = len(list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents)))
    relative = _deepest_relative_import(path)
    root = path.parents[min(max(packages, relative), len(path.parents) - 1)]
    _add_to_path(path.parent)
    _add_to_path(root)
    # Only a relative import needs the package's __init__ files to run first, and those may import a great deal.
    return _import_in_package(path, root) if relative else _import_alone(path)


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _deepest_relative_import(path: Path) -> int:
    """The most leading dots in an import of the file: 2 for `from ..shared import x`, and 0 if it has none."""
    nodes = ast.walk(ast.parse(path.read_bytes(), path))
    return max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)


def _import_alone(path: Path) -> ModuleType:
    # A file called random.py must not take the place of the standard module.
    name = path.stem if path.stem not in {*sys.modules, *sys.stdlib_module_names} else f"agent_{path.stem}"
    return _execute(name, path)


def _import_in_package(path: Path, root: Path) -> ModuleType:
    top, *rest = path.relative_to(root).with_suffix("").parts
    folder = root / top
    found = importlib.util.find_spec(top) if top.isidentifier() else None
    if found is None or folder not in map(Path, found.submodule_search_locations or ()):
        # The folder's name is no module name, as `team.v2`, or is taken, as `email`. Give it another.
        top = f"agent_package_{zlib.crc32(bytes(folder)):x}"
        if (folder / "__init__.py").is_file():
            _execute(top, folder / "__init__.py")
        else:
            sys.modules.setdefault(top, ModuleType(top)).__path__ = [str(folder)]
    name = ".".join([top, *rest]).removesuffix(".__init__")
    defer_collections(name)
    return importlib.import_module(name)


def _execute(name: str, file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
