import asyncio
import time

import aiomqtt
import pytest

from negobus import InputError
from negobus.transport.bus import Bus
from negobus.transport.client import Client
from negobus.transport.connection import Connection
from negobus.transport.payloads import Connected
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


def drop_subscribers(monkeypatch, times):
    subscribe, left = aiomqtt.Client.subscribe, iter(range(times))

    async def dropping(client, *args):
        if next(left, None) is not None:
            raise aiomqtt.MqttCodeError(4)
        await subscribe(client, *args)

    monkeypatch.setattr(aiomqtt.Client, "subscribe", dropping)


async def test_a_first_connection_that_is_let_in_and_dropped_is_tried_again(broker, monkeypatch):
    drop_subscribers(monkeypatch, 2)
    async with Bus(Connection.parse(broker.url), Peer("requester", "run"), {}, watches=["agent"]) as bus:
        assert bus.connected


async def test_a_broker_that_always_drops_it_is_reported(broker, monkeypatch):
    drop_subscribers(monkeypatch, 1000)
    with pytest.raises(InputError, match="cannot connect to the broker"):
        async with Bus(Connection.parse(broker.url), Peer("requester", "run"), {}, watches=["agent"]):
            pass


async def test_a_cancellation_that_comes_with_the_acknowledgement_is_not_lost(broker):
    class Cancelling(Client):
        def _on_publish(self, *arguments):
            super()._on_publish(*arguments)
            publishing.cancel()

    async with Cancelling(Connection.parse(broker.url), print) as client:
        for work in (client.publish("topic", b"", qos=1), client.publish_all([("topic", b"", 1)])):
            publishing = asyncio.create_task(work)
            await asyncio.wait([publishing])
            assert publishing.cancelled()


async def test_payloads_that_overfill_the_socket_arrive_whole_and_in_order(broker):
    connection, reader = Connection.parse(broker.url), Peer("requester", "run")
    messages, heard = [letter * 6_000_000 for letter in "abc"] + ["d"], []
    async with Bus(connection, reader, {"referee": str}) as reading, asyncio.timeout(60):
        async with Bus(connection, Peer("referee", "one"), {}) as writing:
            for message in messages:
                writing.send(reader, message)
            await writing.flush()
        while len(heard) <= len(messages):
            heard += [message for _, batch in await reading.receive() for message in batch]
    assert heard == [Connected(), *messages]


async def test_a_peer_whose_loop_is_blocked_stays_connected(broker, monkeypatch):
    for module in ("link", "keepalive"):
        monkeypatch.setattr(f"negobus.transport.{module}.KEEPALIVE", 1)
    async with Bus(Connection.parse(broker.url), Peer("agent", "busy"), {}, hello=Hello(1)) as bus:
        await bus.receive()
        time.sleep(8)  # Mosquitto looks for silent clients every few seconds
        assert await bus.receive(timeout=0.5) == [] and bus.connected
