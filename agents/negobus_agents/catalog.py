"""The built-in agents by name, and where any Python agent's class lives. Nothing is imported to find out."""

import difflib
import re
from pathlib import Path

from negobus.errors import InputError
from negobus_agents.negmas_bridge import loading

BUILT_IN = {
    "boulware": "baselines.time_dependent:Boulware",
    "linear": "baselines.time_dependent:Linear",
    "conceder": "baselines.time_dependent:Conceder",
    "hardliner": "baselines.simple:Hardliner",
    "random": "baselines.simple:Random",
    "tit-for-tat": "baselines.reciprocal:TitForTat",
    "micro": "baselines.reciprocal:Micro",
    "nash-seeker": "baselines.informed:NashSeeker",
    "rv-fitter": "baselines.informed:ReservationFitter",
    "renting": "renting.agent:Renting",
    "closer": "closer.agent:Closer",
    "ava": "ava.agent:Ava",
    "ava-paper": "ava.paper:AvaPaper",
}

_CLASS = re.compile(r"^class (\w+)\(", re.MULTILINE)


def locate(spec: str, directory: Path = Path()) -> tuple[str, str]:
    """The module or file, and the class's name in it."""
    if spec.startswith(loading.PREFIX):
        return loading.split(spec)
    source, _, name = (f"negobus_agents.{BUILT_IN[spec]}" if spec in BUILT_IN else spec).rpartition(":")
    if spec.endswith(".py"):
        code = _file(spec, spec, directory).read_text("utf-8-sig", "replace")
        classes = _CLASS.findall(code)[:5] or ["MyAgent"]
        raise InputError(f"name the class too, as in {' or '.join(f'{spec}:{name}' for name in classes)}")
    if not source or not name.isidentifier():
        close = difflib.get_close_matches(spec.lower(), BUILT_IN, 1)
        raise InputError(
            f"unknown agent {spec!r}. {f'Did you mean {close[0]}? ' if close else ''}"
            f"Use one of {', '.join(BUILT_IN)}, or FILE.py:Class, module:Class, exec:COMMAND, "
            "negmas:module.Class or remote:NAME."
        )
    if source.endswith(".py"):
        _file(source, spec, directory)
    return source, name


def _file(source: str, spec: str, directory: Path) -> Path:
    path = directory / Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file {directory / source}: check the path in {spec}")
    return path
