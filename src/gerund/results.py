"""What gerund answers. Times are in seconds, as a player shows them."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

Rectangle: TypeAlias = tuple[int, int, int, int]
"""Where a fixed camera saw the action: x, y, width and height in pixels, as `region` takes them."""


def row_columns(is_sampled: bool) -> list[str]:
    """Of a prediction's row. `box` is last in every table, so that it moves no older column."""
    return [
        *("id", "video", "start", "end", "action", "score", "top", "present", "duration"),
        *("warning", "error", "explanation", *["seen"] * is_sampled, "box"),
    ]


@dataclass(frozen=True, slots=True)
class Scored:
    """An action, named as the user wrote it, and the probability that the video shows it."""

    action: str
    score: float


@dataclass(frozen=True, slots=True)
class Sentence:
    """One that was kept of an action's description, and its cosine with the action's name."""

    text: str
    similarity: float


@dataclass(frozen=True, slots=True)
class Caption:
    """What one observer said of a stretch of the video, in seconds."""

    observer: str
    text: str
    start: float | None
    end: float | None


@dataclass(frozen=True, slots=True)
class SeenObject:
    name: str
    """Its WordNet lemmas."""
    definition: str
    probability: float
    affinity: float | None = None
    """With the answer, for an object that counted."""
    share: float | None = None
    """Of what `objects` gave the answer."""


@dataclass(frozen=True, slots=True)
class Part:
    """One descriptor's part in an answer."""

    descriptor: str
    weight: float
    share: float
    """The shares sum to 1. One is negative where the descriptor spoke against the answer."""
    action: str | None
    """What it would have answered alone. None where it had no vote."""
    score: float | None
    is_correction: bool = False
    """Whether it only adds to what the others say. It has no vote where it favours no action."""
    phrases: tuple[str, ...] = ()
    """What it saw, in the background phrases that suit the video best."""


@dataclass(frozen=True, slots=True)
class Decision:
    """What the answer was computed from."""

    action: str | None
    """The likeliest one, which the rest is about. None where no descriptor had a vote."""
    descriptors: tuple[Part, ...]
    objects: tuple[SeenObject, ...]
    captions: tuple[Caption, ...]
    examples: float | None
    """The logits that the user's examples added to it, if there are any."""


@dataclass(frozen=True, slots=True)
class Context:
    """What else was seen and said. None of it had any effect on the choice of action."""

    objects: tuple[SeenObject, ...]
    captions: tuple[Caption, ...]


@dataclass(frozen=True, slots=True)
class SeenSubject:
    """What a fixed camera saw moving, in the part of the video that gave the answer."""

    box: Rectangle | None
    """None where nothing moved."""
    start: float | None
    end: float | None
    """These two are None where the video as a whole gave it."""
    travel: float
    """How fast it crossed the picture, in its own heights a second."""
    gave_answer: bool = True
    """It is false where the answer is a pose that the still scene shows."""


@dataclass(frozen=True, slots=True)
class Explanation:
    decided: Decision
    context: Context
    background: tuple[str, ...] = ()
    """For "none of these": the background phrases that suit the video best."""
    subject: SeenSubject | None = None
    """It is set where the camera is fixed."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one video. An unreadable video has only `video` and `error`."""

    video: str | None
    """The path as it was given, or None for bytes and for an array of frames."""
    action: str | None = None
    """None for "none of these"."""
    score: float | None = None
    """The probability that the answer is right, also where that is None."""
    top: tuple[Scored, ...] = ()
    """The likeliest actions, best first."""
    duration: float | None = None
    """Seconds of pictures, as measured. None where only captions were read."""
    warning: str | None = None
    """Set when only a part of the video could be read, or a file of captions lacks it."""
    error: str | None = None
    explanation: Explanation | None = None
    present: tuple[Scored, ...] | None = None
    """Every action that it shows: with `multi_label`, and where a long video has several."""
    id: str | int | None = None
    start: float | None = None
    end: float | None = None
    """These three are those of its `Clip`, if it was given as one."""
    seen: float | None = None
    """With `sample`: the seconds that were looked at, which are all that the answer is about."""
    box: Rectangle | None = None

    def to_row(self) -> dict[str, Any]:
        """The same keys whatever happened, as a table needs. `gerund label --from` prints it."""
        tagged = {"id": self.id, "video": self.video, "start": self.start, "end": self.end}
        blank = dict.fromkeys(row_columns(self.seen is not None))
        return blank | {"top": []} | tagged | self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The row that `gerund label --format jsonl` prints."""
        if self.error is not None:
            return {"video": self.video, "error": self.error}
        row: dict[str, Any] = {
            "video": self.video,
            "action": self.action,
            "score": self.score,
            "top": _entries(self.top),
            "duration": self.duration,
        }
        if self.box is not None:
            row["box"] = [*self.box]
        if self.seen is not None:
            row["seen"] = self.seen
        if self.present is not None:
            row["present"] = _entries(self.present)
        if self.warning is not None:
            row["warning"] = self.warning
        if self.explanation is not None:
            row["explanation"] = asdict(self.explanation, dict_factory=with_lists)
        return row


def _entries(scored: tuple[Scored, ...]) -> list[dict[str, Any]]:
    return [{"action": each.action, "score": each.score} for each in scored]


def with_lists(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}


@dataclass(frozen=True, slots=True)
class _Row:
    video: str | None
    """The path as it was given, or None for an array of frames."""

    def to_dict(self) -> dict[str, Any]:
        """The row that `--format jsonl` prints."""
        return asdict(self, dict_factory=with_lists)


@dataclass(frozen=True, slots=True)
class Segment(_Row):
    """A range of time in which an action happens."""

    action: str
    start: float
    end: float
    score: float
    """The mean probability of the action, over the segment."""
    box: Rectangle | None = None


@dataclass(frozen=True, slots=True)
class Event:
    """The start or the end of an action before a camera. Both have the same `id`."""

    event: Literal["start", "end"]
    id: str
    source: str
    action: str
    score: float
    time: datetime
    """When it started or, for an end, when it ended."""
    start_time: datetime
    video: str | None
    """The file that it began in, if the source is a file or a folder."""
    start: float
    end: float | None
    """These two are seconds from the start of that file, or of the connection."""
    box: Rectangle | None = None
    snapshot: str | None = None
    clip: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The line that `gerund watch` prints."""
        times = {"time": self.time, "start_time": self.start_time}
        texts = {name: each.isoformat(timespec="milliseconds") for name, each in times.items()}
        return asdict(self, dict_factory=with_lists) | texts

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> "Event":
        times = {name: datetime.fromisoformat(row[name]) for name in ("time", "start_time")}
        return cls(**{**row, **times, "box": row["box"] and (*row["box"],)})


