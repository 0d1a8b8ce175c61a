"""Descriptions and scores as arrays, for other programs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from gerund.descriptors.juror import Juror
from gerund.descriptors.sentences import Account
from gerund.ensemble import as_columns
from gerund.errors import UsageError
from gerund.growing import GrowingArrays
from gerund.inputs import Inputs
from gerund.job import Described
from gerund.labelling import Labeller
from gerund.messages import meter, notice
from gerund.paths import File
from gerund.replacing import replacing
from gerund.vectors import Array
from gerund.video import sampling
from gerund.video.discovery import Unreadable
from gerund.viewer import Viewed, Viewer
from gerund.watching import Describer, Description, Watched

_DESCRIPTIONS = "*descriptions"
_VIDEOS_AT_ONCE = 256


class _AsStored:
    describers: Sequence[Describer] = ()

    def summarise(self, video: Watched) -> Mapping[str, Description]:
        return video.descriptions


def check_npz(output: File | None) -> None:
    if output is not None and Path(output).suffix.lower() != ".npz":
        raise UsageError(f"the arrays are saved by NumPy, so {output} must end in .npz")


def export_arrays(
    viewer: Viewer, labeller: Labeller | None, inputs: Inputs, windows: bool, output: File | None
) -> Mapping[str, Array]:
    if output is None:
        with closing(GrowingArrays(None)) as arrays:
            _fill(arrays, viewer, labeller, inputs, windows)
            return arrays.loaded()
    check_npz(output)
    file = Path(output).resolve()
    with replacing(file) as partial, closing(GrowingArrays(file.parent)) as arrays:
        partial.touch()  # so that a folder which is not there is told of before the work
        _fill(arrays, viewer, labeller, inputs, windows)
        arrays.save(partial)
    saved: Mapping[str, Array] = np.load(file)
    return saved


def _fill(
    arrays: GrowingArrays, viewer: Viewer, labeller: Labeller | None, inputs: Inputs, windows: bool
) -> None:
    summarisers = {**viewer.job.summarisers, _DESCRIPTIONS: _AsStored()}
    plan = sampling.windows if windows else viewer.job.plan
    job = replace(viewer.job, summarisers=summarisers, plan=plan, extras={})
    size = 1 if windows else labeller.videos_at_once if labeller else _VIDEOS_AT_ONCE
    if labeller:
        arrays.add_values("actions", labeller.judge.jury.actions.names)
    _add(arrays, Viewed([], []), 0, viewer, labeller)  # so that every array is there
    with closing(viewer.view(inputs, job, size)) as results, meter("Exporting", "videos") as bar:
        first = 0
        for viewed in results:
            _add(arrays, viewed, first, viewer, labeller)
            first += len(viewed.videos)
            bar.update(len(viewed.videos))


def _add(
    arrays: GrowingArrays, viewed: Viewed, first: int, viewer: Viewer, labeller: Labeller | None
) -> None:
    """`first` is the row of the first of these videos."""
    videos = viewed.videos
    arrays.add_values("ids", ["" if tag.id is None else tag.id for tag in viewed.tags])
    arrays.add_values("videos", [each.video or "" for each in videos])
    arrays.add_values("errors", [getattr(each, "error", "") for each in videos])
    arrays.add_values("warnings", [*map(_warning, videos)])
    for row, each in enumerate(videos, first):
        if isinstance(each, Unreadable):
            notice(f"{each.video or f'row {row}'}: {each.error}")
        elif warning := _warning(each):
            notice(f"{each.video or f'row {row}'}: warning: {warning}")
    read = {first + at: each for at, each in enumerate(videos) if isinstance(each, Described)}
    rows = np.arange(first, first + len(videos))
    for name, matrix in _matrices([*read.values()], viewer, labeller):
        arrays.add_rows(name, matrix, np.isin(rows, [*read]))
    for name, descriptor in viewer.ensemble.descriptors.items():
        arrays.add(f"{name}_rows", np.zeros(0, np.int64))
        arrays.add(f"{name}_times", np.zeros((0, 2)))
        if name == "sentences":
            arrays.add_values(f"{name}_captions", [])
        else:
            arrays.add(f"{name}_embeddings", np.zeros((0, 0), np.float32))
        for row, video in read.items():
            times = _add_description(arrays, name, descriptor, video)
            arrays.add(f"{name}_times", times)
            arrays.add(f"{name}_rows", np.full(len(times), row, np.int64))


def _matrices(
    videos: Sequence[Described], viewer: Viewer, labeller: Labeller | None
) -> Iterator[tuple[str, Array]]:
    """Each has a row for each video."""
    descriptors, summaries = viewer.ensemble.descriptors, as_columns([v.summaries for v in videos])
    for name, descriptor in descriptors.items():
        vectors = [descriptor.vector(each) for each in summaries.get(name, ())]
        yield f"{name}_vectors", np.stack(vectors) if vectors else np.zeros((0, 0))
    if labeller and videos:
        verdicts = labeller.judge.hear(summaries)
        yield "scores", labeller.rule.answers(verdicts).chances
        yield from ((f"{name}_scores", vote.scores) for name, vote in verdicts.votes.items())
    elif labeller:
        nothing = np.zeros((0, len(labeller.judge.jury.actions.names)))
        yield from ((name, nothing) for name in ("scores", *map("{}_scores".format, descriptors)))


def _add_description(
    arrays: GrowingArrays, name: str, descriptor: Juror, video: Described
) -> Array:
    """Returns the start and the end of what each of its rows stands for."""
    if isinstance(account := video.summaries[name], Account):
        arrays.add_values(f"{name}_captions", [each.text for each in account.captions])
        return np.array([(each.start, each.end) for each in account.captions], np.float64)
    spans: Description = video.summaries[_DESCRIPTIONS][descriptor.describers[0].key]
    arrays.add(f"{name}_embeddings", np.concatenate([*spans.values()], dtype=np.float32))
    edges = (np.linspace(*span, len(rows) + 1).round() / 1000 for span, rows in spans.items())
    return np.vstack([np.column_stack([each[:-1], each[1:]]) for each in edges])


def _warning(video: Described | Unreadable) -> str:
    return (isinstance(video, Described) and video.extent and video.extent.warning) or ""
