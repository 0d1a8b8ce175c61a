import os
from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import opentimelineio as otio
import pytest
from awkward import READABLE
from footage import GREEN, RED, WHOLE, add_video, cards, look, number_on, top_colours, write
from hypothesis import given
from hypothesis import strategies as st

import gerund
from gerund import Segment, Timeline, VideoError
from gerund.io.clips import clip_stem, origins_of, source_stem
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec
from gerund.video.transforms import FrameTransform


def segment(video, start=1.0, end=3.0, action="a"):
    return Segment(str(video), action, start, end, 0.9)


def numbers_in(video, start=0, end=99):
    with closing(VideoFile(str(video))) as file:
        return [
            number_on(FrameTransform(FrameSpec(1, WHOLE)).apply(frame))
            for _, frame in file.play(start, end)
        ]


def with_a_beep(path, first_second=0):
    """Four seconds of cards, with a tone from 2 s to 2.5 s."""
    with av.open(str(path), "w") as output:
        pictures = add_video(output, "libx264", next(cards(1)))
        sound = output.add_stream("aac", 44_100, layout="mono")
        for number, card in enumerate(cards(100)):
            frame = av.VideoFrame.from_ndarray(card)
            frame.pts, frame.time_base = 25 * first_second + number, Fraction(1, 25)
            output.mux(pictures.encode(frame))
        time = np.arange(4 * 44_100) / 44_100
        tone = np.float32(0.5 * np.sin(3000 * time) * ((time >= 2) & (time < 2.5)))
        frame = av.AudioFrame.from_ndarray(tone[np.newaxis], "fltp", "mono")
        frame.sample_rate, frame.pts = 44_100, 44_100 * first_second
        output.mux(pictures.encode() + sound.encode(frame) + sound.encode())
    return path


@pytest.mark.parametrize("name", READABLE)
def test_a_clip_is_on_time_upright_and_in_colour(made, name, tmp_path):
    (clip,) = gerund.cut([segment(made(name))], tmp_path)

    info, (shot,) = look(clip, 4)
    assert info.duration == pytest.approx(2, abs=0.13)
    assert [number_on(each) / 25 for each in shot.frames] == pytest.approx(
        [1.25, 1.75, 2.25, 2.75], abs=0.3
    )
    assert np.abs(top_colours(shot.frames[0]) - [RED, GREEN]).max() <= 10


@pytest.mark.parametrize("name", ["plain.mp4", "open_gop.mp4", "late_start.ts", "edit_list.mp4"])
def test_a_clip_has_exactly_its_frames(made, name, tmp_path):
    middle, end = gerund.cut([segment(made(name), 1.033, 3), segment(made(name), 3, 4)], tmp_path)

    assert (numbers_in(middle), numbers_in(end)) == ([*range(25, 75)], [*range(75, 100)])


def test_wide_pixels_stay_wide(made, tmp_path):
    (clip,) = gerund.cut([segment(made("anamorphic.mp4"))], tmp_path)

    with av.open(clip) as ours, av.open(made("anamorphic.mp4")) as theirs:
        assert (
            ours.streams.video[0].sample_aspect_ratio
            == theirs.streams.video[0].sample_aspect_ratio
            != 1
        )


@pytest.mark.parametrize(("name", "first"), [("a.mp4", 0), ("a.mkv", 0), ("a.ts", 600)])
def test_the_sound_keeps_its_place(tmp_path, name, first):
    (clip,) = gerund.cut(
        [segment(with_a_beep(tmp_path / name, first), 1.7, 2.8)], tmp_path, padding=0.2
    )

    with av.open(clip) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = np.flatnonzero(np.abs(samples) > 0.1) / 48_000
    assert (loud[0], loud[-1], len(samples) / 48_000) == pytest.approx((0.52, 1.02, 1.52), abs=0.04)


def test_no_file_is_overwritten_and_no_link_followed(made, tmp_path):
    (first,) = gerund.cut([segment(made("plain.mp4"))], tmp_path)
    first.write_text("mine")
    first.with_stem(f"{first.stem}_2").symlink_to(tmp_path / "elsewhere")

    (third,) = gerund.cut([segment(made("plain.mp4"))], tmp_path)

    assert (first.read_text(), third.name) == ("mine", "plain_0h00m01s_a_3.mp4")
    assert len(os.listdir(tmp_path)) == 3


@given(st.text(), st.text() | st.just("../../\\..\\C:x\0" + "é" * 300))
def test_no_name_leads_outside_the_folder(video, action):
    stem = clip_stem(video, 3723.5, action)

    assert not set(stem) & set('/\\.:\0*?"<>|$ \n')
    assert not stem.startswith("-")
    assert len(stem.encode()) < 200
    assert origins_of(f"{stem}.mp4")[source_stem(video)] == 3723


def test_a_clip_that_fails_leaves_nothing(tmp_path):
    data = (video := write(tmp_path / "a.mp4", cards(100))).read_bytes()
    start, end = data.index(b"mdat") + 4, data.index(b"moov") - 4
    video.write_bytes(data[:start] + bytes(end - start) + data[end:])

    with pytest.raises(VideoError, match="cannot be decoded"):
        gerund.cut([segment(video)], tmp_path / "cuts")
    assert os.listdir(tmp_path / "cuts") == []


@pytest.mark.parametrize(
    ("rate", "timecode", "first_frame"),
    [
        (25, None, 0),
        (25, "01:00:00:00", 90_000),
        (Fraction(24_000, 1001), "01:00:00:00", 86_400),
        (Fraction(30_000, 1001), "01:00:00;00", 107_892),
        (Fraction(60_000, 1001), "00:11:00;04", 39_564),
        (15, "01:00:00:07", 54_007),
        (100, "10:00:00:00", 3_600_000),
        (120, "10:00:00:100", 4_320_100),
    ],
)
def test_otio_has_the_sources_rate_and_timecode(tmp_path, rate, timecode, first_frame):
    def setup(stream):
        stream.metadata.update({"timecode": timecode} if timecode else {})

    video = write(tmp_path / "a b#.mov", cards(100), rate=rate, setup=setup, sound_seconds=1)
    times = [round(float(frame / rate), 3) for frame in (31, 70, 100)]
    timeline = Timeline(str(video), ("a",), (segment(video, *times[:2]),), times[2])

    gerund.save(timeline, tmp_path / "a.otio")

    picture, sound = otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()
    start, length = picture.source_range.start_time, picture.source_range.duration
    assert (start.value, length.value, start.rate) == (
        first_frame + 31,
        39,
        pytest.approx(float(rate)),
    )
    assert picture.available_range().start_time.value == first_frame
    assert picture.media_reference.target_url == sound.media_reference.target_url == video.as_uri()
