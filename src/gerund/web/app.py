"""The application: the page's files, the API's routes, and errors as JSON."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gerund.errors import GerundError, UsageError, VideoError, cause
from gerund.version import __version__
from gerund.web.asking import Asker
from gerund.web.corrections import Corrections
from gerund.web.guard import Guard
from gerund.web.library import Library
from gerund.web.refusal import RefusalError
from gerund.web.task_routes import task_routes
from gerund.web.tasks import Tasks
from gerund.web.video_routes import correction_routes, media_routes, video_routes

_STATIC = Path(__file__).with_name("static")
# Not by `mimetypes`, which on Windows takes whatever the registry says.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    library: Library, corrections: Corrections, asker: Asker, tasks: Tasks, token: str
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
    app.include_router(video_routes(library, corrections), prefix="/api")
    app.include_router(media_routes(library, asker.media), prefix="/api")
    app.include_router(correction_routes(library, corrections, asker.media), prefix="/api")
    app.include_router(task_routes(library, asker, tasks), prefix="/api")
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}

    @app.get("/", include_in_schema=False)
    @app.get("/{name}", include_in_schema=False)
    async def page(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise RefusalError(404, "there is no such page")
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix])

    return app


async def _as_json(request: Request, error: Exception) -> JSONResponse:
    status, message = 500, cause(error)
    if isinstance(error, RefusalError):
        status = error.status
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        status, message = 422, "; ".join(problems)
    elif isinstance(error, UsageError | VideoError | ClientDisconnect):
        status = 422
    return JSONResponse({"error": message.encode(errors="backslashreplace").decode()}, status)
