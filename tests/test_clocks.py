"""Pictures that stall, sound that drops out or changes, and what a player shows of them."""

from fractions import Fraction

import av
import numpy as np
import opentimelineio as otio
import pytest
from av.stream import Disposition
from awkward import with_picture_first
from footage import GREEN, RED, add_video, card, cards, look, number_on, top_colours, write
from own import Colour

import gerund
from gerund import Segment, Timeline
from gerund.video import writer
from gerund.video.index import steady_times, without_spikes
from gerund.video.reader import VideoFile

RATE = 48_000


def record(path, pictures, predictions, beep, layout="mono", tracks=1, codec="mp2", first=0):
    """5 pictures in each of the seconds `pictures`, and sound in the seconds `predictions`.

    The last track has a tone in the second `beep`.
    """
    with av.open(str(path), "w") as output:
        video = add_video(output, "libx264", card(0), rate=5, options={"g": "5", "bf": "0"})
        audio = [output.add_stream(codec, RATE, layout=layout) for _ in range(tracks)]
        for second in sorted({*pictures, *predictions}):
            for number in range(5 * second, 5 * second + 5) if second in pictures else ():
                frame = av.VideoFrame.from_ndarray(card(second))
                frame.pts, frame.time_base = 5 * first + number, Fraction(1, 5)
                output.mux(video.encode(frame))
            for stream in audio if second in predictions else ():
                tone = np.sin(np.arange(RATE) / 8) * 0.5 * (second == beep and stream is audio[-1])
                frame = av.AudioFrame.from_ndarray(
                    np.float32([tone] * stream.codec_context.channels), "fltp", layout
                )
                frame.sample_rate, frame.pts = RATE, RATE * (first + second)
                for packet in stream.encode(frame):
                    output.mux(packet)
        for stream in (video, *audio):
            output.mux(stream.encode())
    return path


def end_to_end(path, *parts):
    path.write_bytes(b"".join([make().read_bytes() for make in parts]))
    return path


WHOLE, PCM = range(24), "pcm_s16le"
RECORDINGS = {
    "stall.ts": lambda path: record(path, [*range(5), *range(20, 24)], WHOLE, 21),
    "late_pictures.mkv": lambda path: record(path, range(15, 24), WHOLE, 21, codec=PCM),
    "dropout.mkv": lambda path: record(path, WHOLE, [0, *range(13, 24)], 21, codec=PCM),
    "monos.mov": lambda path: record(path, WHOLE, WHOLE, 21, tracks=2, codec=PCM),
    "joined.ts": lambda path: end_to_end(
        path,
        lambda: record(path, range(18), range(18), None),
        lambda: record(path, range(18, 24), range(18, 24), 21, first=-18),
    ),
    "layout.ts": lambda path: end_to_end(
        path,
        lambda: record(path, range(21), range(21), None, "5.1(side)", codec="ac3", first=1),
        lambda: record(path, range(21, 24), range(21, 24), 21, "stereo", codec="ac3", first=1),
    ),
}


def cut(video, start, end, folder):
    return gerund.cut([Segment(str(video), "a", start, end, 1)], folder)[0]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_clip_has_the_pictures_and_the_sound_of_its_time(tmp_path, name):
    video = RECORDINGS[name](tmp_path / name)

    clip = cut(video, 20, 23, tmp_path)

    assert look(video)[0].duration == pytest.approx(24, abs=0.1)
    assert [*map(number_on, look(clip, 3)[1][0].frames)] == [20, 21, 22]
    with av.open(clip) as container:
        samples = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    loud = np.flatnonzero(np.abs(samples).max(axis=0) > 0.1) / RATE
    assert (loud[0], loud[-1], samples.shape[1] / RATE) == pytest.approx((1, 2, 3), abs=0.08)


def test_a_long_stall_counts_only_if_the_sound_goes_on(tmp_path):
    pictures = [0, 1, 100, 101]

    assert look(record(tmp_path / "a.ts", pictures, range(102), None))[0].duration == 102
    assert look(record(tmp_path / "b.ts", pictures, [], None, tracks=0))[0].duration == 4


