"""How a negotiation is put to a model outside a run: in a text environment, an export or an estimate of tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from negobus_agents.llm import PREFIX
from negobus_agents.llm.prompter import Wording
from negobus_agents.llm.settings import PromptSettings, checked, read_instructions
from negobus_services.system.bundled import bundled


def wording_from(prompt: str | Path | None, params: Mapping[str, Any]) -> Wording:
    """The wording of a prompt file and its parameters.

    Without a file it has the instructions that `negobus new --language prompt` writes.
    """
    given = {name: str(value) if isinstance(value, Path) else value for name, value in params.items()}
    file = bundled("agents/prompt/prompt.md") if prompt is None else prompt
    return Wording.of(read_instructions(f"{PREFIX}{file}"), checked(given, PromptSettings))
