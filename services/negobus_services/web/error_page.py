"""How a server says no: as a page to a person's browser, and as JSON to a program."""

import msgspec
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from negobus_services.analysis.formats.markup import document, node

_TITLES = {401: "This page is private", 403: "This page is not open to you", 404: "There is no such page"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_STYLE = "main { max-width: 36rem; margin-top: 12vh; font-size: 1.15rem; }"


def refusal(request: Request, status: int, text: str) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return Response(msgspec.json.encode({"error": text}), status, media_type="application/json")
    title = _TITLES.get(status, "This page cannot be shown")
    way_back = (
        node("a", "Go to the first page", href="/") if status == 404 and request.url.path != "/" else None
    )
    card = node("section.card", node("h1", title), node("p", text), way_back)
    # The page holds its own style, since a visitor who is refused may be refused the style sheets too.
    page = document(f"{title} · negobus", _STYLE, card)
    return HTMLResponse(page.encode(errors="replace"), status, {"content-security-policy": _POLICY})
