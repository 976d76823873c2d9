"""Reads and checks what an entrant asks of language models: a prompt to play by, or a voice."""

import msgspec

from negobus.errors import InputError, place
from negobus.files import expanded
from negobus_agents.llm.settings import (
    ModelSettings,
    check_has_prompt,
    model_settings,
    read_instructions,
)
from negobus_agents.llm.voices import ModelVoice, Template
from negobus_agents.versions import prompt_version
from negobus_services.language.key import Key
from negobus_services.runs.entrants import TEMPLATE, Entrant
from negobus_services.runs.usage import Usage
from negobus_services.system import extras

Voice = Template | ModelVoice


def check(entrant: Entrant) -> None:
    """Check the entrant's prompt and voice. Call it before a run is stored: a mistaken parameter may hold a key."""
    if entrant.kind.asks_language_model:
        if entrant.voice is not None:
            raise InputError(f"{entrant.agent} words its own moves: leave its voice out")
        _read_model(entrant)
    added_version(entrant, voice_of(entrant))  # which reads its template


def voice_of(entrant: Entrant) -> Voice | None:
    if entrant.voice is None:
        return None
    voice = entrant.speaker
    if voice.kind.asks_language_model and voice.voice is None:
        if "template" in voice.params:
            raise InputError(
                f"the voice of {entrant.agent} takes no template, which is for a model that plays"
            )
        return ModelVoice(*_read_model(voice))
    kind, colon, file = voice.agent.partition(":")
    if kind != TEMPLATE or voice.params or voice.voice or (colon and not file):
        raise InputError(
            f"the voice of {entrant.agent} must be one of template, template:FILE and llm:FILE{{...}}"
        )
    return Template.read(voice.folder / expanded(file)) if file else Template()


def model_of(entrant: Entrant, voice: Voice | None) -> ModelSettings | None:
    """The language model that plays the entrant, or that is its voice."""
    if entrant.kind.asks_language_model:
        return model_settings(entrant.params)
    return voice.settings if isinstance(voice, ModelVoice) else None


def cost_of(entrant: Entrant, usage: Usage) -> float | None:
    """What those tokens cost, if the entrant or its voice names the prices. No file is read."""
    speaker = entrant.speaker
    if not speaker.kind.asks_language_model:
        return None
    return model_settings(speaker.params).cost(usage.prompt_tokens, usage.reply_tokens)


def added_version(entrant: Entrant, voice: Voice | None) -> str:
    """What its voice or its template adds to the version of the entrant's agent."""
    if voice is not None:
        text = voice.instructions if isinstance(voice, ModelVoice) else msgspec.json.encode(voice).decode()
        return f" voiced by {prompt_version(text)}"
    if entrant.kind.asks_language_model and (name := model_settings(entrant.params).template):
        from negobus_agents.llm.template import read_template  # Jinja is slow to import

        return f" with the template {prompt_version(read_template(name, entrant.folder).text)}"
    return ""


def _read_model(entrant: Entrant) -> tuple[str, ModelSettings]:
    check_has_prompt(entrant.agent, entrant.params)
    instructions = read_instructions(entrant.agent, entrant.folder)
    with place(entrant.agent):
        settings = model_settings(entrant.params)
        Key(settings.url, settings.key_variable)
    extras.require("llm", entrant.agent)
    return instructions, settings
