"""Runs the `negobus` command in a fork of a process that has imported its libraries already.

Importing them is most of what a short command costs. The command's own modules are still imported afresh, and the
README's examples, and all tests that use `running`, start it as a user does.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path

LIBRARIES = """
aiomqtt charset_normalizer cloudpickle cryptography.x509 dotenv filelock numpy.random psutil rich.console
rich.progress rich.table structlog yaml
negobus.scenarios.collection negobus.scenarios.generators negobus.scenarios.native negobus.scenarios.writing
negobus_agents.loading negobus_services.results.standings negobus_services.running.runner
"""

_thread = threading.local()


def run(arguments, cwd=None):
    """As `subprocess.run` with captured text."""
    server = getattr(_thread, "server", None) or _start_server()
    _thread.server = None  # one that a timeout interrupts is not used again
    with tempfile.TemporaryDirectory() as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        request = [arguments, str(Path(cwd or ".").absolute()), dict(os.environ), str(out), str(err)]
        print(json.dumps(request), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        _thread.server = server
        return subprocess.CompletedProcess(arguments, code, out.read_text(), err.read_text())


def _start_server():
    command = [sys.executable, "-P", __file__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.__exit__, None, None, None)
    atexit.register(server.kill)
    return server


def _become_command(arguments, cwd, environment, out, err):
    for descriptor, path in enumerate([os.devnull, out, err]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["negobus", *arguments]
    import_module("negobus_services.cli").main()
    sys.exit()


def _run_a_command_of_typers():
    """It imports its converters, which take as long as numpy, only when it first meets an option."""

    def command(path: Path | None = None): ...

    app = import_module("typer").Typer()
    app.command()(command)
    app(["--path", "."], standalone_mode=False)


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in LIBRARIES.split():
        import_module(name)
    _run_a_command_of_typers()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
