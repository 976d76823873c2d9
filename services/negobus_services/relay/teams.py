"""The relay of a contest's team. It keeps the team in its sandbox and to its limits.

A team that cannot go on never stops the run. Its relay stops the program, stays connected, and answers every
negotiation with a fault that begins "forfeit: ", which makes the tournament give up the team's other ones.
"""

import os
import signal
import sys
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus_schemas import PROTOCOL
from negobus_schemas.limits import MAX_REASON
from negobus_schemas.play import Terms
from negobus_schemas.presence import Hello
from negobus_services.processes.sandbox.bubblewrap import MB, Sandbox
from negobus_services.processes.sandbox.usage import memory_passed
from negobus_services.relay.forgetting import ForgettingRelay, Seat
from negobus_services.relay.process import Process, write_to_log
from negobus_services.relay.router import Header
from negobus_services.relay.service import TICK, UNREADABLE
from negobus_services.relay.starter import Starter
from negobus_services.runs.submitted import CANNOT_LOAD, FORFEIT
from negobus_services.system import portable

LOG_MB = 8
LOG_BYTES_A_NEGOTIATION = 20_000
"""Added to the limit for each negotiation, so that a line for each turn is allowed in a run of any size."""

FIRST_MESSAGES = 200
"""Measuring costs as much as several moves, so it is done only now and then, and when a negotiation ends. But it
follows each of a team's first messages, so that even the shortest run notices a limit."""
BRISK_MEASURE_SECONDS = 1.0
"""Between measurements of a process that answers at once. One that keeps us waiting is measured in every tick."""

