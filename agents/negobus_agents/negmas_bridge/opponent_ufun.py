"""Whether a negotiator must be given its opponent's utility, read from its code before it plays.

`private_info["opponent_ufun"]` has two uses. In ANL 2024 the platform puts the true utility there. In ANL 2026,
and with NegMAS's own opponent models, the negotiator puts its estimate there and may read it back.
Bytecode is read rather than source, because a class from a notebook has no source.
"""

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType

from negobus_agents.negmas_bridge.own_code import OwnCode, top_package, with_inner

KEY = "opponent_ufun"


def needs_opponent(negotiator: type) -> bool:
    """Whether it is an entry of ANL 2024, or reads `opponent_ufun` without ever supplying its own."""
    own = [cls for cls in negotiator.__mro__ if top_package(cls.__module__) != "negmas"]
    if any(cls.__module__.startswith("anl_agents.anl2024.") for cls in own):
        return True
    methods = (code for method in _methods(own) for code in with_inner(method.__code__))
    if not any(KEY in (*code.co_names, *code.co_consts) for code in methods):
        return False
    if any(KEY in vars(cls) for cls in own):  # a property of its own
        return False
    own_code, packages = OwnCode(negotiator), {top_package(cls.__module__) for cls in own}

    def is_searched(module: object) -> bool:
        """Beside its own code, that of its mixins and NegMAS's components."""
        in_a_part = top_package(module) in packages or str(module).startswith("negmas.gb.")
        return in_a_part or own_code.has_module(module)

    return not _supplies_its_own(negotiator, is_searched, set())


def _supplies_its_own(value: object, is_searched: Callable[[object], bool], seen: set[int]) -> bool:
    """Whether this class or function sets the key, or any that it refers to does."""
    if id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, type):
        classes = (cls for cls in value.__mro__ if is_searched(cls.__module__))
        return any(_supplies_its_own(method, is_searched, seen) for method in _methods(classes))
    if isinstance(value, FunctionType) and is_searched(value.__module__):
        codes = list(with_inner(value.__code__))
        names = {name for code in codes for name in code.co_names}
        used = [value.__globals__.get(name) for name in names]
        used += [
            vars(module).get(name) for module in used if isinstance(module, ModuleType) for name in names
        ]
        return any(map(_sets_key, codes)) or any(_supplies_its_own(it, is_searched, seen) for it in used)
    return isinstance(value, str) and value == KEY  # a named constant for the key


def _sets_key(code: CodeType) -> bool:
    """Any use of the key but `[KEY]` sets it, or else allows for its absence, as `get` and `in` do."""
    for instruction, following in pairwise(dis.get_instructions(code)):
        looks_up = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
        if instruction.opname == "LOAD_CONST" and instruction.argval == KEY and not looks_up:
            return True
    is_keyword = any(isinstance(constant, tuple) and KEY in constant for constant in code.co_consts)
    return is_keyword and "private_info" in str((code.co_names, code.co_consts))


def _methods(classes: Iterable[type]) -> Iterator[FunctionType]:
    for member in (member for cls in classes for member in vars(cls).values()):
        member = member.fget if isinstance(member, property) else member
        if isinstance(member, FunctionType | staticmethod | classmethod):
            yield from filter(inspect.isfunction, [inspect.unwrap(member)])  # type: ignore[arg-type]
