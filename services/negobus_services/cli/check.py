"""`negobus check`: does an agent keep to the protocol?"""

import asyncio
import logging
from typing import Annotated

import typer
from rich.text import Text
from typer import Argument, Option

from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus_services.cli import options
from negobus_services.runs.entrants import Entrant
from negobus_services.system import output

EXAMPLE = options.example('negobus check "exec:node agent.js"')
_STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


def check(
    agent: Annotated[str, Argument(metavar="AGENT", help=options.AGENT_HELP.replace("human, ", ""))],
    only: Annotated[
        list[str] | None,
        Option(metavar="CHECK", help="Make only this check, after `connects`. Repeat it for more."),
    ] = None,
    turn_seconds: Annotated[float, Option(metavar="S", help="The time allowed for an answer.")] = 10,
    start_seconds: Annotated[
        float, Option(metavar="S", help="The time allowed to connect or get ready.")
    ] = 30,
    broker: options.Broker = None,
    topic_root: options.TopicRoot = None,
    json: options.Json = False,
) -> None:
    """Test an agent, and say how to mend what it gets wrong. Exits 1 if a check fails."""
    from negobus_services.conformance.checks import CHECKS
    from negobus_services.conformance.run import CheckResult, Options, run_checks
    from negobus_services.running.runner import check_entrant
    from negobus_services.runs.settings import Settings

    entrant = Entrant.parse(agent)
    if entrant.human:
        raise InputError("the checks are for programs: to take a seat yourself, use `negobus play human ...`")
    check_entrant(entrant)
    Settings(entrants=(entrant,), single=True, turn_seconds=turn_seconds, start_seconds=start_seconds).check()
    for name in only or []:
        if name not in CHECKS:
            raise InputError(f"there is no check {name!r}; they are {', '.join(CHECKS)}")
    reported: list[CheckResult] = []

    def report(item: CheckResult) -> None:
        repeats = item.result == "skipped" and bool(reported) and reported[-1].problem == item.problem
        reported.append(item)
        if json:
            output.print_json([item])
            return
        problem = "" if item.problem is None or repeats else output.plain(f": {item.problem}")
        output.out.print(Text.assemble((f"{item.result:<8}", _STYLES[item.result]), item.check, problem))
        if item.output:
            output.out.print("        It printed:")
        for line in item.output:
            output.out.print(Text(f"          {output.plain(line.expandtabs(4))}", "dim"))
        if item.fix is not None:
            output.out.print(Text(f"        To fix it: {item.fix}"))

    def on_wait(connection: Connection) -> None:
        variables = f"NEGOBUS_BROKER={connection.url} NEGOBUS_TOPIC_ROOT={connection.root}"
        output.err.print(f"Start the agent with {variables} NEGOBUS_NAME={entrant.remote}")

    # The checks restart the agent and the broker on purpose, so hide the warnings about that.
    for logger in ("negobus", "negobus_services"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    chosen = Options(broker, topic_root, turn_seconds, start_seconds, only or ())
    asyncio.run(run_checks(entrant, chosen, on_wait, report))
    results = [item.result for item in reported]
    if not json:
        output.out.print(", ".join(f"{results.count(kind)} {kind}" for kind in _STYLES if kind in results))
    if "failed" in results:
        raise typer.Exit(1)
