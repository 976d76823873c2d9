"""What the user gives a language model: a prompt file, and parameters."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from negobus.errors import InputError, check_limit, place
from negobus.files import expanded, read_text
from negobus_agents.llm import PREFIX
from negobus_schemas.limits import MAX_TEXT

S = TypeVar("S", bound=Struct)

MAX_INSTRUCTIONS = 32_000
"""Characters in a prompt file or a template."""

_EXAMPLE = """'llm:prompt.md{"model": "qwen3:4b-instruct", "url": "http://127.0.0.1:11434/v1", "temperature": 0.7}'"""
_SECRET = re.compile(
    r"^key$|(^|[-_])(api[-_]?key|token|secret|password|authorization|headers)$", re.IGNORECASE
)
_KEY_ADVICE = (
    "parameters are stored with the run. Put the key in an environment variable: OPENAI_API_KEY for OpenAI, "
    "or else the one that key_variable names"
)


class PromptSettings(Struct, frozen=True, kw_only=True):
    """The parameters of `llm:FILE` that shape its prompts. A text environment takes these too."""

    template: Annotated[str, Meta(min_length=1)] | None = None
    tell_worth: bool = True
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    text_length: Annotated[int, Meta(ge=1, le=MAX_TEXT)] = 300
    history_length: Annotated[int, Meta(ge=0, le=100_000)] = 6_000
    reasoning: bool = False


class ModelSettings(PromptSettings, frozen=True):
    """All the parameters of `llm:FILE`. docs/language-models.md describes each."""

    model: Annotated[str, Meta(min_length=1)]
    url: str
    key_variable: str | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    extra: dict[str, Any] = {}
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    prompt_price: Annotated[float, Meta(ge=0)] | None = None
    reply_price: Annotated[float, Meta(ge=0)] | None = None

    def cost(self, prompt_tokens: float, reply_tokens: float) -> float | None:
        """What so many tokens cost, or None if no prices are given. A price is for a million tokens."""
        if self.prompt_price is None or self.reply_price is None:
            return None
        return (prompt_tokens * self.prompt_price + reply_tokens * self.reply_price) / 1e6


def model_settings(params: Mapping[str, Any]) -> ModelSettings:
    """The parameters, checked. No error quotes a value, since the user may have put a key there."""
    extra = params.get("extra")
    for name in (*params, *(extra if isinstance(extra, Mapping) else ())):
        if _SECRET.search(name):
            raise InputError(f"leave out {name!r}: {_KEY_ADVICE}")
    settings = checked(params, ModelSettings, required=("model", "url"))
    _check_url(settings.url)
    if (settings.prompt_price is None) != (settings.reply_price is None):
        raise InputError("give both prompt_price and reply_price, each for a million tokens")
    if settings.key_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", settings.key_variable):
        raise InputError(
            "key_variable is the name of an environment variable in capitals, not the key itself"
        )
    return settings


def checked(params: Mapping[str, Any], kind: type[S], required: Sequence[str] = ()) -> S:
    names = kind.__struct_fields__
    if unknown := [name for name in params if name not in names]:
        raise InputError(f"there is no parameter {unknown[0]!r}. It takes {', '.join(names)}.")
    if missing := [name for name in required if name not in params]:
        raise InputError(f"it needs {' and '.join(missing)}, as in {_EXAMPLE}")
    try:
        return msgspec.convert(params, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"a parameter is wrong: {error}".replace("`$.", "`")) from None


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InputError("url must be the server's base URL, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"url must hold no login and no query: {_KEY_ADVICE}")
    if parts.path.rstrip("/").endswith("/chat/completions"):
        raise InputError("url is the server's base URL: leave out /chat/completions")


def check_has_prompt(spec: str, params: Mapping[str, Any]) -> None:
    """Refuse an entrant with neither a prompt file nor a template, which is a whole prompt by itself."""
    if not spec.removeprefix(PREFIX) and not params.get("template"):
        raise InputError(
            f"name a prompt file, as in {_EXAMPLE}. `negobus new NAME --language prompt` writes one"
        )


def read_instructions(spec: str, directory: Path = Path()) -> str:
    """The text of the file that `llm:FILE` names, if it names one."""
    if not (name := spec.removeprefix(PREFIX)):
        return ""
    with place(f"the prompt file {(path := directory / expanded(name))}"):
        return read_prompt(path).lstrip()


def read_prompt(path: Path) -> str:
    """The file's text, without spaces at the ends of lines.

    Leading blank lines stay, so that errors name the right line.
    """
    text = "\n".join(map(str.rstrip, read_text(path, only_unicode=True).rstrip().splitlines()))
    check_limit(len(text.lstrip()), MAX_INSTRUCTIONS, "characters")
    if not text:
        raise InputError("it is empty")
    return text
