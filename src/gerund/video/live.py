"""Opens what can be read forward only: an address, a webcam, a pipe or a file that grows."""

from __future__ import annotations

import http.client
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import av
from av.container import InputContainer

from gerund.errors import UsageError, VideoError
from gerund.video.address import Address, HttpClient
from gerund.video.container import FORMATS, MAX_PIXELS, open_container, promised_seconds
from gerund.video.index import scan

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "http", "https")
WEBCAM = re.compile(r"webcam(?::(.+))?|(/dev/video\d+|/dev/v4l/.+)")

TIMEOUT = 10.0
"""Seconds without an answer, after which a connection counts as lost."""
PATIENCE = 30.0
"""Seconds for what comes in bursts, as a playlist's segments and a recorder's writes do."""

_PIPED = f"{FORMATS},nut,mpjpeg,mjpeg,live_flv"
_UNTIMED = ("mpjpeg", "mjpeg", "h264", "hevc")  # FFmpeg makes up their timestamps.
# FFmpeg's own ways with HTTP cannot work on Python's files. A live playlist starts at its newest.
_PLAYLIST_OPTIONS = {
    **dict.fromkeys(("http_persistent", "http_multiple", "http_seekable"), "0"),
    "live_start_index": "-1",
}
_RTSP_PORT = 554
_POLL_SECONDS, _HEAD_BYTES = 0.1, 1 << 16


class Feed(NamedTuple):
    """An open container, and how its packets come."""

    container: InputContainer
    is_live: bool = False
    """Whether they come at their own pace and for good. Otherwise they wait until they are read."""
    origin: float | None = None
    """If it is known: when the first frame was recorded, in seconds since 1970."""

    @property
    def is_untimed(self) -> bool:
        return self.is_live and self.container.format.name in _UNTIMED


class _Reader:
    """A file object that cannot seek. FFmpeg gets each byte as soon as it is there."""

    def __init__(
        self, read: Callable[[int], bytes], name: str, close: Callable[[], None] = lambda: None
    ) -> None:
        self.read, self.name, self.close = read, name, close


def _open(
    file: Any, formats: str, protocols: str, more: Any = None, **given: Any
) -> InputContainer:
    options = {"format_whitelist": formats, "protocol_whitelist": protocols, "fflags": "-genpts"}
    container: InputContainer = av.open(
        file,
        container_options=options | (more or {}),
        options={"max_pixels": str(MAX_PIXELS)},
        **given,
    )
    return container


def check_can_connect(address: Address) -> None:
    if address.parts.scheme == "srt" and not shutil.which("ffmpeg"):
        raise UsageError("SRT needs the program ffmpeg, which is not on the PATH")


@contextmanager
def connect(address: Address) -> Iterator[Feed]:
    scheme = address.parts.scheme
    if scheme.startswith(("http", "srt")):
        with (_relayed if scheme == "srt" else _fetched)(address) as feed:
            yield feed
        return
    if scheme == "rtsp":
        _refuse_redirect(address)
    if scheme.startswith("rtsp"):
        # Over UDP, pictures are lost under load, and the server could name another host.
        more = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        formats, protocols = "rtsp,mpegts", "tcp,tls"
    else:
        formats, protocols, more = (
            "flv,live_flv",
            "rtmp,rtmps,tcp,tls",
            {"analyzeduration": "1000000"},
        )
    with _open(address.url, formats, protocols, more, timeout=TIMEOUT) as container:
        yield Feed(container, is_live=True)


def _refuse_redirect(address: Address) -> None:
    """FFmpeg would follow one to any host, and has no option against that."""
    place = address.parts.hostname, address.parts.port or _RTSP_PORT
    with socket.create_connection(place, TIMEOUT) as line, line.makefile("rb") as answers:
        for number, method in enumerate(("OPTIONS", "DESCRIBE"), 1):
            line.sendall(
                f"{method} {address.without_login} RTSP/1.0\r\nCSeq: {number}\r\n\r\n".encode()
            )
            if (status := answers.readline(_HEAD_BYTES)).startswith(b"RTSP/1.0 3"):
                raise VideoError("it redirects to another address, which you did not name")
            if not status or http.client.parse_headers(answers).get("Connection") == "close":
                return


@contextmanager
def _fetched(address: Address) -> Iterator[Feed]:
    """Python fetches, and not FFmpeg, which would follow a playlist or a redirect to any host."""
    client = HttpClient(address, TIMEOUT)

    def open_part(url: str, flags: int, options: object) -> _Reader:
        return _body(client.open(url))

    with client.open(address.without_login) as response:
        is_playlist, has_end = response.peek().startswith(b"#EXTM3U"), response.length is not None
        with _open(
            _body(response),
            f"{_PIPED},hls,aac",
            "none",
            _PLAYLIST_OPTIONS if is_playlist else None,
            format="hls" if is_playlist else None,
            io_open=open_part,
            timeout=PATIENCE,
        ) as container:
            yield Feed(container, is_live=not (container.duration if is_playlist else has_end))


