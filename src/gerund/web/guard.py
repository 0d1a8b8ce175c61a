"""Keeping out other users of the machine, and other sites in the user's own browser."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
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
    """Admits only requests that come to loopback, from the page itself, and with the token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        refusal = (
            (_refusal(scope) or self._admission(Request(scope)))
            if scope["type"] == "http"
            else None
        )
        await (refusal or self._app)(scope, receive, send_guarded)

    def _admission(self, request: Request) -> Response | None:
        """None for a request that may go on. The printed address leads to the page and a cookie."""
        # A browser shares cookies between a host's ports.
        cookie = f"gerund-{request.headers['host'].rpartition(':')[2].strip(']')}"
        is_page = request.scope["path"] == "/"
        if is_page and self._is_token(request.query_params.get("token", "")):
            onward = RedirectResponse("/", 303)
            onward.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return onward
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self._is_token(given if scheme.lower() == "bearer" else request.cookies.get(cookie, "")):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if is_page:
            advice = "Open the address that gerund serve printed, with the token at its end."
            return PlainTextResponse(advice, 401, challenge)
        advice = (
            "open the address that gerund serve printed, or send its token as Authorization: Bearer"
        )
        return JSONResponse({"error": advice}, 401, challenge)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.strip().encode(errors="replace"), self._token.encode())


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
