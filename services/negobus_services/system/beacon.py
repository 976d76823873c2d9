"""How `watch` and `monitor` find the runs that this user is playing on this machine.

A run keeps a locked file that says where its broker is. The lock goes with the process, however that ends.
"""

import contextlib
import fcntl
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct


class Beacon(Struct, frozen=True):
    """It holds no secret. `names` gives the entrant's name for each agent's connection, less its replica."""

    folder: str
    broker: str
    topic_root: str
    username: str | None
    names: dict[str, str]
    format: int = 1


@contextlib.contextmanager
def lit(beacon: Beacon) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(
            OSError, RuntimeError
        ):  # with no home to write in, the run is just not found
            _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            find()  # which clears away those of killed runs
            draft = _folder() / f"{time.time_ns()}-{os.getpid()}.draft"
            file = stack.enter_context(draft.open("wb", buffering=0))
            stack.callback(draft.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(msgspec.json.encode(beacon))
            stack.callback(draft.replace(draft.with_suffix(".json")).unlink, missing_ok=True)
        yield


def find(run: Path | None = None) -> list[Beacon]:
    """The live runs, or just the one that writes to `run`. The newest comes first."""
    found = []
    for path in sorted(_folder().glob("*.json"), reverse=True):
        with contextlib.suppress(OSError, msgspec.DecodeError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.append(msgspec.json.decode(file.read(), type=Beacon))
            else:
                path.unlink()
    return [beacon for beacon in found if run is None or beacon.folder == str(run.resolve())]


def _folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "negobus", f"live-{socket.gethostname()}")
