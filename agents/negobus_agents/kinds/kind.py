"""What every kind of entrant can do, and the properties by which the rest of negobus tells kinds apart."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from negobus.agent.base import Agent
from negobus_agents.versions import version_of


class Forgetting(Enum):
    """How a run makes sure that an agent keeps nothing from one negotiation to the next."""

    NOTHING_TO_DO = auto()
    RELAY = auto()
    """A relay holds the agent's connection, and gives each negotiation a new process."""
    RESTART = auto()
    """The process holds its own connection, so the run starts it again after each negotiation."""
    IMPOSSIBLE = auto()


class Files(Enum):
    """How a run finds the files that decide an agent's play, so that it notices when one changes."""

    NONE = auto()
    REPORTED = auto()
    """Its Python process reports each file that it reads."""
    COMMAND = auto()
    """From its command line, and from what its processes open."""
    CLASS_PATH = auto()
    """Among the Java classes in GENIUS_JAR."""


class Kind:
    """Checks, versions and starts the entrants of one kind. The defaults suit a user's Python class.

    One object serves them all, so each method is given `spec`: the AGENT as it was typed, with its prefix and
    without its label, parameters or voice. A kind that plays in Python overrides `load`. For one that plays as
    another program, derive from `Program`.
    """

    usage = ""
    """How it is typed, for a message that lists the choices."""

    has_process = True
    """The run starts a process for it."""
    loads_here = True
    """`load` gives its class, so it can play in the caller's process too."""
    is_program = False
    """It is another program, which speaks the protocol itself. Braces in its spec need not be parameters."""
    speaks_lines = False
    """It reads and writes JSON lines, and a relay of ours connects it to the broker."""
    needs_negmas = False
    """Its process imports NegMAS, which is slow. A run with several of them imports it once for all."""
    needs_folder = True
    """It may name files, so a run records the folder that they are relative to."""
    forgetting = Forgetting.RELAY
    files = Files.REPORTED

    is_person = False
    """Somebody plays it at a URL that the command serves. They need time and a briefing, and may read the terminal."""
    has_page = False
    """That URL is a web page. Otherwise it answers a program in JSON."""
    is_team = False
    """It was handed in to a contest, so it is confined and marked, and can forfeit."""
    is_built_in = False
    """It ships with negobus, so the user cannot edit it, and its constructor is safe to call anywhere."""
    is_named = False
    """Its spec is a plain name that gives away no path or command, so a public page may show it."""
    is_stored = True
    """Its spec is enough to find it again, for a replay or to reproduce the run."""
    thinks_elsewhere = False
    """It takes its time outside the run's processes, so more cores do not make it faster."""
    asks_language_model = False
    """The run asks a language model for each of its moves."""
    parameters_choose_class = False
    """Other parameters need another `load`, which refuses wrong ones itself."""

    def given(self, params: Mapping[str, Any]) -> "Kind":
        """The kind of an entrant with these parameters. It is another only where they name code, as `boa`'s do."""
        return self

    def check(self, spec: str, params: Mapping[str, Any], directory: Path) -> None:
        """Raise `InputError` if it cannot play. This runs in the command, before anything is started or stored."""

    def load(self, spec: str) -> type[Agent]:
        """If it `loads_here`, its class. A run calls this in the agent's own process, in the entrant's folder."""
        raise NotImplementedError

    def version(self, agent: type[Agent]) -> str:
        """The version of a class that `load` gave. A run records it, and refuses to resume with another."""
        return version_of(agent)

    def words(self, spec: str) -> list[str]:
        """If it `is_program`, its command line."""
        return []

    def command(self, spec: str, directory: Path) -> list[str]:
        """The same words, in the form that starts the program from any folder."""
        return []

    def public_name(self, spec: str) -> str | None:
        """What a public page may call it: its plain name or its class's, and no part of a path or a command."""
        if self.is_named:
            return spec
        found = re.fullmatch(r".+:(\w+)", spec)
        return found[1] if found and not (self.is_program or self.asks_language_model) else None

    def remote_name(self, spec: str) -> str | None:
        """The name under which it connects to the broker by itself, if it does."""
        return None