def _body(response: http.client.HTTPResponse) -> _Reader:
    def read(size: int) -> bytes:
        if not (data := response.read1(size)) and response.length:
            raise ConnectionError("the download broke off")
        return data

    return _Reader(read, response.url, response.close)


@contextmanager
def _relayed(address: Address) -> Iterator[Feed]:
    """PyAV's wheels lack SRT. The address goes in a list, since anyone can read an argument."""
    place, _, query = address.url.partition("?")
    # FFmpeg's versions differ in whether they decode a query, so it is given as options.
    options = [("rw_timeout", f"{TIMEOUT * 1e6:.0f}"), *parse_qsl(query.replace("+", "%2B"))]
    lines = [("file", place), *(("option", *each) for each in options)]
    listed = "".join(f"{' '.join(map(_escaped, each))}\n" for each in lines)
    reading = (
        "-f concat -safe 0 -protocol_whitelist fd,pipe,srt -format_whitelist concat,mpegts -i -"
    )
    writing = "-map 0:v:0 -c copy -flush_packets 1 -f mpegts -"
    call = ["ffmpeg", "-v", "quiet", *reading.split(), *writing.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(call, 0, **pipes) as relay:  # type: ignore[call-overload]
        try:
            with relay.stdin:
                relay.stdin.write(listed.encode())
            try:
                container = _open(_Reader(relay.stdout.read, "srt"), "mpegts", "none")
            except av.FFmpegError:
                raise VideoError("it does not answer, or refuses the connection") from None
            with container:
                yield Feed(container, is_live=True)
        finally:
            relay.kill()


def _escaped(word: str) -> str:
    return re.sub(r"(\W)", r"\\\1", re.sub(r"[\r\n]", "", word), flags=re.ASCII)


@contextmanager
def webcam(name: str) -> Iterator[Feed]:
    """`webcam` is the first. A number or, except on Linux, a device's name may follow a colon."""
    given = WEBCAM.fullmatch(name)
    assert given
    device = given[1] or given[2] or "0"
    more: dict[str, Any] = {}
    if sys.platform == "darwin":
        driver, more = "avfoundation", {"framerate": "30"}  # Few cameras have its default, 29.97.
    elif sys.platform == "win32":
        driver = "dshow"
        found = av.device.enumerate_input_devices(driver)
        cameras = dict(enumerate(each.name for each in found if "video" in each.media_types))
        device = f"video={cameras.get(int(device), device) if device.isdecimal() else device}"
    else:
        driver, device = "v4l2", f"/dev/video{device}" if device.isdecimal() else device
    with av.open(device, format=driver, container_options=more, timeout=TIMEOUT) as container:
        yield Feed(container, is_live=True)


@contextmanager
def pipe(path: str) -> Iterator[Feed]:
    """`-` is standard input."""
    with (
        open(sys.stdin.fileno() if path == "-" else path, "rb", 0, closefd=path != "-") as file,
        _open(_Reader(file.read, "-"), _PIPED, "none") as container,
    ):
        yield Feed(container)


@contextmanager
def growing_file(path: str, stop: Event) -> Iterator[Feed]:
    """It ends once nothing has been added to it for a while."""
    origin, grown = os.stat(path).st_mtime, time.monotonic() - max(age_of(path), 0)
    with suppress(VideoError), open_container(path) as so_far:
        origin -= scan(so_far, stop).info.duration

    def read(size: int) -> bytes:
        nonlocal grown
        while not (data := file.read(size)) and time.monotonic() - grown < PATIENCE:
            if stop.wait(_POLL_SECONDS):
                break
        grown = time.monotonic() if data else grown
        return data

    with (
        open(path, "rb", buffering=0) as file,
        _open(_Reader(read, path), _PIPED, "none") as opened,
    ):
        yield Feed(opened, origin=origin)


def age_of(path: str) -> float:
    return time.time() - os.stat(path).st_mtime


def may_grow(path: str) -> bool:
    """A recorder writes the length of an MP4 or a Matroska file last. Others do not tell."""
    if abs(age_of(path)) > PATIENCE:
        return False
    with suppress(VideoError), open_container(path) as container:
        if container.format.name.startswith(("mov", "matroska")) and not _is_fragmented(path):
            index = scan(container, Event())
            stream = container.streams.video[0]
            return bool(index.info.warning) or not promised_seconds(container, stream)
    return True


def can_be_read_early(path: str) -> bool:
    """A plain MP4 has its table of frames at its end."""
    head = _head(path)
    return len(head) > 256 and (head[4:8] != b"ftyp" or _is_fragmented(path))


def _is_fragmented(path: str) -> bool:
    return b"mvex" in _head(path)


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)
