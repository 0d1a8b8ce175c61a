"""Larger and longer videos, made from the small clips."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av

RATE = 30


def enlarge(
    sources: Iterable[Path],
    target: Path,
    seconds: int,
    height: int,
    mbits: float,
    keyframe_every: int = 2 * RATE,
    as_phone: bool = False,
) -> Path:
    """The sources end to end, as 16:9 H.264 or, `as_phone`, as 10-bit HEVC that is tagged HLG."""

    def frames() -> Iterable[av.VideoFrame]:
        for source in cycle(sources):
            with av.open(str(source)) as container:
                yield from container.decode(video=0)

    with av.open(str(target), "w") as output:
        settings = {"preset": "veryfast", "g": str(keyframe_every)}
        if as_phone:
            settings |= {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0"}
            settings |= {"color_trc": "arib-std-b67", "colorspace": "bt2020nc"}
        stream = output.add_stream("libx265" if as_phone else "libx264", RATE, settings)
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p10le" if as_phone else "yuv420p"
        codec.width, codec.height, codec.bit_rate = height * 16 // 9, height, int(mbits * 1e6)
        for number, frame in enumerate(islice(frames(), seconds * RATE)):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, RATE), 0
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return target


def repeat(source: Path, target: Path, times: int) -> Path:
    """Copies the packets, so that hours take seconds to write."""
    with av.open(str(source)) as container, av.open(str(target), "w") as output:
        original = container.streams.video[0]
        stream = output.add_stream_from_template(original)
        for turn in range(times):
            container.seek(0)
            for packet in container.demux(original):
                if packet.size:
                    packet.pts += turn * original.duration
                    packet.dts += turn * original.duration
                    packet.stream = stream
                    output.mux(packet)
    return target