_KEPT_VARIABLES = ("PYTHONHASHSEED", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Team(Struct, frozen=True, kw_only=True):
    """How to run a team's program. With a `problem` it is not run at all, and forfeits for that reason.

    `libraries` is the folder of its own Python packages. With `is_python`, the command runs `python_team`.
    """

    command: list[str] = []
    directory: str = "/"
    libraries: str | None = None
    sandbox: Sandbox | None = None
    is_python: bool = False
    problem: str | None = None

    def relay_command(self, file: Path) -> list[str]:
        """The command that plays this team. It reads `file`, which is written here."""
        file.write_bytes(msgspec.json.encode(self))
        return [sys.executable, "-Pm", __package__, "--team", str(file)]


class Forfeit(Exception):
    """The text is the reason."""


class LimitPassed(Forfeit):
    """Unlike other failures, this ends the team's contest in whichever negotiation it happens."""


class TeamRelay(ForgettingRelay):
    def __init__(self, team: Team) -> None:
        starter = Starter(team.command, team.directory, _environment(team), team.sandbox, team.is_python)
        super().__init__(starter, portable.STACK_SIGNAL if team.is_python else None)
        self._team = team
        self._forfeit: str | None = None
        self._log_left = LOG_MB * MB
        self._log_a_negotiation = LOG_BYTES_A_NEGOTIATION
        self._messages = 0

    async def start(self) -> Hello:
        """The hello's `version` is the relay's to give: it is empty, or the reason for a forfeit."""
        problem = self._team.problem
        if problem is None:
            try:
                self._hello = msgspec.structs.replace(await super().start(), version="")
                return self._hello
            except Forfeit as forfeit:
                problem = f"{CANNOT_LOAD}{forfeit}"
        self._give_up(problem)
        return Hello(PROTOCOL, version=self._forfeit or "")

    def _check(self, process: Process) -> None:
        self._check_limits(process, TICK / 2 if process.exit_code is None else 0.0)
        if process.exit_code is not None:
            raise Forfeit(self._exit_reason(process, process.exit_code))

    def _first_message(self, header: Header, line: bytes) -> Hello:
        if header.type == "failed":
            self._notice_failure(line)
            raise Forfeit(_reason(line))
        try:
            return super()._first_message(header, line)
        except InputError as error:
            raise Forfeit(error) from None

    def _loaded(self, process: Process) -> None:
        self._check_limits(process)
        self._log_a_negotiation += process.printed  # it will print that whenever it is loaded

    def _discard(self, process: Process) -> None:
        super()._discard(process)
        self._log_left -= process.printed

    def _open(self, id: str, terms: Terms) -> None:
        if self._forfeit is None:
            self._log_left += self._log_a_negotiation
            super()._open(id, terms)

    def _hear(self) -> None:
        if self._forfeit is None:
            try:
                super()._hear()
            except LimitPassed as passed:
                self._give_up(str(passed))

    def _hear_first(self, id: str, seat: Seat, process: Process, header: Header, line: bytes) -> None:
        try:
            super()._hear_first(id, seat, process, header, line)
        except LimitPassed:
            raise
        except Forfeit as failure:
            self._fail(id, f"it did not load again: {failure}")

    def _greeted(self, hello: Hello) -> None:
        """Its files cannot have changed, whatever version it gives."""

    def _is_fault(self, seat: Seat, exit_code: int) -> bool:
        """Always. If a team could have a negotiation played again by killing itself, it could try its luck twice."""
        assert seat.process is not None
        self._check_limits(seat.process)
        return True

    def _exit_reason(self, process: Process, code: int) -> str:
        # bubblewrap and a shell report a signal as a code above 128.
        by_signal = self._team.sandbox is not None and code - 128 in signal.valid_signals()
        return super()._exit_reason(process, 128 - code if by_signal else code)

    def _from_program(self, process: Process, header: Header, line: bytes) -> None:
        self._messages += 1
        if header.type == "failed":
            self._notice_failure(line)
        elif self._messages <= FIRST_MESSAGES or header.type == "done":
            self._check_limits(process)
        super()._from_program(process, header, line)

    def _look(self) -> None:
        for id, seat in self._seats.items():
            if seat.process is not None:
                is_brisk = self._router.waited(id) < TICK
                self._check_limits(seat.process, BRISK_MEASURE_SECONDS if is_brisk else 0.0)
        super()._look()

    def _processes(self) -> list[Process]:
        return list(filter(None, (self._process, *(seat.process for seat in self._seats.values()))))

    def _check_limits(self, process: Process, fresh_for: float = 0.0) -> None:
        """It is not measured again if it was in the last `fresh_for` seconds."""
        if (usage := process.usage) is None:
            return
        if time.monotonic() >= usage.measured_at + fresh_for and (passed := usage.limit_passed()):
            raise LimitPassed(passed)
        if process.printed > self._log_left:
            each = LOG_BYTES_A_NEGOTIATION // 1000
            raise LimitPassed(
                f"its log passed the limit of {LOG_MB} MB, and {each} kB more for each negotiation"
            )

    def _notice_failure(self, line: bytes) -> None:
        """An error is often how a program learns of a limit. Then the limit is the reason to give."""
        for process in self._processes():
            self._check_limits(process)
        if self._team.sandbox is not None and "MemoryError" in _reason(line):
            raise LimitPassed(memory_passed(self._team.sandbox.memory_mb))

    def _give_up(self, reason: str) -> None:
        self.stop()
        self._seats.clear()
        self._forfeit = f"{FORFEIT}{reason}"[:MAX_REASON]
        write_to_log(f"\n{self._forfeit}\n".encode(errors="replace"))

    def _tell_program(self) -> None:
        if self._forfeit is not None:
            for id in list(self._router.open):
                self._router.fail(id, self._forfeit)
        super()._tell_program()


def _environment(team: Team) -> dict[str, str]:
    environment = dict(os.environ) if team.sandbox is None else team.sandbox.environment()
    environment |= {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    paths = filter(None, (team.libraries, environment.get("PYTHONPATH")))
    return environment | {"PYTHONPATH": os.pathsep.join(paths)}


def _reason(line: bytes) -> str:
    try:
        return str(msgspec.json.decode(line, type=dict[str, object]).get("reason"))
    except UNREADABLE:
        return "it gave up"
