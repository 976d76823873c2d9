"""`negobus check --submissions`: checks every team of a contest, several at a time, each in its sandbox."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from negobus_services.conformance.rehearsal import Contest, Rehearsal, TeamResult
from negobus_services.conformance.run import Options, driving
from negobus_services.contest.intake import admit
from negobus_services.playing.tournament.startup import LEAST_START_SECONDS
from negobus_services.processes.launcher.processes import Processes
from negobus_services.relay.teams import Team
from negobus_services.runs.entrants import Entrant
from negobus_services.system import portable


async def check_teams(
    folder: Path, terms: Team, contest: Contest, options: Options, report: Callable[[TeamResult], None]
) -> None:
    """Teams are reported in the order of their names."""
    options = replace(options, start_seconds=max(options.start_seconds, LEAST_START_SECONDS))
    cores = asyncio.Semaphore(1 if options.topic_root else portable.cores())  # each needs its own root

    async def check(entrant: Entrant, team: Team, file: Path) -> TeamResult:
        if team.problem is not None:
            return TeamResult(entrant.title, "failed", "connects", team.problem)
        async with cores, driving(entrant, options, lambda *_: None, team.relay_command(file)) as driver:
            return await Rehearsal(entrant, driver, contest).result(options.only)

    with Processes() as processes:  # for a folder that is removed however this command ends
        teams = list(admit(folder, processes.scratch, terms))
        tasks = [
            asyncio.create_task(check(entrant, team, processes.scratch / f"team-{number}.json"))
            for number, (entrant, team) in enumerate(teams)
        ]
        for task in tasks:
            report(await task)
