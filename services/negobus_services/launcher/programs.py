"""`exec:COMMAND`: any program as an agent, with its connection settings in the environment."""

import os
import shlex
import shutil
from pathlib import Path

from negobus.errors import InputError
from negobus_services.runs.entrants import Entrant

PREFIX = "exec:"


def command_of(entrant: Entrant) -> list[str] | None:
    """The words of an `exec:` entrant's command, split as a shell would, and None for any other entrant."""
    if not entrant.agent.startswith(PREFIX):
        return None
    try:
        words = shlex.split(entrant.agent.removeprefix(PREFIX))
    except ValueError as error:
        raise InputError(f"cannot read the command in {entrant.agent!r}: {error}") from None
    if not words:
        raise InputError('exec: needs a command, as in "exec:node agent.js"')
    program = Path(words[0]).expanduser()
    if os.sep in words[0]:
        program = Path(entrant.directory or ".", program).absolute()
    if shutil.which(program) is None:
        interpreter = 'name its interpreter, as in "exec:node agent.js"'
        if "{" in words[0]:
            problem = """was not found. Parameters are JSON, so use single quotes: 'exec:./agent{"e": 0.5}'"""
        elif program.is_file() and os.sep in words[0]:
            problem = f"is not executable: run chmod +x on it, or {interpreter}"
        elif Path(entrant.directory or ".", program).is_file():
            problem = f"is not on the PATH: write ./{words[0]}, or {interpreter}"
        else:
            problem = "was not found. The command runs without a shell: for one, use \"exec:sh -c '...'\""
        raise InputError(f"the program {words[0]!r} of {entrant.agent!r} {problem}")
    return [str(program), *words[1:]]
