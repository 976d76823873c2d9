"""A plain MQTT client that plays any role by hand, so that tests see the wire as a stranger's program does."""

import asyncio
import contextlib
import json

import aiomqtt
import msgspec

from negobus.transport.connection import Connection
from negobus_schemas.play import Terms
from negobus_schemas.requests import Assign, Seat
from negobus_services.referee.service import serve_referee
from negobus_services.system.ports import LOOPBACK
from tests.samples import pie

REFEREE = "referee.1"


class Client:
    def __init__(self, client, root, role, name):
        self._client, self._me = client, f"{root}/v1/{role}/{name}"
        self._unread = asyncio.Queue()
        self.heard = []

    async def send(self, *messages):
        await self.send_bytes(msgspec.json.encode(messages))

    async def send_bytes(self, payload):
        await self._client.publish(f"{self._me}/referee/{REFEREE}", payload, qos=1)

    async def expect(self, type, **fields):
        """The next message of this type with these fields. Others are passed over."""
        async with asyncio.timeout(60):
            while True:
                message = await self._unread.get()
                if message["type"] == type and fields.items() <= message.items():
                    return message

    async def _read(self):
        async for packet in self._client.messages:
            for message in json.loads(packet.payload or "[]"):
                self.heard.append(message)
                self._unread.put_nowait(message)


@contextlib.asynccontextmanager
async def connect(broker, role, name, root="negobus"):
    async with aiomqtt.Client(LOOPBACK, broker.port) as client:
        peer = Client(client, root, role, name)
        await client.subscribe([(f"{root}/v1/+/+/{role}/{name}", 1), (f"{root}/v1/referee/+/hello", 1)])
        await client.publish(
            f"{root}/v1/{role}/{name}/hello", '[{"type":"hello","protocol":1}]', 1, retain=True
        )
        reader = asyncio.create_task(peer._read())
        try:
            await peer.expect("hello")
            yield peer
        finally:
            reader.cancel()


def assignment(key="k", scenario=None, seats=("ann", "bob"), grace=30.0, **terms):
    seats = tuple(Seat(seat) if isinstance(seat, str) else seat for seat in seats)
    return Assign(
        key, seats, Terms(**{"steps": 3} | terms), scenario or pie(reservation=(0.2, 0.3)), grace=grace
    )


def move(id, turn, action="offer", outcome=None):
    return {"type": "move", "id": id, "turn": turn, "action": action, "outcome": outcome}


class Referee:
    def __init__(self, broker, path):
        self._connection, self.path = Connection.parse(broker.url), path

    def start(self):
        self._task = asyncio.create_task(serve_referee(self._connection, REFEREE, self.path))

    async def stop(self):
        self._task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._task
