"""Describes an exception in an agent: what it was, where it was raised, and a hint for common mistakes."""

from inspect import iscoroutine
from pathlib import Path
from traceback import walk_tb

from negobus.agent.base import Agent
from negobus_schemas.limits import MAX_REASON

_FROM_NEGMAS = {"ufun": "utility", "opponent_ufun": "opponent_utility", "reserved_value": "reservation"}


def explain(error: BaseException) -> str:
    """A fault's reason. It names the file without its folder, so that a run's rows are the same anywhere."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if isinstance(frame.f_locals.get("self"), Agent)
        and frame.f_globals.get("__name__", "").partition(".")[0] not in ("negobus", "negobus_agents")
    ]
    end = "".join(places[-1:]) + _hint(error)
    return f"raised {type(error).__name__}: {error}"[: MAX_REASON - len(end)] + end


def _hint(error: BaseException) -> str:
    if not isinstance(error, AttributeError):
        return ""
    if iscoroutine(error.obj):
        return ". Await the call, in an `async def`"
    if isinstance(error.obj, Agent) and error.name in _FROM_NEGMAS:
        return f". Here it is self.{_FROM_NEGMAS[error.name]}"
    if isinstance(error.obj, Agent) and error.name in Agent.__annotations__:
        return ". It is not set yet in __init__: use it in on_start or later"
    return ""
