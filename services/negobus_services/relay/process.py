"""A program's process, with pipes for its input, its output and its errors."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from negobus_schemas.limits import MAX_AGENT_PAYLOAD

if TYPE_CHECKING:
    from negobus_services.processes.sandbox.usage import Usage

MAX_LINE = MAX_AGENT_PAYLOAD - 2048
"""Bytes in a line of a program's output. It leaves room for what the bus adds."""

TAIL_BYTES = 20_000
"""Enough to reach back past the stack that Python prints when it crashes."""
READ_BYTES = 2**16


def write_to_log(text: bytes) -> None:
    """The agent's log is our own standard error."""
    with contextlib.suppress(OSError):  # a full disk is not the agent's fault
        os.write(sys.stderr.fileno(), text)


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Until the event is set, or this long at most. It is then cleared."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    await event.wait()
    timer.cancel()
    event.clear()


class Process:
    """`changed` is set when there are new `lines`, when it has printed, and when it has ended.

    Whoever watches several processes may give them all one event.
    """

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.lines: list[bytes] = []
        self.exit_code: int | None = None
        self.printed = 0
        """The bytes that have gone to the log."""
        self.usage: Usage | None = None
        """Measures it, if it is in a sandbox."""
        self._waiting_bytes = 0
        self._unfinished = self._unlogged = self._tail = b""
        self._loop, self._paused = asyncio.get_running_loop(), False
        self.program: subprocess.Popen[bytes] | None = None
        self._input: asyncio.WriteTransport | None = None
        self._pipes: dict[int, int] = {}
        """Its output and its errors while they are open, by the number that the program knows them by."""

    async def start(
        self, command: Sequence[str], directory: str | None, env: Mapping[str, str], pass_fds: Sequence[int]
    ) -> None:
        options: dict[str, Any] = {"pass_fds": pass_fds} if pass_fds else {}  # Windows can pass none
        async with self._new_pipes() as (input, output, errors):
            self.program = subprocess.Popen(
                command, stdin=input, stdout=output, stderr=errors, cwd=directory, env=env, **options
            )
        threading.Thread(target=self._wait_for_exit, args=[self.program], daemon=True).start()

    @contextlib.asynccontextmanager
    async def _new_pipes(self) -> AsyncIterator[tuple[int, int, int]]:
        """Gives the program's ends of its three pipes, which the caller hands over. Ours are served from now on."""
        (its_input, input), (output, its_output), (errors, its_errors) = os.pipe(), os.pipe(), os.pipe()
        streams = its_input, its_output, its_errors
        try:
            # In root's sandbox the program is another user, who must be able to open /dev/stderr and the like.
            with contextlib.suppress(OSError, AttributeError):
                for stream in streams:
                    os.fchmod(stream, 0o666)
            await self._serve_pipes(input, {1: output, 2: errors})
            yield streams
        except BaseException:
            self.kill()
            raise
        finally:
            for stream in streams:
                os.close(stream)

    async def _serve_pipes(self, input: int, pipes: dict[int, int]) -> None:
        self._pipes = pipes
        for number, pipe in pipes.items():
            os.set_blocking(pipe, False)
            self._loop.add_reader(pipe, self._read, number)
        self._input, _ = await self._loop.connect_write_pipe(asyncio.Protocol, os.fdopen(input, "wb"))

    def write(self, data: bytes) -> None:
        if self._input is not None and not self._input.is_closing():
            self._input.write(data)

    def block_until_output(self, seconds: float) -> None:
        """Wait this long at most for the program to print, without the event loop. It needs POSIX."""
        import select

        if 1 in self._pipes and not self.lines:
            output = select.poll()
            output.register(self._pipes[1], select.POLLIN)
            if output.poll(max(0.0, seconds) * 1000):
                self._read(1)

    def _read_output(self, wanted: bool) -> None:
        if 1 in self._pipes and wanted == self._paused:
            self._paused, output = not wanted, self._pipes[1]
            self._loop.add_reader(output, self._read, 1) if wanted else self._loop.remove_reader(output)

    def take_lines(self) -> list[bytes]:
        lines, self.lines, self._waiting_bytes = self.lines, [], 0
        if self._paused:
            self._read_output(True)
        return lines

    def log(self, text: bytes) -> None:
        """Add to the agent's log. Only whole lines are written, since its other processes write there too."""
        self.printed += len(text)
        self._tail = (self._tail + text[-TAIL_BYTES:])[-TAIL_BYTES:]
        text = self._unlogged + text
        whole = len(text) if len(text) > READ_BYTES else text.rfind(b"\n") + 1
        self._unlogged = text[whole:]
        if whole:
            write_to_log(text[:whole])

    def last_line(self) -> str:
        """The last that the program itself printed."""
        lines = self._tail.decode(errors="replace").partition("Fatal Python error: ")[0].strip().splitlines()
        return lines[-1] if lines else "it printed nothing"

    def send_signal(self, number: int) -> None:
        assert self.program is not None
        with contextlib.suppress(OSError):
            os.kill(self.program.pid, number) if self.usage is None else self.usage.signal_program(number)

    def kill(self) -> None:
        if self.program is not None:
            self.program.kill()
        self._read_rest()
        for number in list(self._pipes):
            self._close_pipe(number)
        if self._input is not None and not self._input.is_closing():
            self._input.abort()
        if self._unlogged:
            self.log(b"\n")
        if self.usage is not None:
            self.usage.close()
            self.usage = None
        self.changed.set()

    def _read(self, number: int) -> None:
        try:
            data = os.read(self._pipes[number], READ_BYTES)
        except BlockingIOError:
            return
        if data:
            self._received(number, data)
        else:
            self._close_pipe(number)

    def _read_rest(self) -> None:
        for number in list(self._pipes):
            self._read(number)

    def _close_pipe(self, number: int) -> None:
        self._loop.remove_reader(pipe := self._pipes.pop(number))
        os.close(pipe)

    def _received(self, number: int, data: bytes) -> None:
        if number == 1:
            *lines, self._unfinished = (self._unfinished + data).split(b"\n")
            if len(self._unfinished) > MAX_LINE:
                lines.append(self._unfinished)
                self._unfinished = b""
            self.lines += lines
            self._waiting_bytes += len(data)
            if self._waiting_bytes > 2 * MAX_LINE:
                self._read_output(False)
        else:
            self.log(data)
        self.changed.set()

    def _wait_for_exit(self, program: "subprocess.Popen[bytes]") -> None:
        """Runs on a thread of its own."""
        code = program.wait()
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._exited, code)

    def _exited(self, code: int) -> None:
        self._read_rest()
        self.exit_code = code
        self.changed.set()
