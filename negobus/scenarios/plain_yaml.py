"""YAML as plain data, with bounds on nesting and aliases. No tag ever builds an object.

It is put together from the parser's events because PyYAML's own loaders bound neither, and the fast one
overflows the C stack on deep nesting.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from negobus.errors import InputError
from negobus.scenarios.reading import MAX_NESTING, too_deep
from negobus.wording import brief

MAX_NODES = 500_000
"""Scalars, lists and mappings in a file, counting an alias as all that it stands for."""

# Binary stays text. NegMAS pickles functions into it, and the reader refuses those by their type.
_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}"
    for name in ("str", "int", "float", "bool", "null", "binary", "seq", "map", "python/tuple")
}
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None}
_WORDS_FOR_FLOATS = re.compile(r"[-+]?\.(inf|Inf|INF|nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?([0-9]++\.[0-9]*+|\.[0-9]++)([eE][-+][0-9]++)?")


def parse(text: str) -> Any:
    """The file's data.

    Only decimal numbers and nulls are typed: a value such as `0_10`, `no` or `1:30` stays as written.
    """
    try:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        return _Builder(iter(loader.get_event, None)).document()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # the scanner looks ahead, and may meet its own limit first
            raise too_deep() from None
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{line}it is not YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"it is not YAML: {str(error).splitlines()[0]}") from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0

    def document(self) -> Any:
        found = [self._node(event, 1) for event in self._events if isinstance(event, yaml.NodeEvent)]
        documents = [document for document in found if document is not None]
        if len(documents) > 1:
            raise InputError(f"it holds {len(documents)} YAML documents, and a scenario's file holds one")
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int) -> Any:
        before = self._nodes
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(event, f"the alias {brief(event.anchor)} names nothing that came before it")
            data, size = self._anchors[event.anchor]
            self._count(event, size)
            return data
        self._count(event, 1)
        if event.tag not in _PLAIN_TAGS:
            raise _refusal(event, f"the tag {brief(event.tag)} is not plain data, and is never run")
        if isinstance(event, yaml.ScalarEvent):
            data = _scalar(event)
        elif depth > MAX_NESTING:
            raise too_deep()
        else:
            items = self._items(depth + 1)
            data = items if isinstance(event, yaml.SequenceStartEvent) else _mapping(event, items)
        if event.anchor is not None:
            self._anchors[event.anchor] = data, self._nodes - before
        return data

    def _items(self, depth: int) -> list[Any]:
        """Up to the end of the collection that has just begun."""
        items = []
        for event in self._events:
            # Nearly all are bare scalars, for which `_node` would find nothing else to do.
            if (
                type(event) is yaml.ScalarEvent
                and event.tag is event.anchor is None
                and self._nodes < MAX_NODES
            ):
                self._nodes += 1
                items.append(_typed(event.value) if event.implicit[0] else event.value)
            elif isinstance(event, yaml.CollectionEndEvent):
                break
            else:
                items.append(self._node(event, depth))
        return items

    def _count(self, event: Any, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > MAX_NODES:
            raise _refusal(
                event, f"with its aliases expanded it has over {MAX_NODES:,} entries, which is the limit"
            )


def _scalar(event: Any) -> Any:
    is_typed = event.implicit[0] or (event.tag or "").endswith((":int", ":float", ":null"))
    return _typed(event.value) if is_typed else event.value


def _typed(text: str) -> Any:
    if text[:1] not in "0123456789+-.":
        return _WORDS.get(text, text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text.replace(".", "")) if _WORDS_FOR_FLOATS.fullmatch(text) else _WORDS.get(text, text)


def _mapping(event: Any, items: list[Any]) -> dict[Any, Any]:
    data = dict(zip(map(_hashable, items[::2]), items[1::2], strict=True))
    merged = data.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise _refusal(event, "`<<` merges only mappings")
        for key, value in other.items():
            data.setdefault(key, value)
    return data


def _hashable(key: Any) -> Any:
    """A list as a key stands for a tuple."""
    if isinstance(key, list):
        return tuple(map(_hashable, key))
    return brief(key) if isinstance(key, dict) else key


def _refusal(event: Any, message: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1}: {message}")
