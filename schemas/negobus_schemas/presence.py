"""The first message of every agent and service."""

from typing import Annotated

from msgspec import Meta, Struct


class Hello(Struct, frozen=True, tag="hello"):
    """Says that a peer is connected and what it can do. It is retained, and cleared by the peer's will.

    `capacity` is the number of negotiations that an agent takes at once. `version` is any text that changes
    when the agent does: a run refuses to resume with another.
    """

    protocol: int
    rules: tuple[str, ...] = ("private",)
    utilities: tuple[str, ...] = ("additive",)
    predictor: bool = False
    capacity: Annotated[int, Meta(ge=1)] = 1
    version: str = ""
