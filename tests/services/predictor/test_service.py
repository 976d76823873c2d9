"""The predictor on a real broker: bad requests, and what its absence does to a run."""

import asyncio
import json
import signal

import aiomqtt
import msgspec
import pytest

from negobus_schemas.limits import MAX_AGENT_PAYLOAD
from negobus_schemas.prediction import MAX_SEEN
from negobus_services.predictor.model import Model
from tests.harness import child, json_lines, negobus, running, wait_for
from tests.services.predictor.asking import request

GOOD = msgspec.to_builtins(request())


def payload(**change):
    return json.dumps([GOOD | change])


BAD = {
    "not JSON": (b"\xff{", None, "JSON array"),
    "no bytes": (b"", None, "JSON array"),
    "an empty message": (b"[{}]", None, "missing"),
    "another type": (payload(type="move"), "q", "type"),
    "no offers": (payload(received=[]), "q", "received"),
    "NaN": (payload(progress=float("nan")), None, "JSON array"),
    "too large a number": (payload(nash=[0.5, 777]).replace("777", "1e999"), "q", "nash"),
    "null for a number": (payload(received=[[0, None, 1]]), "q", "received"),
    "out of range": (payload(received=[[0, 0, 2]]), "q", "within"),
    "too many offers": (payload(steps=None, sent=[[s, 1, 0] for s in range(MAX_SEEN + 1)]), "q", "10000"),
    "too many bytes": (payload(padding="x" * MAX_AGENT_PAYLOAD), None, "limit"),
}


async def test_each_bad_request_gets_an_error_and_the_service_goes_on(broker):
    expected = json.loads(msgspec.json.encode(Model().predict(request())))
    with running("serve", "predictor", "--broker", broker.url):
        async with aiomqtt.Client("127.0.0.1", broker.port) as client:

            async def ask(sent):
                await client.publish("negobus/v1/agent/me/predictor/predictor.1", sent, qos=1)
                return json.loads((await anext(client.messages)).payload)

            await client.subscribe(
                [("negobus/v1/predictor/+/hello", 1), ("negobus/v1/predictor/+/agent/me", 1)]
            )
            hello = await asyncio.wait_for(anext(client.messages), 120)
            assert json.loads(hello.payload)[0]["version"] == expected["model"]
            for name, (sent, id, cause) in BAD.items():
                (reply,) = await ask(sent)
                assert (reply["type"], reply["code"], reply["id"]) == ("error", "invalid", id), name
                assert cause in reply["reason"], name
            good, bad, again = await ask(json.dumps([GOOD, GOOD | {"seat": 2}, GOOD]))
            assert (good, bad["type"], again) == (expected, "error", expected)


GATED = """
import asyncio, pathlib
from negobus_agents.renting.agent import Renting

class Gated(Renting):
    async def ask_predictor(self):
        pathlib.Path("asking").touch()
        while not pathlib.Path("go").exists():
            await asyncio.sleep(0.01)
        return await super().ask_predictor()
"""
TERMS = ("--scenario", "job_offer", "--rules", "anl2024", "--steps", 60, "--seed", 1)


def estimates(folder):
    lines = json_lines("trace", folder, 0, "--all")
    return [
        (line["step"], line["low"], line["point"], line["high"])
        for line in lines
        if line["type"] == "estimate"
    ]


def test_killing_the_predictor_changes_no_result(tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    expected = json_lines("play", "a=renting", "boulware", *TERMS, "--out", tmp_path / "calm")
    with running(
        "play", "a=gated.py:Gated", "boulware", *TERMS, "--out", "killed", "--json", cwd=tmp_path
    ) as play:
        wait_for((tmp_path / "asking").exists, 120)
        predictor = child(play, "predictor.1")
        predictor.suspend()  # so that the request is lost with it
        (tmp_path / "go").touch()
        predictor.send_signal(signal.SIGKILL)
        out, err = play.communicate()
    assert "restarting" in err
    assert [json.loads(out)] == expected
    assert estimates(tmp_path / "killed") == estimates(tmp_path / "calm") != []


@pytest.fixture
def standing(broker, tmp_path):
    """The flags of a run that starts no services, on a broker that has a referee."""
    with running("serve", "referee", "--broker", broker.url, cwd=tmp_path):
        yield "--broker", broker.url, "--referees", 0


def test_with_no_predictor_the_run_says_so_and_blames_nobody(standing, broker, tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    command = ("play", "gated.py:Gated", "boulware", *TERMS, *standing, "--out", "run", "--json")
    with (
        running("serve", "predictor", "--broker", broker.url) as predictor,
        running(*command, "--grace", 20, cwd=tmp_path) as play,
    ):
        wait_for((tmp_path / "asking").exists, 120)
        predictor.kill()
        predictor.wait()
        (tmp_path / "go").touch()
        next(line for line in play.stderr if "Waiting for a predictor" in line)
    stopped = negobus(*command, "--grace", 0.5, cwd=tmp_path, code=1)
    assert "No agent is to blame" in stopped.stderr
    assert "negobus serve predictor" in stopped.stderr
    assert json_lines("results", tmp_path / "run") == []
    with running("serve", "predictor", "--broker", broker.url):
        assert json.loads(negobus(*command, "--grace", 120, cwd=tmp_path).stdout)["fault"] is None
