"""`gerund watch` against a real RTSP server and a real broker: its delay, load, memory and losses.

The cameras show the falls of urfd, enlarged and with a sensor's noise. The videos that it makes are
kept in a folder of your choice. It needs Linux, and the programs that `make servers` installs.
"""

import csv
import itertools
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import Any, NamedTuple

import av
import clip_sets
import numpy as np
from clip_sets import print_heading, print_row
from local_servers import Broker, CameraServer, Subscriber, until
from processes import GERUND

import gerund

RATE, KEYFRAME_SECONDS = 15, 2
_HD, _NOISE = "scale=960:720,pad=1280:720:160:0:gray", "noise=c0s=6:c0f=t"
_OWN = Path(__file__).parents[1] / "tests/own.py"
_BY_COLOUR = "--actions=red, blue", f"--descriptor={_OWN}:Colour", "--method=colour"
_LONGEST_DELAY = 15  # seconds that the last fall is waited for
_SPELL = 6  # seconds of red
_NEAR = 3  # seconds from a fall's start, within which an event that starts is that fall


class Fall(NamedTuple):
    video: Path
    start: float


class Recording(NamedTuple):
    file: Path
    duration: float
    falls: list[float]
    """When each starts."""


class Showing(NamedTuple):
    """A camera played a recording from `position`, between two moments."""

    recording: Recording
    position: float
    began: float
    ended: float

    def falls(self) -> list[float]:
        duration, origin = self.recording.duration, self.began - self.position
        rounds = range(int((self.ended - origin) / duration) + 1)
        moments = (origin + n * duration + at for n in rounds for at in self.recording.falls)
        return [each for each in moments if self.began <= each < self.ended]


