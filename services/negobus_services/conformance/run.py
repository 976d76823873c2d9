"""Starts a broker and the agent, and makes the checks in turn."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from typing import Literal

from msgspec import Struct

from negobus.errors import InputError
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus_schemas.seat import AgentToReferee
from negobus_schemas.topics import Peer
from negobus_services.conformance.checks import CHECKS
from negobus_services.conformance.examiner import Examiner
from negobus_services.conformance.link import AgentLink, Failure, Skipped
from negobus_services.launcher.broker import is_own
from negobus_services.launcher.jobs import AgentJob, PredictorJob
from negobus_services.launcher.processes import Processes
from negobus_services.launcher.stack import Stack, connection_for
from negobus_services.runs.entrants import Entrant


class Verdict(Struct, frozen=True):
    check: str
    result: Literal["passed", "failed", "skipped"]
    problem: str | None = None
    fix: str | None = None
    output: tuple[str, ...] = ()
    """The end of what the agent printed during a check that it failed."""


class Options(Struct, frozen=True):
    broker: str | None
    topic_root: str | None
    turn_seconds: float
    start_seconds: float
    only: Collection[str]


async def run_checks(
    entrant: Entrant,
    options: Options,
    on_wait: Callable[[Connection], None],
    report: Callable[[Verdict], None],
) -> None:
    """`on_wait` is told where a remote agent should connect."""
    launched, own_broker = entrant.remote is None, is_own(options.broker)
    connection = connection_for(options.broker, options.topic_root, launched)
    if connection.issued:
        raise InputError("the checks pose as referees, which a secured broker forbids: leave --broker out")
    name = entrant.remote or "checked.1"
    async with AsyncExitStack() as exits:
        processes = exits.enter_context(Processes())
        stack = Stack(processes, connection, processes.scratch, PredictorJob("predictor.1", None))
        if own_broker:
            stack.start_broker(options.broker)
        if launched:
            stack.start(AgentJob(name, entrant))
        await stack.broker_ready()
        if not launched:
            on_wait(connection)
        buses = [
            Bus(connection, Peer("referee", f"check.{n}"), {"agent": AgentToReferee}, watches=watches)
            for n, watches in ((1, ["agent", "predictor"]), (2, []))
        ]
        link = AgentLink(buses, name, stack, launched, own_broker)
        for bus in buses:
            await exits.enter_async_context(bus)
            exits.callback(asyncio.create_task(link.listen(bus)).cancel)
        exam = Examiner(link, entrant.params, options.turn_seconds, options.start_seconds)
        await _examine(
            exam, [c for c in CHECKS if c in options.only or c == "connects" or not options.only], report
        )


async def _examine(exam: Examiner, names: list[str], report: Callable[[Verdict], None]) -> None:
    """An agent that cannot play at all would fail every later check for the same cause, so those are skipped."""
    obstacle = None
    for name in names:
        if obstacle is not None:
            report(Verdict(name, "skipped", obstacle))
            continue
        try:
            await CHECKS[name](exam)
            exam.link.output()
            report(Verdict(name, "passed"))
        except Skipped as reason:
            report(Verdict(name, "skipped", str(reason)))
        except Failure as failure:
            fix = failure.fix or " ".join((CHECKS[name].__doc__ or "").split())
            report(Verdict(name, "failed", str(failure), fix, exam.link.output()))
            if name == "both-seats":
                obstacle = "it needs an agent that passes both-seats"
                continue
            if name in ("connects", names[-1]) or not await _start_afresh(exam):
                obstacle = "the agent is not connected"


async def _start_afresh(exam: Examiner) -> bool:
    """So that what one failure left behind does not fail the next check."""
    link = exam.link
    exam.abandon()
    if not link.launched:
        return True
    hellos = link.hellos
    link.stack.restart(link.agent.name)
    try:
        return await link.greeted(hellos, exam.start_seconds)
    except Failure:
        return False
