"""Describes an exception in an agent: what it was, where it was raised, and a hint for common mistakes."""

import re
from bdb import BdbQuit
from contextlib import suppress
from inspect import iscoroutine
from pathlib import Path
from traceback import walk_tb

from negobus.agent.base import Agent
from negobus_schemas.limits import MAX_REASON

END_FAILED = "on_end failed"
"""It is no fault, so this line in the agent's log is all that tells of it."""

_FROM_NEGMAS = {"ufun": "utility", "opponent_ufun": "opponent_utility", "reserved_value": "reservation"}


def explain(error: BaseException) -> str:
    """A fault's reason. It names the file without its folder, so that a run's rows are the same anywhere."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if isinstance(frame.f_locals.get("self"), Agent)
        and frame.f_globals.get("__name__", "").partition(".")[0] not in ("negobus", "negobus_agents")
    ]
    end = "".join(places[-1:]) + hint(error)
    what = "reached a breakpoint" if _left_debugger(error) else f"raised {type(error).__name__}: {error}"
    return what[: MAX_REASON - len(end)] + end


def _left_debugger(error: BaseException) -> bool:
    """Whether the error came from quitting the debugger. From Python 3.14 on, the debugger ends with SystemExit."""
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, BdbQuit) or (isinstance(error, SystemExit) and "pdb" in modules)


def hint(error: BaseException) -> str:
    """A sentence to add after the error, from its full stop on, if the mistake is a common one."""
    reads_input = isinstance(error, EOFError) and "reading a line" in str(error)
    if reads_input or _left_debugger(error):  # input() or breakpoint()
        return (
            ". An agent in a run has no terminal. To debug it, play with --out RUN and then use "
            "`negobus replay RUN ID --seat N`, or seat it in negobus.testing.Sparring"
        )
    if name := _file_beside_code(error):
        return (
            ". That path is relative to the folder in which the run was started. "
            f"For the file beside your code, use Path(__file__).parent / {name!r}"
        )
    if not isinstance(error, AttributeError):
        return ""
    if iscoroutine(error.obj):
        return ". Await the call, in an `async def`"
    if isinstance(error.obj, Agent) and error.name in _FROM_NEGMAS:
        return f". Here it is self.{_FROM_NEGMAS[error.name]}"
    if isinstance(error.obj, Agent) and error.name in Agent.__annotations__:
        return ". It is not set yet in __init__: use it in on_start or later"
    return ""


def _file_beside_code(error: BaseException) -> str | None:
    """A path that the error names, which is missing from the working folder but found beside the code."""
    # Many libraries, such as numpy and onnxruntime, name a missing file only in the error's text.
    names = [getattr(error, "filename", None), *re.findall(r"[\w./-]+\.\w+", str(error)[:MAX_REASON])]
    folders = {Path(frame.f_code.co_filename).parent for frame, _ in walk_tb(error.__traceback__)}
    for name in (str(name) for name in names if isinstance(name, str | Path)):
        with suppress(OSError):
            missing = not name.endswith(".py") and not Path(name).exists()
            if missing and any((folder / name).exists() for folder in folders):
                return name
    return None
