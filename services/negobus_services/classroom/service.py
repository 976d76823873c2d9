"""Runs a class: its store, broker, referee and agent, each student's connection, and the pages."""

import asyncio
import contextlib
import gc
import math
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from negobus.errors import InputError, RunError
from negobus.log import get_logger
from negobus.transport.bus import Bus
from negobus.transport.connection import Connection
from negobus_schemas import PROTOCOL
from negobus_schemas.presence import Hello
from negobus_schemas.requests import RefereeToRequester, ReplyWanted, Result, WordsWanted
from negobus_schemas.topics import Peer
from negobus_services.classroom.games import AGENT, REFEREE, hung_agent, is_agent
from negobus_services.classroom.homework import Homework
from negobus_services.classroom.lecturer_routes import lecturer_link, lecturer_routes
from negobus_services.classroom.lesson import Lesson
from negobus_services.classroom.live import LiveLesson
from negobus_services.classroom.opening import ClassRequest, open_class
from negobus_services.classroom.opponent import Opponent, agent_names
from negobus_services.classroom.roll import Roll
from negobus_services.classroom.student_routes import join_link, student_routes
from negobus_services.classroom.students import Student
from negobus_services.classroom.syllabus import Syllabus
from negobus_services.playing.starting.setup import Setup
from negobus_services.processes.launcher.jobs import PredictorJob, RefereeJob
from negobus_services.processes.launcher.processes import Processes
from negobus_services.processes.launcher.stack import Stack, connection_for
from negobus_services.runs.store import Writer
from negobus_services.system import portable
from negobus_services.system.live_runs import LiveRun, announced
from negobus_services.system.tasks import until_one_ends
from negobus_services.web.server import MOST_CONNECTIONS, Signal, serve_pages
from negobus_services.web.site import Site

if TYPE_CHECKING:
    from negobus_services.language.service import LanguageService

log = get_logger(__name__)

TICK = 0.5
REST = 0.1
"""The least time between two passes over all the games, so that changes which come in a rush share one."""


class Opened(NamedTuple):
    """A class whose links work. `join_link` is None for homework, which nobody joins."""

    lecturer_link: str
    join_link: str | None
    site: Site
    roll: Roll
    syllabus: Syllabus


async def hold_class(request: ClassRequest, on_open: Callable[[Opened], None]) -> None:
    """Serve until cancelled."""
    # Each student takes a few sockets, and macOS allows a process only 256 until it asks for more.
    portable.allow_open_files(2 * MOST_CONNECTIONS)
    roll = Roll.load(request.out)
    earlier_port = roll.port or (request.links_from or roll).port
    site = _site(request.setup, earlier_port)
    try:
        with open_class(request, roll) as store, Processes() as processes:
            if earlier_port not in (None, site.port):
                log.warning(
                    f"The class was on port {earlier_port}, which is in the links that students have."
                )
            for scorer in store.plan.scorers:
                for utility in scorer.utilities:
                    utility.at_least(0.0)  # sorts the outcomes now, and not while the class waits
            roll.port = site.port
            roll.save_with(store)
            connection = connection_for(request.setup.services.broker, None, own_services=True)
            stack = _start_services(processes, connection, store, request.setup.services.broker)
            service = _Service(request, store, roll, stack, connection)
            await stack.broker_ready()
            names = {AGENT.rpartition(".")[0]: request.agent.name}
            live_run = LiveRun(str(store.folder.resolve()), connection.url, connection.root, None, names)
            with announced(live_run):
                await until_one_ends(service.play(), service.serve(site, on_open))
    except (OSError, sqlite3.OperationalError) as error:
        raise RunError(
            f"the class in {request.out} cannot go on: {error}. Mend that, then run the same command to carry on."
        ) from None


