"""The named checks. Each one's docstring tells an author how to pass it."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import cycle, islice, product
from typing import Any

import msgspec

from negobus.agent.mistakes import END_FAILED
from negobus_schemas import PROTOCOL, topics
from negobus_schemas.limits import MAX_MEMORY, MAX_TEXT
from negobus_schemas.play import Memory
from negobus_schemas.presence import asks_predictor
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import Done, Lost, Move, Rejected
from negobus_services.conformance import scenarios
from negobus_services.conformance.arithmetic import check_values
from negobus_services.conformance.bargaining import talk, votes
from negobus_services.conformance.driver import STEPS, Driver
from negobus_services.conformance.features import features
from negobus_services.conformance.link import (
    FORFEITED,
    NO_HELLO_LINE,
    Failure,
    Forfeited,
    GaveUp,
    Skipped,
    during,
    referee_bus,
)
from negobus_services.runs.submitted import FORFEIT

MOST_AT_ONCE = 8
DONE_BY_THE_RELAY = ("repeated-turn", "forgotten-turn", "reconnecting", "last-will")


async def connects(driver: Driver) -> None:
    """Connect to $NEGOBUS_BROKER, and log in with $NEGOBUS_USERNAME and $NEGOBUS_PASSWORD.
    Subscribe to ROOT/v1/referee/+/agent/NAME, then publish
    [{"type": "hello", "protocol": 1}], retained, on ROOT/v1/agent/NAME/hello, and keep running.
    ROOT is $NEGOBUS_TOPIC_ROOT and NAME is $NEGOBUS_NAME."""
    link = driver.link
    connection = link.buses[0].connection
    if not await link.wait_for_hello(0, driver.start_seconds):
        if link.relayed:
            place = link.stack.where(link.agent.name)
            silence = f"it did not say hello within {driver.start_seconds:g} s"
            raise (
                Failure(f"{silence}: it was at {place}", FORFEITED)
                if place
                else Failure(silence, NO_HELLO_LINE)
            )
        hint = f"; one came from {min(link.others)!r}" if link.others else ""
        topic = topics.hello(connection.root, link.agent)
        raise Failure(f"no hello came on {topic} within {driver.start_seconds:g} s{hint}")
    if link.is_team and link.hello.version.startswith(FORFEIT):
        raise Failure(link.hello.version.removeprefix(FORFEIT), FORFEITED)
    if link.hello.protocol != PROTOCOL:
        raise Failure(f"its hello names protocol {link.hello.protocol}, and this negobus speaks {PROTOCOL}")
    if not driver.rules:
        raise Failure(f"its hello's `rules` holds none of {', '.join(RULE_SETS)}")
    if not {"additive", "nonlinear"} & set(link.hello.utilities):
        raise Failure("its hello's `utilities` holds neither additive nor nonlinear")
    if any(asks_predictor(link.hello, rules) for rules in driver.rules):
        await link.start_predictor()
    async with referee_bus(connection, 3, "agent") as late:
        if not await link.until(lambda: link.agent in late.peers, driver.turn_seconds):
            raise Failure("its hello is not retained, so a run that starts later would not find it")


async def both_seats(driver: Driver) -> None:
    """Answer `start` with `ready`, and each `turn` with a `move` that copies its `id` and `turn`.
    In seat 0 the first turn's `offer` is null: make an offer. List only rules that you play in your hello."""
    for rules in driver.rules:
        for seat in (0, 1):
            with during(f"in seat {seat} under {rules} rules"):
                await driver.play_through(driver.match(seat, rules=rules))


async def legal_offers(driver: Driver) -> None:
    """Give one value for each of `issues`, in order: a discrete value exactly as it is listed, in UTF-8, and a
    number from `low` to `high`, whole for an integer issue. Search a large space; do not list it.
    `terms.steps` may be 1 or null. List only the kinds of utility that you play in your hello."""
    for case in unusual_cases(driver):
        await case()