@dataclass(frozen=True, slots=True)
class Second(_Row):
    start: float
    end: float
    scores: Mapping[str, float]
    """The probability of each action, before any smoothing."""


@dataclass(frozen=True, slots=True)
class Total(_Row):
    action: str
    seconds: float
    share: float
    """Of the video's length."""
    segments: int


@dataclass(frozen=True, slots=True)
class Timeline:
    """When each action happens in one video. It can be iterated and indexed as its segments."""

    video: str | None
    actions: tuple[str, ...]
    segments: tuple[Segment, ...] = ()
    duration: float = 0
    seconds: tuple[Second, ...] = ()
    """With `per_second`."""
    warning: str | None = None
    error: str | None = None

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> Segment:
        return self.segments[index]

    def totals(self) -> list[Total]:
        """One for each action, the longest first."""
        lengths: dict[str, list[float]] = {action: [] for action in self.actions}
        for each in self.segments:
            lengths[each.action].append(each.end - each.start)
        whole = self.duration or 1
        totals = (
            Total(self.video, action, round(sum(own), 3), round(sum(own) / whole, 4), len(own))
            for action, own in lengths.items()
        )
        return sorted(totals, key=lambda total: -total.seconds)


@dataclass(frozen=True, slots=True)
class Hit(_Row):
    """A moment that a search found."""

    start: float
    end: float
    score: float
    """The probability that it shows what was asked for."""
    box: Rectangle | None = None


@dataclass(frozen=True, slots=True)
class Hits:
    """What a search found. It can be iterated and indexed as its hits, which are best first."""

    hits: tuple[Hit, ...]
    errors: Mapping[str, str]
    """By video, why it could not be searched."""
    warnings: Mapping[str, str]
    """By video, why only a part of it could be."""

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, index: int) -> Hit:
        return self.hits[index]


@dataclass(frozen=True)
class TrainingResult:
    observer: str
    """The folder to give to `--observer`."""
    validation_losses: tuple[float, ...]
    """After each epoch, in nats a word. The observer has the weights of the lowest."""
    unreadable: tuple[str, ...]

    @property
    def best_epoch(self) -> int:
        return self.validation_losses.index(min(self.validation_losses)) + 1


@dataclass(frozen=True, slots=True)
class ActionFigures:
    """How well one answer was given, for examples whose video the learner had not seen."""

    action: str | None
    """None for "none of these"."""
    examples: int
    """Clips, and windows of time ranges."""
    precision: float | None
    recall: float | None
    """These two are in percent, and None where there is nothing to count."""
    threshold: float | None


@dataclass(frozen=True, slots=True)
class Suspect:
    """An example that looks mislabelled."""

    video: str
    start: float | None
    end: float | None
    action: str | None
    """What it was given as."""
    looks_like: str | None
    score: float


@dataclass(frozen=True, slots=True)
class Teaching:
    """What `teach` made, and how well it does."""

    detector: str
    videos: int
    """How many sources the examples come from."""
    figures: tuple[ActionFigures, ...]
    suspects: tuple[Suspect, ...]
    """The likeliest mistake first."""


def rounded(number: float) -> float:
    return round(float(number), 4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
