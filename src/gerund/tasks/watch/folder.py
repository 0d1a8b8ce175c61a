"""Finds which files in a recorder's folder are complete, and not watched yet."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import xxhash

from gerund.errors import VideoError
from gerund.tasks.watch.journal import Journal
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.identity import Stamp
from gerund.video.live import PATIENCE, age_of, may_grow

_SAMPLE_BYTES = 4096
_EMPTY = Stamp(0, 0, 0)


class _Done(NamedTuple):
    """A file as it was when it was watched."""

    stamp: Stamp
    sample: str
    """The hash of its last bytes, which tells a file that has grown from one that is new."""
    told: Mapping[str, float]


class Recorded(NamedTuple):
    path: str
    stamp: Stamp
    told: Mapping[str, float]
    """For each action, up to where its events were told before the file grew."""


class RecorderFolder:
    def __init__(self, path: str, source: str, journal: Journal) -> None:
        self._path, self._source, self._journal = path, source, journal
        stored = journal.files(source).items()
        self._done = {name: _Done(Stamp(*own[0]), *own[1:]) for name, own in stored}
        self._waiting: dict[str, Stamp] = {}
        self._growing: set[str] = set()

    def complete_files(self) -> list[Recorded]:
        """The oldest first. Raises `VideoError` if the folder is gone."""
        stamps = self._stamps()
        self._follow_renaming(stamps)
        new = {n: s for n, s in stamps.items() if n not in self._done or self._done[n].stamp != s}
        grown = (name for name in new if self._waiting.get(name, new[name]).size != new[name].size)
        self._growing = {*grown, *(self._growing & new.keys())}
        self._waiting = dict(sorted(new.items(), key=lambda pair: pair[1].modified_ns))
        newest = {os.path.dirname(name): name for name in self._waiting}
        return [
            Recorded(os.path.join(self._path, name), stamp, self._told(name))
            for name, stamp in self._waiting.items()
            if stamp.size and self._is_complete(name, newest[os.path.dirname(name)] == name)
        ]

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    def has_more_beside(self, path: str) -> bool:
        """Whether the recorder has begun another file there, in which an event may go on."""
        folder = os.path.dirname(self._name(path))
        return any(os.path.dirname(name) == folder for name in self._waiting)

    def put_off(self, file: Recorded) -> bool:
        """For one that cannot be read. Whether that may be because it is still being written."""
        self._growing.add(self._name(file.path))
        return not os.path.exists(file.path) or abs(age_of(file.path)) < PATIENCE

    def finish(self, file: Recorded, told: Mapping[str, float]) -> dict[str, Any]:
        """What the journal is to keep of it."""
        name = self._name(file.path)
        self._done[name] = _Done(file.stamp, self._sample(name, file.stamp.size), told)
        self._waiting.pop(name, None)
        return {name: self._done[name]}

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._path)

    def _stamps(self) -> dict[str, Stamp]:
        if not os.path.isdir(self._path):
            raise VideoError("the folder is gone")
        stamps = {}
        for found in find_videos(self._path):
            if not isinstance(found, Unreadable):
                try:
                    stamps[self._name(found)] = Stamp.of(found)
                except (VideoError, OSError):
                    stamps[self._name(found)] = _EMPTY
        return stamps

    def _follow_renaming(self, stamps: Mapping[str, Stamp]) -> None:
        """Files that are gone are forgotten, unless their whole drive may be unmounted."""
        missing = self._done.keys() - stamps.keys()
        by_stamp = {self._done[name].stamp[:2]: self._done[name] for name in missing}
        moved = {
            name: known._replace(stamp=stamp)
            for name, stamp in stamps.items()
            if name not in self._done and (known := by_stamp.get(stamp[:2]))
        }
        gone = [n for n in missing if not _is_there(os.path.join(self._path, n))] if stamps else []
        if moved or gone:
            self._journal.replace_files(self._source, gone, moved)
            self._done |= moved
            for name in gone:
                del self._done[name]

    def _is_complete(self, name: str, is_newest: bool) -> bool:
        """A recorder may write nothing for many seconds, so a file that was seen to grow waits."""
        if not self._waiting[name].is_settled():
            return False
        try:
            is_doubtful = is_newest and (name in self._growing or name in self._done)
            return not (is_doubtful and may_grow(os.path.join(self._path, name)))
        except OSError:
            return False

    def _told(self, name: str) -> Mapping[str, float]:
        known = self._done.get(name)
        return known.told if known and self._sample(name, known.stamp.size) == known.sample else {}

    def _sample(self, name: str, size: int) -> str:
        try:
            with open(os.path.join(self._path, name), "rb") as file:
                file.seek(max(size - _SAMPLE_BYTES, 0))
                return xxhash.xxh3_64_hexdigest(file.read(min(size, _SAMPLE_BYTES)))
        except OSError:
            return ""


def _is_there(path: str) -> bool:
    """It may be, if its folder cannot be read."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
