"""The API of the tasks: starting, following and cancelling them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from gerund.formats import csv_table
from gerund.web.asking import Asker
from gerund.web.bodies import Labelling, OfOneVideo, Searching
from gerund.web.library import Library
from gerund.web.refusal import RefusalError
from gerund.web.tasks import Tasks

_CSV_COLUMNS = (
    "video",
    "action",
    "score",
    "is_corrected",
    "duration",
    "warning",
    "error",
    "present",
)


def task_routes(library: Library, asker: Asker, tasks: Tasks) -> APIRouter:
    routes = APIRouter(prefix="/tasks")

    @routes.post("/label", status_code=202)
    def label(body: Labelling) -> dict[str, Any]:
        videos = None if body.videos is None else [*map(library.entry, body.videos)]
        kind = "folder" if videos is None else "label"
        return tasks.start(kind, lambda task: asker.label(task, body.actions, videos)).to_dict()

    @routes.post("/explain", status_code=202)
    def explain(body: OfOneVideo) -> dict[str, Any]:
        video = library.entry(body.video)
        return tasks.start(
            "explain", lambda task: asker.explain(task, body.actions, video)
        ).to_dict()

    @routes.post("/timeline", status_code=202)
    def timeline(body: OfOneVideo) -> dict[str, Any]:
        video = library.entry(body.video)
        return tasks.start(
            "timeline", lambda task: asker.timeline(task, body.actions, video)
        ).to_dict()

    @routes.post("/search", status_code=202)
    def search(body: Searching) -> dict[str, Any]:
        return tasks.start(
            "search", lambda task: asker.search(task, body.query, body.top)
        ).to_dict()

    @routes.get("/{task}")
    def follow(task: str, after: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        """Its state, and its rows past the first `after`."""
        return tasks.get(task).to_dict(after)

    @routes.delete("/{task}", status_code=204)
    def cancel(task: str) -> None:
        tasks.get(task).cancel()

    @routes.get("/{task}/labels.csv")
    def labels(task: str) -> Response:
        """A row for each video, with its latest label for these actions and any correction."""
        if (found := tasks.get(task)).kind not in ("folder", "label"):
            raise RefusalError(404, "only a task that labels has this file")
        rows = (
            row | {"present": " | ".join(each["action"] for each in row.get("present") or ())}
            for row in asker.labels(found)
        )
        cells = ({column: row.get(column) for column in _CSV_COLUMNS} for row in rows)
        return Response(
            "".join(csv_table(cells, _CSV_COLUMNS)).encode("utf-8-sig"),  # For Excel.
            media_type="text/csv",
            headers={"Content-Disposition": 'attachment; filename="labels.csv"'},
        )

    return routes
