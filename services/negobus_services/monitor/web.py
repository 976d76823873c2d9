"""What the monitor's server and a person's seat share: the guard, the static files, and event streams."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from negobus_services.monitor.access import Access

STATIC = Path(__file__).with_name("static")
MOST_CONNECTIONS = 1_000
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Signal:
    """An event that can fire many times. Once it has, `wait` returns at once unless it is to wait `again`."""

    def __init__(self) -> None:
        self.fired = False
        self._event = asyncio.Event()

    def fire(self) -> None:
        self.fired = True
        self._event.set()
        self._event = asyncio.Event()

    async def wait(self, seconds: float, again: bool = False) -> bool:
        if self.fired and not again:
            return True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._event.wait()
        return False


def page(path: str, script: str) -> Route:
    # A browser fetches a linked icon again at each step of a replay, even after the server has stopped.
    icon = f"data:image/svg+xml,{quote((STATIC / 'icon.svg').read_text())}"
    html = (STATIC / "page.html").read_text().replace("PAGE", script).replace("ICON", icon)

    async def respond(_: Request) -> Response:
        return HTMLResponse(html)

    return Route(path, respond)


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def event_stream(events: AsyncIterator[tuple[str, object]], closing: Signal) -> Response:
    """Server-sent events. Each is made once the one before is sent, so none queue for a slow page."""

    async def encoded() -> AsyncIterator[bytes]:
        yield b"retry: 1000\n\n"
        async for name, data in events:
            yield b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data))
        if closing.fired:
            yield b"event: closed\ndata: null\n\n"

    return StreamingResponse(encoded(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})


async def serve_pages(
    routes: Sequence[BaseRoute],
    server: socket.socket,
    access: Access,
    closing: Signal,
    work: Callable[[], Awaitable[None]],
) -> None:
    """Serve for as long as `work` runs. Then fire `closing`, and give the streams time to send a last event."""
    static = Mount("/static", StaticFiles(directory=STATIC))
    app = Starlette(routes=[*routes, static], middleware=[Middleware(_Guard, access)])
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # the logged addresses would hold tokens
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
    )
    web = _Server(config)
    serving = asyncio.create_task(web.serve([server]))
    try:
        await work()
    finally:
        closing.fire()
        web.should_exit = True
        await asyncio.wait([serving], timeout=2)
        for connection in list(web.server_state.connections):  # those still open have stopped reading
            connection.transport.abort()
        await asyncio.wait([serving], timeout=1)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the command handles signals itself


class _Guard:
    """Refuses other sites' requests and wrong tokens, and puts the visitor's audience in `request.state`."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, access = request.headers, self._access
        host = headers.get("host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not access.answers_to(name):
            return PlainTextResponse("This server does not go by that name: see --allow-host.", 403)
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        origin = headers.get("origin")
        if (foreign and not followed_link) or origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other origins are refused.", 403)
        # Cookies are shared by a host's ports, so each server names its own.
        cookie = f"negobus-{request.scope['server'][1]}"
        if (offered := request.query_params.get("token")) is not None:
            if access.audience(offered) is None:
                return PlainTextResponse("That token is wrong.", 401)
            # Move the token to a cookie, so that a copied address or a projector does not show it.
            response = RedirectResponse("/" + request.scope["path"].lstrip("/\\"), 303)
            response.set_cookie(cookie, offered, httponly=True, samesite="lax")
            return response
        token = headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get(cookie)
        request.state.audience = access.audience(token) or access.anonymous
        if request.state.audience is None:
            return PlainTextResponse("This page needs a token: open the link that negobus printed.", 401)
        return None