def unusual_cases(driver: Driver) -> list[Callable[[], Awaitable[None]]]:
    """The parts of `legal-offers`. Each plays one kind of negotiation that many runs never have."""

    async def play(trait: str, seats: tuple[int, ...], scenario: Scenario | None, steps: int | None) -> None:
        try:
            for seat in seats:
                with during(f"with {trait}"):
                    await driver.play_through(driver.match(seat, scenario, steps=steps))
        except (GaveUp, Forfeited) as failure:
            fix = f"Mend the cause that it gives, if it is to play with {trait}. Other runs are not affected."
            raise type(failure)(str(failure), fix, failure.mistake) from None

    deadlines = {"a limit of one step": 1, "only a time limit": None}
    edge_cases = scenarios.edge_cases(driver.link.hello.utilities)
    return [
        *(partial(play, trait, (0,), None, steps) for trait, steps in deadlines.items()),
        *(partial(play, trait, (0, 1), scenario, STEPS) for trait, scenario in edge_cases.items()),
    ]


async def utility_values(driver: Driver) -> None:
    """Work out an outcome's worth as the protocol's page says under "Utilities": each term's `weight`, a table's
    score by the value's position, curves that are straight between points and flat beyond, `offset` and `cap`."""
    told = [rules for rules in driver.rules if not RULE_SETS[rules].has_user]
    if not (told and await check_values(driver, told[0])) and driver.link.is_program:
        raise Skipped(
            "its last answer does not follow its reservation value, so its arithmetic cannot be seen"
        )


async def repeated_turn(driver: Driver) -> None:
    """A referee repeats what may have been lost. Keep each negotiation's last move, and send it again when its
    `turn` comes again. Answer a repeated `start` with `ready`, and keep the negotiation as it is."""
    match = await driver.open(driver.match())
    match.send_start()
    await driver.ready(match, "a repeated `start`")
    while driver.opponent_moves(match):
        first = await driver.take_turn(match)
        match.send_turn()
        _compare(first, await driver.expect(match, Move, f"the repeat of turn {match.game.turn}"))
        match.handle(first)
    await driver.close(match)


async def several_at_once(driver: Driver) -> None:
    """Handle every message of a payload. Keep each negotiation's state under its `id`, and answer the referee
    that the topic names. Or set `capacity` to 1 in your hello, and play one negotiation at a time."""
    count = min(driver.link.hello.capacity, MOST_AT_ONCE)
    ordinary = scenarios.ordinary(driver.link.hello.utilities)
    for referees in ((0, 1), (1, 0)):
        mixes = cycle(product((0, 1), referees, ordinary))
        matches = [driver.match(seat, scenario, referee=by) for seat, by, scenario in islice(mixes, count)]
        with during(f"with {count} open, from two referees"):
            for match in matches:
                match.send(Rejected("a test: this shares its payload with a `start`"))
                match.send_start()
            for match in matches:
                await driver.ready(match)
            while playing := [match for match in matches if driver.opponent_moves(match)]:
                for match in playing:
                    match.send_turn()
                for match in playing:
                    match.handle(await driver.move(match))
        await driver.close(*matches)


async def unknown_fields(driver: Driver) -> None:
    """Later versions add fields and messages. Ignore a field or a message `type` that you do not know."""
    for seat in (0, 1):
        match = driver.match(seat)
        match.rewrite = lambda message: [{"type": "from_the_future", "id": message.id}, _extended(message)]
        await driver.play_through(match)


async def forgotten_turn(driver: Driver) -> None:
    """After a restart you get turns of negotiations that you do not know. Answer those with `lost`. The referee
    then sends `start` again, with the moves so far in its `history`: answer `ready`, and play on."""
    match = driver.match()
    match.game.begin()
    match.handle(Move(match.id, 0, "offer", match.game.parties[0].utility.best))
    driver.opponent_moves(match)
    match.send_turn()
    await driver.expect(match, Lost, "a turn of a negotiation that it was never told of")
    await driver.play_through(match)


async def ending(driver: Driver) -> None:
    """Answer every `end` with `done`: whatever the `ending`, at any point, and also when it is repeated or you
    do not know its `id`. Then stay connected for the next negotiation."""
    for kind in ("agreement", "walk_away", "fault", "aborted", "deadline"):
        match = await driver.open(driver.match())
        await driver.play(match, STEPS if kind == "deadline" else 0)
        if kind in ("agreement", "walk_away"):
            match.handle(await driver.take_turn(match))
            driver.opponent_moves(match, "accept" if kind == "agreement" else "walk_away")
        elif kind == "fault":
            match.game.fault(1, "a test", match.at)
        for what in (f"`end` ({kind})", "a repeated `end`"):
            match.send_end()
            await driver.expect(match, Done, what)
    match = driver.match()
    match.send_end()
    await driver.expect(match, Done, "the `end` of a negotiation that it was never told of")
    if driver.link.has_printed(END_FAILED):
        fix = "Mend the error above. Any ending may come, some with no agreement or payoff."
        raise Failure("its on_end failed", fix)