class _Service:
    def __init__(
        self, request: ClassRequest, store: Writer, roll: Roll, stack: Stack, connection: Connection
    ) -> None:
        self._request, self._store, self._connection = request, store, connection
        self._bus = Bus(
            connection,
            Peer("requester", f"run-{store.meta('id')}"),
            {"referee": RefereeToRequester},
            hello=Hello(PROTOCOL),
            watches=("agent", "referee", "predictor"),
            connect_seconds=math.inf,
        )
        self._opponent = Opponent(request.agent, store, stack, self._bus)
        self._lesson: Lesson = (Homework if request.homework else LiveLesson)(
            store, roll, request.agent, request.most_students, connection.root, self._bus.send
        )
        self._connected: dict[Student, asyncio.Task[None]] = {}
        self._can_play = asyncio.Event()
        self._language: LanguageService | None = None
        self._to_close = contextlib.AsyncExitStack()

    async def serve(self, site: Site, on_open: Callable[[Opened], None]) -> None:
        """The links are given out only once it is known that the agent can play."""
        await self._can_play.wait()
        gc.freeze()  # scanning all that was imported would hold up every seat
        lesson, closing = self._lesson, Signal()
        routes = lecturer_routes(lesson, site, closing) + student_routes(lesson, site, closing)
        roll = lesson.students.roll
        on_open(Opened(lecturer_link(site, roll), join_link(site, lesson), site, roll, lesson.syllabus))
        await serve_pages(
            routes, site.socket, site.access(roll.lecturer_token), closing, asyncio.Event().wait
        )

    async def play(self) -> None:
        try:
            async with self._bus, self._to_close:
                await until_one_ends(self._listen(), self._act())
        finally:
            for task in self._connected.values():
                task.cancel()
            await asyncio.gather(*self._connected.values(), return_exceptions=True)

    async def _listen(self) -> None:
        while True:
            for sender, messages in await self._bus.receive():
                for message in messages:
                    self._handle(sender, message)

    def _handle(self, sender: Peer, message: object) -> None:
        games = self._lesson.games
        if isinstance(message, Result):
            self._opponent.check_files()
        if (ended := games.handle(sender, message)) and (hung := hung_agent(ended)):
            self._opponent.restart(hung)
        match message:
            case Hello() if sender == REFEREE:
                games.requester.referee_arrived(sender)
            case Hello() if sender.role == "agent" and is_agent(sender.name):
                self._opponent.arrived(sender.name, message)
            case ReplyWanted() | WordsWanted() if attempt := games.requester.find(
                message.key, message.attempt
            ):
                self._language_service().supply(message, attempt.planned, partial(self._bus.send, sender))

    def _language_service(self) -> "LanguageService":
        """It reads the run's entrants, which include the agent only once that has been given a game."""
        if self._language is None:
            from negobus_services.language.service import LanguageService

            setup = self._request.setup
            self._language = LanguageService(
                self._store, setup.language.llm_requests, setup.language.llm_tokens
            )
            self._to_close.push_async_exit(self._language)
        return self._language

    async def _act(self) -> None:
        """Do what the lesson's state calls for: after each change, and on a timer since messages may be lost."""
        lesson = self._lesson
        async for _ in lesson.changed.changes(Signal(), TICK):
            agent = self._opponent.check()
            if self._language is not None:
                self._language.check(lesson.games.requester.find)
            lesson.keep_time()
            self._connect_students()
            if REFEREE in self._bus.peers:
                lesson.games.prompt(agent)
                lesson.rejoin_games()
                if agent is not None:
                    self._can_play.set()
            await asyncio.sleep(REST)

    def _connect_students(self) -> None:
        """A student's new connection waits until the old has closed, whose goodbye would otherwise undo its hello."""
        students = self._lesson.needs_connection()
        for student, task in list(self._connected.items()):
            if task.done():
                del self._connected[student]
                if not task.cancelled():
                    task.result()
            elif student not in students and not task.cancelling():
                task.cancel()
        for student in students - self._connected.keys():
            self._connected[student] = asyncio.create_task(self._play_as(student))

    async def _play_as(self, student: Student) -> None:
        """A connection that the broker turns away, as it may when it is busy, is tried again at the next tick."""
        try:
            await student.run(self._connection, math.inf)
        except InputError as error:
            log.warning(f"A student's seat will connect again: {error}")


def _start_services(processes: Processes, connection: Connection, store: Writer, broker: str | None) -> Stack:
    logs, journals = store.folder / "logs", store.folder / "journals"
    for folder in (logs, journals):
        folder.mkdir(exist_ok=True)
    stack = Stack(processes, connection, logs, PredictorJob("predictor.1"))
    stack.start_broker(broker, agent_names(store.settings.seats))
    stack.start(RefereeJob(REFEREE.name, str((journals / REFEREE.name).resolve())))
    return stack


def _site(setup: Setup, earlier_port: int | None) -> Site:
    """On the port of the class's last command if it can be, so that students' links still work."""
    if earlier_port and not setup.pages.port:
        with contextlib.suppress(InputError):
            return Site(setup.pages.host, earlier_port, setup.pages.public_url)
    return Site(setup.pages.host, setup.pages.port, setup.pages.public_url)
