"""Who plays: an agent, with an optional label, parameters and working directory."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from negobus.errors import InputError

_LABEL = re.compile(r"([^=:{]+)=(.+)", re.DOTALL)


class Entrant(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`agent` is a built-in name, human, FILE.py:Class, module:Class, exec:COMMAND, stdio:COMMAND or remote:NAME."""

    agent: str
    label: str | None = None
    params: dict[str, Any] = {}
    directory: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Entrant":
        """From [LABEL=]AGENT[{JSON parameters}], as in `soft=boulware{"e": 0.5}`."""
        label, agent = match.groups() if (match := _LABEL.fullmatch(text)) else (None, text)
        agent, brace, rest = agent.partition("{")
        try:
            params = msgspec.json.decode(brace + rest or "{}", type=dict[str, Any])
        except msgspec.DecodeError as error:
            if agent.startswith(("exec:", "stdio:")):  # the braces belong to the command
                return cls(agent + brace + rest, label)
            raise InputError(
                f"the parameters in {text!r} must be a JSON object, as in 'boulware{{\"e\": 0.5}}': {error}"
            ) from None
        return cls(agent.strip(), label, params)

    @property
    def name(self) -> str:
        """What results call it: the label, else the agent as typed."""
        return self.label or self.agent

    @property
    def title(self) -> str:
        """A name that is unique in a run: the label, else the agent with its parameters."""
        if self.label or not self.params:
            return self.name
        return self.agent + msgspec.json.encode(self.params, order="sorted").decode()

    @property
    def typed(self) -> str:
        """As it is written on the command line, which `parse` reads back."""
        return (f"{self.label}=" if self.label else "") + msgspec.structs.replace(self, label=None).title

    @property
    def described(self) -> str:
        """All that it is, for a message."""
        return self.typed + (f" in {self.directory}" if self.directory else "")

    @property
    def human(self) -> bool:
        return self.agent == "human"

    @property
    def remote(self) -> str | None:
        """The name under which it connects by itself, if it does."""
        return self.agent.removeprefix("remote:") if self.agent.startswith("remote:") else None
