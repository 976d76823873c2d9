"""What a seat used of its language model in one negotiation."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from negobus_schemas.play import Event, Prompted
from negobus_schemas.requests import Seat


class Usage(Struct, frozen=True):
    """`retries` are those of the `prompts` that followed an illegal reply."""

    prompts: int = 0
    retries: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens


def usage_by_seat(seats: Sequence[Seat], events: Iterable[Event]) -> tuple[Usage | None, ...] | None:
    """Each seat's usage, with None for one that sent no prompt. If no seat sent one, the whole is None."""
    if not any(seat.asks_model or seat.voiced for seat in seats):
        return None
    used: dict[int, Usage] = {}
    for event in events:
        if isinstance(event, Prompted):
            one = Usage(
                1, int(event.prompt.retry is not None), event.reply.prompt_tokens, event.reply.reply_tokens
            )
            used[event.seat] = used.get(event.seat, Usage()) + one
    return tuple(map(used.get, range(len(seats)))) if used else None
