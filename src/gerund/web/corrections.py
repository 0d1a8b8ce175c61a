"""The user's corrections. They cannot be computed again, so they do not lie in the cache."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Any, NamedTuple

from gerund.descriptors.background.vocabulary import as_gerund, vocabulary
from gerund.errors import GerundError, VideoError
from gerund.io.database import Database
from gerund.io.language import as_words
from gerund.video.identity import Stamp
from gerund.video.reader import VideoFile
from gerund.web.library import ApiError, LibraryVideo

_MIGRATIONS = (
    (
        "CREATE TABLE corrections (number INTEGER PRIMARY KEY AUTOINCREMENT, "
        "content TEXT, size INTEGER, name TEXT, action TEXT, offered TEXT)",
        "CREATE TABLE folders (folder TEXT PRIMARY KEY, actions TEXT)",
    ),
    ("ALTER TABLE corrections ADD start REAL", "ALTER TABLE corrections ADD end REAL"),
)
"""From each format to the next, starting with an empty file."""

_SHORTEST_WORD = 4  # Shorter ones that differ by a letter are mostly other words.


class Correction(NamedTuple):
    number: int
    content: str
    """The video's hash, so that it follows a file that is renamed or moved."""
    size: int
    name: str
    action: str | None
    offered: tuple[str, ...]
    start: float | None = None
    end: float | None = None
    """These two are set where it is about a stretch of the video."""


class Stretch(NamedTuple):
    start: float
    end: float
    action: str | None


class Corrections:
    """The database of corrections. Each holds for a content hash and a list of actions."""

    def __init__(self) -> None:
        self._transaction = Database("corrections.sqlite3", "corrections", _MIGRATIONS).transaction

    def all(self, of_stretches: bool = False) -> list[Correction]:
        """Those of whole videos, or those of stretches. The newest first."""
        query = "SELECT * FROM corrections WHERE (start IS NOT NULL) = ? ORDER BY number DESC"
        with self._transaction() as database:
            rows = map(Correction._make, database.execute(query, [of_stretches]).fetchall())
        return [row._replace(offered=(*json.loads(str(row.offered)),)) for row in rows]

    def stretches(
        self, videos: Sequence[LibraryVideo], actions: Sequence[str]
    ) -> dict[LibraryVideo, list[Stretch]]:
        """Those that hold among these actions. Where two overlap, the older one is cut back."""
        holding = dict(_holding_among(self.all(of_stretches=True), actions))
        found: dict[LibraryVideo, list[Stretch]] = {}
        for video, each in self.matched(videos, [*holding]):
            parts = [Stretch(each.start or 0, each.end or 0, holding[each])]
            for newer in (own := found.setdefault(video, [])):
                before = [p._replace(end=min(p.end, newer.start)) for p in parts]
                after = [p._replace(start=max(p.start, newer.end)) for p in parts]
                parts = [p for p in before + after if p.start < p.end]
            own += parts
        return found

    def of(
        self, videos: Sequence[LibraryVideo], actions: Sequence[str]
    ) -> dict[LibraryVideo, str | None]:
        """The answers that the user gave and that hold among these actions, the newest first."""
        answers = {each.number: (each, answer) for each, answer in self._holding(actions)}
        found: dict[LibraryVideo, str | None] = {}
        for video, each in self.matched(videos, [each for each, _ in answers.values()]):
            found.setdefault(video, answers[each.number][1])
        return found

    def lapsed(
        self, videos: Sequence[LibraryVideo], actions: Sequence[str]
    ) -> list[dict[str, Any]]:
        """Those that one new action has put out of use, each with what it would be instead."""
        names, in_use = {as_words(name): name for name in actions}, self.of(videos, actions)
        found: dict[LibraryVideo, dict[str, Any]] = {}
        for video, each in self.matched(videos, self.all()):
            offered = _respelled(each.offered, (*names,)).values()
            added, gone = names.keys() - {*offered}, {*offered} - names.keys()
            is_replaced = each.action is None or gone == {as_words(each.action)}
            if video not in in_use and len(added) == 1 and is_replaced:
                action = each.action and names[added.pop()]
                found.setdefault(video, {"id": video.id, "was": each.action, "action": action})
        return [*found.values()]

    def current(self) -> list[Correction]:
        """The newest first, without those that a later one hides under their own actions."""
        later: dict[str, list[Correction]] = {}
        current = []
        for each in self.all():
            if not any(_holding_among(later.setdefault(each.content, []), each.offered)):
                current.append(each)
            later[each.content].append(each)
        return current

    def version(self) -> str:
        """It changes with every correction that is made or undone."""
        with self._transaction() as database:
            return str(database.execute("SELECT count(*), max(number) FROM corrections").fetchone())

    def matched(
        self, videos: Sequence[LibraryVideo], corrections: Sequence[Correction]
    ) -> list[tuple[LibraryVideo, Correction]]:
        """In the corrections' order. Only a file of the right size is read."""
        sizes = {each.size for each in corrections}
        copies: dict[str, list[LibraryVideo]] = {}
        for video in videos if sizes else ():
            with suppress(ApiError, VideoError, OSError):
                if (stamp := Stamp.of(path := video.path())).size in sizes:
                    copies.setdefault(_content(path, stamp), []).append(video)
        return [(video, each) for each in corrections for video in copies.get(each.content, ())]

    def put(
        self,
        video: LibraryVideo,
        actions: Sequence[str],
        action: str | None,
        times: tuple[float, float] | None = None,
    ) -> None:
        """An earlier one stays beneath it, to hold again if this one is undone."""
        content = _content(path := video.path(), stamp := Stamp.of(path))
        newest = self._newest(content, actions, times)
        if newest is None or (newest[1], newest[0][-2:]) != (action, times or (None, None)):
            row = (content, stamp.size, video.name, action, json.dumps([*actions]))
            with self._transaction() as database:
                insert = "INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
                database.execute(insert, (*row, *(times or (None, None))))

    def undo(
        self, video: LibraryVideo, actions: Sequence[str], times: tuple[float, float] | None = None
    ) -> None:
        if newest := self._newest(_content(path := video.path(), Stamp.of(path)), actions, times):
            with self._transaction() as database:
                database.execute("DELETE FROM corrections WHERE number = ?", [newest[0].number])

    def last_actions(self, folder: str) -> str:
        with self._transaction() as database:
            row = database.execute(
                "SELECT actions FROM folders WHERE folder = ?", [folder]
            ).fetchone()
        return row[0] if row else ""

    def remember_actions(self, folder: str, actions: str) -> None:
        """A convenience, which is not worth failing for."""
        with suppress(GerundError), self._transaction() as database:
            database.execute("REPLACE INTO folders VALUES (?, ?)", (folder, actions))

    def _newest(
        self, content: str, actions: Sequence[str], times: tuple[float, float] | None
    ) -> tuple[Correction, str | None] | None:
        """Of the whole video or, with times, of a stretch that overlaps them."""
        own = [each for each in self.all(of_stretches=bool(times)) if each.content == content]
        if times:
            own = [e for e in own if (e.start or 0) < times[1] and times[0] < (e.end or 0)]
        return next(_holding_among(own, actions), None)

    def _holding(self, actions: Sequence[str]) -> Iterator[tuple[Correction, str | None]]:
        return _holding_among(self.all(), actions)


