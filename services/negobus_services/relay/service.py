"""The relay: holds the connection to the broker for one program, and carries its messages both ways."""

import asyncio
import contextlib
import math
import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Raw

from negobus.agent.private import OwnProfile, agent_bus
from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus.transport.payloads import Connected
from negobus_schemas.presence import Hello
from negobus_schemas.seat import Rejected
from negobus_schemas.topics import Peer
from negobus_services.relay.process import MAX_LINE, Process, wait, write_to_log
from negobus_services.relay.router import Header, Router, read_header
from negobus_services.relay.threads import ThreadedProcess
from negobus_services.system import portable
from negobus_services.system.tasks import until_one_ends

TICK = 0.2
IDLE_TICK = 1.0
"""With no negotiation open."""
GATHER_SECONDS = 0.02
"""In a busy relay, an answer waits this long at most for others to share its packet."""
BUSY = 8
"""Negotiations that must be open for that."""
CONNECT_SECONDS = 5.0
UNREADABLE = (ValueError, RecursionError)


class Exited(Exception):
    """The program has ended by itself. The code is negative for a signal."""

    def __init__(self, code: int) -> None:
        self.code = code


class Relay:
    """Runs `command` until it exits. Given the program's `own` profile, it takes private seats."""

    def __init__(self, command: Sequence[str] = (), own: OwnProfile | None = None) -> None:
        self._command, self._own, self._router = command, own, Router()
        self._process: Process | None = None
        self._changed = asyncio.Event()

    async def run(self, connection: Connection, name: str, connect_seconds: float = CONNECT_SECONDS) -> None:
        """When the program ends, this process ends in the same way, so that a run blames what it should."""
        try:
            hello = await self.start()
            predictors = {"predictor": Raw} if hello.predictor else {}
            hears = {"referee": Raw} | predictors
            self._bus = agent_bus(connection, name, hears, hello, self._own, connect_seconds)
            async with self._bus:
                await until_one_ends(self._read_bus(), self._read_program())
        except Exited as exited:
            if exited.code < 0:
                with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
                    signal.signal(-exited.code, signal.SIG_DFL)
                signal.raise_signal(-exited.code)
            sys.exit(exited.code)
        finally:
            self.stop()

    async def start(self) -> Hello:
        """Start the program, and wait for its hello."""
        # Python would otherwise keep what a program prints into a pipe until it has several kB.
        environment = dict(os.environ, PYTHONUNBUFFERED="1")
        self._process = await start_process(self._command, None, environment)
        self._process.changed = self._changed
        return await self._read_hello(self._process)

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process = None

    def _check(self, process: Process) -> None:
        """Raises if the program cannot go on."""
        if process.exit_code is not None:
            raise Exited(process.exit_code)

    async def _read_hello(self, process: Process) -> Hello:
        while True:
            for header, line in messages_from(process):
                return self._first_message(header, line)
            self._check(process)
            await wait(process.changed, TICK)

    def _first_message(self, header: Header, line: bytes) -> Hello:
        try:
            return msgspec.json.decode(line, type=Hello)
        except UNREADABLE as error:
            example = '{"type": "hello", "protocol": 1}'
            raise InputError(f"a stdio: agent must first print a hello, such as {example}: {error}") from None

    async def _read_bus(self) -> None:
        while True:
            batch = await self._bus.receive()
            self._router.now = time.monotonic()
            for sender, messages in batch:
                for message in messages:
                    self._from_bus(sender, message)
            self._tell_program()
            self._changed.set()

    def _from_bus(self, sender: Peer, message: Any) -> None:
        if type(message) is not Raw:
            if sender.role == "predictor" or isinstance(message, Connected):
                self._router.use_predictor(next(iter(self._bus.present("predictor")), None))
            return
        try:
            header = read_header(message, "turn")
        except UNREADABLE:
            return
        if sender.role == "predictor":
            self._router.from_predictor(header, message)
        else:
            self._from_referee(sender, header, message)

    def _from_referee(self, referee: Peer, header: Header, message: Raw) -> None:
        if header.type == "rejected":
            # A repeated answer is often rejected, and the relay sent that one. Only a mistake is worth a line.
            reason = msgspec.json.decode(message, type=Rejected).reason
            if reason.startswith("unreadable"):
                write_to_log(f"the referee rejected an {reason}\n".encode())
        self._router.from_referee(referee, header, message)

    async def _read_program(self) -> None:
        router, send_at = self._router, math.inf
        while True:
            router.now = time.monotonic()
            self._hear()
            self._changed.clear()  # all that has happened has been heard
            send_at = min(send_at, router.now + GATHER_SECONDS) if router.sends else math.inf
            if router.now < send_at < math.inf and self._expects_more():
                await wait(self._changed, send_at - router.now)
                continue
            has_sends, send_at = bool(router.sends), math.inf
            self._tell_program()
            self._bus.send_all(router.sends)
            router.sends.clear()
            if has_sends:  # a program that floods must wait for the broker, and not fill our memory
                await self._bus.flush()
            await wait(self._changed, TICK if router.open else IDLE_TICK)

    def _expects_more(self) -> bool:
        """Whether more answers are about to come, which could share a packet with those that are waiting."""
        return len(self._router.open) >= BUSY and self._router.unanswered() > 0

    def _hear(self) -> None:
        """Route what the program has printed. Raises if it cannot go on."""
        assert self._process is not None
        for header, line in messages_from(self._process):
            self._from_program(self._process, header, line)
        self._check(self._process)

    def _from_program(self, process: Process, header: Header, line: bytes) -> None:
        if not self._router.from_program(header, Raw(line)):
            process.log(b"not sent, because no open negotiation has its id: %b\n" % line)

    def _tell_program(self) -> None:
        if self._router.lines:
            self._tell(self._router.lines)
            self._router.lines.clear()

    def _tell(self, lines: list[tuple[str | None, Raw]]) -> None:
        assert self._process is not None
        self._process.write(b"".join([as_line(line) for _, line in lines]))


async def start_process(
    command: Sequence[str],
    directory: str | None,
    environment: Mapping[str, str],
    pass_fds: Sequence[int] = (),
) -> Process:
    process = Process() if portable.POSIX else ThreadedProcess()
    try:
        await process.start(command, directory, environment, pass_fds)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    return process


def as_line(message: Raw) -> bytes:
    """In JSON a line break can only be spacing."""
    return bytes(message).replace(b"\n", b" ") + b"\n"


def messages_from(process: Process) -> Iterator[tuple[Header, bytes]]:
    for line in process.take_lines():
        if (header := _header(process, line)) is not None:
            yield header, line


def _header(process: Process, line: bytes) -> Header | None:
    """None for a line that is no message. That goes to the log, with the reason if it looks like one."""
    problem = f"it is longer than {MAX_LINE:,} bytes"
    if len(line) <= MAX_LINE:
        try:
            return read_header(line)
        except UNREADABLE as error:
            problem = str(error)
    if line.lstrip().startswith((b'{"', b'[{"')):
        line = b"not sent, because it is not one message on one line (%b): %b" % (problem.encode(), line)
    process.log(line + b"\n")
    return None
