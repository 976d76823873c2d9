"""Imports a user's code by its module's name or by its file's path."""

import ast
import importlib
import importlib.util
import re
import sys
import zlib
from itertools import islice, takewhile
from pathlib import Path
from types import ModuleType

from negobus_agents.negmas_bridge.loading import defer_collections

_RELATIVE_IMPORT = re.compile(rb"from[\s\\]*\.")


def import_source(source: str) -> ModuleType:
    """A file can import the modules beside it and, if it is in a package, the rest of that package."""
    if not source.endswith(".py"):
        _add_to_path(Path.cwd())
        defer_collections(source)
        return importlib.import_module(source)
    path = Path(source).expanduser().resolve()
    # A package's __init__ files may import a great deal, so they run only if the file imports from that package.
    if package := _package_used(path):
        _add_to_path(package.parent, path.parent)
        return _import_in_package(path, package)
    _add_to_path(path.parent, *(package.parent for package in _packages_around(path)[-1:]))
    # A file called random.py must not take the place of the standard module.
    is_taken = path.stem in sys.modules or path.stem in sys.stdlib_module_names
    return _execute(f"agent_{path.stem}" if is_taken else path.stem, path)


def _add_to_path(*folders: Path) -> None:
    sys.path.extend(folder for folder in map(str, folders) if folder not in sys.path)


def _packages_around(path: Path) -> list[Path]:
    """The folders with an __init__.py that hold the file, from the innermost out."""
    return list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))


def _package_used(path: Path) -> Path | None:
    """The top folder of the file's own package, if the file imports from it by dots or by name."""
    code, folders = path.read_bytes(), path.parents[:-1]
    is_named = (not folder.name.isascii() or folder.name.encode() in code for folder in folders)
    if not _RELATIVE_IMPORT.search(code) and not any(is_named):  # which saves parsing most files twice
        return None
    dots, names = 0, set()
    for node in ast.walk(ast.parse(code, path)):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level:
            dots = max(dots, node.level)
        elif isinstance(node, ast.ImportFrom):
            names.add(str(node.module).partition(".")[0])
    if dots and folders:
        return folders[: max(dots, len(_packages_around(path)))][-1]
    names -= {
        beside.stem for beside in path.parent.iterdir() if beside != path and beside.suffix in ("", ".py")
    }
    return next((folder for folder in folders if folder.name in names and _name_is_free(folder)), None)


def _name_is_free(folder: Path) -> bool:
    """Whether importing the folder's name can give this folder. It cannot for `team.v2`, nor for `email`."""
    if not folder.name.isidentifier():
        return False
    found = importlib.util.find_spec(folder.name)
    return found is None or folder in map(Path, islice(found.submodule_search_locations or (), 1))


def _import_in_package(path: Path, folder: Path) -> ModuleType:
    top, *rest = path.relative_to(folder.parent).with_suffix("").parts
    if not _name_is_free(folder):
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
