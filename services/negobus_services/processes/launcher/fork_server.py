"""Imports what a run's processes need, and then forks one for each socket that arrives on standard input.

`forks.py` is the other end. A fork writes its process id to its socket, and reads from it what to become.
"""

import contextlib
import gc
import json
import os
import runpy
import socket
import sys
from collections.abc import Iterable
from importlib import import_module

import setproctitle

PRELOADED = (
    "concurrent.futures.thread",
    "encodings.idna",
    "numpy.random",
    "negobus.transport.link",
    "negobus_services.processes.launcher.hosting",
    "negobus_services.processes.launcher.jobs",
    "negobus_services.processes.launcher.logs",
    "negobus_services.referee.service",
    "negobus_services.relay.service",
)
"""None of them may start a thread, which a fork would lack."""
BRIDGE = "negobus_agents.negmas_bridge.agent"
"""It is imported too if a byte arrives with no socket."""


def _preload(modules: Iterable[str]) -> None:
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()  # a collection writes to every object that it looks at, and the fork then needs its own copy
        gc.enable()


def _serve() -> socket.socket:
    """Returns only in a fork, with that fork's socket."""
    with socket.socket(fileno=os.dup(0)) as command:
        while (request := socket.recv_fds(command, 1, 1))[0]:
            if not (descriptors := request[1]):
                with contextlib.suppress(Exception):  # a fork that needs it will report why it fails
                    _preload([BRIDGE])
                continue
            if not (parent := os.fork()):
                if os.fork():
                    os._exit(0)  # which leaves the second fork for the command to adopt
                return socket.socket(fileno=descriptors[0])
            os.close(descriptors[0])
            os.waitpid(parent, 0)
            command.send(b".")
    sys.exit()


def _become(link: socket.socket) -> str:
    """Take the state that a fresh process would have. Gives the module to run."""
    os.setsid()
    link.send(b"%d" % os.getpid())
    with link, link.makefile("rb") as orders:
        order = orders.readline()
    if not order.endswith(b"\n"):  # the command ended before its reaper knew of this process
        sys.exit()
    name, sys.argv, log, directory, env = json.loads(order)
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    for standard, path, mode in ((0, os.devnull, os.O_RDONLY), (1, log, appending), (2, log, appending)):
        os.dup2(opened := os.open(path, mode, 0o666), standard)
        os.close(opened)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(env, PWD=directory)
    sys.modules["numpy.random"].seed()  # Python renews only its own generator in a fork
    setproctitle.setproctitle(f"negobus {name}")  # or `ps` would show all forks alike
    return str(sys.argv[0])


def _prepare_titles() -> None:
    """setproctitle finds the command line at its first call, which must come before a fork changes its variables."""
    os.environ["SPT_NOENV"] = "1"  # leave /proc/PID/environ whole: the reaper finds our processes by it
    setproctitle.setproctitle("negobus fork_server")


if __name__ == "__main__":
    _prepare_titles()
    _preload(PRELOADED)
    runpy.run_module(_become(_serve()), run_name="__main__", alter_sys=True)
