import asyncio
import json
import re
import subprocess
from functools import cache

import aiomqtt
import msgspec
import pytest
import yaml
from jsonschema import Draft7Validator, Draft202012Validator

from negobus.preferences.domain import Domain
from negobus.preferences.utility import Utility
from negobus_schemas.seat import Start
from negobus_services.system.ports import LOOPBACK
from support import contract
from tests.foreign import JAVA, JAVASCRIPT, needs, needs_java, needs_node
from tests.harness import ROOT, json_lines

SCHEMAS = ROOT / "schemas"
PAGE = (ROOT / "docs" / "protocol.md").read_text()
EXAMPLES = [json.loads(block) for block in re.findall(r"^```json\n(.*?)^```", PAGE, re.M | re.S)]


@cache
def validator(channel):
    schema = json.loads((SCHEMAS / "json" / f"{channel}.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def kinds(channel):
    """The channel's Structs, by their `type`."""
    members = getattr(channel.messages, "__args__", [channel.messages])
    return {member.__struct_config__.tag: member for member in members}


def kind_of(message):
    return "short" if isinstance(message, list) else message["type"]


def channels_of(payload):
    if kind_of(payload[0]) == "short":
        return [c for c in contract.CHANNELS if c.short]
    return [c for c in contract.CHANNELS if all(message["type"] in kinds(c) for message in payload)]


def test_the_generated_files_are_current():
    stored = [SCHEMAS / "asyncapi.yaml", *(SCHEMAS / "json").iterdir()]
    assert {str(path.relative_to(SCHEMAS)): path.read_text() for path in stored} == contract.files(), (
        "run `python -m support.contract schemas`"
    )


@pytest.mark.parametrize("payload", EXAMPLES, ids=lambda payload: kind_of(payload[0]))
def test_the_pages_example_is_valid_in_both_dialects_and_names_no_unknown_field(payload):
    document = asyncapi()
    assert channels_of(payload)
    for channel in channels_of(payload):
        validator(channel.name).validate(payload)
        (batch,) = document["channels"][channel.name]["messages"].values()
        Draft7Validator(batch["payload"] | {"components": document["components"]}).validate(payload)
        for message in payload:
            if kind_of(message) == "short":
                msgspec.convert(message, channel.short)
                continue
            kind = kinds(channel)[message["type"]]
            msgspec.convert(message, kind)
            assert message.keys() <= {"type", *kind.__struct_fields__}


@cache
def asyncapi():
    return yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())


def test_the_page_shows_every_message():
    shown = {kind_of(message) for payload in EXAMPLES for message in payload}
    assert shown == {"short", *(tag for channel in contract.CHANNELS for tag in kinds(channel))}


def test_the_pages_worked_utilities_are_right():
    starts = [msgspec.convert(payload[0], Start) for payload in EXAMPLES if kind_of(payload[0]) == "start"]
    worked = re.findall(r"`(\[[^`]*\])` is worth\s[^=]*= ([\d.]*\d)", PAGE)
    assert len(worked) == 2
    for start, (outcome, worth) in zip(starts, worked, strict=False):
        utility = Utility(Domain(start.issues), start.view.utility)
        assert utility(json.loads(outcome)) == pytest.approx(float(worth))


@pytest.mark.parametrize(
    "payload",
    [
        {"type": "ready", "id": "a"},
        [{"id": "a"}],
        [["a", 1, 2]],
        [["a", 1, -2, 0]],
        [{"type": "move", "id": "a", "turn": 0, "action": "haggle"}],
        [{"type": "move", "id": "a", "turn": 0, "action": "offer", "estimate": [0.1, 0.2]}],
    ],
)
def test_the_schema_refuses_a_wrong_payload(payload):
    assert not validator("agent-to-referee").is_valid(payload)


@needs((ROOT / "tests/schemas/node_modules").is_dir(), "Node.js, and `make foreign`")
def test_asyncapis_own_parser_accepts_the_document():
    script = ROOT / "tests/schemas/parse_asyncapi.js"
    text = (SCHEMAS / "asyncapi.yaml").read_text()
    done = subprocess.run(["node", script], input=text, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == {"errors": [], "channels": len(contract.CHANNELS)}


@needs_node
@needs_java
async def test_three_languages_play_without_a_fault_and_every_message_is_valid(broker, tmp_path):
    agents = ["--agent", "boulware", "--agent", f"js={JAVASCRIPT}", "--agent", f"java={JAVA}"]
    terms = ["--scenario", "job_offer", "--rules", "anl2024", "--steps", 12, "--seed", 1]
    where = ["--broker", broker.url, "--topic-root", "t", "--out", tmp_path / "run"]
    heard = []
    async with aiomqtt.Client(LOOPBACK, broker.port) as client:
        await client.subscribe("#", 1)
        await asyncio.to_thread(json_lines, "tournament", *agents, *terms, *where)
        await client.publish("over", qos=1)
        async for packet in client.messages:
            if packet.topic.value == "over":
                break
            if packet.payload:
                heard.append((packet.topic.value.split("/")[2:], json.loads(packet.payload)))

    rows = json_lines("results", tmp_path / "run")
    assert len(rows) == 12
    assert [row["fault"] for row in rows] == [None] * 12
    for (sender, _, receiver, *_), payload in heard:
        validator("hello" if receiver == "hello" else f"{sender}-to-{receiver}").validate(payload)
    messages = [(topic, message) for topic, payload in heard for message in payload]
    assert {"predict", "estimate", "assign", "result"} <= {message["type"] for _, message in messages}
    assert any("estimate" in message for topic, message in messages if topic[1] == "js.1")

    open_with_java = set()
    for topic, message in messages:
        if topic[2:] == ["agent", "java.1"] and message["type"] == "start":
            open_with_java.add(message["id"])
        elif topic[2:] == ["agent", "java.1"] and message["type"] == "end":
            open_with_java.discard(message["id"])
        assert len(open_with_java) <= 1
