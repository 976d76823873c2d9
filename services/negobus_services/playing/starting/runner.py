"""Runs settings to the end: checks them, opens the store, and has what it lacks played."""

import os
import shutil
import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from negobus.errors import InputError, RunError
from negobus.files import FULL_DISK_ERRORS
from negobus.log import get_logger
from negobus.scenarios.seeds import secret_seed
from negobus.transport.connection import Connection
from negobus_schemas.scenario import Scenario
from negobus_services.packing.surroundings import record_surroundings
from negobus_services.playing.starting import submissions
from negobus_services.playing.starting.launch import Launch, play_here
from negobus_services.playing.starting.scenario_sources import write_scenarios
from negobus_services.playing.starting.setup import Services, Setup
from negobus_services.playing.tournament.extension import extend_run, refuse_other_run
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.playing.tournament.replacement import replace_entrants
from negobus_services.playing.tournament.resume import follow_moved_folders
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.folders import discard
from negobus_services.runs.plan import Plan
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store, Writer

if TYPE_CHECKING:
    from negobus_services.web.seat.service import Seats

log = get_logger(__name__)

DRAWN_SCENARIOS = "scenarios"
"""In a contest's folder, where the scenarios that were drawn for it are written before play begins."""

Play = Callable[[Writer, Launch, Observer], Awaitable["Seats | None"]]
"""Plays what an open store lacks, on this machine or on others."""


class RunRequest(Struct, frozen=True, kw_only=True):
    """All that the runner needs to play a run."""

    settings: Settings
    scenarios: list[Scenario]
    setup: Setup
    out: Path | None = None
    classes: Mapping[str, bytes] = {}
    """The agent classes that were handed over in Python, pickled."""
    import_path: Sequence[str] = ()
    """Further folders from which the agents import, such as those of an unpacked `Pack`."""
    origin: Mapping[str, Any] = {}
    """The settings that say where the scenarios and the teams came from, so that a report can repeat them."""
    secret: bool = False
    """The scenarios were drawn for this contest."""

    async def play(self, folder: Path, observer: Observer, play: Play = play_here) -> "Seats | None":
        """Play whatever the folder still lacks, and give people's seats."""
        origin = dict(self.origin)
        if self.secret:
            origin["scenarios"] = [os.path.relpath(folder / DRAWN_SCENARIOS)]
        with submissions.entered(self.settings, self.setup, folder, origin) as (settings, setup, teams):
            request = replace(self, settings=settings, setup=setup, origin=origin)
            return await _execute(request, folder, observer, teams, play)


async def _execute(
    request: RunRequest, out: Path, observer: Observer, teams: Mapping[str, list[str]], play: Play
) -> "Seats | None":
    """`teams` holds the command that starts each of a contest's teams, by its title."""
    settings, scenarios, setup, classes = request.settings, request.scenarios, request.setup, request.classes
    settings.check()
    setup.check(settings)
    setup = replace(setup, services=_fit_to_login(setup.services, settings.entrants))
    if setup.services.predictor_model is not None and setup.services.referees == 0:
        raise InputError("this run starts no services of its own: give --model to `negobus serve predictor`")
    for entrant in settings.entrants:
        if entrant.agent not in classes and entrant.title not in teams:
            entrant.check()
        if entrant.uses_language:
            from negobus_services.language import entrants as language

            language.check(entrant)
    # A short seed would let an agent work out whom it faces.
    seeded = replace(settings, seed=secret_seed() if settings.seed is None else settings.seed)
    Plan(seeded, scenarios)
    if setup.changes.replace and not (out / FILE_NAME).is_file():
        raise InputError(f"--replace changes a stored run, and {out} holds none: leave it out")
    existed = out.exists()
    try:
        with Writer(out, seeded, scenarios) as store:
            follow_moved_folders(store, settings)
            if setup.changes.extend:
                extend_run(store, settings, scenarios, setup.changes.replace)
            if setup.changes.replace:
                replace_entrants(store, settings, scenarios, setup.changes.replace)
            refuse_other_run(store, settings, scenarios)
            if request.origin:
                store.set_origin(request.origin)
            record_surroundings(store, setup.services.predictor_model)
            try:
                if request.secret:
                    write_scenarios(scenarios, out / DRAWN_SCENARIOS)
                launch = Launch(setup=setup, classes=classes, teams=teams, import_path=request.import_path)
                seats = await play(store, launch, observer)
            except InputError:
                if store.created and not store.count():  # so the corrected command can use the same folder
                    Store.close(store)  # Windows cannot delete an open file. The folder stays locked.
                    discard(out / FILE_NAME, ("logs", "journals", DRAWN_SCENARIOS), keep_folder=existed)
                raise
            if setup.services.predictor_model is not None and store.meta("predictor") is None:
                log.warning("--model changed nothing: no agent of this run asks the predictor")
        shutil.rmtree(out / "journals", ignore_errors=True)
    except (OSError, sqlite3.OperationalError) as error:
        if not _is_disk_full(error, out):
            raise
        raise RunError(
            f"the disk that holds {out} is full. What was stored is safe: "
            "make room, then run the same command to resume."
        ) from None
    return seats


def _fit_to_login(services: Services, entrants: Sequence[Entrant]) -> Services:
    """The services that a run may use on a secured broker.

    Its login is good for one connection, so it can start none itself.
    """
    if services.broker is None and os.environ.get("NEGOBUS_LOGIN") and all(e.remote for e in entrants):
        services = replace(services, broker=Connection.parse(None, services.topic_root).url)
    if services.own_broker or not Connection.parse(services.broker, services.topic_root).issued:
        return services
    if local := [entrant.title for entrant in entrants if not entrant.remote]:
        raise InputError(
            f"on a secured broker {local[0]} needs a login of its own: issue one, "
            "start the agent with `negobus serve agent`, and enter it as remote:NAME"
        )
    if services.referees:
        raise InputError("on a secured broker a run uses the standing referees: leave --referees out")
    return replace(services, referees=0)


def _is_disk_full(error: OSError | sqlite3.OperationalError, out: Path) -> bool:
    if isinstance(error, OSError):
        return error.errno in FULL_DISK_ERRORS
    # SQLite reports a failure to grow its shared-memory file as a plain I/O error.
    return error.sqlite_errorcode == sqlite3.SQLITE_FULL or shutil.disk_usage(out).free < 2**16
