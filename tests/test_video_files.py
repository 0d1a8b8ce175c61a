import os
from fractions import Fraction

import numpy as np
import pytest
from awkward import READABLE, TRUNCATED, UNREADABLE, holed
from footage import GREEN, RATE, RED, WHOLE, cards, look, number_on, top_colours, write

from gerund.errors import VideoError
from gerund.video.decoder import Decoder
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Span


@pytest.mark.parametrize("name", READABLE)
def test_is_read_upright_on_time_and_in_colour(made, name):
    info, (shot,) = look(made(name))

    assert info.duration == pytest.approx(4, abs=0.1)
    assert info.warning is None
    assert not shot.is_damaged
    for slot, picture in enumerate(shot.frames):
        assert slot / 2 - 0.1 <= number_on(picture) / RATE <= (slot + 1) / 2 + 0.1
        assert np.abs(top_colours(picture) - [RED, GREEN]).max() <= 8


@pytest.mark.parametrize("name", READABLE)
def test_crop_is_the_centre_of_the_picture_as_shown(made, name):
    _, (shot,) = look(made(name), 1, Framing(96, "crop"))

    # Card 50 lights bars 1, 4 and 5 of 12, and the central square has bars 3 to 8.
    bars = shot.frames[0, 72, 8::16].mean(axis=-1) > 120
    _, (whole,) = look(made(name), 1)
    assert bars.tolist() == [bool(number_on(whole.frames[0]) >> bit & 1) for bit in range(3, 9)]


@pytest.mark.parametrize("name", READABLE)
def test_pictures_do_not_depend_on_what_else_is_looked_at(made, name):
    file, span, spec = VideoFile(str(made(name))), Span(0, 4000), FrameSpec(5, WHOLE)

    _, (_, together) = file.read_frames({Span(0, 900): [spec], span: [FrameSpec(31, WHOLE), spec]})
    ((alone,),) = file.read_frames({span: [spec]})

    assert np.array_equal(alone.frames, together.frames)


@pytest.mark.parametrize("name", UNREADABLE)
def test_is_refused_with_its_cause(tmp_path, name):
    make, cause = UNREADABLE[name]
    make(tmp_path / name)

    with pytest.raises(VideoError, match=cause):
        look(tmp_path / name)


@pytest.mark.parametrize("name", TRUNCATED)
def test_a_truncated_file_gives_its_start_and_a_warning(tmp_path, name):
    info, (shot,) = look(TRUNCATED[name](tmp_path / name))

    assert 0.3 < info.duration < 3
    assert f"{info.duration:.1f} s of 4.0 s" in info.warning
    assert number_on(shot.frames[0]) < 10


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_very_short_clip_repeats_its_frames(tmp_path, count):
    info, (shot,) = look(write(tmp_path / "short.mp4", cards(count)))

    numbers = [number_on(picture) for picture in shot.frames]
    assert info.duration == count / RATE
    assert numbers == sorted(numbers)
    assert set(numbers) == set(range(count))


def test_a_picture_stays_until_the_next(tmp_path):
    info, (shot,) = look(write(tmp_path / "slides.mp4", cards(2), rate=Fraction(1, 2)))

    assert info.duration == 4
    assert [number_on(picture) for picture in shot.frames] == [0] * 4 + [1] * 4


def test_a_raw_stream_keeps_its_own_rate(tmp_path):
    assert look(write(tmp_path / "raw.h264", cards(40), rate=10))[0].duration == 4


def test_a_gif_is_read(tmp_path):
    info, (shot,) = look(write(tmp_path / "a.gif", cards(40), "gif", pix_fmt="rgb8", rate=10))

    assert info.duration == 4
    assert [number_on(picture) for picture in shot.frames] == [2, 7, 12, 17, 22, 27, 32, 37]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "h264", "flv"])
def test_jumps_land_on_the_right_frames_in_any_order(tmp_path, suffix):
    path = write(tmp_path / f"long.{suffix}", cards(2000), options={"preset": "veryfast"})
    file = VideoFile(str(path))

    for first in (1700, 300, 1211, 20, 1960):
        ((shot,),) = file.read_frames({Span(first * 40, (first + 4) * 40): [FrameSpec(4, WHOLE)]})
        assert [number_on(picture) for picture in shot.frames] == [*range(first, first + 4)]


def test_few_frames_are_decoded_when_keyframes_are_near(tmp_path, monkeypatch):
    decoded, decode = [], Decoder._decode

    def counting(*arguments):
        for number, frame in decode(*arguments):
            decoded.append(number)
            yield number, frame

    monkeypatch.setattr(Decoder, "_decode", counting)
    look(write(tmp_path / "phone.mp4", cards(300), options={"g": "25"}))

    assert len(decoded) == 8


def test_a_lone_frame_stays_near_the_middle(tmp_path):
    _, (shot,) = look(write(tmp_path / "short.mp4", cards(30), options={"g": "28"}), frames=1)

    assert number_on(shot.frames[0]) in (14, 15)


def test_damage_in_the_middle_is_passed_over(tmp_path):
    _, (shot,) = look(holed(tmp_path / "holed.mp4"))

    assert shot.is_damaged
    assert number_on(shot.frames[0]) < 13
    assert number_on(shot.frames[-1]) > 86


@pytest.mark.parametrize("name", ["plain.mp4", "b_frames.avi", "late_start.ts", "no_duration.webm"])
def test_scrambled_bytes_give_pictures_or_a_video_error(made, tmp_path, name):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(40):
        data = np.frombuffer(made(name).read_bytes(), np.uint8).copy()
        places = random.integers(len(data), size=random.choice([3, 30, 300]))
        data[places] = random.integers(256, size=len(places))
        (tmp_path / name).write_bytes(data[: random.choice([len(data), places[0]])])
        try:
            outcomes.add(look(tmp_path / name)[0].duration > 0)
        except VideoError:
            outcomes.add("refused")

    assert outcomes - {"refused"} == {True}


def test_a_pipe_is_refused_instead_of_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")

    with pytest.raises(VideoError, match="not a regular file"):
        look(tmp_path / "pipe.mp4")
