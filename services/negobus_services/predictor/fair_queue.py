"""Keeps one busy agent from delaying the estimates of the others."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from negobus_schemas.topics import Peer

T = TypeVar("T")


class FairQueue(Generic[T]):
    """Work that is taken from each sender in turn. Past `most` from one sender, its oldest is dropped."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._queues: dict[Peer, deque[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._queues)

    def add(self, sender: Peer, items: Sequence[T]) -> None:
        if items:
            self._queues.setdefault(sender, deque(maxlen=self._most)).extend(items)

    def drop(self, senders: Iterable[Peer]) -> None:
        for sender in senders:
            self._queues.pop(sender, None)

    def take(self, count: int) -> Iterator[tuple[Peer, T]]:
        for _ in range(count):
            if not self._queues:
                return
            sender = next(iter(self._queues))
            queue = self._queues.pop(sender)
            item = queue.popleft()
            if queue:
                self._queues[sender] = queue
            yield sender, item