async def text_and_memory(driver: Driver) -> None:
    """A `turn` or an `end` may have any `text`, and a `start` may have `memory`: read them or ignore them. A
    `memory` in your `done` must be a JSON object of at most 64 KiB. The first of a series is empty."""
    memory: Memory = {}
    for seat, which in enumerate(("an empty memory", "the memory that it gave")):
        match = driver.match(seat, memory=memory)
        match.text = ('Déjà vu, "my friend"?\n\\ {"type": "end"} 🤝 ' * MAX_TEXT)[:MAX_TEXT]
        with during(f"with the longest text and {which}"):
            memory = (await driver.report(match)).memory or {}
        if (size := len(msgspec.json.encode(memory))) > MAX_MEMORY:
            raise Failure(f"its memory takes {size:,} bytes as JSON, and the limit is {MAX_MEMORY:,}")
    if driver.link.has_printed(f"{END_FAILED} to give the memory"):
        raise Failure("its memory could not be sent")


async def reconnecting(driver: Driver) -> None:
    """When the connection is lost, keep your negotiations and try again every second or so. After every
    connection, subscribe again and then publish your hello again."""
    link = driver.link
    if not link.own_broker:
        raise Skipped("it restarts the broker, so leave --broker URL out")
    match = await driver.open(driver.match())
    first = await driver.take_turn(match)
    hellos = link.hellos
    link.stack.restart_broker()
    if not await link.wait_for_hello(hellos, driver.start_seconds):
        raise Failure(f"it did not say hello within {driver.start_seconds:g} s of the broker's restart")
    with during("after the broker's restart"):
        match.send_turn()
        queue = link.inbox[match.id]
        if await link.until(lambda: queue, driver.turn_seconds) and isinstance(queue[0][1], Lost):
            queue.clear()
            await driver.open(match)
        elif queue:
            _compare(first, await driver.move(match))
            match.handle(first)
        else:
            raise Failure(f"it did not answer the repeat of its open turn within {driver.turn_seconds:g} s")
        await driver.play(match)
    await driver.close(match)


async def last_will(driver: Driver) -> None:
    """When you connect, set an MQTT will: an empty payload, retained, on ROOT/v1/agent/NAME/hello.
    Without it, a run goes on seating an agent that has gone."""
    link = driver.link
    if not link.launched:
        raise Skipped("it kills the agent, so give its command as exec:COMMAND")
    departures = link.departures
    link.stack.restart(link.agent.name)
    if not await link.until(lambda: link.departures > departures, driver.turn_seconds):
        raise Failure("its hello stayed on the broker after its process was killed")


CHECKS: dict[str, Callable[[Driver], Awaitable[None]]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        connects,
        both_seats,
        legal_offers,
        utility_values,
        repeated_turn,
        several_at_once,
        unknown_fields,
        forgotten_turn,
        ending,
        text_and_memory,
        features,
        talk,
        votes,
        reconnecting,
        last_will,
    )
}


def advice(check: str, failure: Failure) -> str:
    return failure.fix or " ".join((CHECKS[check].__doc__ or "").split())


def _compare(first: Move, again: Move) -> None:
    if (first.action, first.outcome) != (again.action, again.outcome):
        was, now = (f"{move.action} {move.outcome}" for move in (first, again))
        raise Failure(f"it answered turn {first.turn} with {was}, and its repeat with {now}")


def _extended(value: Any) -> Any:
    """The value as JSON, with a new field in every object but the agent's own parameters."""
    value = msgspec.to_builtins(value)
    if isinstance(value, list | tuple):
        return [_extended(item) for item in value]
    if isinstance(value, dict):
        fields = {name: item if name == "params" else _extended(item) for name, item in value.items()}
        return {"added_later": {"type": "new", "values": [1, None]}} | fields
    return value
