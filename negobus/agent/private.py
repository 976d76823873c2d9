"""A private seat: the agent's preferences are in its own process, and nothing of them goes to the broker.

The agent itself needs no change. Its bus puts the profile into each `start`, so that it sees an ordinary `private`
view, and lets out only the fields that play needs. A field that the protocol gains later stays in, until it is listed.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct
from msgspec.structs import replace

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.preferences.fitting import fitted
from negobus.transport import starts
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus.transport.payloads import Malformed, Reader
from negobus_schemas.limits import MAX_AGENT_PAYLOAD, MAX_PAYLOAD
from negobus_schemas.play import OwnView, PrivateView
from negobus_schemas.prediction import PredictorRequest, PredictorToAgent
from negobus_schemas.presence import GROUPS, MULTILATERAL, OWN_PREFERENCES, OWN_PROCESSES, TALK, Hello
from negobus_schemas.rule_sets import rule_sets_with
from negobus_schemas.scenario import Issue, Outcome, Scenario
from negobus_schemas.seat import AgentToReferee, Done, Failed, Lost, Move, Ready, Start
from negobus_schemas.topics import Peer

log = get_logger(__name__)

FAILED = "it failed, and its seat is private: only its own log says why"
_KEPT_FEATURES = (MULTILATERAL, TALK, GROUPS, OWN_PROCESSES)
_OWN_PREDICTOR = Peer("predictor", "own")

Predictor = Callable[[PredictorRequest | Malformed], PredictorToAgent]


class OwnProfile:
    """`side` is a scenario that has just the agent's own profile.

    A question to the predictor shows the asker's utility, so `make_predictor` gives one that answers in this process.
    """

    def __init__(self, side: Scenario, make_predictor: Callable[[], Predictor] | None = None) -> None:
        self.side, self.make_predictor = side, make_predictor
        self._issues, (self._profile,) = side.issues, side.profiles
        self._view_for = lru_cache(maxsize=64)(self._view)

    def hello(self, hello: Hello) -> Hello:
        """The agent's hello as others should see it. It raises if the agent cannot play this profile."""
        rules = tuple(name for name in rule_sets_with(takes_private_seats=True) if name in hello.rules)
        if not rules:
            raise InputError(
                f"a private seat is played under private rules, and this agent plays {hello.rules[0]}"
            )
        if (kind := self._profile.known_utility.__struct_config__.tag) not in hello.utilities:
            raise InputError(f"the utility of {self._profile.name} is {kind}, which this agent cannot read")
        if hello.predictor and self.make_predictor is None:
            raise InputError(
                "this agent asks the predictor, which would show its utility to the broker: "
                "host it with `negobus serve agent --profile`, which answers it in its own process"
            )
        features = (*(name for name in hello.features if name in _KEPT_FEATURES), OWN_PREFERENCES)
        return replace(hello, rules=rules, predictor=False, features=features)

    def put_into(self, start: Start) -> Start:
        """The `start` with our own profile as its view.

        The requester may be the opponent, so it must not be able to say what this agent wants or how it plays.
        """
        if not isinstance(start.view, OwnView):
            raise InputError("it brings its own preferences, so its profile must have no `utility`")
        if start.params:
            raise InputError("its seat is private, so it takes its parameters only from whoever runs it")
        return replace(start, view=self._view_for(start.issues), memory=None)

    def _view(self, issues: tuple[Issue, ...]) -> PrivateView:
        own = self._profile
        offer_discount = 1.0 if own.offer_discount is UNSET else own.offer_discount
        utility = fitted(own.known_utility, self._issues, issues)
        return PrivateView(utility, own.reservation or 0.0, own.discount, offer_discount)


class _Header(Struct):
    type: str = ""
    id: str = ""
    agreement: Outcome | None = None


