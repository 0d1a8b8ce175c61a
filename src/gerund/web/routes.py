"""The JSON API: listing, adding, showing and correcting videos, and the jobs that label them."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import xxhash
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from gerund.errors import UsageError
from gerund.io.rows import csv_table
from gerund.tasks.search import MAX_TOP
from gerund.video.sampling import Region
from gerund.web.corrections import Corrections
from gerund.web.jobs import Jobs
from gerund.web.library import PIECE_SECONDS, ApiError, Library, Media, piece_count
from gerund.web.service import Service

Text = Annotated[str, Field(min_length=1)]
Seconds = Annotated[float, Field(ge=0, lt=1e9)]

_PLAYED_TYPES = dict.fromkeys((".mp4", ".m4v", ".mov"), "video/mp4")
_PLAYED_TYPES |= dict.fromkeys((".webm", ".mkv"), "video/webm")
_KEPT = {"Cache-Control": "private, max-age=86400"}

_CSV_COLUMNS = (
    "video",
    "action",
    "score",
    "is_corrected",
    "duration",
    "warning",
    "error",
    "present",
    "box",
)


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Labelling(_Body):
    actions: Text | tuple[Text, ...]
    videos: list[Text] | None = None
    """Ids. By default, all of them."""


class OfOneVideo(_Body):
    actions: Text | tuple[Text, ...]
    video: Text


class Searching(_Body):
    query: Text
    top: Annotated[int, Field(ge=1, le=MAX_TOP)] = 24
    actions: Text | tuple[Text, ...] | None = None


class Saving(_Body):
    actions: Text | tuple[Text, ...]


class Offered(_Body):
    actions: Annotated[list[Text], Field(min_length=1)]
    """The names, as a task gives them."""
    start: Seconds | None = None
    end: Seconds | None = None
    """These two make it about a stretch of the video."""

    @property
    def times(self) -> tuple[float, float] | None:
        if self.start is None and self.end is None:
            return None
        if self.start is None or self.end is None or round(self.end, 3) <= round(self.start, 3):
            raise UsageError("a stretch needs a start, and an end that comes after it")
        return round(self.start, 3), round(self.end, 3)


class Corrected(Offered):
    action: Text | None
    """None for "none of these"."""


def video_routes(
    library: Library, corrections: Corrections, fixed_actions: str | None
) -> APIRouter:
    routes, uploads = APIRouter(), library.uploads

    @routes.get("/videos")
    def list_videos() -> dict[str, Any]:
        """The folder as it is now, and the actions that it was last labelled with."""
        videos = []
        for entry in library.scan():
            with suppress(ApiError, OSError):  # It has just gone.
                videos.append(entry.to_dict())
        name = library.folder and (library.folder.name or str(library.folder))
        return {
            "folder": name and str(name).encode(errors="backslashreplace").decode(),
            "actions": fixed_actions or corrections.last_actions(library.key),
            "has_detector": bool(fixed_actions),
            "upload_limit": uploads.limit,
            "videos": videos,
        }

    @routes.get("/changes")
    def changes() -> dict[str, str]:
        """Its version changes with each correction and upload, from whichever tab or program."""
        state = f"{corrections.version()}{sorted(uploads.folder.glob('[!.]*'))}"
        return {"version": xxhash.xxh3_64_hexdigest(os.fsencode(state))}

    @routes.post("/uploads", status_code=201)
    async def upload(request: Request, name: str = "video") -> dict[str, Any]:
        """The body is the file itself, and not a form."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise UsageError("send the file itself as the body, and not a form")
        uploads.check_size(int(request.headers.get("content-length", 0)))
        return library.uploaded(await uploads.receive(name, request.stream())).to_dict()

    @routes.delete("/uploads/{video}", status_code=204)
    def remove_upload(video: str) -> None:
        if not (entry := library.entry(video)).is_upload:
            raise ApiError(403, "only an upload can be removed")
        uploads.remove(Path(entry.path()))

    return routes


