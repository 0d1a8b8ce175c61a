"""From videos to summaries: decoded once, described on every core, stored, and in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import Any, TypeAlias

from gerund.channel import Bundle, Channel
from gerund.errors import VideoError, cause
from gerund.job import Described, Findings, Footage, Input, Job, Stretch
from gerund.models.engine import workers
from gerund.shift import Shift
from gerund.video.discovery import Unreadable

_Work: TypeAlias = Callable[[Shift, Footage], Iterator[Any]]


def describe(videos: Iterable[Input], job: Job) -> Generator[Described | Unreadable, None, None]:
    """One result an input, in order. Reads only a few inputs ahead, so memory stays flat."""
    with closing(describe_in_bundles(videos, job, 1)) as bundles:
        yield from chain.from_iterable(bundles)


def describe_in_bundles(
    videos: Iterable[Input], job: Job, size: int
) -> Generator[list[Described | Unreadable], None, None]:
    """The same, with up to `size` stored videos in a row given together."""
    with closing(_in_order(videos, job, Shift.whole, size)) as results:
        yield from (each if isinstance(each, list) else [each] for each in results)


def stream(videos: Iterable[Input], job: Job) -> Generator[Stretch | Unreadable, None, None]:
    """Each video's stretches in order. `Unreadable` takes the place of the rest of them."""
    return _in_order(videos, job, Shift.stretches)


def examine(files: Iterable[Footage], job: Job) -> Generator[Findings | Unreadable, None, None]:
    """The describe step alone, for another machine's pipeline to go on from."""
    return _in_order(files, job, Shift.findings)


def _in_order(
    videos: Iterable[Input], job: Job, work: _Work, bundle_size: int = 0
) -> Generator[Any, None, None]:
    """Each thread of a pool sees one video through, and waits only on the shift's crew."""
    pending: deque[Channel | Bundle] = deque()
    shift = Shift(job)
    # A streamed video has spans enough to fill a GPU's batches, where a whole one may have one.
    at_once = 2 + (workers() if work is Shift.stretches else shift.calls_at_once)
    pool, most_ahead = ThreadPoolExecutor(at_once, "gerund-video"), at_once + 6 * workers()
    try:
        for given in videos:
            video = Footage(given, given) if isinstance(given, str) else given
            if bundle_size and (ready := shift.if_at_hand(video)):
                last = pending[-1] if pending else None
                if not isinstance(last, Bundle) or last.has_news:
                    pending.append(last := Bundle(bundle_size))
                last.items.append(ready)
            else:
                pending.append(Channel(pool, _results(work, shift, video), shift.stop))
            while pending and (pending[0].has_news or len(pending) >= most_ahead):
                yield from pending.popleft()
        while pending:
            yield from pending.popleft()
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
