"""From videos to summaries: decoded once, described on every core, stored, and in order."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import Any, TypeAlias

from gerund.channel import Channel, Feed
from gerund.errors import VideoError, cause
from gerund.job import Described, Findings, Footage, Input, Job, Stretch
from gerund.models.engine import workers
from gerund.shift import Shift
from gerund.video.discovery import Unreadable

Progress: TypeAlias = Callable[[float], None]
"""Is told the share that is done of the video whose result comes next."""

_Work: TypeAlias = Callable[[Shift, Footage], Iterator[Any]]


def describe(videos: Iterable[Input], job: Job) -> Generator[Described | Unreadable, None, None]:
    """One result an input, in order. Reads only a few inputs ahead, so memory stays flat."""
    with closing(describe_in_bundles(videos, job, 1)) as bundles:
        yield from chain.from_iterable(bundles)


def describe_in_bundles(
    videos: Iterable[Input], job: Job, size: int, on_progress: Progress | None = None
) -> Generator[list[Described | Unreadable], None, None]:
    """The same, with up to `size` stored videos in a row given together."""
    with closing(_in_order(videos, job, Shift.whole, size, on_progress)) as results:
        yield from (each if isinstance(each, list) else [each] for each in results)


def stream(videos: Iterable[Input], job: Job) -> Generator[Stretch | Unreadable, None, None]:
    """Each video's stretches in order. `Unreadable` takes the place of the rest of them."""
    return _in_order(videos, job, Shift.stretches)


def examine(files: Iterable[Footage], job: Job) -> Generator[Findings | Unreadable, None, None]:
    """The describe step alone, for another machine's pipeline to go on from."""
    return _in_order(files, job, Shift.findings)


def _in_order(
    videos: Iterable[Input],
    job: Job,
    work: _Work,
    bundle_size: int = 0,
    on_progress: Progress | None = None,
) -> Generator[Any, None, None]:
    """Each thread of a pool sees one video through, and waits only on the shift's crew."""
    shift = Shift(job)
    # A streamed video has spans enough to fill a GPU's batches, where a whole one may have one.
    at_once = 2 + (workers() if work is Shift.stretches else shift.calls_at_once)
    pool, most_ahead = ThreadPoolExecutor(at_once, "gerund-video"), at_once + 6 * workers()

    def start(given: Input) -> Channel | Described | Unreadable:
        video = Footage(given, given) if isinstance(given, str) else given
        if bundle_size and (ready := shift.if_at_hand(video)):
            return ready

        def tell() -> None:
            if on_progress:
                on_progress(shift.share_done(video))

        return Channel(pool, _results(work, shift, video), shift.stop, tell)

    try:
        with closing(Feed(map(start, videos), most_ahead, bundle_size)) as feed:
            yield from feed
    finally:
        shift.end(pool)


def _results(work: _Work, shift: Shift, video: Footage | Unreadable) -> Generator[Any, None, None]:
    if isinstance(video, Unreadable):
        yield video
        return
    try:
        yield from work(shift, video)
    except (VideoError, OSError) as error:
        yield Unreadable(video.name, cause(error))
