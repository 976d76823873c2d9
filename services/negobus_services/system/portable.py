"""What is particular to POSIX, and what Windows gets in its place. docs/platforms.md lists what users notice.

Other modules use these, unless they are part of something that `require`s POSIX or that only Linux runs.
"""

import contextlib
import faulthandler
import hashlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:  # this and negobus are imported late: they are slow, and the reaper needs neither
    import asyncio

POSIX = hasattr(os, "killpg")

KILLED = -9
"""The exit code of a process that SIGKILL ended. On Windows the launcher gives it to those that it ends itself."""

STACK_SIGNAL: int | None = getattr(signal, "SIGUSR1", None)
"""Makes a Python process of ours write its stack to its log."""

BINARY: int = getattr(os, "O_BINARY", 0)
"""Without this flag of `os.open`, Windows changes the line ends that are written."""

OWN_GROUP: dict[str, Any] = (
    {"start_new_session": True}
    if POSIX
    else {"creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
)
"""Options of `Popen` for a child that Ctrl-C does not reach."""

GATE = ["/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "negobus"] if POSIX else []
"""Put before a command, it holds that back until a line comes on its input. If the input closes first, it exits."""

_T = TypeVar("_T")


def require(what: str) -> None:
    if not POSIX:
        from negobus.errors import InputError

        raise InputError(f"{what} needs Linux or macOS. On Windows, run it in WSL.")


def new_event_loop() -> "asyncio.AbstractEventLoop":
    """Windows's default loop cannot watch a socket, as the MQTT client needs. This one cannot watch a pipe there."""
    import asyncio

    return asyncio.new_event_loop() if POSIX else asyncio.SelectorEventLoop()


def run(work: Coroutine[Any, Any, _T]) -> _T:
    """As `asyncio.run`, on a loop that suits this system."""
    import asyncio

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(work)


def cores() -> int:
    """How many cores this process may use. On a cluster's node, a job is often given only a few of them."""
    count = os.cpu_count() or 1
    return min(count, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else count


def favour_throughput(pid: int) -> None:
    """Tell Linux that the process need not interrupt others when it wakes. Its messages then come in larger batches."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # it has ended already, or the system forbids this
            os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))


def on_terminate(loop: "asyncio.AbstractEventLoop", callback: Callable[[], object]) -> None:
    """Call `callback` at SIGTERM. On Windows this does nothing, since a process is ended there without notice."""
    if POSIX:
        loop.add_signal_handler(signal.SIGTERM, callback)


def show_stack_on_signal() -> None:
    if STACK_SIGNAL is not None:
        faulthandler.register(STACK_SIGNAL, all_threads=False)


def kill_group(leader: int) -> None:
    """On Windows this kills only the leader, so the caller must find its descendants."""
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL) if POSIX else os.kill(leader, signal.SIGTERM)


def become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process. Windows cannot, so there it waits for the command and exits as that does."""
    if POSIX:
        os.execvpe(command[0], list(command), environment)
    sys.exit(subprocess.call(command, env=environment))


def passing(server: socket.socket) -> dict[str, Any]:
    """Options of `Popen` that give the child this socket, under the same number."""
    if POSIX:
        return {"pass_fds": [server.fileno()]}
    server.set_inheritable(True)
    return {"close_fds": False}


def on_input(descriptor: int, callback: Callable[[], object]) -> None:
    """Call `callback` on another thread once a pipe or terminal has input or has closed. The input is dropped."""

    def read() -> None:
        with contextlib.suppress(OSError):
            os.read(descriptor, 1024)
        callback()

    threading.Thread(target=read, daemon=True).start()


def take_standard_input() -> int:
    """Move standard input to a new descriptor. Windows can load no library while a thread reads descriptor 0."""
    taken = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return taken


def open_to_lock(folder: Path) -> int:
    """A descriptor that stands for the folder. Windows cannot open one, so there it is a file of this user's."""
    if POSIX:
        return os.open(folder, os.O_RDONLY)
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:32]
    return os.open(Path(tempfile.gettempdir(), f"negobus-{name}.lock"), os.O_RDWR | os.O_CREAT)


def is_mine(path: Path) -> bool:
    """Whether this user owns it. Windows has no such owner, nor the permissions that go with one."""
    return POSIX and path.stat().st_uid == os.geteuid()


def hand_over_from_root(paths: Sequence[Path], users: Sequence[str]) -> str | None:
    """Under root, give the paths to the first of `users` who can own them, and name that user. Otherwise None."""
    if POSIX and os.geteuid() == 0:
        import pwd

        for user in users:
            with contextlib.suppress(KeyError, OSError):  # a container may have no user but root
                entry = pwd.getpwnam(user)
                for path in paths:
                    os.chown(path, entry.pw_uid, entry.pw_gid)
                return user
    return None


def allow_open_files(wanted: int) -> None:
    """Raise this process's limit on open files, as far as it may."""
    if POSIX:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
