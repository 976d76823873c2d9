"""An agent whose moves are a Genius party's. java/Seat.java lists the commands that it sends."""

import asyncio
import re
import tempfile
from pathlib import Path
from typing import ClassVar

from negobus.agent.base import Accept, Agent, Move, Offer, WalkAway
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus_agents.genius_bridge import history
from negobus_agents.genius_bridge.class_path import PREFIX, ClassPath
from negobus_agents.genius_bridge.jvm import Command, Jvm, problems_of
from negobus_agents.genius_bridge.preferences import Preferences
from negobus_agents.parts.deadline import own_steps
from negobus_agents.parts.told_moves import Followed, MoveFollower
from negobus_schemas.play import Moved
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End, Turn


class GeniusParty(Agent):
    """`bridge` makes a subclass of this for each party."""

    class_path: ClassVar[ClassPath]
    party: ClassVar[str]
    java_digest: ClassVar[str]
    """Its version."""
    rules = tuple(RULE_SETS)
    multilateral = True
    capacity = 2  # each open negotiation has a Java process

    def __init__(self) -> None:
        self._jvm: Jvm | None = None
        self._preferences: Preferences | None = None
        self._bids: list[tuple[int, Outcome]] = []
        """The seat and outcome of each offer and acceptance."""
        self._heard: Outcome | None = None
        """The last offer that the party was told of."""
        self._elapsed = 0.0

    async def on_start(self) -> None:
        self._moves = MoveFollower(self)
        try:
            self._preferences = preferences = Preferences(self)
        except InputError as error:
            raise IllegalMove(f"a Genius party cannot play this scenario: {error}") from None
        self._jvm = await asyncio.to_thread(Jvm.take, self.class_path)
        with tempfile.TemporaryDirectory(prefix="negobus-") as folder:
            domain, profile = preferences.save(Path(folder))
            limits = own_steps(self) or 0, self.seconds or 0
            await self._ask(
                ["open", self.party, domain, self.seat, *limits, *self._ids()],
                profile,
                *(earlier.command() for earlier in history.recall(self.memory, preferences.digest)),
                ["init", self.seed],
            )

    async def respond(self, turn: Turn) -> Move:
        assert self._preferences is not None
        told = self._news(self._moves.before_turn(turn))
        self._elapsed = turn.elapsed
        action, *words = await self._ask(*told, ["choose", turn.step, turn.elapsed])
        outcome = self._preferences.outcome(words[0]) if action == "offer" else self._heard
        move: Move = WalkAway()
        if action != "walk_away" and outcome is not None:
            self._bids.append((self.seat, outcome))
            # After words or a vote, what the party accepts may no longer stand. Then it offers that.
            move = Offer(outcome) if action == "offer" or turn.offer is None else Accept()
        self._moves.answered(move)
        return move

    def bid_instead(self, turn: Turn) -> None:
        """Gives `boa` no bid, since Genius has no way to ask a party what it would offer in place of accepting."""

    async def on_end(self, end: End) -> None:
        if self._preferences is None:
            return
        told = self._news(self._moves.before_end(end))
        self._remember(self._preferences, end.agreement)
        if (jvm := self._jvm) is not None:
            [state] = await self._ask(*told, ["end", self._preferences.word(end.agreement)])
            self._jvm = None
            if state == "idle":  # else the party left a thread running
                jvm.release()

    def _ids(self) -> list[str]:
        """Each seat's id as Genius writes it: a name, which AgentID.getName gives, then @ and a number."""
        names = [name or f"Seat{seat}" for seat, name in enumerate(self.names)]
        names[self.seat] = self.party
        short = (name.rpartition(".")[2] if name.startswith((PREFIX, self.party)) else name for name in names)
        return [re.sub(r"[\s,@]", "_", name) + f"@{seat}" for seat, name in enumerate(short)]

    def _news(self, moves: list[Followed]) -> list[Command]:
        """The other seats' moves, but for words and votes against, for which Genius has no action."""
        return [
            self._told(move)
            for move, is_vote, _ in moves
            if move.seat != self.seat and (move.action == "accept" or not (is_vote or move.action == "say"))
        ]

    def _told(self, move: Moved) -> Command:
        assert self._preferences is not None
        if move.action == "offer":
            self._heard = move.outcome
        if move.outcome is not None:
            self._bids.append((move.seat, move.outcome))
        at = max(move.at, self._elapsed)  # a closing move may come without its time
        return ["moved", move.step, at, move.seat, move.action, self._preferences.word(move.outcome)]

    def _remember(self, preferences: Preferences, agreement: Outcome | None) -> None:
        latest = history.Earlier(
            preferences.digest,
            self.steps or 0,
            self.seconds or 0,
            preferences.word(agreement),
            0.0 if agreement is None else self.utility(agreement) / preferences.scale,
            self._ids(),
            [(seat, self.utility(outcome) / preferences.scale) for seat, outcome in self._bids],
        )
        history.remember(self.memory, latest)

    async def _ask(self, *commands: Command) -> list[str]:
        """The reply. Questions to the user are answered on the way, and the party's failure is a fault."""
        jvm, self._jvm = self._jvm, None
        assert jvm is not None and self._preferences is not None
        try:
            while (reply := await asyncio.to_thread(jvm.ask, *commands))[0] == "ask":
                commands = (["rank", await self.ask_user(self._preferences.outcome(reply[1]))],)
            if reply[0] in ("failed", "illegal", "exited"):
                raise IllegalMove(self._reason(*reply))
        except BaseException:  # also when the host cancels this, because the party is over its time
            jvm.kill()
            raise
        self._jvm = jvm
        return reply

    def _reason(self, kind: str, detail: str) -> str:
        if kind == "illegal":
            return f"illegal move: {detail}"
        if kind == "exited":
            return f"its Java process exited with code {detail}"
        wants_ranking = self.ranking is None and re.search("NullPointer.*UserModel", detail, re.IGNORECASE)
        detail = re.sub(r" \([^()]* unnamed module [^()]*\)", "", detail)  # it holds an address, which varies
        return f"threw {detail}" + (". It needs a ranking: use --rules uncertain" if wants_ranking else "")


def bridge(spec: str) -> type[GeniusParty]:
    """The agent class that plays `genius:package.Class`."""
    class_path = ClassPath()
    party = class_path.class_in(spec)
    if problem := problems_of(class_path, [party])[0]:
        raise InputError(f"{party} {problem}. `negobus agents` lists the classes that can play.")
    fields = {"class_path": class_path, "party": party, "java_digest": class_path.digest(party)}
    return type(party.rpartition(".")[2], (GeniusParty,), fields)
