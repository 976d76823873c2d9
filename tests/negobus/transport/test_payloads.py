import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from negobus.transport.payloads import BATCH_BYTES, Malformed, Reader, pack
from negobus_schemas.seat import AgentToReferee, Move, Ready

reader = Reader(AgentToReferee, limit=100_000)


def test_packing_keeps_the_order_and_bounds_each_payload():
    messages = [json.dumps("x" * size).encode() for size in (10, BATCH_BYTES, 10, 10, BATCH_BYTES // 2) * 2]
    payloads = list(pack(messages))
    assert [m for payload in payloads for m in json.loads(payload)] == [json.loads(m) for m in messages]
    assert all(len(p) <= BATCH_BYTES + 2 or len(json.loads(p)) == 1 for p in payloads)


def test_unknown_fields_are_ignored_and_a_bad_message_spoils_no_other():
    payload = b'[{"type":"ready","id":"a","mood":1},{"type":"move","id":"b","turn":"one"},7]'
    good, bad, worse = reader.read(payload)
    assert good == Ready("a")
    assert bad.id == "b" and "$.turn" in bad.reason
    assert isinstance(worse, Malformed)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"hello", "JSON array"),
        (b'{"type":"ready","id":"a"}', "JSON array"),
        (b"[" * 50_000, "JSON array"),
        (b'[{"type":"ready","id":"\xff"}]', "unreadable"),
        (b" " * 100_001, "the limit is 100,000"),
    ],
)
def test_garbage_is_described(payload, cause):
    (message,) = reader.read(payload)
    assert cause in message.reason


@given(st.binary(max_size=30))
def test_no_bytes_raise(payload):
    assert all(isinstance(message, Malformed) for message in reader.read(payload))


def test_a_whole_number_may_be_written_as_a_decimal_as_json_schema_allows():
    moves = [
        b'{"type": "move", "id": "x", "turn": %b, "action": "accept"}' % n for n in (b"1.0", b"1E0", b"1.5")
    ]
    *whole, fraction = Reader(Move, 999).read(b"[%b]" % b",".join(moves))
    assert whole == [Move("x", 1, "accept")] * 2 and "$.turn" in fraction.reason
