"""The kind of `boa`. Its parameters name code, so what it is like depends on them."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from negobus.agent.base import Agent
from negobus.errors import InputError
from negobus.wording import did_you_mean
from negobus_agents.boa.names import BUILT_IN_PARTS, WITHOUT_CLASS, Choice, choices_in, specs_in
from negobus_agents.fingerprints import fingerprint
from negobus_agents.kinds.classes import BuiltIn, PythonClass
from negobus_agents.kinds.kind import Files, Forgetting, Kind
from negobus_agents.versions import REVISIONS


class Composed(BuiltIn):
    """It is built in only if all its parts are. A user's part makes it an agent with files of its own."""

    parameters_choose_class = True

    def __init__(self, params: Mapping[str, Any] = {}) -> None:
        self._params = params
        kinds = [_kind_of_part(role, spec) for role, spec in specs_in(params)]
        self.is_built_in = all(kind.is_built_in for kind in kinds)
        self.needs_folder = any(kind.needs_folder for kind in kinds)
        self.needs_negmas = any(kind.needs_negmas for kind in kinds)
        self.files = Files.REPORTED if any(kind.files is Files.REPORTED for kind in kinds) else Files.NONE
        self.forgetting = Forgetting.NOTHING_TO_DO if self.is_built_in else Forgetting.RELAY

    def given(self, params: Mapping[str, Any]) -> Kind:
        return Composed(params)

    def check(self, spec: str, params: Mapping[str, Any], directory: Path) -> None:
        for role, choice in choices_in(params).items():
            _check(role, choice, directory)

    def load(self, spec: str) -> type[Agent]:
        from negobus_agents.boa.agent import assembled
        from negobus_agents.python_classes import check_constructor

        self.check(spec, self._params, Path())
        choices = choices_in(self._params)
        named = {role: choice for role, choice in choices.items() if choice.spec not in WITHOUT_CLASS[role]}
        classes = {role: _load(role, choice.spec) for role, choice in named.items()}
        for role, choice in named.items():
            check_constructor(classes[role], choice.params, f"boa's {role} {choice.spec}")
            if _kind_of_part(role, choice.spec).is_built_in:
                classes[role](**choice.params)  # which checks their values
        return assembled(choices, classes)

    def version(self, agent: type[Agent]) -> str:
        """A version such as "boa 1 with boulware 1", followed by a digest if the model or the rule is the user's."""
        classes = dict(vars(agent)["_boa_classes"])
        bidding = _kind_of_part("bidding", choices_in(self._params)["bidding"].spec).version(
            classes.pop("bidding")
        )
        bases = (base for part in classes.values() for base in part.__mro__[:-1])
        users = [base for base in bases if not base.__module__.startswith("negobus_agents.")]
        return f"boa {REVISIONS.get('boa', 1)} with {bidding}" + (
            f" and {fingerprint(users)}" if users else ""
        )


def _kind_of_part(role: str, spec: str) -> Kind:
    from negobus_agents.kinds.registry import kind_of  # the registry imports this module

    if role == "bidding":
        return BuiltIn() if spec == "boa" else kind_of(spec)
    return BuiltIn() if spec in (*BUILT_IN_PARTS[role], *WITHOUT_CLASS[role]) else PythonClass()


def _check(role: str, choice: Choice, directory: Path) -> None:
    spec, kind = choice.spec, _kind_of_part(role, choice.spec)
    if role == "bidding" and (spec == "boa" or not kind.loads_here or kind.asks_language_model):
        raise InputError(
            f"{spec} cannot be boa's bidding: name a built-in agent, a Python class, or a negmas: or genius: agent"
        )
    if role != "bidding" and not kind.is_built_in and not set(spec) & set(":./"):
        names = [*WITHOUT_CLASS[role], *BUILT_IN_PARTS[role]]
        raise InputError(
            f"boa has no {role} called {spec!r}. {did_you_mean(spec, names)}"
            f"Use one of {', '.join(names)}, or FILE.py, FILE.py:Class or module:Class."
        )
    if not kind.is_built_in:
        try:
            kind.check(spec, choice.params, directory)
        except InputError as error:
            raise InputError(f"boa's {role}: {error}") from None


def _load(role: str, spec: str) -> Any:
    from negobus_agents.parts import Acceptance, Model
    from negobus_agents.python_classes import part_in

    if role == "bidding":
        return _kind_of_part(role, spec).load(spec)
    if spec in BUILT_IN_PARTS[role]:
        return resolve_name(f"negobus_agents.{BUILT_IN_PARTS[role][spec]}")
    base, method = (Model, "estimate") if role == "model" else (Acceptance, "accepts")
    return part_in(*PythonClass().locate(spec, Path()), spec, base, method)
