"""A payload is a JSON array of messages: packing them, and reading what others sent."""

from collections.abc import Iterator
from typing import Any

import msgspec

from negobus_schemas.limits import MAX_PAYLOAD

BATCH_BYTES = 256 * 2**10
"""Messages share a payload up to this size. A larger message travels alone."""

HEADER_BYTES = 1024
"""Of a broker's limit on a packet, this much is left for the topic and MQTT's own header."""


class Malformed(msgspec.Struct, frozen=True):
    """Stands in for a payload or a message that could not be read. `id` or `key` is the one it named."""

    reason: str
    id: str | None = None
    key: str | None = None


class Connected(msgspec.Struct, frozen=True):
    """The bus has connected. Anything sent while it was not is lost, and peers will say hello again."""


class Gone(msgspec.Struct, frozen=True):
    """The sender has left the broker."""


class _Names(msgspec.Struct):
    id: str | None = None
    key: str | None = None


def fits(message: object) -> bool:
    """Whether a service can send this message."""
    return len(msgspec.json.encode(message)) <= MAX_PAYLOAD - HEADER_BYTES


def pack(messages: list[bytes]) -> Iterator[bytes]:
    """Payloads that hold these encoded messages, in order."""
    first, size = 0, 0
    if sum(map(len, messages)) > BATCH_BYTES:
        for index, message in enumerate(messages):
            if size and size + len(message) > BATCH_BYTES:
                yield b"[%b]" % b",".join(messages[first:index])
                first, size = index, 0
            size += len(message) + 1
    yield b"[%b]" % b",".join(messages[first:])


class Reader:
    """Reads payloads of one union of messages. A bad message does not spoil those beside it."""

    def __init__(self, messages: Any, limit: int) -> None:
        self._all = msgspec.json.Decoder(list[messages])
        self._one = msgspec.json.Decoder(messages)
        self._limit = limit

    def read(self, payload: bytes) -> list[Any]:
        if len(payload) > self._limit:
            return [Malformed(f"the payload has {len(payload):,} bytes, and the limit is {self._limit:,}")]
        try:
            return self._all.decode(payload)
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
        try:
            parts = msgspec.json.decode(payload, type=list[msgspec.Raw])
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            return [Malformed(f"a payload must be a JSON array of messages: {error}")]
        return [self._read_one(part) for part in parts]

    def _read_one(self, part: msgspec.Raw) -> Any:
        try:
            return self._one.decode(_with_whole_numbers(part))
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            reason = f"unreadable message: {error}"
        try:
            names = msgspec.json.decode(part, type=_Names)
        except (ValueError, RecursionError, msgspec.DecodeError):
            return Malformed(reason)
        return Malformed(reason, names.id, names.key)


def _number(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _with_whole_numbers(message: msgspec.Raw) -> bytes:
    """JSON Schema counts 1.0 as an integer, and some JSON libraries write every number so."""
    return msgspec.json.encode(msgspec.json.Decoder(float_hook=_number).decode(message))
