"""The lecturer's routes. Each takes the lecturer's token."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import segno
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from negobus_services.analysis.formats.spreadsheet import FORMATS, Grid, Id
from negobus_services.classroom.lesson import Lesson
from negobus_services.classroom.live import LiveLesson
from negobus_services.classroom.records.gradebook import gradebook
from negobus_services.classroom.roll import Roll
from negobus_services.classroom.student_routes import LARGEST_REQUEST, STYLES, join_link
from negobus_services.web.seat.routes import seat_path
from negobus_services.web.server import Refused, Signal, event_stream, json_response, page, read_json
from negobus_services.web.site import Site

OVERVIEW_SECONDS = 0.5

T = TypeVar("T")


class _Start(Struct):
    round: int
    with_agent: bool = False
    keep_pairs: bool = False


class _End(Struct):
    games: list[int]


class _Remove(Struct):
    students: list[str]


class _NewLink(Struct):
    student: str


class _LetBack(Struct):
    number: int


class _Joining(Struct):
    allowed: bool


def lecturer_link(site: Site, roll: Roll) -> str:
    return f"{site.address}lecturer?token={roll.lecturer_token}"


def lecturer_routes(lesson: Lesson, site: Site, closing: Signal) -> list[BaseRoute]:
    students, link = lesson.students, join_link(site, lesson)
    invitation = {
        "link": link,
        "qr": link and segno.make(link, error="m", micro=False).svg_data_uri(light="#fff", omitsize=True),
        "is_local": site.is_local,
        "agent": lesson.agent.name,
        "seats": lesson.store.settings.seats,
        "has_roster": students.roll.has_roster,
    }

    async def overview(_: Request) -> Response:
        async def events() -> AsyncIterator[tuple[str, object]]:
            yield "invitation", invitation
            while not closing.fired:
                yield "overview", lesson.overview()
                await closing.wait(OVERVIEW_SECONDS)

        return event_stream(events(), closing)

    routes = [
        page("/lecturer", "classroom/lecturer", *STYLES, check=_check_lecturer),
        _get("/api/class", overview),
        _command("remove", _Remove, lambda asked: lesson.remove(asked.students)),
        _command("new-link", _NewLink, lambda asked: students.new_link(asked.student)),
        _command("let-back", _LetBack, lambda asked: students.let_back(asked.number)),
        _command("joining", _Joining, lambda asked: students.set_joining(asked.allowed)),
        *_debrief_routes(lesson),
        *_record_routes(lesson, site),
    ]
    if isinstance(lesson, LiveLesson):
        routes += [
            _command(
                "start", _Start, lambda asked: lesson.start(asked.round, asked.with_agent, asked.keep_pairs)
            ),
            _command("end", _End, lambda asked: lesson.end(asked.games)),
        ]
    return routes


def _debrief_routes(lesson: Lesson) -> list[BaseRoute]:
    debrief, syllabus = lesson.debrief, lesson.syllabus

    async def of_case(request: Request) -> Response:
        """The case that is asked for if it has been played, and otherwise the latest that has."""
        played, asked = debrief.played_cases() or [0], request.query_params.get("case")
        case = next((case for case in played if str(case) == asked), played[-1])
        setting = await asyncio.to_thread(lambda: debrief.cases[case].setting)
        lesson.open_debrief()
        about = {
            "case": case,
            "cases": [{"id": each, "name": debrief.cases[each].scenario.name} for each in sorted(played)],
            "questions": {"before": syllabus.before, "after": syllabus.after},
        }
        return json_response(setting | about | {"games": debrief.of_case(case)})

    async def replay(request: Request) -> Response:
        return json_response({"moves": debrief.replay(request.path_params["id"])})

    return [
        page("/debrief", "classroom/debrief", *STYLES, check=_check_lecturer),
        _get("/api/debrief", of_case),
        _get("/api/debrief/{id:int}", replay),
    ]


def _record_routes(lesson: Lesson, site: Site) -> list[BaseRoute]:
    """The roster with its links, and the gradebook."""

    def roster() -> list[dict[str, Any]]:
        return [
            {
                "student": member.id,
                "id": Id(member.student_id),
                "name": member.listed_as or member.name,
                "email": member.email,
                "link": site.address + seat_path(member.key or ""),
            }
            for member in (student.member for student in lesson.students)
        ]

    async def roster_as_json(_: Request) -> Response:
        return json_response({"students": [line | {"id": str(line["id"])} for line in roster()]})

    async def links(request: Request) -> Response:
        columns = "id", "name", "email", "link"
        return await _download(
            request, "links", Grid(columns, [[line[c] for c in columns] for line in roster()])
        )

    async def grades(request: Request) -> Response:
        return await _download(request, "grades", await asyncio.to_thread(gradebook, [lesson.store.folder]))

    return [
        _get("/api/roster", roster_as_json),
        _get("/links.{suffix}", links),
        _get("/grades.{suffix}", grades),
    ]


async def _download(request: Request, name: str, table: Grid) -> Response:
    suffix = "." + request.path_params["suffix"]
    if suffix not in FORMATS:
        raise Refused(404, f"The {name} come as {' or '.join(FORMATS)}.")
    media_type, encode = FORMATS[suffix]
    headers = {"content-disposition": f'attachment; filename="{name}{suffix}"'}
    return Response(await asyncio.to_thread(encode, table), media_type=media_type, headers=headers)


def _get(path: str, respond: Callable[[Request], Awaitable[Response]]) -> Route:
    async def guarded(request: Request) -> Response:
        _check_lecturer(request)
        return await respond(request)

    return Route(path, guarded)


def _command(name: str, kind: type[T], act: Callable[[T], None]) -> Route:
    async def respond(request: Request) -> Response:
        _check_lecturer(request)
        act(await read_json(request, kind, LARGEST_REQUEST))
        return json_response({})

    return Route(f"/api/class/{name}", respond, methods=["POST"])


def _check_lecturer(request: Request) -> None:
    if request.state.audience != "organiser":
        raise Refused(
            401, "This is for the lecturer: open the link that negobus printed, with cookies allowed."
        )
