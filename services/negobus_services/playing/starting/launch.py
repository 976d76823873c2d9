"""Plays a stored run on this machine: launches its processes, and drives the tournament."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from negobus_agents.kinds.kind import Forgetting
from negobus_schemas import topics
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.tournament.agent_files import AgentFiles
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.playing.tournament.roster import connections_needed
from negobus_services.playing.tournament.rota import most_running, take_turns
from negobus_services.playing.tournament.scheduler import Options
from negobus_services.playing.tournament.service import Tournament
from negobus_services.playing.tournament.work import Shard, ShardWork, Work
from negobus_services.processes.launcher.jobs import AgentJob, PredictorJob, RefereeJob
from negobus_services.processes.launcher.processes import Processes
from negobus_services.processes.launcher.stack import Stack, connection_for
from negobus_services.runs.entrants import broker_names
from negobus_services.runs.store import Writer
from negobus_services.system import portable
from negobus_services.system.live_runs import LiveRun, announced

if TYPE_CHECKING:
    from negobus_services.language.service import LanguageService
    from negobus_services.web.seat.service import Seats


class Launch(Struct, frozen=True, kw_only=True):
    """What a run needs, beside its store, to start its processes."""

    setup: Setup
    classes: Mapping[str, bytes] = {}
    """The agent classes that were handed over in Python, pickled."""
    teams: Mapping[str, list[str]] = {}
    """The command that starts each of a contest's teams, by its title."""
    import_path: Sequence[str] = ()
    cores: int | None = None
    """How many it should keep busy, if not all that it may use."""
    listed: bool = True
    """`watch` and `monitor` can find it."""


async def play_here(
    store: Writer, launch: Launch, observer: Observer, work: Work | None = None
) -> "Seats | None":
    """Play `work`, or else the whole plan or the shard that the setup names.

    Gives the seats of any people who played.
    """
    settings, setup = store.settings, launch.setup
    if work is None:
        work = (
            Work(store) if setup.spread.shard is None else ShardWork(store, Shard.parse(setup.spread.shard))
        )
    logs, journals = store.folder / "logs", store.folder / "journals"
    for folder in (logs, journals):
        folder.mkdir(exist_ok=True)
    own_services = setup.services.referees != 0
    # Agents that connect by themselves must be able to know the root.
    expects_remote = any(entrant.remote for entrant in settings.entrants)
    connection = connection_for(
        setup.services.broker, setup.services.topic_root, own_services and not expects_remote
    )
    cores = launch.cores or portable.cores()
    referees = _referee_names(setup.services.referees, 1 if settings.single else max(1, cores // 4), journals)
    replicas = setup.services.replicas or (1 if settings.single else max(1, cores // len(settings.entrants)))
    replicas = max(replicas, *connections_needed(store.plan))
    stems = list(zip(broker_names(settings.entrants), settings.entrants, strict=True))
    hosts = [
        [] if entrant.remote else [f"{stem}.{number + 1}" for number in range(replicas)]
        for stem, entrant in stems
    ]
    most = most_running(cores, replicas, settings.seats)
    in_turns = take_turns(sum(entrant.kind.has_process for entrant in settings.entrants), most)
    seats = _seat_people(store, hosts, setup, observer)
    bulk = not settings.single and settings.play.seconds is None
    with AgentFiles(store) as files, Processes(forking=True, bulk=bulk) as processes:
        model = setup.services.predictor_model and str(
            Path(setup.services.predictor_model).expanduser().resolve()
        )
        stack = Stack(
            processes, connection, logs, PredictorJob("predictor.1", model) if own_services else None
        )
        if setup.services.own_broker:
            remote = [entrant.remote for entrant in settings.entrants if entrant.remote]
            stack.start_broker(setup.services.broker, [name for names in hosts for name in names], remote)
        for name in referees:
            stack.start(RefereeJob(name, str((journals / name).resolve())))
        if sum(entrant.kind.needs_negmas for entrant in settings.entrants) > 1:
            processes.expect_negmas()
        for entrant, names in zip(settings.entrants, hosts, strict=True):
            pickled, team = launch.classes.get(entrant.agent), launch.teams.get(entrant.title)
            forget = settings.forgets and entrant.kind.forgetting is Forgetting.RELAY
            for name in names if entrant.kind.has_process else []:
                path = [str(Path(folder).resolve()) for folder in sys.path] if pickled else []
                path += launch.import_path
                job = AgentJob(name, entrant, pickled, path, team, files.folder_for(entrant), forget)
                stack.start(job, later=in_turns)
        await stack.broker_ready()
        observer.connected(connection)
        # Against a clock, more processes than cores would take time from the agents.
        may_grow = setup.services.replicas is None and settings.play.seconds is None
        options = Options(
            grace=setup.services.grace,
            pace=setup.pages.pace,
            forfeit_after=setup.changes.forfeit_after,
            own_broker=setup.services.own_broker,
            show_text=setup.pages.show_text,
            cores=cores if may_grow else 1,
            most_running=most if in_turns else None,
        )
        titles = {stem: entrant.name for stem, entrant in stems}
        live = LiveRun(
            str(store.folder.resolve()), connection.url, connection.root, connection.username, titles
        )
        with announced(live) if launch.listed else contextlib.nullcontext():
            language = _language_service(store, setup)
            playing = Tournament(
                store, connection, hosts, referees, stack, observer, options, language, files, work
            ).run()
            await (playing if seats is None else seats.serve(connection, playing))
    return seats


def _seat_people(
    store: Writer, hosts: Sequence[list[str]], setup: Setup, observer: Observer
) -> "Seats | None":
    if not any(entrant.kind.is_person for entrant in store.settings.entrants):
        return None
    from negobus_services.processes.launcher.people import seat_people  # the web server is slow to import
    from negobus_services.web.site import Site

    return seat_people(
        store, hosts, Site(setup.pages.host, setup.pages.port, setup.pages.public_url), observer
    )


def _language_service(store: Writer, setup: Setup) -> "LanguageService | None":
    if not any(entrant.uses_language for entrant in store.settings.entrants):
        return None
    from negobus_services.language.service import LanguageService

    return LanguageService(store, setup.language.llm_requests, setup.language.llm_tokens)


def _referee_names(count: int | None, default: int, journals: Path) -> list[str]:
    """The referees to start.

    That of each journal left by an earlier command is among them, since it may hold unstored results.
    """
    if count == 0:
        return []
    names = {f"referee.{number + 1}" for number in range(count or default)}
    return sorted(
        names | {path.name for path in journals.iterdir() if topics.is_replica(path.name, "referee")}
    )
