"""A prompt's template: Jinja text that becomes the messages of a chat.

Templates are shared and downloaded, so they run in Jinja's sandbox, and can read no file.
"""

import secrets
import traceback
from collections.abc import Collection, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from negobus.errors import InputError, place
from negobus.files import expanded
from negobus_agents.llm.settings import read_prompt
from negobus_agents.llm.variables import NAMES
from negobus_agents.llm.wording import percent
from negobus_schemas.language import ChatMessage
from negobus_schemas.limits import MAX_PROMPT

DEFAULT = Path(__file__).with_name("default.jinja")

_MARK = secrets.token_hex(16)
"""Stands where a message begins. It is never sent and cannot be guessed, so no text can forge a message."""
_ROLES = {role.upper(): f"{_MARK}{role} " for role in ("system", "user", "assistant")}


class _Sandbox(ImmutableSandboxedEnvironment):
    """Also refuses a product or a power that would fill the memory."""

    intercepted_binops = frozenset(("*", "**"))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, Collection) else abs(side) for side in (left, right)]
        repeats = isinstance(left, Collection) or isinstance(right, Collection)
        if (repeats and sizes[0] * sizes[1] > MAX_PROMPT) or (operator == "**" and sizes[1] > 1_000):
            raise OverflowError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


_SANDBOX = _Sandbox(trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
_SANDBOX.filters["percent"] = percent
del _SANDBOX.filters["random"], _SANDBOX.globals["lipsum"]  # a run's seed could not repeat them


class PromptTemplate:
    """`names` are the variables that it uses. Whatever can be found wrong without a negotiation is refused here."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self._name = text, name
        try:
            tree = _SANDBOX.parse(text)
            self.names = _variables_in(tree)
            self._compiled = _SANDBOX.from_string(tree)
            self._compiled.globals = _SANDBOX.globals | _ROLES  # a plain dict is quicker than its chain
        except TemplateSyntaxError as error:
            raise InputError(f"line {error.lineno}: {error.message}") from None
        except (RecursionError, SyntaxError):
            raise InputError("it is nested too deeply") from None

    def messages(self, variables: Mapping[str, Any]) -> tuple[ChatMessage, ...]:
        """Text before any mark is the user's. Empty messages are dropped, and neighbours of one role are joined."""
        chat: list[ChatMessage] = []
        for part in f"user {self._render(variables)}".split(_MARK):
            role, _, content = part.partition(" ")
            if not (content := content.strip()):
                continue
            if chat and chat[-1].role == role:
                content = f"{chat.pop().content}\n\n{content}"
            chat.append(ChatMessage(role, content))  # type: ignore[arg-type]
        if not chat:
            raise InputError(f"the template {self._name} gave no text")
        return tuple(chat)

    def _render(self, variables: Mapping[str, Any]) -> str:
        try:
            parts = list(islice(self._compiled.generate(variables), MAX_PROMPT + 1))
            if max(len(parts), sum(map(len, parts))) > MAX_PROMPT:
                raise OverflowError(f"the prompt is longer than {MAX_PROMPT:,} characters")
        except Exception as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == "<template>"
            ]
            where = f" in line {lines[-1]}" if lines else ""
            raise InputError(f"the template {self._name} failed{where}: {error}") from None
        return "".join(parts)


@cache
def default_template() -> PromptTemplate:
    return PromptTemplate(DEFAULT.read_text("utf-8"), DEFAULT.name)


def read_template(name: str | None, directory: Path = Path()) -> PromptTemplate:
    """The one that the parameter `template` names, or ours."""
    if name is None:
        return default_template()
    with place(f"the template {(path := directory / expanded(name))}"):
        return PromptTemplate(read_prompt(path), name)


def _variables_in(tree: nodes.Template) -> frozenset[str]:
    for node in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        raise InputError(
            f"line {node.lineno}: a template is one file, and cannot include, import or extend another"
        )
    for attribute in tree.find_all(nodes.Getattr):
        if attribute.attr.startswith("__"):
            raise InputError(f"line {attribute.lineno}: the sandbox does not allow {attribute.attr}")
    used, names = meta.find_undeclared_variables(tree), list(tree.find_all(nodes.Name))
    unknown = used - {*NAMES, *_ROLES, *(name.name for name in names if name.ctx != "load")}
    for name in (name for name in names if name.name in unknown):
        raise InputError(
            f"line {name.lineno}: there is no variable {name.name!r}. They are {', '.join([*_ROLES, *NAMES])}"
        )
    return frozenset(used.intersection(NAMES))
