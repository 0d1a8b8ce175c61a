"""Ordinary but awkward files. Shown rightly, each readable one has 4 s of `footage.cards`."""

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from footage import add_video, card, cards, write

MAGENTA = np.full((320, 320, 3), (255, 0, 255), np.uint8)


def turned(path, degrees, mirrored=False):
    def stored(picture):
        return np.rot90(picture[:, ::-1] if mirrored else picture, -degrees // 90)

    def setup(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    return write(path, map(stored, cards(100)), setup=setup)


def anamorphic(path, degrees=0):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = 2
        stream.set_display_rotation(degrees)

    pictures = (np.rot90(picture, -degrees // 90)[:, ::2] for picture in cards(100))
    return write(path, pictures, setup=setup)


def joined(path, shrink=1):
    """Two recordings, byte for byte, so that the clock starts again."""
    halves = [map(card, range(50)), (card(n)[::shrink, ::shrink] for n in range(50, 100))]
    path.write_bytes(b"".join([write(path, half).read_bytes() for half in halves]))
    return path


def starts_between_keyframes(path):
    whole = write(path.with_suffix(".whole.ts"), [card(4000)] * 40 + [*cards(100)])
    with av.open(str(whole)) as container:
        tenth = [packet.pos for packet in container.demux()][10]
    path.write_bytes(whole.read_bytes()[: 3 * 188] + whole.read_bytes()[tenth:])
    return path


def edit_list(path):
    pictures = [card(4000)] * 50 + [*cards(100)]
    return write(path, pictures, ticks=range(-50, 100), options={"g": "999"})


def variable_rate(path):
    ticks = [*range(25), *range(25, 99, 3), 99]
    return write(path, map(card, ticks), ticks=ticks, options={"bf": "0"})


def latin1_title(path):
    write(path, cards(100), "mpeg4", setup=lambda s: s.container.metadata.update(title="Caf?"))
    path.write_bytes(path.read_bytes().replace(b"Caf?", b"Caf\xe9"))
    return path


def with_picture_first(path, disposition, count=100):
    with av.open(str(path), "w") as output:
        cover = add_video(output, "mjpeg", MAGENTA, "yuvj420p")
        cover.disposition = disposition
        video = add_video(output, "libx264", card(0)) if count else None
        output.mux(cover.encode(av.VideoFrame.from_ndarray(MAGENTA)) + cover.encode())
        for picture in cards(count):
            output.mux(video.encode(av.VideoFrame.from_ndarray(picture)))
        if video:
            output.mux(video.encode())
    return path


def full_range_bt709(path):
    def setup(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, ColorRange.JPEG

    def convert(picture):
        return av.VideoFrame.from_ndarray(picture).reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.JPEG
        )

    return write(path, cards(100), "libvpx-vp9", setup=setup, convert=convert)


def hdr(path, curve):
    """BT.2100's encoding, with white at 203 nits."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]

    def convert(picture):
        nits = 203 * (picture / 255) ** 2.4 @ np.transpose(to_bt2020)
        if curve == ColorTrc.SMPTE2084:
            power = (nits / 10_000) ** (2610 / 16384)
            signal = ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
        else:
            luminance = nits @ [0.2627, 0.6780, 0.0593] / 1000
            scene = nits / 1000 * luminance[..., None] ** (-1 / 6)
            bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
            signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
        return av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le").reformat(
            format="yuv420p10le", dst_colorspace=Colorspace.BT2020, dst_color_range=ColorRange.MPEG
        )

    def setup(stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = curve, ColorPrimaries.BT2020, 9

    return write(path, cards(100), "libx265", pix_fmt="yuv420p10le", setup=setup, convert=convert)


def written(*arguments, **settings):
    return lambda path: write(path, cards(100), *arguments, **settings)


READABLE = {
    "plain.mp4": written(),
    "turned_90.mp4": lambda path: turned(path, 90),
    "turned_180.mov": lambda path: turned(path, 180),
    "turned_270.mp4": lambda path: turned(path, 270),
    "mirrored.mp4": lambda path: turned(path, 0, mirrored=True),
    "mirrored_90.mp4": lambda path: turned(path, 90, mirrored=True),
    "anamorphic.mp4": anamorphic,
    "anamorphic_90.mp4": lambda path: anamorphic(path, 90),
    "variable_rate.mp4": variable_rate,
    "no_duration.webm": written("libvpx", container_options={"live": "1"}),
    "raw.h264": written(),
    "b_frames.avi": written(options={"bf": "3"}),
    "open_gop.avi": written("mpeg4", options={"bf": "2", "g": "12"}),
    "open_gop.mp4": written(options={"x264-params": "open-gop=1:b-adapt=0", "g": "18"}),
    "intra_refresh.mkv": written(options={"intra-refresh": "1", "bf": "0", "g": "20"}),
    "latin1_title.avi": latin1_title,
    "late_start.ts": written(ticks=range(15_000, 15_100)),
    "clock_leaps.ts": written(ticks=[*range(40), *range(9040, 9100)], options={"bf": "0"}),
    "clock_restarts.ts": joined,
    "size_changes.ts": lambda path: joined(path, shrink=2),
    "starts_between_keyframes.ts": starts_between_keyframes,
    "edit_list.mp4": edit_list,
    "hlg.mov": lambda path: hdr(path, ColorTrc.ARIB_STD_B67),
    "pq.mov": lambda path: hdr(path, ColorTrc.SMPTE2084),
    "full_range_bt709.webm": full_range_bt709,
    "interlaced.mpg": written("mpeg2video", options={"flags": "+ilme+ildct", "bf": "2"}),
    "odd_size.avi": lambda path: write(
        path, (picture[1:, 1:] for picture in cards(100)), "mjpeg", pix_fmt="yuvj420p"
    ),
    "cover_art.mp4": lambda path: with_picture_first(path, Disposition.attached_pic),
    "still_track_first.mkv": lambda path: with_picture_first(path, Disposition.default),
    "longer_sound.mkv": written(sound_seconds=6),
    "flash.flv": written("flv"),
    "windows.wmv": written("wmv2"),
    "-Tom_&_Zoë's [1080p] (take #2), 100%d.AVI": written(container_format="mp4"),
    "cam1:12.30.mp4": written(),
}


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    return path


def saved(content):
    return lambda path: path.write_bytes(content)


def leads_elsewhere(template):
    def make(path):
        write(path.with_name("other.ts"), cards(100))
        path.write_text(template)

    return make


# Each with the words that its message must hold.
UNREADABLE = {
    "empty.mp4": (saved(b""), "empty"),
    "page.mp4": (saved(b"<html>This video is no longer available.</html>\n"), "text"),
    "prose.txt": (saved(b"Some notes on the holiday.\n" * 500), "text"),
    "noise.mkv": (saved(np.random.default_rng(0).bytes(5000)), "not in a known video format"),
    "sound.mp4": (lambda path: write(path, [], sound_seconds=2), "only sound"),
    "cover.mp4": (lambda path: with_picture_first(path, Disposition.attached_pic, 0), "no video"),
    "no_index.mp4": (lambda path: halved(written()(path)), "index"),
    "list.m3u8": (
        leads_elsewhere("#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n#EXT-X-ENDLIST\n"),
        "playlist",
    ),
    "concat.mp4": (leads_elsewhere("ffconcat version 1.0\nfile other.ts\n"), "playlist"),
    "._clip.mp4": (saved(b"\0\5\26\7\0\2\0\0Mac OS X        " + bytes(4072)), "macOS"),
    "photo.jpg": (lambda path: write(path, cards(1), "mjpeg", pix_fmt="yuvj420p"), "photo"),
    "huge.y4m": (saved(b"YUV4MPEG2 W12000 H10000 F25:1 C420\nFRAME\n"), "100 megapixels"),
    "missing.mp4": (lambda path: None, "no such file"),
}


def cut_between_frames(path):
    """As from a camera, with a timecode track whose one packet lasts for all of it."""

    def setup(stream):
        stream.metadata["timecode"] = "01:00:00:00"

    write(path, cards(100), setup=setup, container_options={"movflags": "faststart"})
    with av.open(str(path)) as container:
        end = [packet.pos for packet in container.demux(video=0)][40]
    path.write_bytes(path.read_bytes()[:end])
    return path


def holed(path):
    """Frames 40 to 69 are zeros, as in a download with a missing piece."""
    data = bytearray(write(path, cards(100), options={"g": "10"}).read_bytes())
    with av.open(str(path)) as container:
        for packet in [*container.demux()][40:70]:
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    return path


TRUNCATED = {
    "timecode.mov": cut_between_frames,
    "half.mp4": lambda path: halved(written(container_options={"movflags": "faststart"})(path)),
    "half.mkv": lambda path: halved(written()(path)),
    "half.avi": lambda path: halved(written("mpeg4")(path)),
}
