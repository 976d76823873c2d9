"""A digest of a user's agent classes, which changes when their code does."""

import contextlib
import functools
import hashlib
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from negobus_agents.negmas_bridge.own_code import with_inner


def fingerprint(classes: Iterable[type | bytes]) -> str:
    """A digest of the files that define these classes. Bytes stand for such a file.

    A notebook's class has no file. Its digest follows its code, and the values and functions that it uses.
    """
    digest = hashlib.sha256()
    seen: dict[int, object] = {}
    for cls in classes:
        if isinstance(cls, bytes):
            digest.update(cls)
        elif (file := _file(cls)) is not None:
            digest.update(Path(file).read_bytes())
        else:
            digest.update(repr(_stable_form(cls, seen, _parts)).encode())
    return digest.hexdigest()[:16]


def values_fingerprint(cls: type) -> str:
    """A second digest of a notebook's class.

    Unlike `fingerprint`, it also follows the objects that the class uses, such as a model. It is a second digest
    because stored runs hold the first.
    """
    return hashlib.sha256(repr(_stable_form(cls, {}, _all_parts)).encode()).hexdigest()[:16]


def _file(defined: type | FunctionType) -> str | None:
    module = sys.modules.get(defined.__module__)
    return getattr(module, "__file__", None) if getattr(module, defined.__name__, None) is defined else None


def _stable_form(value: object, seen: dict[int, object], parts: Callable[[Any], Iterator[object]]) -> object:
    """The value without addresses, file names and line numbers, which differ each time that a cell is run."""
    if value is None or isinstance(value, str | bytes | int | float | Path):
        return value
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if id(value) in seen:
        return ...
    seen[id(value)] = value  # holding the value stops Python from giving its id to another
    return [_stable_form(part, seen, parts) for part in parts(value)]


def _parts(value: object) -> Iterator[object]:
    match value:
        case list() | tuple():
            yield from value
        case set() | frozenset():
            yield from sorted(repr(_stable_form(member, {}, _parts)) for member in value)
        case dict():
            yield from value.items()
        case type() | FunctionType() if _file(value) is not None:
            yield value.__qualname__
        case type():
            members = vars(value).items()
            yield from (m for m in members if not m[0].startswith("__") or inspect.isfunction(m[1]))
        case FunctionType():
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            for code in with_inner(value.__code__):
                yield from map(value.__globals__.get, code.co_names)
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # not yet assigned
                    yield cell.cell_contents
        case CodeType():
            yield from (value.co_code, value.co_names, value.co_consts)
        case staticmethod() | classmethod():
            yield value.__func__
        case property():
            yield value.fget


def _all_parts(value: Any) -> Iterator[object]:
    match value:
        case random.Random() | np.random.Generator() | np.random.RandomState():
            pass  # its state differs each time that the cell is run
        case ModuleType():
            yield value.__name__
        case np.ndarray():
            yield value.tolist()
        case type() if _file(value) is None:
            yield from (*value.__bases__, *_parts(value))
        case functools.cached_property():
            yield value.func
        case list() | tuple() | set() | frozenset() | dict() | type() | FunctionType() | CodeType():
            yield from _parts(value)
        case staticmethod() | classmethod() | property():
            yield from _parts(value)
        case _:
            # Anyone's code runs here, and not every object can be pickled.
            with contextlib.suppress(Exception):
                yield from _state_of(value)


def _state_of(value: Any) -> Iterator[object]:
    """What a pickle of the object would hold."""
    if hasattr(value, "__wrapped__"):  # as by functools.cache
        yield value.__wrapped__
    elif hasattr(value, "detach") and hasattr(value, "numpy"):  # a tensor's pickle holds its address
        yield value.detach().cpu().numpy()
    else:
        reduced = value.__reduce_ex__(4)
        for part in [reduced] if isinstance(reduced, str) else reduced:
            yield list(part) if isinstance(part, Iterator) else part
