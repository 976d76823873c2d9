"""The client itself, and what it gives back."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct

from negobus.errors import InputError
from negobus.scenarios import load_sides
from negobus_schemas import PROTOCOL
from negobus_schemas.play import EndingKind, Fault
from negobus_schemas.presence import Hello
from negobus_schemas.requests import Assign, Group, RefereeToRequester
from negobus_schemas.scenario import Scenario, Value
from negobus_schemas.topics import Peer

if TYPE_CHECKING:
    from negobus.client.exchange import Exchange
    from negobus.transport.bus import Bus


class Negotiated(Struct, frozen=True):
    """How one negotiation ended. `agents` and `payoffs` are in seat order, and a private seat's pay-off is None."""

    key: str
    id: str
    agents: tuple[str, ...]
    ending: EndingKind
    agreement: dict[str, Value] | None
    steps: int
    payoffs: tuple[float | None, ...]
    fault: Fault | None


class Order(Struct, frozen=True):
    """How a group ended. Both `negotiations` and `deals` are by the name of the other agent."""

    key: str
    negotiations: dict[str, Negotiated]
    deals: dict[str, dict[str, Value]]


class Client:
    """A requester for your own program: `async with negobus.Client("shop") as client:`.

    Keys belong to the client's `name`. The name and whatever else is left out come from the `login`, and from the
    NEGOBUS_* variables. It raises `InputError` if the first connection fails, and mends later ones itself.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        broker: str | None = None,
        topic_root: str | None = None,
        login: str | Path | None = None,
    ) -> None:
        self._name, self._broker, self._root, self._login = name, broker, topic_root, login
        self._exchange: Exchange | None = None

    async def __aenter__(self) -> Self:
        # Imported here, so that `import negobus` loads no MQTT client.
        from negobus.client.exchange import Exchange
        from negobus.transport.bus import Bus
        from negobus.transport.connection import Connection
        from negobus.transport.login import hold_login

        async with AsyncExitStack() as stack:
            variables = None if self._login is None else stack.enter_context(hold_login(self._login))
            connection = Connection.parse(self._broker, self._root, variables)
            if (name := self._name or connection.name) is None:
                raise InputError('give the client a name, as in Client("shop"): its keys belong to that name')
            me, hears = Peer("requester", name), {"referee": RefereeToRequester}
            bus = Bus(connection, me, hears, hello=Hello(PROTOCOL), watches=("agent", "referee"))
            await stack.enter_async_context(bus)
            self._exchange = Exchange(bus)
            stack.push_async_callback(_stop, asyncio.create_task(self._exchange.run()), bus)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._exchange = None
        await self._stack.aclose()

    async def negotiate(
        self,
        key: str,
        scenario: Scenario | str | Path,
        agents: Sequence[str],
        *,
        disclose: Sequence[str] = (),
        **settings: Any,
    ) -> Negotiated:
        """Seat these standing agents, in order, and wait for the ending.

        Only the scenario's issues and its profiles' names are sent, so each agent brings its own preferences. The
        profiles named in `disclose` are sent whole. `settings` are terms, such as `steps` (20) and `turn_seconds`, or
        `attempt` and `grace`. A key that has ended is not played again: you get the same ending.
        """
        from negobus.client.assignments import assignment, public

        agents = _names(agents, "agents")
        sent = public(_loaded(scenario), max(2, len(agents)), 0, _names(disclose, "disclose"))
        (negotiated,) = await self._play([assignment(key, sent, agents, None, settings)])
        return negotiated

    async def order(
        self,
        key: str,
        scenario: Scenario | str | Path,
        agent: str,
        others: Sequence[str],
        *,
        max_deals: int = 1,
        seat: int = 0,
        disclose: Sequence[str] = (),
        **settings: Any,
    ) -> Order:
        """Have `agent`, in this `seat`, negotiate with all the `others` at once, and make `max_deals` deals at most.

        The rest is as in `negotiate`. To ask again under the same key, also after a crash, never adds a deal too many.
        """
        from negobus.client.assignments import assignment, check_key, public

        check_key(key)
        others = _names(others, "others")
        if not others or len(set(others)) < len(others):
            raise InputError(f"an order needs one or more other agents, each named once, not {others}")
        if seat not in (0, 1):
            raise InputError(f"the seat must be 0, which opens, or 1, not {seat!r:.80}")
        sent = public(_loaded(scenario), 2, seat, _names(disclose, "disclose"))
        group = Group(key, seat, max_deals)
        assigns = [
            assignment(f"{key}/{other}", sent, (other, agent) if seat else (agent, other), group, settings)
            for other in others
        ]
        negotiations = dict(zip(others, await self._play(assigns), strict=True))
        deals = {other: one.agreement for other, one in negotiations.items() if one.agreement is not None}
        if len(deals) < max_deals and any(one.ending == "withdrawn" for one in negotiations.values()):
            raise InputError(
                f"the order {key!r} has a deal with an agent that is not listed now, or had a lower max_deals: "
                "to read its deals, place it as at first"
            )
        return Order(key, negotiations, deals)

    def cancel(self, key: str) -> bool:
        """End what is open of an awaited negotiation or order as `aborted`. False if the key is not awaited.

        Its `await` still gives the endings, since a deal may have come first. Cancelling that task stops only the wait.
        """
        return self._connected().cancel(key)

    async def _play(self, assigns: Sequence[Assign]) -> list[Negotiated]:
        requests = self._connected().submit(assigns)
        await asyncio.wait([request.answer for request in requests])  # unlike gather, it cancels none
        ended, errors = [], []
        for request in requests:
            if isinstance(answer := request.answer.result(), InputError):
                errors.append(str(answer))
                continue
            assign, ending = request.assign, answer.ending
            assert assign.scenario is not None
            names = (issue.name for issue in assign.scenario.issues)
            deal = None if ending.agreement is None else dict(zip(names, ending.agreement, strict=True))
            ended.append(
                Negotiated(
                    assign.key,
                    answer.id,
                    request.agents,
                    ending.kind,
                    deal,
                    ending.steps,
                    ending.payoffs,
                    ending.fault,
                )
            )
        if errors:
            agreed = [f". {one.key!r} has been agreed" for one in ended if one.agreement is not None]
            raise InputError("".join([errors[0], *agreed]))
        return ended

    def _connected(self) -> "Exchange":
        if self._exchange is None:
            raise InputError("the client is not connected: use it inside `async with`")
        return self._exchange


async def _stop(exchange: asyncio.Task[None], bus: "Bus") -> None:
    exchange.cancel()
    await asyncio.wait([exchange])
    with suppress(TimeoutError):
        await asyncio.wait_for(bus.flush(), 1.0)  # so that the referee can forget the last results
    if not exchange.cancelled():
        exchange.result()


def _loaded(scenario: Scenario | str | Path) -> Scenario:
    return scenario if isinstance(scenario, Scenario) else load_sides(scenario)


def _names(given: Sequence[str], what: str) -> tuple[str, ...]:
    if isinstance(given, str):
        raise InputError(f"`{what}` is a list of names, such as [{given!r:.80}]")
    return tuple(given)
