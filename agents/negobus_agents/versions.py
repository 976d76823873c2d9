"""The version in an agent's hello. A run records it, and refuses to resume with another.

Our own agents declare theirs, so that tidying their code does not stop stored runs from resuming. A user's
agent gets a digest of its code.
"""

import hashlib
import json
import lzma
import re
from itertools import takewhile
from pathlib import Path

import negobus
from negobus.agent.base import Agent
from negobus_agents.catalog import BUILT_IN
from negobus_agents.fingerprints import fingerprint

REVISIONS: dict[str, int] = {"asker": 2, "ava-paper": 2, "llm": 2, "negmas": 2}
"""By name, for those past revision 1. Raise an agent's revision with any change that alters its play.
"llm" stands for every prompt, and "negmas" for the bridge."""

_HERE = Path(__file__).parent
WEIGHTS = {
    "closer": (_HERE / "closer/judge.npz",),
    "scout": (_HERE / "scout/judge.npz", Path(negobus.__file__).parent / "preferences/opponent/learned.npz"),
}
"""Files that decide an agent's play. Their digest is part of its version."""

_OURS = {f"negobus_agents.{place}": name for name, place in BUILT_IN.items()}

_DIGESTS_IN_0_1 = {
    "bed3e3831e88f11d": ("boulware 1", "linear 1", "conceder 1"),
    "bf73d3b5d49ca319": ("hardliner 1", "random 1"),
    "ef003a64366b98e5": ("tit-for-tat 1", "micro 1"),
    "1a34a6601ca498aa": ("nash-seeker 1", "rv-fitter 1"),
    "b1f677f50a2b7f4c": ("renting 1",),
    "43656660dc6d1884": ("closer 1+ef39d42f",),
    "8ad7893aa95a808d": ("ava 1",),
    "8a3f60e332bea562": ("ava-paper 1",),
}
"""Release 0.1.0 stored digests of our source files. These are the versions that play the same."""
_SOURCES_IN_0_1 = _HERE / "sources_0_1.json.xz"
"""A list of the texts that have those digests. They are never run: a subclass's digest cannot be found without them."""
_IN_0_1 = re.compile(r" \(([0-9a-f]{16}) in 0\.1\)")


def version_of(agent: type[Agent]) -> str:
    """An agent's version: such as "ava 1", or a digest, or "DIGEST on ava 1" for a user's subclass of one of ours."""
    classes = [cls for cls in getattr(agent, "negotiator_class", agent).__mro__ if cls not in Agent.__mro__]
    names = [_OURS.get(f"{cls.__module__}:{cls.__qualname__}") for cls in classes]
    name = next(filter(None, names), None)
    if hasattr(agent, "negotiator_class"):
        return f"{fingerprint(classes)} on negmas {REVISIONS['negmas']}"
    if name is None:
        return fingerprint(classes)
    version = f"{name} {REVISIONS.get(name, 1)}"
    if name in WEIGHTS:
        version += "+" + hashlib.sha256(b"".join(file.read_bytes() for file in WEIGHTS[name])).hexdigest()[:8]
    users = [cls for cls in classes if not cls.__module__.startswith("negobus_agents.")]
    if not users:
        return version
    earlier = _digest_in_0_1(classes, users, version)
    return f"{fingerprint(users)} on {version}" + (f" ({earlier} in 0.1)" if earlier else "")


def prompt_version(text: str) -> str:
    """The version of a prompt file or a voice. Raise the revision of "llm" with any change to what a model is told."""
    return f"llm {REVISIONS.get('llm', 1)}+{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def plays_the_same(stored: str, version: str) -> bool:
    """Whether an agent of `version` may go on with a run that recorded `stored`."""
    if stored in _DIGESTS_IN_0_1:
        return version in (stored, *_DIGESTS_IN_0_1[stored])
    earlier = _IN_0_1.search(version)
    return _IN_0_1.sub("", stored) == _IN_0_1.sub("", version) or bool(earlier and earlier[1] == stored)


def _digest_in_0_1(classes: list[type], users: list[type], base_version: str) -> str | None:
    """What release 0.1.0 stored for a subclass of ours: one digest of the user's files and of ours as they were.

    None if that release had no base class that plays the same.
    """
    base = next((digest for digest, versions in _DIGESTS_IN_0_1.items() if base_version in versions), None)
    if base is None:
        return None
    sources = (text.encode() for text in json.loads(lzma.decompress(_SOURCES_IN_0_1.read_bytes())))
    ours = next(source for source in sources if hashlib.sha256(source).hexdigest().startswith(base))
    before = len(list(takewhile(users.__contains__, classes)))
    return fingerprint([*users[:before], ours, *users[before:]])
