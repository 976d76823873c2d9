"""The `human` agent: an ordinary agent on the wire, whose moves come from a page in a browser."""

import asyncio
import socket
from collections.abc import AsyncIterator
from functools import partial

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from negobus.errors import InputError
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus_schemas import PROTOCOL
from negobus_schemas.limits import MAX_AGENT_PAYLOAD
from negobus_schemas.play import Action
from negobus_schemas.presence import Hello
from negobus_schemas.rule_sets import rule_sets_with
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import Done, End, Failed, Lost, Ready, RefereeToAgent, Start, Turn
from negobus_schemas.topics import Peer
from negobus_services.monitor.access import Access
from negobus_services.monitor.human.seat import SeatState
from negobus_services.monitor.web import Signal, event_stream, json_response, page, serve_pages

HELLO = Hello(PROTOCOL, rule_sets_with(has_user=False), ("additive", "nonlinear"))
DELIVERY_SECONDS = 0.3
"""The run may stop this process once the ending is acknowledged, so the page is given this long to get it."""
READING_SECONDS = 4.0
"""An ending stays on the page this long before the next negotiation takes its place."""


class _Query(Struct):
    id: str
    outcome: Outcome | None = None
    target: float = 0.0


class _Choice(_Query, kw_only=True):
    turn: int
    action: Action


async def serve_human(
    connection: Connection,
    name: str,
    server: socket.socket,
    games: int | None = None,
    connect_seconds: float = 0.0,
) -> None:
    """Serve until cancelled. `games` is how many negotiations there are to play, if that is known."""
    bus = Bus(
        connection,
        Peer("agent", name),
        {"referee": RefereeToAgent},
        hello=HELLO,
        connect_seconds=connect_seconds,
    )
    human, closing = _Human(bus, games), Signal()

    async def view(_: Request) -> Response:
        return event_stream(human.views(closing), closing)

    routes = [
        page("/", "seat"),
        Route("/api/seat", view),
        Route("/api/move", partial(human.answer, _Choice), methods=["POST"]),
        Route("/api/appraise", partial(human.answer, _Query), methods=["POST"]),
    ]
    await serve_pages(routes, server, Access("spectator"), closing, human.run)


class _Human:
    def __init__(self, bus: Bus, games: int | None) -> None:
        self._bus, self._games = bus, games
        self._seat: SeatState | None = None
        self._referee = Peer("referee", "")
        self._changes, self._changed = 0, Signal()
        self._open_pages = 0
        self._next_start_at = 0.0

    async def run(self) -> None:
        async with self._bus as bus:
            while True:
                for referee, messages in await bus.receive():
                    for message in messages:
                        await self._handle(referee, message)

    async def views(self, closing: Signal) -> AsyncIterator[tuple[str, object]]:
        self._open_pages += 1
        try:
            self._get_ready()
            seen = 0
            while not closing.fired:
                if self._seat is not None and seen != self._changes:
                    seen = self._changes
                    yield "seat", self._seat.view() | {"last": self._games == 0}
                else:
                    await self._changed.wait(0.5, again=True)
        finally:
            self._open_pages -= 1

    async def answer(self, kind: type[_Query], request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_AGENT_PAYLOAD:
                return json_response({"error": f"A request may have {MAX_AGENT_PAYLOAD:,} bytes."}, 413)
        try:
            asked = msgspec.json.decode(body, type=kind)
            return json_response(self._act(asked))
        except (ValueError, msgspec.DecodeError) as error:
            return json_response({"error": str(error)}, 400)

    def _act(self, asked: _Query) -> object:
        if (seat := self._seat) is None or seat.start.id != asked.id:
            raise InputError("That negotiation is over.")
        if not isinstance(asked, _Choice):
            return seat.suggest(asked.target) if asked.outcome is None else seat.appraise(asked.outcome)
        self._bus.send(self._referee, seat.play(asked.turn, asked.action, asked.outcome))
        self._show()
        return {}

    async def _handle(self, referee: Peer, message: object) -> None:
        seat, loop = self._seat, asyncio.get_running_loop()
        if seat is not None and seat.start.id != getattr(message, "id", None):
            seat = None
        match message:
            case Start() if seat is None:
                await asyncio.sleep(self._next_start_at - loop.time())
                try:
                    self._seat, self._referee = SeatState(message), referee
                except InputError as error:
                    self._bus.send(referee, Failed(message.id, str(error)))
                    return
                self._show()
                self._get_ready()
            case Start():
                self._get_ready()
            case Turn() if seat is None:
                self._bus.send(referee, Lost(message.id))
            case Turn() if seat is not None and seat.move is not None and seat.move.turn == message.turn:
                self._bus.send(referee, seat.move)
            case Turn() if seat is not None and seat.turn is None:
                seat.prompt(message)
                self._show()
            case End():
                if seat is not None and seat.end is None:
                    seat.end, self._next_start_at = message, loop.time() + READING_SECONDS
                    if self._games and message.ending != "aborted":
                        self._games -= 1
                    self._show()
                    await asyncio.sleep(DELIVERY_SECONDS)
                self._bus.send(referee, Done(message.id))

    def _get_ready(self) -> None:
        """No clock starts until the person has the page open."""
        if self._open_pages and self._seat is not None and self._seat.end is None:
            self._bus.send(self._referee, Ready(self._seat.start.id))

    def _show(self) -> None:
        self._changes += 1
        self._changed.fire()
