"""Exports features and scores as arrays, for other programs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from gerund.descriptors.base import BaseDescriptor
from gerund.errors import UsageError
from gerund.features.extractor import Extractor, FrameExtractor, VideoFeatures
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed
from gerund.features.subjects import subject_count, subjects_in
from gerund.files import File, atomic_write
from gerund.io.npz import NpzWriter
from gerund.linalg import Array
from gerund.messages import meter, notice
from gerund.scoring.pooling import Descriptors, Pooled, PooledVideo, VideoPooler
from gerund.tasks.label import MOST_AT_ONCE, Labeller
from gerund.tasks.session import Session

_NO_BOX = (np.nan,) * 4


def check_npz(output: File | None) -> None:
    if output is not None and Path(output).suffix.lower() != ".npz":
        raise UsageError(f"the arrays are saved by NumPy, so {output} must end in .npz")


def export_arrays(
    session: Session,
    pooler: VideoPooler,
    labeller: Labeller | None,
    inputs: Iterable[VideoInput],
    windows: bool,
    output: File | None,
) -> Mapping[str, Array]:
    """Without a labeller there are no scores. With `windows`, short clips are divided too."""
    pooler = replace(pooler, context=None, keeps_features=True, has_every_window=windows)

    def fill(arrays: NpzWriter) -> None:
        if labeller:
            arrays.add_values("actions", labeller.actions)
        _add(arrays, [], first := 0, pooler.descriptors, labeller)  # so that every array is there
        size = 1 if windows else labeller.videos_at_once if labeller else MOST_AT_ONCE
        bundles = session.pool_bundles(inputs, pooler, size)
        with closing(bundles), meter("Exporting", "videos") as bar:
            for bundle in bundles:
                _add(arrays, bundle, first, pooler.descriptors, labeller)
                first += len(bundle)
                bar.update(len(bundle))

    if output is None:
        with closing(NpzWriter(None)) as arrays:
            fill(arrays)
            return arrays.loaded()
    check_npz(output)
    file = Path(output).resolve()
    with atomic_write(file) as partial, closing(NpzWriter(file.parent)) as arrays:
        partial.touch()  # so that a folder which is not there is told of before the work
        fill(arrays)
        arrays.save(partial)
    saved: Mapping[str, Array] = np.load(file)
    return saved


def _add(
    arrays: NpzWriter,
    videos: Sequence[PooledVideo | Failed],
    first: int,
    descriptors: Descriptors,
    labeller: Labeller | None,
) -> None:
    """`first` is the row of the first of these videos."""
    errors = [each.error if isinstance(each, Failed) else "" for each in videos]
    warnings = ["" if isinstance(each, Failed) else each.warning or "" for each in videos]
    arrays.add_values("ids", ["" if each.input.id is None else each.input.id for each in videos])
    arrays.add_values("videos", [each.input.name or "" for each in videos])
    arrays.add_values("errors", errors)
    arrays.add_values("warnings", warnings)
    for row, (each, error, warning) in enumerate(zip(videos, errors, warnings, strict=True), first):
        if error or warning:
            notice(f"{each.input.name or f'row {row}'}: {error or f'warning: {warning}'}")
    read = {row: each for row, each in enumerate(videos, first) if isinstance(each, PooledVideo)}
    are_read = np.isin(np.arange(first, first + len(videos)), [*read])
    for name, matrix in _matrices(Pooled.of([*read.values()]), descriptors, labeller):
        arrays.add_rows(name, matrix, are_read)
    for name, descriptor in descriptors.items():
        arrays.add(f"{name}_rows", np.zeros(0, np.int64))
        arrays.add(f"{name}_times", np.zeros((0, 2)))
        arrays.add(f"{name}_boxes", np.zeros((0, 4), np.float32))
        if descriptor.capabilities.reads_captions:
            arrays.add_values(f"{name}_captions", [])
        else:
            arrays.add(f"{name}_embeddings", np.zeros((0, 0), np.float32))
        for row, video in read.items():
            times, boxes = _add_features(arrays, name, descriptor, video)
            arrays.add(f"{name}_times", times)
            arrays.add(f"{name}_boxes", boxes)
            arrays.add(f"{name}_rows", np.full(len(times), row, np.int64))


def _matrices(
    pooled: Pooled, descriptors: Descriptors, labeller: Labeller | None
) -> Iterator[tuple[str, Array]]:
    """Each has a row for each video."""
    for name, descriptor in descriptors.items():
        vectors = [descriptor.vector(each) for each in pooled.values.get(name, ())]
        yield f"{name}_vectors", np.stack(vectors) if vectors else np.zeros((0, 0))
    if labeller and pooled.values:
        predicted = labeller.classifier.predict_proba(pooled)
        yield "scores", labeller.rule.answers(predicted).probs
        yield from ((f"{name}_scores", own.scores) for name, own in predicted.by_descriptor.items())
    elif labeller:
        nothing = np.zeros((0, len(labeller.actions)))
        yield from ((name, nothing) for name in ("scores", *map("{}_scores".format, descriptors)))


def _add_features(
    arrays: NpzWriter, name: str, descriptor: BaseDescriptor, video: PooledVideo
) -> tuple[Array, Array]:
    """Returns the start and the end of what each of its rows stands for, and its subject's box."""
    if captions := descriptor.captions(video.values[name]):
        arrays.add_values(f"{name}_captions", [each.text for each in captions])
        times = np.array([(each.start, each.end) for each in captions], np.float64)
        return times, np.tile(_NO_BOX, (len(times), 1))
    assert video.features is not None
    looks = zip(*_looks(video.features, descriptor.extractors[0]), strict=True)
    embeddings, times, boxes = map(np.concatenate, looks)
    arrays.add(f"{name}_embeddings", embeddings)
    return times / 1000, boxes


def _looks(video: VideoFeatures, extractor: Extractor) -> list[tuple[Array, Array, Array]]:
    """The embeddings of each span and subject, with their times in milliseconds and their boxes."""
    has_close_ups = isinstance(extractor, FrameExtractor) and extractor.close_up
    looks: list[tuple[Array, Array, Array]] = []
    for span, main in video.by(extractor).items():
        if looks and main is looks[-1][0]:
            # Nothing changed, so no frame was embedded, and the last one goes on standing for it.
            last = looks[-1][1][-1]
            last[1] = span.end_ms if last[1] == span.start_ms else last[1]
            continue
        for number in range(subject_count(video.windows[span], video.view) if has_close_ups else 1):
            own = video.only(span, number)
            subject = subjects_in(own).get(span) if has_close_ups else None
            for rows in own.under(extractor.in_view(own.view).feature_key).values():
                edges = np.linspace(*span, len(rows) + 1).round()
                boxes = np.tile((subject and subject.box) or _NO_BOX, (len(rows), 1))
                looks.append((rows, np.column_stack([edges[:-1], edges[1:]]), boxes))
    return looks
