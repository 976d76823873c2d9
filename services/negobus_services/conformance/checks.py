"""The named checks. Each one's docstring tells an author how to pass it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from negobus.agent.host import END_FAILED
from negobus.transport.bus import Bus
from negobus_schemas import PROTOCOL, topics
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.seat import AgentToReferee, Done, Lost, Move, Rejected
from negobus_schemas.topics import Peer
from negobus_services.conformance import scenarios
from negobus_services.conformance.examiner import STEPS, Examiner
from negobus_services.conformance.link import Failure, Skipped

MOST_AT_ONCE = 8


async def connects(exam: Examiner) -> None:
    """Connect to $NEGOBUS_BROKER, subscribe to ROOT/v1/referee/+/agent/NAME, then publish
    [{"type": "hello", "protocol": 1}], retained, on ROOT/v1/agent/NAME/hello, and keep running.
    ROOT is $NEGOBUS_TOPIC_ROOT and NAME is $NEGOBUS_NAME."""
    link = exam.link
    connection = link.buses[0].connection
    if not await link.greeted(0, exam.start_seconds):
        hint = f"; one came from {min(link.others)!r}" if link.others else ""
        topic = topics.hello(connection.root, link.agent)
        raise Failure(f"no hello came on {topic} within {exam.start_seconds:g} s{hint}")
    assert link.hello is not None
    if link.hello.protocol != PROTOCOL:
        raise Failure(f"its hello names protocol {link.hello.protocol}, and this negobus speaks {PROTOCOL}")
    if not exam.rules:
        raise Failure("its hello's `rules` holds none of private, anl2024 and uncertain")
    if not {"additive", "nonlinear"} & set(exam.kinds):
        raise Failure("its hello's `utilities` holds neither additive nor nonlinear")
    if link.hello.predictor and any(RULE_SETS[rules].shows_opponent for rules in exam.rules):
        await link.start_predictor()
    async with Bus(
        connection, Peer("referee", "check.3"), {"agent": AgentToReferee}, watches=["agent"]
    ) as late:
        if not await link.until(lambda: link.agent in late.peers, exam.turn_seconds):
            raise Failure("its hello is not retained, so a run that starts later would not find it")


async def both_seats(exam: Examiner) -> None:
    """Answer `start` with `ready`, and each `turn` with a `move` that copies its `id` and `turn`.
    In seat 0 the first turn's `offer` is null: make an offer. List only rules that you play in your hello."""
    for rules in exam.rules:
        for seat in (0, 1):
            with _during(f"in seat {seat} under {rules} rules"):
                await exam.whole(exam.match(seat, rules=rules))


async def legal_offers(exam: Examiner) -> None:
    """Give one value for each of `issues`, in order: a discrete value exactly as it is listed, in UTF-8, and a
    number from `low` to `high`, whole for an integer issue. Search a large space; do not list it.
    `terms.steps` may be 1 or null. List only the kinds of utility that you play in your hello."""
    for trait, scenario in scenarios.awkward(exam.kinds).items():
        for seat in (0, 1):
            with _during(f"with {trait}"):
                await exam.whole(exam.match(seat, scenario))
    for steps, trait in ((1, "a limit of one step"), (None, "only a time limit")):
        with _during(f"with {trait}"):
            await exam.whole(exam.match(steps=steps))


async def repeated_turn(exam: Examiner) -> None:
    """A referee repeats what may have been lost. Keep each negotiation's last move, and send it again when its
    `turn` comes again. Answer a repeated `start` with `ready`, and keep the negotiation as it is."""
    match = await exam.open(exam.match())
    exam.send_start(match)
    await exam.ready(match, "a repeated `start`")
    while exam.oppose(match):
        exam.send_turn(match)
        first = await exam.move(match)
        exam.send_turn(match)
        _compare(first, await exam.expect(match, Move, f"the repeat of turn {match.game.turn}"))
        exam.apply(match, first)
    await exam.close(match)


