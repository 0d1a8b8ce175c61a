"""Draws timelines as a picture: a lane for each action, and thumbnails of the longest segments."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import cycle
from typing import TypeAlias

from PIL import Image, ImageDraw, ImageFont

from gerund.errors import UsageError, VideoError
from gerund.messages import printable, time_text
from gerund.results import Segment, Timeline
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Span

MAX_VIDEOS = 50

_WIDTH, _MARGIN, _LEFT, _RIGHT = 1440, 24, 250, 1330
_LANE, _MOST_LANES, _THUMB, _GAP, _THUMBS = 26, 30, 126, 14, 10
_INK, _FAINT, _GRID = (28, 36, 48), (91, 102, 117), (226, 230, 235)
_FONTS = ("NotoSans-Regular.ttf", "DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)

Colour: TypeAlias = tuple[int, int, int]

# The first seven are Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = (
    (0, 114, 178),
    (230, 159, 0),
    (0, 158, 115),
    (204, 121, 167),
    (86, 180, 233),
    (213, 94, 0),
    (200, 190, 40),
    (120, 80, 190),
    (140, 100, 60),
    (120, 130, 140),
)


def check_count(videos: int) -> None:
    if videos > MAX_VIDEOS:
        raise UsageError(f"a picture shows up to {MAX_VIDEOS} videos, and these are {videos:,}")


def plot(timelines: Sequence[Timeline]) -> Image.Image:
    check_count(len(timelines))
    panels = [_panel(each) for each in timelines]
    whole, top = Image.new("RGB", (_WIDTH, sum(each.height for each in panels) or 1), "white"), 0
    for panel in panels:
        whole.paste(panel, (0, top))
        top += panel.height
    return whole


def _panel(timeline: Timeline) -> Image.Image:
    totals = [each for each in timeline.totals() if each.segments][:_MOST_LANES]
    colours = colours_of([each.action for each in totals])
    top, bottom = 84, 84 + _LANE * max(len(totals), 1)
    shown = _longest(timeline, colours)
    panel = Image.new("RGB", (_WIDTH, bottom + _MARGIN + (_THUMB + 62) * bool(shown)), "white")
    draw, scale = ImageDraw.Draw(panel), (_RIGHT - _LEFT) / (timeline.duration or 1)
    _write(draw, (_MARGIN, 30), timeline.video or "Frames", _WIDTH - 2 * _MARGIN, 20)
    step = next((each for each in _STEPS if each * scale >= 80), _STEPS[-1])
    for second in range(0, int(timeline.duration) + 1, step):
        x = _LEFT + second * scale
        draw.line((x, top - 4, x, bottom), _GRID)
        draw.text((x, top - 16), _short(second), _FAINT, _font(12), "mm")
    if not totals:
        _write(
            draw, (_MARGIN, top + _LANE / 2), timeline.error or "None of the actions", _WIDTH, 15
        )
    lanes = {total.action: top + _LANE * (lane + 0.5) for lane, total in enumerate(totals)}
    for total in totals:
        y = lanes[total.action]
        draw.line((_LEFT, y, _RIGHT, y), _GRID)
        _write(draw, (_MARGIN, y), total.action, _LEFT - _MARGIN - 10, 15)
        draw.text(
            (_WIDTH - _MARGIN, y),
            f"{_short(total.seconds)}  {total.share:.0%}",
            _FAINT,
            _font(13),
            "rm",
        )
    for each in timeline:
        if each.action in lanes:
            x, y = _LEFT + each.start * scale, lanes[each.action]
            draw.rectangle(
                (x, y - 9, max(_LEFT + each.end * scale - 1, x + 1), y + 9), colours[each.action]
            )
    for place, (each, thumbnail) in enumerate(
        zip(shown, _thumbnails(timeline, shown), strict=False)
    ):
        x, y = _MARGIN + place * (_THUMB + _GAP), bottom + 16
        panel.paste(thumbnail, (x, y))
        draw.rectangle((x, y + _THUMB, x + _THUMB - 1, y + _THUMB + 5), colours[each.action])
        _write(draw, (x, y + _THUMB + 18), each.action, _THUMB, 13)
        _write(
            draw,
            (x, y + _THUMB + 36),
            f"{_short(each.start)} to {_short(each.end)}",
            _THUMB,
            12,
            _FAINT,
        )
    return panel


def _longest(timeline: Timeline, colours: dict[str, Colour]) -> list[Segment]:
    """Each action's longest comes before any second one. They are shown in the order of time."""
    by_length = sorted((s for s in timeline if s.action in colours), key=lambda s: s.start - s.end)
    firsts = {each.action: each for each in reversed(by_length)}.values()
    chosen = sorted(by_length, key=lambda each: each not in firsts)[:_THUMBS]
    return sorted(chosen, key=lambda each: each.start) if timeline.video else []


def _thumbnails(timeline: Timeline, segments: Sequence[Segment]) -> Iterator[Image.Image]:
    spec = FrameSpec(1, Framing(_THUMB, "crop"))
    with suppress(VideoError, OSError), closing(VideoFile(timeline.video or "")) as file:
        for each in segments:
            frame = file.thumbnail(Span(round(1000 * each.start), round(1000 * each.end)), spec)
            yield (
                Image.new("RGB", (_THUMB, _THUMB), _GRID)
                if frame is None
                else Image.fromarray(frame)
            )


def _write(
    draw: ImageDraw.ImageDraw,
    place: tuple[float, float],
    text: str,
    room: int,
    size: int,
    colour: Colour = _INK,
) -> None:
    text = printable(text)[:300]
    while len(text) > 1 and draw.textlength(text, _font(size)) > room:
        text = text[:-2] + "…"
    draw.text(place, text, colour, _font(size), "lm")


def _short(seconds: float) -> str:
    return time_text(seconds, decimals=0)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own has only Latin letters."""
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def colours_of(actions: Sequence[str]) -> dict[str, Colour]:
    return dict(zip(actions, cycle(_COLOURS), strict=False))
