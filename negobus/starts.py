"""The bulk of a `start` is the same for many negotiations, so each side converts it to or from JSON once."""

from functools import lru_cache
from typing import cast

import msgspec
from msgspec import Raw

from negobus_schemas.play import View
from negobus_schemas.scenario import Issue
from negobus_schemas.seat import Answer, End, Rejected, Start, Turn

LARGEST_KEPT = 2**18


class PackedStart(Start, frozen=True, tag="start"):
    """A `start` whose issues and view are JSON text. On the wire it is the same message."""

    issues: Raw  # type: ignore[assignment]
    view: Raw  # type: ignore[assignment]


FromReferee = PackedStart | Turn | Answer | End | Rejected


def pack(start: Start) -> PackedStart:
    return PackedStart(
        **msgspec.structs.asdict(start) | {"issues": _json(start.issues), "view": _json(start.view)}
    )


def unpack(packed: PackedStart) -> Start:
    issues = cast(tuple[Issue, ...], _parsed(packed.issues, tuple[Issue, ...]))
    return Start(**msgspec.structs.asdict(packed) | {"issues": issues, "view": _parsed(packed.view, View)})


@lru_cache(maxsize=64)
def _json(part: tuple[Issue, ...] | View) -> Raw:
    return Raw(msgspec.json.encode(part))


def _parsed(text: Raw, kind: object) -> object:
    return (_parse if len(text) > LARGEST_KEPT else _parse_once)(bytes(text), kind)


def _parse(text: bytes, kind: object) -> object:
    return msgspec.json.decode(text, type=kind)


_parse_once = lru_cache(maxsize=64)(_parse)
