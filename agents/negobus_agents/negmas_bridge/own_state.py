"""One negotiation's own version of what a negotiator keeps on its classes and in its modules.

NegMAS negotiators are written for a process that plays one negotiation, and a host plays many, at once and in
turn. So a negotiation's version is put in place while its negotiator runs, and taken out again afterwards.
Between those times the classes and modules are as they were imported, or as the user's own program has set them.
"""

import sys
import threading
from itertools import islice
from operator import is_
from types import ModuleType
from typing import Any

from negobus_agents.negmas_bridge.own_code import OwnCode
from negobus_agents.negmas_bridge.state_copy import Namespace, Values, copy_state

_ABSENT = object()
_one_thread_at_a_time = threading.RLock()


class OwnState:
    """Within `with`, the negotiator's code finds the state that it would have in a process of its own."""

    def __init__(self, negotiator: type, seed: int = 0) -> None:
        self._code = OwnCode(negotiator)
        with _one_thread_at_a_time:
            namespaces, values = copy_state(self._code, seed)
        self._overlays = {id(namespace): _Overlay(namespace) for namespace in namespaces}
        self._attributes: Values = []
        for variable, value in values:
            if overlay := self._overlays.get(id(variable.holder)):
                overlay.own[variable.name] = value
            else:
                self._attributes.append((variable, value))
        self._modules: dict[str, ModuleType] = {}
        """Those of its own that it imported during play. Each negotiation imports them for itself."""

    def __enter__(self) -> None:
        _one_thread_at_a_time.acquire()
        for overlay in self._overlays.values():
            overlay.put_in()
        self._swap_attributes()
        self._others_modules = len(sys.modules)
        for name, module in self._modules.items():
            if sys.modules.setdefault(name, module) is module:
                _beside(name)[name.rpartition(".")[2]] = module

    def __exit__(self, *_: object) -> None:
        try:
            if len(sys.modules) > self._others_modules:
                self._take_out_modules()
            self._swap_attributes()
            for overlay in self._overlays.values():
                overlay.take_out()
        finally:
            _one_thread_at_a_time.release()

    def _swap_attributes(self) -> None:
        for index, (variable, value) in enumerate(self._attributes):
            self._attributes[index] = variable, getattr(*variable)
            setattr(*variable, value)

    def _take_out_modules(self) -> None:
        new = list(islice(reversed(sys.modules), len(sys.modules) - self._others_modules))
        own = [name for name in new if self._code.has_module(name) and _is_source(sys.modules[name])]
        for name in sorted(own):  # a package before its modules, which it then keeps as attributes
            self._modules[name] = module = sys.modules.pop(name)
            if _beside(name).get(last := name.rpartition(".")[2]) is module:
                del _beside(name)[last]


class _Overlay:
    """How one class or module differs for a negotiation."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._live = vars(namespace) if isinstance(namespace, type) else namespace
        self.own: dict[str, Any] = {}

    def put_in(self) -> None:
        self._outside = self._inside = self._live.copy()
        if self.own:
            self._assign(self.own)
            self._inside = self._live.copy()

    def take_out(self) -> None:
        live, inside = self._live, self._inside
        if len(live) != len(inside) or not all(map(is_, live.values(), inside.values())):
            for name in live.keys() | inside.keys():
                if (value := live.get(name, _ABSENT)) is not inside.get(name, _ABSENT):
                    self.own[name] = value
        if self.own:
            self._assign({name: self._outside.get(name, _ABSENT) for name in self.own})

    def _assign(self, values: dict[str, Any]) -> None:
        namespace = self._namespace
        for name, value in values.items():
            if isinstance(namespace, dict):
                namespace[name] = value
                if value is _ABSENT:
                    del namespace[name]
            else:  # past any metaclass, which may forbid it
                type.__setattr__(namespace, name, value)
                if value is _ABSENT:
                    type.__delattr__(namespace, name)


def _beside(module: str) -> dict[str, Any]:
    """The globals of the module's package, where `from package import module` looks first."""
    return getattr(sys.modules.get(module.rpartition(".")[0]), "__dict__", {})


def _is_source(module: ModuleType) -> bool:
    """A compiled extension cannot be imported twice."""
    return str(getattr(module, "__dict__", {}).get("__file__")).endswith(".py")
