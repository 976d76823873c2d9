"""Who plays: an agent, with an optional label, parameters and working directory."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus_agents.kinds.kind import Kind
from negobus_agents.kinds.registry import kind_of
from negobus_agents.llm import PREFIX

TEMPLATE = "template"
"""The voice that needs no language model."""

_LABEL = re.compile(r"([^=:{]+)=(.+)", re.DOTALL)
_VOICED = re.compile(rf"([^{{]+?(?:\{{.*\}}[^{{]*?)??)\+({TEMPLATE}(?:[:{{].*)?|{PREFIX}.*)", re.DOTALL)
"""An agent, any parameters, a plus and a voice."""


class Entrant(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`agent` is an AGENT as on the command line, such as a built-in name or FILE.py:Class.

    `voice` words its moves: template, template:FILE or llm:PROMPT_FILE{parameters}.
    """

    agent: str
    label: str | None = None
    params: dict[str, Any] = {}
    directory: str | None = None
    voice: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Entrant":
        """Read [LABEL=]AGENT[{JSON parameters}][+VOICE], as in `soft=boulware{"e": 0.5}`."""
        label, agent = match.groups() if (match := _LABEL.fullmatch(text)) else (None, text)
        agent, voice = match.groups() if (match := _VOICED.fullmatch(agent)) else (agent, None)
        agent, brace, rest = agent.partition("{")
        try:
            params = msgspec.json.decode(brace + rest or "{}", type=dict[str, Any])
        except msgspec.DecodeError as error:
            kind = kind_of(agent.strip())
            if kind.is_program:  # the braces belong to the command
                return cls(agent + brace + rest, label, voice=voice)
            # The parameters of a language model, or of a voice after a plus, may hold a key by mistake.
            shown = f"{agent}{{...}}" if kind.asks_language_model or "+" in text else text
            raise InputError(
                f"the parameters in {shown!r} must be a JSON object, as in 'boulware{{\"e\": 0.5}}': {error}"
            ) from None
        return cls(agent.strip(), label, params, voice=voice)

    @property
    def name(self) -> str:
        """What results call it: the label, else the agent and its voice, without parameters."""
        return self.label or self.agent + (f"+{self.voice.partition('{')[0]}" if self.voice else "")

    @property
    def title(self) -> str:
        """A name that is unique in a run: the label, else the agent with its parameters and voice."""
        if self.label:
            return self.label
        params = msgspec.json.encode(self.params, order="sorted").decode() if self.params else ""
        return self.agent + params + (f"+{self.voice}" if self.voice else "")

    @property
    def typed(self) -> str:
        """The entrant as it is written on the command line, which `parse` reads back."""
        return (f"{self.label}=" if self.label else "") + msgspec.structs.replace(self, label=None).title

    @property
    def described(self) -> str:
        """The entrant as it is typed, with its folder: for a message that must tell two similar entrants apart."""
        return self.typed + (f" in {self.directory}" if self.directory else "")

    @property
    def kind(self) -> Kind:
        return kind_of(self.agent).given(self.params)

    @property
    def folder(self) -> Path:
        """Where its processes run, and what its paths are relative to."""
        return Path(self.directory or ".")

    def check(self) -> None:
        """Refuse one that cannot play, without running any of its code."""
        if not self.folder.is_dir():
            raise InputError(f"there is no folder {self.directory} for {self.title} to run in")
        self.kind.check(self.agent, self.params, self.folder)

    @property
    def speaker(self) -> "Entrant":
        """Whoever words its moves: its voice, which works in the same folder, or else itself."""
        if self.voice is None:
            return self
        return msgspec.structs.replace(Entrant.parse(self.voice), directory=self.directory)

    @property
    def needs_language_model(self) -> bool:
        """Whether a language model plays it, or is its voice."""
        return self.kind.asks_language_model or self.speaker.kind.asks_language_model

    @property
    def uses_language(self) -> bool:
        """Whether the run has to supply its replies or its words."""
        return self.kind.asks_language_model or self.voice is not None

    @property
    def remote(self) -> str | None:
        """The name under which it connects by itself, if it does."""
        return self.kind.remote_name(self.agent)


def broker_names(entrants: Sequence[Entrant]) -> list[str]:
    """Each entrant's name on the broker, made from its own. Its processes add their numbers, as in `boulware.1`.

    They are readable, for whoever looks at the topics. That gives nothing away, as no agent is sent another's.
    """
    taken = {entrant.remote for entrant in entrants}
    names = []
    for entrant in entrants:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", entrant.name)[-40:].strip("-") or "agent"
        name = next(n for n in (stem, *(f"{stem}-{i + 2}" for i in range(len(entrants)))) if n not in taken)
        taken.add(name)
        names.append(entrant.remote or name)
    return names
