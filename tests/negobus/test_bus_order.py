import asyncio

import aiomqtt

from negobus.bus import Bus, Connected
from negobus.connection import Connection
from negobus_schemas import PROTOCOL
from negobus_schemas.presence import Hello
from negobus_schemas.topics import Peer


async def test_connected_comes_before_a_hello_that_was_retained(broker, monkeypatch):
    connection, agent = Connection.parse(broker.url), Peer("agent", "early")
    late = Bus(connection, Peer("requester", "late"), {}, watches=["agent"])
    subscribe = aiomqtt.Client.subscribe

    async def slow_to_return(client, *args):
        await subscribe(client, *args)
        while agent not in late.peers:
            await asyncio.sleep(0.01)

    async with Bus(connection, agent, {"referee": Hello}, hello=Hello(PROTOCOL)):
        monkeypatch.setattr(aiomqtt.Client, "subscribe", slow_to_return)
        async with late:
            heard = [type(message) for _, messages in await late.receive() for message in messages]
    assert heard[:2] == [Connected, Hello]
