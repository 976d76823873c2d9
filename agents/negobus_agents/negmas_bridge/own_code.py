"""Tells a negotiator's own code from the libraries that it uses, and finds the names that a function refers to."""

import dis
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import NamedTuple

_PLATFORM = {"negmas", "negobus", "negobus_agents", "negobus_schemas", "negobus_services"}


class OwnCode:
    """The packages that define the negotiator and its base classes, and any code that is not installed."""

    def __init__(self, negotiator: type) -> None:
        interface = sys.modules["negmas.negotiators"].Negotiator
        self.classes = [
            cls
            for cls in negotiator.__mro__
            if issubclass(cls, interface) and top_package(cls.__module__) != "negmas"
        ]
        self._packages = {top_package(cls.__module__) for cls in self.classes}
        self._packages_of_local_classes = {
            top_package(cls.__module__) for cls in self.classes if "<locals>" in cls.__qualname__
        }

    def has_module(self, name: object) -> bool:
        top = top_package(name)
        if top in _PLATFORM or top in sys.stdlib_module_names:
            return False
        # A class that was sent from a notebook names a module that this process may lack.
        if top in self._packages or top == "__main__" or top not in sys.modules:
            return True
        found = vars(sys.modules[top])
        # A library may put other folders before its own on its path, as TensorFlow does with Keras's.
        places = found.get("__path__") or [found.get("__file__")]
        return all(place is not None and not _holds_installed_packages(place) for place in places)

    def has_class(self, cls: type) -> bool:
        return cls in self.classes or self.has_module(cls.__module__)

    def has_closures_in(self, module: object) -> bool:
        """Whether closures from this module hold the negotiator's state, as a decorator on its method may.

        Otherwise they hold the caller's variables, such as a test's list of what the negotiator saw. That is so
        outside the negotiator's packages, and where its class is itself defined inside a function.
        """
        return top_package(module) in self._packages - self._packages_of_local_classes


class Mentions(NamedTuple):
    global_names: frozenset[str]
    imported: frozenset[str]
    """Each part of the dotted names in its `import` statements."""


@lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    """What a function's code refers to, with that of the functions and classes inside it."""
    global_names, imported = set(), set()
    for instruction in (each for part in with_inner(code) for each in dis.get_instructions(part)):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            global_names.add(instruction.argval)
        elif instruction.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            imported.update(instruction.argval.split("."))
    return Mentions(frozenset(global_names), frozenset(imported))


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """The code, and then that of each function and class inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


def top_package(module: object) -> str:
    return str(module).partition(".")[0]


@cache
def _holds_installed_packages(place: str) -> bool:
    """Whether the folder around a module or package is one that pip installs into, also with --target."""
    folder = Path(place).parent
    return folder.name.endswith("-packages") or any(folder.glob("*.dist-info"))