async def several_at_once(exam: Examiner) -> None:
    """Handle every message of a payload. Keep each negotiation's state under its `id`, and answer the referee
    that the topic names. Or set `capacity` to 1 in your hello, and play one negotiation at a time."""
    assert exam.link.hello is not None
    count, ordinary = min(exam.link.hello.capacity, MOST_AT_ONCE), scenarios.ordinary(exam.kinds)
    for wave in (0, 1):
        matches = [
            exam.match(i // 4 % 2, ordinary[i % len(ordinary)], referee=(i // 2 + wave) % 2)
            for i in range(count)
        ]
        with _during(f"with {count} open, from two referees"):
            for match in matches:
                exam.send(match, Rejected("a test: this shares its payload with a `start`"))
                exam.send_start(match)
            for match in matches:
                await exam.ready(match)
            while playing := [match for match in matches if exam.oppose(match)]:
                for match in playing:
                    exam.send_turn(match)
                for match in playing:
                    exam.apply(match, await exam.move(match))
        await exam.close(*matches)


async def unknown_fields(exam: Examiner) -> None:
    """Later versions add fields and messages. Ignore a field or a message `type` that you do not know."""

    def disguised(message: Any) -> list[object]:
        return [{"type": "from_the_future", "id": message.id}, _extended(msgspec.to_builtins(message))]

    exam.disguise = disguised
    try:
        await exam.whole(exam.match())
        await exam.whole(exam.match(seat=1))
    finally:
        exam.disguise = lambda message: [message]


async def forgotten_turn(exam: Examiner) -> None:
    """After a restart you get turns of negotiations that you do not know. Answer those with `lost`. The referee
    then sends `start` again, with the moves so far in its `history`: answer `ready`, and play on."""
    match = exam.match()
    match.game.begin()
    exam.apply(match, Move(match.id, 0, "offer", match.game.parties[0].utility.best))
    exam.oppose(match)
    exam.send_turn(match)
    await exam.expect(match, Lost, "a turn of a negotiation that it was never told of")
    await exam.whole(match)


async def ending(exam: Examiner) -> None:
    """Answer every `end` with `done`: whatever the `ending`, at any point, and also when it is repeated or you
    do not know its `id`. Then stay connected for the next negotiation."""
    for kind in ("agreement", "walk_away", "fault", "aborted", "deadline"):
        match = await exam.open(exam.match())
        await exam.play(match, STEPS if kind == "deadline" else 0)
        if kind in ("agreement", "walk_away"):
            exam.send_turn(match)
            exam.apply(match, await exam.move(match))
            exam.oppose(match, "accept" if kind == "agreement" else "walk_away")
        elif kind == "fault":
            match.game.fault(1, "a test", match.at)
        for what in (f"`end` ({kind})", "a repeated `end`"):
            exam.send_end(match)
            await exam.expect(match, Done, what)
    match = exam.match()
    exam.send_end(match)
    await exam.expect(match, Done, "the `end` of a negotiation that it was never told of")
    if exam.link.has_printed(END_FAILED):
        raise Failure(
            "its on_end failed",
            "Mend the error above. Any ending may come, some with no agreement or payoff.",
        )


async def reconnecting(exam: Examiner) -> None:
    """When the connection is lost, keep your negotiations and try again every second or so. After every
    connection, subscribe again and then publish your hello again."""
    link = exam.link
    if not link.own_broker:
        raise Skipped("it restarts the broker, so leave --broker URL out")
    match = await exam.open(exam.match())
    exam.send_turn(match)
    first = await exam.move(match)
    hellos = link.hellos
    link.stack.restart_broker()
    if not await link.greeted(hellos, exam.start_seconds):
        raise Failure(f"it did not say hello within {exam.start_seconds:g} s of the broker's restart")
    with _during("after the broker's restart"):
        exam.send_turn(match)
        queue = link.inbox[match.id]
        if await link.until(lambda: queue, exam.turn_seconds) and isinstance(queue[0][1], Lost):
            queue.clear()
            await exam.open(match)
        elif queue:
            _compare(first, await exam.move(match))
            exam.apply(match, first)
        else:
            raise Failure(f"it did not answer the repeat of its open turn within {exam.turn_seconds:g} s")
        await exam.play(match)
    await exam.close(match)


async def last_will(exam: Examiner) -> None:
    """When you connect, set an MQTT will: an empty payload, retained, on ROOT/v1/agent/NAME/hello.
    Without it, a run goes on seating an agent that has gone."""
    link = exam.link
    if not link.launched:
        raise Skipped("it kills the agent, so give its command as exec:COMMAND")
    departures = link.departures
    link.stack.restart(link.agent.name)
    if not await link.until(lambda: link.departures > departures, exam.turn_seconds):
        raise Failure("its hello stayed on the broker after its process was killed")


CHECKS: dict[str, Callable[[Examiner], Awaitable[None]]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        connects,
        both_seats,
        legal_offers,
        repeated_turn,
        several_at_once,
        unknown_fields,
        forgotten_turn,
        ending,
        reconnecting,
        last_will,
    )
}


@contextmanager
def _during(circumstance: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Failure(f"{circumstance}: {failure}", failure.fix) from None


def _compare(first: Move, again: Move) -> None:
    if (first.action, first.outcome) != (again.action, again.outcome):
        raise Failure(
            f"it answered turn {first.turn} with {first.action} {first.outcome}, "
            f"and its repeat with {again.action} {again.outcome}"
        )


def _extended(value: Any) -> Any:
    """With a new field in every object but the agent's own parameters."""
    if isinstance(value, list | tuple):
        return [_extended(item) for item in value]
    if isinstance(value, dict):
        fields = {name: item if name == "params" else _extended(item) for name, item in value.items()}
        return {"added_later": {"type": "new", "values": [1, None]}} | fields
    return value