class PrivateBus(Bus):
    """An agent's bus. `hears` is as for `Bus`."""

    def __init__(
        self,
        connection: Connection,
        me: Peer,
        hears: Mapping[str, Any],
        hello: Hello,
        profile: OwnProfile,
        connect_seconds: float = 0.0,
    ) -> None:
        super().__init__(
            connection, me, {"referee": Raw}, hello=profile.hello(hello), connect_seconds=connect_seconds
        )
        self._profile = profile
        self._predictor = profile.make_predictor() if hello.predictor and profile.make_predictor else None
        self._for_agent = {role: Reader(messages, 2 * MAX_PAYLOAD) for role, messages in hears.items()}
        self._answers = Reader(AgentToReferee, MAX_AGENT_PAYLOAD)
        self._questions = Reader(PredictorRequest, MAX_AGENT_PAYLOAD)
        self._header = msgspec.json.Decoder(_Header).decode

    def present(self, role: str) -> list[Peer]:
        return [_OWN_PREDICTOR] if role == "predictor" and self._predictor else super().present(role)

    def _accept(self, sender: Peer, messages: list[Any]) -> None:
        if sender.role == "referee":
            parts = (self._incoming(sender, message) for message in messages if type(message) is Raw)
            messages = self._for_agent["referee"].read(b"[%b]" % b",".join(filter(None, parts)))
        super()._accept(sender, messages)

    def _incoming(self, referee: Peer, message: Raw) -> bytes | None:
        """The message as the agent is to get it, if it is to."""
        try:
            header = self._header(message)
        except (ValueError, RecursionError):
            return None
        if header.type == "short_start":  # meant for an earlier process of this name
            self._send_plainly(referee, Lost(header.id))
            return None
        # Its owner may have no other record of a deal, and a restarted agent is not told.
        if header.agreement is not None:
            log.info("agreed", negotiation=header.id, agreement=list(header.agreement))
        if header.type != "start":
            return bytes(message)
        try:
            start = starts.unpack(msgspec.json.decode(message, type=starts.PackedStart))
            return self._encode(starts.pack(self._profile.put_into(start)))
        except (InputError, msgspec.DecodeError) as error:
            log.warning("refused a seat", negotiation=header.id, reason=str(error))
            self._send_plainly(referee, Failed(header.id, str(error)))
            return None

    def _queue(self, to: Peer, encoded: bytes) -> None:
        """Everything that the agent sends comes through here, as one or more encoded messages."""
        if to.role == "referee":
            for message in self._answers.read(b"[%b]" % encoded):
                if (bare := _bare(message)) is not None:
                    self._send_plainly(to, bare)
        elif self._predictor is not None:
            replies = list(map(self._predictor, self._questions.read(b"[%b]" % encoded)))
            super()._accept(_OWN_PREDICTOR, self._for_agent["predictor"].read(self._encode(replies)))

    def _send_plainly(self, referee: Peer, message: object) -> None:
        super()._queue(referee, self._encode(message))


def agent_bus(
    connection: Connection,
    name: str,
    hears: Mapping[str, Any],
    hello: Hello,
    own: OwnProfile | None,
    connect_seconds: float,
) -> Bus:
    """The bus of any agent that we host. With its `own` profile, it takes private seats."""
    me, predictors = Peer("agent", name), hears.keys() & {"predictor"}
    if own is not None:
        return PrivateBus(connection, me, hears, hello, own, connect_seconds)
    return Bus(connection, me, hears, hello=hello, watches=predictors, connect_seconds=connect_seconds)


def _bare(message: object) -> object | None:
    """The message without its notes, estimates, reports and reasons. Text is for the opponent, so it stays."""
    match message:
        case Move(id, turn, action, outcome, think):
            return Move(id, turn, action, outcome if action == "offer" else None, think, text=message.text)
        case Ready() | Lost():
            return message
        case Done():
            return Done(message.id)
        case Failed():
            log.error("kept the reason of a fault private", negotiation=message.id, reason=message.reason)
            return Failed(message.id, FAILED)
        case Malformed():
            log.error("did not send a message", negotiation=message.id, reason=message.reason)
        case _:
            log.error("did not send a question, since the seat is private")
    return None
