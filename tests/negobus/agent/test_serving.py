import asyncio
import contextlib
import json
import logging
import re
import signal

import pytest

from negobus import Agent, InputError, Offer, serve_agent
from negobus.transport.connection import Connection
from negobus_agents.baselines.time_dependent import Conceder, Linear
from negobus_services.referee.service import serve_referee
from tests.harness import ROOT
from tests.wire import REFEREE, connect

PAGE = (ROOT / "docs/protocol.md").read_text()
(ASSIGN,) = json.loads(re.search(r'```json\n(\[\{"type": "assign".*?)```', PAGE, re.S)[1])


class Stuck(Agent):
    def __init__(self, reached):
        self.reached = reached

    async def respond(self, turn):
        self.reached.set()
        await asyncio.Event().wait()
        return Offer(self.utility.best)


@contextlib.asynccontextmanager
async def standing(broker, folder, alice=Linear, **params):
    before = asyncio.all_tasks()
    services = [
        serve_referee(Connection.parse(broker.url), REFEREE, folder / "journal"),
        serve_agent(alice, "alice", broker=broker.url, params=params),
        serve_agent(Conceder, "bob", broker=broker.url),
    ]
    tasks = [asyncio.create_task(service) for service in services]
    try:
        async with connect(broker, "requester", "shop") as shop:
            yield shop
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)
    await asyncio.sleep(0.01)
    assert asyncio.all_tasks() == before


async def test_the_pages_assignment_sent_twice_gives_one_result(broker, tmp_path):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    root = logging.getLogger()
    logs = (root.level, list(root.handlers))
    async with standing(broker, tmp_path) as shop:
        await shop.send(ASSIGN)
        await shop.send(ASSIGN)
        result = await shop.expect("result")
        await shop.send({"type": "stored", "key": ASSIGN["key"]}, ASSIGN)
        await shop.expect("refused", code="finished")
        assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        assert logs == (root.level, root.handlers)
    assert result["ending"]["agreement"] is not None
    assert [m["id"] for m in shop.heard if m["type"] == "opened"] == [result["id"]] * 2
    assert all(m == result for m in shop.heard if m["type"] == "result")


async def test_a_requester_cancels_while_an_agent_thinks(broker, tmp_path):
    reached = asyncio.Event()
    async with standing(broker, tmp_path, Stuck, reached=reached) as shop:
        await shop.send(ASSIGN)
        await reached.wait()
        await shop.send({"type": "cancel", "key": ASSIGN["key"]})
        assert (await shop.expect("result"))["ending"]["kind"] == "aborted"


@pytest.mark.parametrize(
    ("agent", "params", "cause"),
    [(Linear(), {}, "takes a class"), (Stuck, {"x": 1}, "wrong parameters for Stuck")],
)
async def test_bad_arguments_are_refused(agent, params, cause, broker):
    with pytest.raises(InputError, match=cause):
        await serve_agent(agent, broker=broker.url, params=params)
