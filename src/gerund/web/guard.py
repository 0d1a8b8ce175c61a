"""Keeping other sites out. Any page in the user's browser can send requests to loopback."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES = 1_000_000
UPLOADS = "/api/uploads"

# Any port, so that it can be forwarded. A name that another site points here is refused.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        refusal = _refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_guarded)


def _refusal(scope: Scope) -> JSONResponse | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return JSONResponse({"error": "this server answers only as 127.0.0.1 or localhost"}, 403)
    is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
    if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return JSONResponse({"error": "this server answers no other site's page"}, 403)
    if (scope["method"], scope["path"]) == ("POST", UPLOADS):
        return None
    if "transfer-encoding" in headers:
        return JSONResponse({"error": "a JSON body needs its Content-Length"}, 411)
    if int(headers.get("content-length", 0)) > MAX_JSON_BYTES:
        return JSONResponse({"error": f"a JSON body may have {MAX_JSON_BYTES:,} bytes"}, 413)
    return None