def main() -> None:
    parts = {each.__name__: each for each in (delay, quiet, busy, day, cuts)}
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("folder", type=Path, help="for the videos that are made")
    parser.add_argument("--parts", nargs="*", default=parts, choices=parts)
    parser.add_argument("--cameras", type=int, help="in place of each part's own number")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with (options.data / "cameras/urfd.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["start"]]
    falls = [Fall(options.data / "cameras" / row["path"], float(row["start"])) for row in rows]
    for part in options.parts:
        with TemporaryDirectory() as data:
            os.environ["GERUND_DATA"] = data
            parts[part](falls, options.folder.absolute(), options.cameras)


def delay(falls: list[Fall], folder: Path, cameras: int | None) -> None:
    """So few cameras that they seldom wait for each other."""
    load("A few cameras", recorded(falls, folder / "delay.mp4", 3), cameras or 2, seconds=300)


def quiet(falls: list[Fall], folder: Path, cameras: int | None) -> None:
    recording = recorded(falls[::4], folder / "quiet.mp4", 10)
    load("Motion a tenth of the time", recording, cameras or 16, seconds=240)


def busy(falls: list[Fall], folder: Path, cameras: int | None) -> None:
    load("Motion all the time", recorded(falls[::2], folder / "busy.mp4", 1), cameras or 6, 180)


def load(name: str, recording: Recording, count: int, seconds: float) -> None:
    random, showings = Random(0), {}
    with ExitStack() as stack:
        server = stack.enter_context(CameraServer(Path(os.environ["GERUND_DATA"])))
        names = [f"camera{number}" for number in range(count)]
        watch = stack.enter_context(watching(*map(server.address, names), "--cooldown=1"))
        for camera in names:
            position = KEYFRAME_SECONDS * random.randrange(
                int(recording.duration / KEYFRAME_SECONDS)
            )
            playing = published(server.publishing(camera), recording, position)
            showings[camera] = stack.enter_context(playing)
            time.sleep(random.random())
        until(lambda: sum("watching" in line for line in watch.messages) >= count)
        began, busy_before = time.time(), watch.processor_seconds()
        time.sleep(seconds)
        cores, memory = (watch.processor_seconds() - busy_before) / seconds, watch.gigabytes()
    delays, shown = [], 0
    for camera, showing in showings.items():
        alerts = [
            (at, timestamp(row))
            for at, row in watch.starts
            if row["source"].endswith(f"/{camera}") and row["action"] == "falling"
        ]
        for fall in showing._replace(ended=began + seconds - _LONGEST_DELAY).falls():
            if fall > began:
                shown += 1
                delays += [at - fall for at, start in alerts if abs(start - fall) < _NEAR][:1]
    behind = sum("cannot keep up" in line for line in watch.messages)
    print_heading(
        *("", "Cameras", "Falls with an alert", "Median delay, s", "Longest, s", "Over 5 s"),
        *("Cameras that skipped", "Cores busy", "GB", "A frame, ms"),
    )
    print_row(
        *(name, count, f"{len(delays)} of {shown}", f"{median(delays):.2f}", f"{max(delays):.1f}"),
        *(sum(each > 5 for each in delays), behind, f"{cores:.1f}", f"{memory:.2f}", frame_ms()),
    )


def frame_ms() -> int:
    """What SigLIP takes for one frame on one core just now, which sets all the other figures."""
    frame = np.random.default_rng(0).integers(256, size=(1, 224, 224, 3), dtype=np.uint8)
    with gerund.Recognizer("falling", "fast") as recognizer:
        return round(1000 * median(repeat(lambda: recognizer.label(frame), number=1, repeat=30)))


def day(falls: list[Fall], folder: Path, cameras: int | None) -> None:
    """At the clips' own size, through a pipe, with snapshots, clips and a broker."""
    recording = recorded(falls[::8], folder / "day.mp4", 60, is_hd=False)
    playing = f"-v error -stream_loop -1 -i {{}} -t {24 * 3600 + 600} -c copy -f mpegts -"
    call = ["ffmpeg", *(word.format(recording.file) for word in playing.split())]
    data, began = Path(os.environ["GERUND_DATA"]), time.time()
    print_heading("Hours of footage", "GB", "Events", "Kept files, MB", "Journal, kB", "Minutes")
    with (
        Broker(data) as broker,
        subprocess.Popen(call, stdout=subprocess.PIPE) as player,
        watching(
            *("-", "--mqtt", broker.address, "--keep", data / "kept", "--keep-gb=0.01"),
            stdin=player.stdout,
        ) as watch,
    ):
        for hours in (1, 6, 12, 18, 24):
            until(lambda: watch.starts and watch.starts[-1][1]["start"] > 3600 * hours, 3600)  # noqa: B023
            kept = sum(each.stat().st_size for each in (data / "kept").glob("[!.]*")) / 1e6
            journal, minutes = (data / "watch.sqlite3").stat().st_size, (time.time() - began) / 60
            sizes = f"{kept:.1f}", f"{journal / 1e3:.0f}", f"{minutes:.0f}"
            print_row(hours, f"{watch.gigabytes():.3f}", len(watch.starts), *sizes)
        player.kill()


def cuts(falls: list[Fall], folder: Path, cameras: int | None) -> None:
    """The camera and its server are killed in turn, and with every fourth cut the broker is too.

    The events are spells of red, which are told by their colour. So no miss can be a model's.
    """
    recording, random = Recording(folder / "cuts.mp4", 16, [6]), Random(0)
    screen = (
        f"color=blue:1280x720:{RATE}:16,drawbox=c=red:t=fill:enable='between(t,6,{6 + _SPELL})'"
    )
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        screen,
        "-bf",
        0,
        "-g",
        RATE * KEYFRAME_SECONDS,
        "-sc_threshold",
        0,
        recording.file,
    )
    data, showings, position = Path(os.environ["GERUND_DATA"]), [], 0.0
    with ExitStack() as stack:
        server, broker = stack.enter_context(CameraServer(data)), stack.enter_context(Broker(data))
        subscriber = stack.enter_context(Subscriber(broker))
        options = "--mqtt", broker.address, "--cooldown=3"
        with watching(server.address("door"), *options, asked=_BY_COLOUR) as watch:
            for cut in range(21):
                began, seconds = time.time(), random.uniform(10, 30)
                with server.camera("door", recording.file, position):
                    if cut % 4 == 3:
                        broker.kill()
                    time.sleep(seconds)
                    if cut % 4 == 3:
                        broker.start()
                    if cut % 2:
                        server.kill()
                showings.append(Showing(recording, position, began, time.time()))
                if cut % 2:
                    server.start()
                # It comes back at a keyframe, as if the scene had gone on meanwhile.
                length = KEYFRAME_SECONDS * (seconds // KEYFRAME_SECONDS + random.randint(2, 3))
                time.sleep(max(began + length - time.time(), 0))
                position = (position + length) % recording.duration
        time.sleep(2)
    delivered = {(row["id"], row["event"]) for row in subscriber.events}
    ends = (row for row in subscriber.events if row["event"] == "end" and row["action"] == "red")
    told = {row["id"]: (timestamp(row, "start_time"), timestamp(row)) for row in ends}

    def ids(start: float) -> int:
        return sum(first < start + _SPELL and last > start for first, last in told.values())

    # These include the spells that had begun when a camera came back.
    every = [
        (at, s)
        for s in showings
        for at in s._replace(position=s.position - _SPELL, began=s.began - _SPELL).falls()
    ]
    whole = [ids(at) for at, each in every if each.began < at < each.ended - _SPELL]
    lost = sum((row["id"], row["event"]) not in delivered for _, row in watch.lines)
    twice = sum(ids(at) > 1 for at, _ in every)
    print_heading(
        "Events outside the outages",
        "Delivered",
        "Touched by a cut",
        "Under two ids",
        "Lines",
        "Not delivered",
    )
    print_row(
        len(whole), sum(map(bool, whole)), len(every) - len(whole), twice, len(watch.lines), lost
    )


@contextmanager
def published(address: str, recording: Recording, position: float) -> Iterator[Showing]:
    """Sends each packet at its moment. With the program ffmpeg, that moment would not be known."""
    stop = threading.Event()

    def play() -> None:
        source.seek(round(position * av.time_base))
        for offset in itertools.count(-position, recording.duration):
            for packet in filter(lambda each: each.size, source.demux(video)):
                packet.pts = packet.dts = packet.pts + round(offset / packet.time_base)
                if stop.wait(began + float(packet.pts * packet.time_base) - time.time()):
                    return
                packet.stream = copy
                output.mux(packet)
            source.seek(0)

    with (
        av.open(recording.file) as source,
        av.open(address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output,
    ):
        copy = output.add_stream_from_template(video := source.streams.video[0])
        output.start_encoding()
        began = time.time()
        (thread := threading.Thread(target=play)).start()
        try:
            yield Showing(recording, position, began, began)
        finally:
            stop.set()
            thread.join()


def timestamp(row: dict[str, Any], field: str = "time") -> float:
    return datetime.fromisoformat(row[field]).timestamp()


def recorded(falls: Sequence[Fall], file: Path, stretch: int, is_hd: bool = True) -> Recording:
    """Each clip is followed by stillness, until it is `stretch` times as long.

    With a stretch of 1 it is played forwards and then backwards instead, so nothing stands still.
    """
    starts, parts, duration = [], [], 0
    look, kilobits = (f"{_HD},{_NOISE}", 2000) if is_hd else (_NOISE, 200)
    for number, fall in enumerate(falls):
        with av.open(fall.video) as container:
            seconds = container.duration / av.time_base
        if stretch == 1:
            seconds, lead = min(seconds, fall.start + 1.5), 0.0
            length = 2 * seconds
            steps = f"trim=0:{seconds},split[a][b];[b]reverse[c];[a][c]concat"
        else:
            length = stretch * seconds
            lead = (length - seconds) / 2
            steps = f"tpad=start_mode=clone:start_duration={lead}"
        length = KEYFRAME_SECONDS * round(length / KEYFRAME_SECONDS)
        starts.append(duration + lead + fall.start)
        duration += length
        parts.append(part := file.with_stem(f"{file.stem}-{number}"))
        if not file.exists():
            steps += f",tpad=stop_mode=clone:stop=-1,fps={RATE},{look}"
            coding = f"-preset veryfast -bf 0 -g {RATE * KEYFRAME_SECONDS} -b:v {kilobits}k"
            options = ["-vf", steps, "-t", length, *coding.split(), "-sc_threshold", 0, "-an"]
            ffmpeg("-i", fall.video, *options, part)
    if not file.exists():
        (listed := file.with_suffix(".txt")).write_text("".join(f"file {p.name}\n" for p in parts))
        ffmpeg("-f", "concat", "-i", listed, "-c", "copy", file)
        for each in (listed, *parts):
            each.unlink()
    return Recording(file, duration, starts)


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


class Watch:
    """A running `gerund watch`, whose lines are noted with the moment at which they came."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._status = Path(f"/proc/{process.pid}")
        self.lines: list[tuple[float, dict[str, Any]]] = []
        self.messages: list[str] = []
        lines = ((time.time(), json.loads(line)) for line in process.stdout)
        for noted, coming in ((self.lines, lines), (self.messages, process.stderr)):
            threading.Thread(target=noted.extend, args=[coming], daemon=True).start()

    @property
    def starts(self) -> list[tuple[float, dict[str, Any]]]:
        return [(at, row) for at, row in self.lines if row["event"] == "start"]

    def processor_seconds(self) -> float:
        fields = (self._status / "stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def gigabytes(self) -> float:
        return (
            int((self._status / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e9
        )


@contextmanager
def watching(
    *arguments: object, stdin: Any = None, asked: Sequence[str] = ("--actions=falling, fighting",)
) -> Iterator[Watch]:
    call = [*GERUND, "watch", *map(str, arguments), *asked]
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(call, text=True, **pipes) as process:
        try:
            watch = Watch(process)
            until(lambda: watch.messages, 300)  # The models are loaded.
            yield watch
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()


if __name__ == "__main__":
    main()
