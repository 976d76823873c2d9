"""What a host keeps for each of its negotiations."""

import asyncio
from contextvars import ContextVar

from negobus.agent.own_time import OwnTime
from negobus.agent.questions import Questions
from negobus.agent.session import Session
from negobus_schemas.seat import AskModel, Failed, Move, Ready, ShortOffer
from negobus_schemas.topics import Peer


class OpenSeat:
    """One open negotiation. `reply` answers `turn`, and is sent again if that turn is repeated."""

    __slots__ = (
        "asking",
        "id",
        "is_async",
        "is_plain",
        "questions",
        "rebuilding",
        "referee",
        "reply",
        "session",
        "step",
        "task",
        "turn",
    )

    def __init__(self, id: str, referee: Peer, clock: OwnTime) -> None:
        self.id, self.referee = id, referee
        self.session: Session | None = None
        self.is_async = self.rebuilding = False
        self.is_plain = False
        """It is ready, has not failed, and asks nobody anything: `short_turns` may answer for it."""
        self.questions = Questions(clock.now)
        self.asking: AskModel | None = None
        self.turn = -1  # the start
        self.step: int | None = None
        self.reply: Ready | Move | ShortOffer | Failed | None = None
        self.task: asyncio.Task[None] | None = None


current_seat: ContextVar[OpenSeat | None] = ContextVar("current_seat", default=None)
"""The negotiation for which the agent's code is running."""
