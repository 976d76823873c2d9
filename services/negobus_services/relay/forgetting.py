"""A relay that gives each negotiation a new process, so that the agent can carry nothing from one to another."""

import asyncio
import time
from dataclasses import dataclass, field

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from negobus_schemas.play import Terms
from negobus_schemas.presence import OWN_PROCESSES, SHORT_START, Hello
from negobus_schemas.topics import Peer
from negobus_services.relay.capacity import SLOW_SECONDS, Capacity
from negobus_services.relay.process import Process
from negobus_services.relay.router import Header
from negobus_services.relay.service import GATHER_SECONDS, TICK, Exited, Relay, as_line, messages_from
from negobus_services.relay.starter import Starter
from negobus_services.system import portable
from negobus_services.system.exits import how_it_ended

TURNS_TO_END = 3
"""A process that has not answered `end` in the time of so many turns is killed. No referee is waiting by then."""


@dataclass(eq=False)
class Seat:
    """One negotiation, and the process that plays it. `unsent` holds its lines until that has said hello."""

    turn_seconds: float
    starting: "asyncio.Task[Process] | None"
    process: Process | None = None
    unsent: list[bytes] | None = field(default_factory=list)
    was_slow: bool = False
    failure: str | None = None
    """Why its process has gone. The negotiation fails for this reason when it next needs an answer."""


class _Opening(Struct):
    terms: Terms


