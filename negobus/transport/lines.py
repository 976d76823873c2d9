"""An agent's side of `stdio:`: one JSON message on each line of standard input and output."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import msgspec

from negobus.transport.payloads import Reader
from negobus.transport.starts import FromReferee
from negobus_schemas.limits import MAX_PAYLOAD
from negobus_schemas.prediction import PredictorToAgent
from negobus_schemas.seat import ShortOffer, ShortTurn, Turn
from negobus_schemas.topics import Peer

READ_BYTES = 2**16
ALONE_MILLISECONDS = 500
"""With no other task to run, it waits this long for a line without the event loop, which would triple a turn's cost."""

# The relay at the other end knows which referee or predictor each message is for.
_REFEREE, _PREDICTOR = Peer("referee", "relay"), Peer("predictor", "relay")

_decode_turn = msgspec.json.Decoder(Turn | ShortTurn).decode


@cache
def line_reader() -> Reader:
    return Reader(FromReferee | PredictorToAgent, 2 * MAX_PAYLOAD)


class LineBus:
    """The part of `Bus` that a host uses. It takes over standard input and output when it is made.

    From then on, what the process prints goes to standard error, and what it reads is empty.
    """

    def __init__(self) -> None:
        from select import POLLIN, poll  # Windows has neither

        self._input, self._output = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._reader = line_reader()
        self._readable = poll()
        self._readable.register(self._input, POLLIN)
        self._is_only_task = False
        self._encoder = msgspec.json.Encoder()
        self._unread, self._arrived, self._held = bytearray(), asyncio.Event(), False

    async def __aenter__(self) -> Self:
        asyncio.get_running_loop().add_reader(self._input, self._read)
        asyncio.get_running_loop().set_task_factory(self._new_task)
        return self

    async def __aexit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._input)

    def send(self, to: Peer | None, message: object) -> None:
        self.send_many(to, [message])

    def send_many(self, to: Peer | None, messages: Sequence[object]) -> None:
        self._output.write(self._encoder.encode_lines(messages))
        if not self._held:
            self._output.flush()

    async def flush(self) -> None:
        self._output.flush()

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Write what is sent in one piece, when the caller flushes or leaves."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
            self._output.flush()

    async def receive(self) -> list[tuple[Peer, list[Any]]]:
        self._is_only_task = len(asyncio.all_tasks()) == 1
        if not self._arrived.is_set() and self._is_only_task and self._readable.poll(ALONE_MILLISECONDS):
            self._read()
        await self._arrived.wait()
        self._arrived.clear()
        lines, _, self._unread = self._unread.rpartition(b"\n")
        messages = self._reader.read(b"[%b]" % bytes(lines).replace(b"\n", b","))
        return [
            (_REFEREE, [message for message in messages if not isinstance(message, PredictorToAgent)]),
            (_PREDICTOR, [message for message in messages if isinstance(message, PredictorToAgent)]),
        ]

    def turns(self, offers: list[ShortOffer]) -> list[tuple[Peer, Iterator[Turn | ShortTurn]]]:
        """A batch that grows by each turn as it comes, until anything else comes or a task needs the loop.

        Before each wait it sends the `offers` that have gathered. A process that plays one negotiation is woken
        with a cold cache for each turn, so every step that is saved here counts many times.
        """
        return [(_REFEREE, self._turns(offers))]

    def _turns(self, offers: list[ShortOffer]) -> Iterator[Turn | ShortTurn]:
        write, flush, encode = self._output.write, self._output.flush, self._encoder.encode_lines
        poll, read, input = self._readable.poll, os.read, self._input
        while self._is_only_task and not self._unread:
            if offers:
                write(encode(offers))
                offers.clear()
            flush()
            if not poll(ALONE_MILLISECONDS):
                return
            data = read(input, READ_BYTES)
            try:
                turn = _decode_turn(data) if data[-1:] == b"\n" else None
            except msgspec.DecodeError:
                turn = None
            if turn is None:
                self._take(data)
            else:
                yield turn

    def _new_task(self, loop: asyncio.AbstractEventLoop, work: Any, /, **options: Any) -> asyncio.Task[Any]:
        self._is_only_task = False
        return asyncio.Task(work, loop=loop, **options)

    def present(self, role: str) -> list[Peer]:
        return [peer for peer in (_REFEREE, _PREDICTOR) if peer.role == role]

    def _read(self) -> None:
        self._take(os.read(self._input, READ_BYTES))

    def _take(self, data: bytes) -> None:
        if not data:
            sys.exit()  # the relay has gone
        self._unread += data
        if b"\n" in data:
            self._arrived.set()
