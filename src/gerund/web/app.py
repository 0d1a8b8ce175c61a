"""Starts the server, on loopback alone, with the page's files, the API and errors as JSON."""

import os
import re
import secrets
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gerund.errors import GerundError, UsageError, VideoError, cause
from gerund.messages import notice
from gerund.tasks.session import Config, Session
from gerund.version import __version__
from gerund.web.corrections import Corrections
from gerund.web.guard import Guard
from gerund.web.jobs import Jobs
from gerund.web.library import ApiError, Library
from gerund.web.routes import correction_routes, job_routes, media_routes, video_routes
from gerund.web.service import Service

_STATIC = Path(__file__).with_name("static")
# Not by `mimetypes`, which on Windows takes whatever the registry says.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

HOST, USUAL_PORT = "127.0.0.1", 8765


def create_app(
    library: Library, corrections: Corrections, service: Service, jobs: Jobs, token: str
) -> FastAPI:
    app = FastAPI(
        title="gerund",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # These two pages load their scripts from outside.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard, token=token)
    for kind in (GerundError, OSError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _as_json)
    app.include_router(video_routes(library, corrections, service.fixed_actions), prefix="/api")
    app.include_router(media_routes(library, service.media, service.region), prefix="/api")
    app.include_router(correction_routes(library, corrections, service), prefix="/api")
    app.include_router(job_routes(library, service, jobs), prefix="/api")
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    @app.get("/", include_in_schema=False)
    @app.get("/{name}", include_in_schema=False)
    async def page(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise ApiError(404, "there is no such page")
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix])

    return app


async def _as_json(request: Request, error: Exception) -> JSONResponse:
    status, message = 500, cause(error)
    if isinstance(error, ApiError):
        status = error.status
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        status, message = 422, "; ".join(problems)
    elif isinstance(error, UsageError | VideoError | ClientDisconnect):
        status = 422
    return JSONResponse({"error": message.encode(errors="backslashreplace").decode()}, status)


def serve(
    folder: str | None,
    port: int | None,
    upload_megabytes: int,
    opens_browser: bool,
    actions: str | None,
    config: Config,
) -> None:
    """Until Ctrl-C."""
    token, library, corrections = _token(), Library(folder, upload_megabytes), Corrections()
    with (
        Session(config) as session,
        _listener(port) as listener,
        closing(Jobs()) as jobs,
        ExitStack() as stack,
    ):
        session.offered(actions)
        service = Service(library, corrections, session)
        if actions is not None:
            corrections.remember_actions(library.key, actions)
        settings = uvicorn.Config(
            create_app(library, corrections, service, jobs, token),
            log_level="warning",
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=1,
        )
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        listener.listen()
        notice(f"the page is at {address} (Ctrl-C stops it)")
        if opens_browser:  # Some browsers' commands return only once they are closed.
            link = stack.enter_context(_link_to(address))
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])


def _token() -> str:
    token = os.environ.get("GERUND_TOKEN", "").strip() or secrets.token_hex(24)
    if not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
        raise UsageError("GERUND_TOKEN may hold only letters, digits and the signs - _ . ~")
    return token


@contextmanager
def _link_to(address: str) -> Iterator[str]:
    """A private file that leads there, since every user can read a browser's command line."""
    with TemporaryDirectory(prefix="gerund-") as folder:
        (file := Path(folder, "open.html")).write_text(
            f'<meta http-equiv="refresh" content="0; url={address}"><a href="{address}">gerund</a>'
        )
        yield file.as_uri()


def _listener(port: int | None) -> socket.socket:
    """Where the usual port is taken and none was asked for, any will do."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # For a restart. On Windows it would let another program share it.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is not None:
            listener.close()
            raise UsageError(f"cannot use port {port}: {cause(error)}") from None
        listener.bind((HOST, 0))
    return listener