def media_routes(library: Library, media: Media, region: Region | None) -> APIRouter:
    routes = APIRouter()
    # Each kind waits apart from the other, and neither holds up the rest of the API.
    for_thumbnails, for_pieces = CapacityLimiter(2), CapacityLimiter(2)

    @routes.get("/videos/{video}")
    def details(video: str) -> dict[str, Any]:
        entry = library.entry(video)
        info = media.info(entry.path())
        return entry.to_dict() | {
            "duration": info.duration,
            "warning": info.warning,
            "size": media.size(entry.path()),
            "region": region,
            "may_play": Path(entry.name).suffix.lower() in _PLAYED_TYPES,
            "pieces": piece_count(info.duration),
            "piece_seconds": PIECE_SECONDS,
        }

    @routes.get("/videos/{video}/file")
    def file(video: str) -> FileResponse:
        """As it is, whole or by ranges."""
        entry = library.entry(video)
        kind = _PLAYED_TYPES.get(Path(entry.name).suffix.lower(), "application/octet-stream")
        status = os.stat(path := entry.path())
        # A header cannot hold every date that a file system can.
        date = {"st_mtime": min(max(status.st_mtime, 0), time.time())}
        return FileResponse(path, media_type=kind, stat_result=os.stat_result(status, date))

    @routes.get("/videos/{video}/thumbnail")
    async def thumbnail(
        video: str, at: Annotated[float | None, Query(ge=0, lt=1e9)] = None
    ) -> Response:
        jpeg = await to_thread.run_sync(
            lambda: media.thumbnail(library.entry(video).path(), at), limiter=for_thumbnails
        )
        return Response(jpeg, media_type="image/jpeg", headers=_KEPT)

    @routes.get("/videos/{video}/piece")
    async def piece(video: str, number: Annotated[int, Query(ge=0)] = 0) -> Response:
        """Some seconds of it, as an MP4 that every browser plays."""
        mp4 = await to_thread.run_sync(
            lambda: media.piece(library.entry(video).path(), number), limiter=for_pieces
        )
        return Response(mp4, media_type="video/mp4", headers=_KEPT)

    return routes


def correction_routes(library: Library, corrections: Corrections, service: Service) -> APIRouter:
    routes, media = APIRouter(), service.media

    @routes.get("/corrections")
    def list_corrections() -> list[dict[str, Any]]:
        """Those of this library's whole videos, for any actions, the newest first."""
        return [
            {"id": video.id, "video": video.name, "action": each.action, "actions": each.offered}
            for video, each in corrections.matched(library.scan(), corrections.current())
        ]

    @routes.put("/videos/{video}/correction", status_code=204)
    def correct(video: str, body: Corrected) -> None:
        """Say what the video shows. It is an example from then on."""
        if body.action is not None and body.action not in body.actions:
            raise UsageError(f"{body.action!r} is not among the actions")
        entry = library.entry(video)
        media.thumbnail(entry.path(), None)  # An example that cannot be read would stop all labels.
        if (times := body.times) and times[0] >= (duration := media.info(entry.path()).duration):
            raise UsageError(f"the stretch starts past the video's end at {duration:g} s")
        corrections.put(entry, body.actions, body.action, times)

    @routes.delete("/videos/{video}/correction", status_code=204)
    def undo(video: str, body: Offered) -> None:
        """The newest that holds among these actions."""
        corrections.undo(library.entry(video), body.actions, body.times)

    @routes.post("/detector")
    def save_detector(body: Saving) -> Response:
        """The corrections that hold among these actions, as a file for `--detector`."""
        return Response(
            service.detector(body.actions),
            media_type="application/octet-stream",
            headers={"Content-Disposition": 'attachment; filename="detector.gerund"'},
        )

    return routes


def job_routes(library: Library, service: Service, jobs: Jobs) -> APIRouter:
    routes = APIRouter(prefix="/tasks")

    def start(kind: str, work: Callable[..., None], *arguments: object) -> dict[str, Any]:
        return jobs.start(kind, lambda job: work(job, *arguments)).to_dict()

    @routes.post("/label", status_code=202)
    def label(body: Labelling) -> dict[str, Any]:
        videos = None if body.videos is None else [*map(library.entry, body.videos)]
        kind = "folder" if videos is None else "label"
        return start(kind, service.label, body.actions, videos)

    @routes.post("/explain", status_code=202)
    def explain(body: OfOneVideo) -> dict[str, Any]:
        video = library.entry(body.video)
        return start("explain", service.explain, body.actions, video)

    @routes.post("/timeline", status_code=202)
    def timeline(body: OfOneVideo) -> dict[str, Any]:
        video = library.entry(body.video)
        return start("timeline", service.timeline, body.actions, video)

    @routes.post("/search", status_code=202)
    def search(body: Searching) -> dict[str, Any]:
        return start("search", service.search, body.query, body.top, body.actions)

    @routes.get("/{task}")
    def follow(task: str, after: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        """Its state, and its rows past the first `after`."""
        return jobs.get(task).to_dict(after)

    @routes.delete("/{task}", status_code=204)
    def cancel(task: str) -> None:
        jobs.get(task).cancel()

    @routes.get("/{task}/labels.csv")
    def labels(task: str) -> Response:
        """A row for each video, with its latest label for these actions and any correction."""
        if (found := jobs.get(task)).kind not in ("folder", "label"):
            raise ApiError(404, "only a task that labels has this file")
        rows = (
            row | {"present": " | ".join(each["action"] for each in row.get("present") or ())}
            for row in service.labels(found)
        )
        cells = ({column: row.get(column) for column in _CSV_COLUMNS} for row in rows)
        return Response(
            "".join(csv_table(cells, _CSV_COLUMNS)).encode("utf-8-sig"),  # For Excel.
            media_type="text/csv",
            headers={"Content-Disposition": 'attachment; filename="labels.csv"'},
        )

    return routes
