"""`negobus check`: does an agent keep to the protocol?"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text
from typer import Argument, Option

from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus_services.cli import options
from negobus_services.playing.starting.declared import AGENT_HELP
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.play_settings import PlaySettings
from negobus_services.system import output, portable

if TYPE_CHECKING:
    from negobus_services.conformance.rehearsal import TeamResult
    from negobus_services.conformance.run import CheckResult, Options

EXAMPLE = options.example('negobus check "exec:node agent.js"')
_STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


def check(
    agent: Annotated[
        str | None, Argument(metavar="[AGENT]", help=AGENT_HELP.replace("human, http, ", ""))
    ] = None,
    submissions: options.Submissions = None,
    memory: options.MemoryMb = None,
    no_sandbox: options.NoSandbox = None,
    rules: Annotated[
        str | None, Option(metavar="R", help="The contest's rules. Without it, each team's own first.")
    ] = None,
    scenario: Annotated[
        list[str] | None, Option(metavar="DIR", help="One of the contest's scenarios, or a folder of them.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The contest's step limit (default 100).")] = None,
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
    """Test an agent or a contest's teams. It says what to mend, and exits 1 if a check fails."""
    from negobus_services.conformance.checks import CHECKS
    from negobus_services.conformance.run import Options

    if (agent is None) == (submissions is None):
        raise InputError("name either an AGENT to check, or --submissions DIR")
    if submissions is None and (no_sandbox or any(v is not None for v in (memory, rules, scenario, steps))):
        raise InputError(
            "--memory, --no-sandbox, --rules, --scenario and --steps apply only to teams: use --submissions DIR"
        )
    PlaySettings(steps=steps, turn_seconds=turn_seconds, start_seconds=start_seconds).check(seats=2)
    for name in only or []:
        if name not in CHECKS:
            raise InputError(f"there is no check {name!r}; they are {', '.join(CHECKS)}")
    # The checks restart the agent and the broker on purpose, so hide the warnings about that.
    for logger in ("negobus", "negobus_services.processes.launcher"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    chosen, report = Options(broker, topic_root, turn_seconds, start_seconds, only or ()), _Report(json)
    if submissions is None:
        _check_agent(Entrant.parse(agent or ""), chosen, report)
    else:
        from negobus_services.conformance.rehearsal import Contest
        from negobus_services.conformance.teams import check_teams
        from negobus_services.contest.intake import list_teams, terms_for

        folder = Path(submissions).expanduser()
        list_teams(folder)  # a wrong path is the likelier mistake, so it comes first
        contest = Contest.named(rules, scenario or [], steps)
        terms = terms_for(memory, bool(no_sandbox), [folder, *(scenario or [])])
        portable.run(check_teams(folder, terms, contest, chosen, report.team))
    report.finish()


def _check_agent(entrant: Entrant, chosen: "Options", report: "_Report") -> None:
    from negobus_services.conformance.run import run_checks

    if entrant.kind.is_person:
        raise InputError(f"the checks are for programs on the broker: use `negobus play {entrant.agent} ...`")
    if entrant.kind.asks_language_model:
        raise InputError(f"the checks are for programs: to try {entrant.agent}, use `negobus play`")
    entrant.check()

    def on_wait(connection: Connection) -> None:
        variables = f"NEGOBUS_BROKER={connection.url} NEGOBUS_TOPIC_ROOT={connection.root}"
        variables += f" NEGOBUS_NAME={entrant.remote}"
        if connection.has_local_login:  # it is good only for this check, so it may be shown
            variables += f" NEGOBUS_USERNAME={connection.username} NEGOBUS_PASSWORD={connection.password}"
        output.note(f"Start the agent with {variables}")

    portable.run(run_checks(entrant, chosen, on_wait, report.check))


class _Report:
    """Prints each result as it comes."""

    def __init__(self, json: bool) -> None:
        self._json = json
        self._results: list[str] = []
        self._last_problem: str | None = None

    def check(self, item: "CheckResult") -> None:
        repeats = item.result == "skipped" and item.problem == self._last_problem
        self._print(item, item.check + ("" if item.problem is None or repeats else f": {item.problem}"))

    def team(self, item: "TeamResult") -> None:
        self._print(item, item.agent + ("" if item.problem is None else f": {item.problem}"))
        for warning in () if self._json else item.warnings:
            output.out.print(Text.assemble(("        Warning: ", "yellow"), output.plain(warning)))

    def finish(self) -> None:
        if not self._json:
            output.out.print(
                ", ".join(f"{self._results.count(k)} {k}" for k in _STYLES if k in self._results)
            )
        if "failed" in self._results:
            raise typer.Exit(1)

    def _print(self, item: "CheckResult | TeamResult", line: str) -> None:
        self._results.append(item.result)
        self._last_problem = item.problem
        if self._json:
            output.print_json([item])
            return
        output.out.print(Text.assemble((f"{item.result:<8}", _STYLES[item.result]), output.plain(line)))
        if item.output:
            output.show("        It printed:")
        for printed in item.output:
            output.out.print(Text(f"          {output.plain(printed.expandtabs(4))}", "dim"))
        if item.fix is not None:
            output.out.print(Text(f"        To fix it: {item.fix}"))
