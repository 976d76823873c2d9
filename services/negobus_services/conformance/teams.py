"""`negobus check --submissions`: checks every team of a contest, several at a time, each in its sandbox."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from negobus_services.conformance.checks import CHECKS, DONE_BY_THE_RELAY
from negobus_services.conformance.run import CheckResult, Options, run_checks
from negobus_services.contest.intake import admit
from negobus_services.launcher.processes import Processes
from negobus_services.relay.teams import Team
from negobus_services.runs.entrants import Entrant


class TeamResult(Struct, frozen=True):
    """The other fields are those of the first check that the team failed."""

    agent: str
    result: Literal["passed", "failed"]
    check: str | None = None
    problem: str | None = None
    fix: str | None = None
    output: tuple[str, ...] = ()


async def check_teams(
    folder: Path, terms: Team, options: Options, report: Callable[[TeamResult], None]
) -> None:
    """Teams are reported in the order of their names."""
    only = options.only or [name for name in CHECKS if name not in DONE_BY_THE_RELAY]
    options = replace(options, only=only)
    cores = asyncio.Semaphore(1 if options.topic_root else os.cpu_count() or 1)  # each needs its own root

    async def check(entrant: Entrant, team: Team, file: Path) -> TeamResult:
        if team.problem is not None:
            return TeamResult(entrant.title, "failed", "connects", team.problem)
        found: list[CheckResult] = []
        async with cores:
            await run_checks(entrant, options, lambda _: None, found.append, team.relay_command(file))
        failed = next((result for result in found if result.result == "failed"), None)
        if failed is None:
            return TeamResult(entrant.title, "passed")
        return TeamResult(entrant.title, "failed", failed.check, failed.problem, failed.fix, failed.output)

    with Processes() as processes:  # for a folder that is removed however this command ends
        teams = list(admit(folder, processes.scratch, terms))
        tasks = [
            asyncio.create_task(check(entrant, team, processes.scratch / f"team-{number}.json"))
            for number, (entrant, team) in enumerate(teams)
        ]
        for task in tasks:
            report(await task)
