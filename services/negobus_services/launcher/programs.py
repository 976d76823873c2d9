"""`exec:COMMAND`: any program as an agent, with its connection settings in the environment."""

import os
import shlex
import shutil
from pathlib import Path

from negobus.errors import InputError
from negobus_services.entrants import Entrant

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
        problem = "is not executable" if program.is_file() else "was not found"
        raise InputError(
            f"the program {words[0]!r} of {entrant.agent!r} {problem}. The command runs without a shell: "
            'name the interpreter, as in "exec:node agent.js", or use "exec:sh -c \'...\'".'
        )
    return [str(program), *words[1:]]