def _holding_among(
    corrections: Sequence[Correction], actions: Sequence[str]
) -> Iterator[tuple[Correction, str | None]]:
    """One that names an action holds wherever that is offered, in any case or with a typo mended.

    "None of these" holds until an action is added, which might be the right one.
    """
    names = {as_words(name): name for name in actions} if corrections else {}
    now = (*names,)
    for each in corrections:
        offered = _respelled(each.offered, now)
        if each.action is None:
            if names.keys() <= {*offered.values()}:
                yield each, None
        elif each.action in actions:
            yield each, each.action
        elif name := names.get(offered.get(each.action, "")):
            yield each, name


@lru_cache(maxsize=256)
def _respelled(offered: tuple[str, ...], now: tuple[str, ...]) -> dict[str, str]:
    """For each name that was offered, its words as they are spelled now."""
    words = {name: as_words(name) for name in offered}
    mended = respellings(words.values(), now)
    return {name: mended.get(own, own) for name, own in words.items()}


@lru_cache(maxsize=100_000)
def _content(path: str, stamp: Stamp) -> str:
    with closing(VideoFile(path)) as file:
        return file.content()


def respellings(before: Collection[str], now: Collection[str]) -> dict[str, str]:
    """From each misspelled action that has left the list, to the new one that mends it."""
    gone, added = {*before} - {*now}, {*now} - {*before}
    mended = {old: [new for new in added if _mends(old, new)] for old in gone}
    return {old: own[0] for old, own in mended.items() if len(own) == 1}


def _mends(old: str, new: str) -> bool:
    """`sitting` is no typo for `sifting`, since it is a word of its own."""
    if re.sub(r"\W", "", old) == re.sub(r"\W", "", new):
        return True
    old_words, new_words = old.split(), new.split()
    if len(old_words) != len(new_words):
        return False
    return all(a == b or _is_slip(a, b) for a, b in zip(old_words, new_words, strict=True))


def _is_slip(old: str, new: str) -> bool:
    if not (old + new).isalpha() or max(len(old), len(new)) < _SHORTEST_WORD:
        return False
    if old.removesuffix("s") == new.removesuffix("s"):
        return True
    if _is_known(old) or (old[0] != new[0] and not _is_known(new)):
        return False
    same = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    return max(len(old), len(new)) - same <= 1


def _is_known(word: str) -> bool:
    return bool({word.removesuffix("s"), as_gerund(word)} & _known_words())


@cache
def _known_words() -> set[str]:
    names = (name for own in vocabulary().names for name in own)
    return {word.removesuffix("s") for name in names for word in name.split()}