class ForgettingRelay(Relay):
    """The program's first process only says hello. `stack_signal` makes a process print where it is."""

    def __init__(self, starter: Starter, stack_signal: int | None = None) -> None:
        super().__init__()
        self._starter, self._stack_signal = starter, stack_signal
        self._seats: dict[str, Seat] = {}
        self._thinking: list[Process] = []
        """The processes that have just been given a line to answer."""
        self._look_at = 0.0

    async def start(self) -> Hello:
        if portable.STACK_SIGNAL is not None:
            asyncio.get_running_loop().add_signal_handler(portable.STACK_SIGNAL, self._ask_where_it_is)
        self._process = await self._starter.start()
        try:
            hello = await self._read_hello(self._process)
            self._loaded(self._process)
        finally:
            self._discard(self._process)
            self._process = None
        self._version, self._capacity = hello.version, Capacity(hello.capacity)
        # A new process has no earlier start to go by.
        features = (*(name for name in hello.features if name != SHORT_START), OWN_PROCESSES)
        self._hello = replace(hello, capacity=self._capacity.now, features=features)
        return self._hello

    def stop(self) -> None:
        for seat in self._seats.values():
            self._stop_seat(seat)
        self._starter.close()

    def _expects_more(self) -> bool:
        """Many answers do not wait for a few, whose processes may still be loading."""
        return 2 * self._router.unanswered() > len(self._router.sends)

    def _loaded(self, process: Process) -> None:
        """The first process has said hello."""

    def _discard(self, process: Process) -> None:
        self._starter.stop(process)

    def _greeted(self, hello: Hello) -> None:
        """A negotiation's process has said hello."""
        if hello.version != self._version:  # the run will start the agent again, and see that it has changed
            raise Exited(portable.KILLED)

    def _is_fault(self, seat: Seat, exit_code: int) -> bool:
        """Whether an exit is that negotiation's fault. Otherwise the relay exits too, and the run looks into it."""
        return seat.unsent is None and exit_code != portable.KILLED

    def _from_referee(self, referee: Peer, header: Header, message: Raw) -> None:
        if header.opens and header.id is not None and header.id not in self._router.open:
            self._open(header.id, msgspec.json.decode(message, type=_Opening).terms)
        super()._from_referee(referee, header, message)

    def _open(self, id: str, terms: Terms) -> None:
        starting = asyncio.create_task(self._starter.start())
        starting.add_done_callback(lambda _: self._changed.set())
        self._seats[id] = Seat(terms.turn_seconds, starting)

    def _tell(self, lines: list[tuple[str | None, Raw]]) -> None:
        for id, line in lines:
            if id not in self._seats and "/" in (id or ""):  # from the predictor
                id, _, own_id = str(id).partition("/")
                line = _with_id(line, own_id)
            if id is None or (seat := self._seats.get(id)) is None:
                continue
            if seat.failure is not None:
                self._fail(id, seat.failure)
            elif seat.unsent is not None or seat.process is None:
                seat.unsent = [*(seat.unsent or ()), as_line(line)]
            else:
                seat.process.write(as_line(line))
                if (taken := self._router.open.get(id)) is not None and taken.reply is None:
                    self._thinking.append(seat.process)

    def _collect_answers(self) -> None:
        """A round of the event loop for each answer would cost more than the answer did."""
        thinking, self._thinking = self._thinking, []
        if len(thinking) > 1:
            give_up = time.monotonic() + GATHER_SECONDS
            for process in reversed(thinking):  # when the last has answered, most have
                process.block_until_output(give_up - time.monotonic())
            self._router.now = time.monotonic()

    def _hear(self) -> None:
        self._collect_answers()
        for id, seat in list(self._seats.items()):
            if seat.starting is not None and seat.starting.done():
                seat.process, seat.starting = seat.starting.result(), None
                seat.process.changed = self._changed
            if seat.process is not None and (seat.process.lines or seat.process.exit_code is not None):
                self._hear_seat(id, seat, seat.process)
        if self._router.now >= self._look_at:
            self._look_at = self._router.now + TICK
            self._look()

    def _hear_seat(self, id: str, seat: Seat, process: Process) -> None:
        for header, line in messages_from(process):
            if seat.unsent is not None:
                self._hear_first(id, seat, process, header, line)
            elif header.predicts:
                # The id of a request is any text, so two processes may choose the same.
                header.id = f"{id}/{header.id}"
                self._from_program(process, header, bytes(_with_id(Raw(line), header.id)))
            elif header.id == id:
                self._from_program(process, header, line)
            else:
                process.log(b"not sent, because this process plays only %b: %b\n" % (id.encode(), line))
            if id not in self._router.open:
                self._close(id)
            if seat.process is None:
                return
        if (code := process.exit_code) is not None:
            if not self._is_fault(seat, code):
                raise Exited(code)
            self._fail(id, self._exit_reason(process, code))

    def _hear_first(self, id: str, seat: Seat, process: Process, header: Header, line: bytes) -> None:
        self._greeted(self._first_message(header, line))
        process.write(b"".join(seat.unsent or ()))
        seat.unsent = None

    def _exit_reason(self, process: Process, code: int) -> str:
        return f"its process {how_it_ended(code)}: {process.last_line()}"

    def _look(self) -> None:
        """Notice slow answers, kill the processes that nobody waits for, and announce the capacity."""
        for id, seat in list(self._seats.items()):
            taken, waited = self._router.open[id], self._router.waited(id)
            if waited > SLOW_SECONDS:
                seat.was_slow = True
                self._capacity.slow()
            if taken.ending and waited > TURNS_TO_END * max(seat.turn_seconds, SLOW_SECONDS):
                self._fail(id, "it did not answer the ending")
        if self._seats and self._capacity.now != self._hello.capacity:
            self._hello = replace(self._hello, capacity=self._capacity.now)
            self._bus.change_hello(self._hello)

    def _fail(self, id: str, reason: str) -> None:
        seat = self._seats[id]
        self._stop_seat(seat)
        seat.failure = reason
        self._router.fail(id, reason)
        if id not in self._router.open:
            del self._seats[id]

    def _close(self, id: str) -> None:
        seat = self._seats.pop(id)
        usage = seat.process and seat.process.usage
        self._capacity.ended(seat.was_slow, usage.memory_share() if usage else 0.0)
        self._stop_seat(seat)

    def _stop_seat(self, seat: Seat) -> None:
        if seat.starting is not None and not seat.starting.cancel() and seat.starting.exception() is None:
            seat.process = seat.starting.result()
        if seat.process is not None:
            self._discard(seat.process)
        seat.starting = seat.process = None

    def _ask_where_it_is(self) -> None:
        """The launcher sends its signal before it restarts an agent that hangs."""
        owing = [
            (taken.asked_at, seat.process)
            for id, seat in self._seats.items()
            if seat.process is not None and (taken := self._router.open[id]).reply is None
        ]
        process = self._process or min(owing, key=lambda pair: pair[0], default=(0.0, None))[1]
        if process is not None and self._stack_signal is not None:
            process.send_signal(self._stack_signal)


def _with_id(message: Raw, id: str) -> Raw:
    fields = msgspec.json.decode(message, type=dict[str, Raw])
    return Raw(msgspec.json.encode(fields | {"id": id}))