def test_no_segment_comes_before_the_first_picture(tmp_path):
    video = RECORDINGS["late_pictures.mkv"](tmp_path / "late.mkv")
    recognizer = gerund.Recognizer("red, green", "colour", descriptors=Colour, forced_choice=True)

    timeline = recognizer.timeline(video)

    assert ([each.start for each in timeline][:1], timeline.warning) == ([15], None)
    assert look(cut(video, 10, 20, tmp_path))[0].duration == pytest.approx(10, abs=0.2)


def test_one_damaged_timestamp_is_no_pause():
    stamps = np.array([0, 1, 40, 3, 4.0])

    times = steady_times(((each, 1, False) for each in without_spikes(stamps)), lambda *_: True)

    assert [*times] == [0, 1, 2, 3, 4]


def test_the_sound_of_a_ts_is_read_only_around_the_clip(tmp_path):
    video = str(record(tmp_path / "long.ts", range(120), range(120), None))
    index, read = VideoFile(video).index(), []
    with av.open(video) as container:

        class Spy:
            def __getattr__(self, name):
                return getattr(container, name)

            def demux(self, *streams):
                return (read.append(each.pos) or each for each in container.demux(*streams))

        assert [*writer._timed_packets(Spy(), index, container.streams.audio[0], 60, 62)]
        positions = np.array([*filter(None, read)]) / container.size

    assert 0.35 < positions.min() < positions.max() < 0.7


def test_an_interlaced_source_gives_no_combs(tmp_path):
    def fields(number):
        picture = np.zeros((96, 192, 3), np.uint8)
        picture[::2, 16 * number :][:, :16], picture[1::2, 16 * number + 8 :][:, :16] = 255, 255
        return picture

    options = {"flags": "+ilme+ildct"}
    video = write(tmp_path / "a.mpg", map(fields, range(10)), "mpeg2video", options=options)

    def combing(path):
        with av.open(path) as container:
            frames = np.float32(
                [each.to_ndarray(format="gray") for each in container.decode(video=0)]
            )
        return len(frames), np.abs(np.diff(frames, axis=1)).mean()

    (count, before), (kept, after) = combing(video), combing(cut(video, 0, 1, tmp_path))
    assert (kept, after < before / 4) == (count, True)


def test_a_placeholder_that_is_marked_as_a_keyframe_is_none(tmp_path):
    plain = write(tmp_path / "plain.avi", cards(100), "mpeg4", options={"g": "99"})
    with av.open(plain) as source, av.open(tmp_path / "xvid.avi", "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [each for each in source.demux() if each.size]
        packets[1:1] = [av.Packet(b"\x7f"), av.Packet(b"\x7f")]
        for number, packet in enumerate(packets):
            packet.stream, packet.pts, packet.dts = stream, number, number
            packet.time_base, packet.is_keyframe = Fraction(1, 25), number < 3
            output.mux(packet)

    info, (shot,) = look(tmp_path / "xvid.avi", 2)

    assert np.abs(top_colours(shot.frames[0]) - [RED, GREEN]).max() <= 8
    assert info.was_misread


def browser_recording(path):
    ticks = np.cumsum(np.random.default_rng(0).integers(31, 37, 120)).tolist()
    return write(
        path, cards(120), "libvpx", rate=1000, ticks=ticks, container_options={"live": "1"}
    )


@pytest.mark.parametrize(
    ("name", "make", "rate"),
    [
        ("browser.webm", browser_recording, 30),
        ("still.mkv", lambda path: with_picture_first(path, Disposition.default), 25),
    ],
)
def test_otio_has_the_rate_at_which_the_pictures_move(tmp_path, name, make, rate):
    video = str(make(tmp_path / name))

    gerund.save(Timeline(video, ("a",), (Segment(video, "a", 1, 3, 1),), 4), tmp_path / "a.otio")

    clip, *_ = otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()
    assert (clip.duration().rate, clip.duration().value) == (rate, 2 * rate)
