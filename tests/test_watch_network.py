"""`watch` with addresses: passwords, receivers, and real servers that are killed in mid-run."""

import base64
import io
import json
import re
import select
import signal
import socket
import string
import sys
import threading
import time
from contextlib import ExitStack
from socketserver import StreamRequestHandler, TCPServer
from urllib.parse import quote

import pytest
from footage import plain, write
from hypothesis import given
from hypothesis import strategies as st
from local_servers import PASSWORD, Broker, CameraServer, Subscriber, free_port, program, until
from PIL import Image
from watching import (
    OWN,
    by_colour,
    coloured,
    command_watching,
    ended,
    http_server,
    told,
    until_said,
    watching,
)

from gerund import Source, UsageError
from gerund.files import data_folder
from gerund.tasks.watch import journal, receivers, run
from gerund.video import live
from gerund.video.address import parse_address

OK = 200, {}, b""
CAMERA = {"g": "10", "bf": "0"}


def needs(*names):
    missing = [name for name in names if not program(name)]
    return pytest.mark.skipif(
        bool(missing), reason=f"needs {', '.join(missing)}; see `make servers`"
    )


@pytest.fixture
def video(tmp_path):
    return coloured(tmp_path / "a.mp4", ("red", 5), ("blue", 5))


@given(st.text(string.printable.strip().replace("%", "").replace("$", "") + "äπ ", max_size=12))
def test_a_password_as_it_is_typed_reaches_the_camera_and_is_not_shown(typed):
    password = f"Zq{typed}Zq"
    for written in (password, quote(password, "")):
        address = parse_address(f"rtsp://me:{written}@127.0.0.1:554/door", live.SCHEMES, "a camera")

        assert (address.login, address.parts.hostname) == (("me", password), "127.0.0.1")
        assert (address.shown, "Zq" in repr(address)) == ("rtsp://127.0.0.1:554/door", False)


@pytest.mark.parametrize(
    ("typed", "shown", "url"),
    [
        ("rtsp://me:${WORD}@h/a", "rtsp://h/a", "rtsp://me:Zq%2541%2F%26%40@h/a"),
        ("rtsp://me:Zq%@h/a", "rtsp://h/a", "rtsp://me:Zq%25@h/a"),
        ("${WHOLE}", "rtsp://h/a", "rtsp://me:Zq@h/a"),
        ("rtmp://h/a?channel=2&pass=${WORD}", "rtmp://h/a?channel=2", None),
        ("srt://h:9?passphrase=Zq&pin=12", "srt://h:9", "srt://h:9?passphrase=Zq&pin=12"),
        ("http://h:80/a?user=a@b.c&pwd=Zq", "http://h:80/a", "http://h:80/a?user=a@b.c&pwd=Zq"),
        ("rtsp://h/user=me_password=Zq_channel=1", "rtsp://h/user=me_password=...", None),
        (" RTSP://[::1]:554/a b ", "rtsp://[::1]:554/a b", "rtsp://[::1]:554/a%20b"),
    ],
)
def test_a_secret_is_shown_nowhere_in_an_address(monkeypatch, typed, shown, url):
    monkeypatch.setenv("WORD", "Zq%41/&@")
    monkeypatch.setenv("WHOLE", "rtsp://me:Zq@h/a")

    address = parse_address(typed, live.SCHEMES, "a camera")

    assert (address.shown, address.url) == (shown, url or address.url)


@pytest.mark.parametrize(
    "typed",
    [
        *("rtsp:/me:Zq@127.0.0.1/a", "me:Zq@127.0.0.1/a", "rstp://me:Zq@127.0.0.1/a"),
        *("rtsp://me:123/Zq@127.0.0.1/a", "rtsp://me:Zq@127.0.0.1:99999/a", "rtsp://me:Zq"),
        *("rtsp://me:Zq${UNSET}@127.0.0.1/a", "127.0.0.1/a?password=Zq"),
    ],
)
def test_a_mistyped_address_is_refused_without_its_password(command, typed):
    done = command("watch", typed, *OWN)

    assert (done.code, "Zq" in done.err) == (2, False), done.err


def test_a_playlist_is_followed_with_its_login(tmp_path):
    parts = {f"/{c}.ts": coloured(tmp_path / "a.ts", (c, 5)).read_bytes() for c in ("red", "blue")}
    listed = "".join(f"#EXTINF:5,\n{name[1:]}\n" for name in parts)
    parts["/list"] = f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n{listed}#EXT-X-ENDLIST\n".encode()

    def answer(request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:a@b').decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="x"'}, b""
        return 200, {}, parts[request.path]

    with http_server(answer) as host:
        events = [*by_colour().watch(f"http://me:a@b@{host}/list")]

    assert ended(events) == [("red", 0, 5), ("blue", 5, 10)]


@pytest.mark.parametrize("way", ["file", "concat", "segment", "redirect"])
def test_a_server_cannot_lead_to_a_file_or_to_another_server(tmp_path, caplog, monkeypatch, way):
    private, visits = coloured(tmp_path / "private.ts", ("red", 5)), []
    with http_server(lambda request: visits.append(1) or (200, {}, private.read_bytes())) as other:
        monkeypatch.setenv("http_proxy", f"http://{other}")
        target = f"file://{private}" if way in ("file", "concat") else f"http://{other}/a.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n#EXT-X-ENDLIST\n"
        answer = {
            "concat": (200, {}, f"ffconcat version 1.0\nfile '{target}'\n".encode()),
            "redirect": (302, {"Location": target}, b""),
        }.get(way, (200, {}, playlist.encode()))
        with http_server(lambda _: answer) as host, watching(f"http://{host}/a.m3u8") as events:
            until_said(caplog, "is down")

    assert (events, visits) == ([], [])
    assert way == "concat" or "which you did not name" in caplog.text


def test_a_recording_whose_download_breaks_off_is_not_told_twice(tmp_path, caplog):
    data = coloured(tmp_path / "a.ts", ("red", 20), ("blue", 60), ("green", 20)).read_bytes()
    answers = iter([data[: len(data) * 3 // 4], data])

    with http_server(lambda _: (200, {"Content-Length": len(data)}, next(answers))) as host:
        events = [*by_colour().watch(f"http://{host}/a.ts")]

    assert ended(events) == [("red", 0, 20), ("blue", 20, 80), ("green", 80, 100)]
    assert "is down" in caplog.text


def test_an_rtsp_redirect_is_not_followed(caplog):
    class Redirect(StreamRequestHandler):
        def handle(self):
            while asked := b"".join(iter(self.rfile.readline, b"\r\n")):
                status = 302 if asked.startswith(b"DESCRIBE") else 200
                number = re.search(rb"CSeq: (\d+)", asked)[1].decode()
                place = f"Location: rtsp://127.0.0.1:{other.getsockname()[1]}/a"
                self.wfile.write(
                    f"RTSP/1.0 {status} X\r\nCSeq: {number}\r\n{place}\r\n\r\n".encode()
                )
                if status == 302:
                    return

    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        TCPServer(("127.0.0.1", 0), Redirect) as server,
    ):
        threading.Thread(target=server.handle_request, daemon=True).start()
        with watching(f"rtsp://127.0.0.1:{server.server_address[1]}/a"):
            until_said(caplog, "which you did not name")
            server.server_close()
        assert select.select([other], [], [], 0)[0] == []


def test_motion_jpeg_is_timed_by_its_arrival(caplog):
    Image.fromarray(plain("blue")[0]).save(jpeg := io.BytesIO(), "JPEG")
    head = f"--f\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n".encode()
    sent = []

    def answer(request):
        request.wfile.write(
            b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n"
        )
        while len(sent) < 50:  # At FFmpeg's 25 frames a second, these would not fill a window.
            sent.append(request.wfile.write(head + jpeg.getvalue() + b"\r\n"))
            time.sleep(0.2)

    with http_server(answer) as host, watching(f"http://{host}/video") as events:
        until(lambda: events)

    assert told(events) == [("start", "blue"), ("end", "blue")]
    assert events[1].end >= 2.5


def test_a_webhook_that_is_down_gets_every_event_in_order_later(video, monkeypatch, caplog):
    monkeypatch.setattr(receivers, "_SHORTEST_PAUSE", 0.01)
    taken, is_up = [], threading.Event()

    def answer(request):
        assert base64.b64decode(request.headers["Authorization"][6:]) == b"me:Zq"
        return (taken.append(json.loads(request.body)) or OK) if is_up.is_set() else (503, {}, b"")

    with http_server(answer) as host:
        first = [*by_colour().watch(video, webhook=f"http://me:Zq@{host}/Zq")]
        is_up.set()
        second = [*by_colour().watch(video, webhook=f"http://me:Zq@{host}/Zq")]

    assert taken == [each.to_dict() for each in first + second]
    assert ("until the next run: 4" in caplog.text, "Zq" in caplog.text) == (True, False)


def test_a_slow_receiver_does_not_hold_up_the_watching(video, monkeypatch):
    release, taken = threading.Event(), []
    with http_server(lambda request: release.wait(60) and (taken.append(1) or OK)) as host:
        events = by_colour().watch(video, webhook=f"http://{host}")
        assert (len([next(events) for _ in range(4)]), taken) == (4, [])
        release.set()
        assert ([*events], len(taken)) == ([], 4)


def test_a_refused_event_holds_up_no_other(video):
    taken = []

    def answer(request):
        row = json.loads(request.body)
        return (400, {}, b"") if row["action"] == "red" else taken.append(row["event"]) or OK

    with http_server(answer) as host:
        assert len([*by_colour().watch(video, webhook=f"http://{host}")]) == 4

    assert taken == ["start", "end"]


def test_the_outbox_is_capped(video, monkeypatch, caplog):
    monkeypatch.setattr(journal, "MOST_WAITING", 2)
    monkeypatch.setattr(run, "_PARTING_SECONDS", 0.1)
    for _ in range(3):
        assert len([*by_colour().watch(video, webhook=f"http://127.0.0.1:{free_port()}")]) == 4

    assert caplog.text.count("until the next run: 4") == 3
    assert "are dropped" in caplog.text


def test_a_name_reaches_a_command_as_data(video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my note.py").write_text(
        "import json, os, sys\n"
        "row = json.load(sys.stdin)\n"
        "note = [row['source'], os.environ['GERUND_SOURCE'], os.environ['GERUND_ACTION']]\n"
        "print(json.dumps(note), file=open('notes', 'a'))"
    )
    name = "$(touch owned); `touch owned` 'x\""

    events = [*by_colour().watch(Source(video, name), command=f"{sys.executable} 'my note.py'")]

    notes = map(json.loads, (tmp_path / "notes").read_text().splitlines())
    assert [*notes] == [[name, name, each.action] for each in events]
    assert not (tmp_path / "owned").exists()


@pytest.fixture
def server(tmp_path):
    with CameraServer(tmp_path) as running:
        yield running


@pytest.mark.heavy
@needs("mediamtx", "ffmpeg")
def test_every_protocol_is_watched_and_no_password_is_written_anywhere(
    server, tmp_path, monkeypatch
):
    video = coloured(tmp_path / "a.mp4", ("blue", 60), options=CAMERA)
    word, kinds = "Zq" + PASSWORD, ("rtsp", "rtmp", "srt", "hls")
    monkeypatch.setenv("WORD", PASSWORD)
    addresses = [server.address("door", kind, "${WORD}") for kind in kinds]
    addresses += [server.address("wrong", password=word)]
    options = "--keep", tmp_path / "kept"

    with (
        server.camera("door", video, speed=2),
        command_watching(tmp_path, *addresses, *options) as (process, lines),
    ):
        until(lambda: len({each["source"] for each in lines()}) == len(kinds))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0

    ends = [each for each in lines() if each["event"] == "end"]
    assert {(each["action"], bool(each["clip"])) for each in ends} == {("blue", True)}
    assert "wrong is down" in (messages := (tmp_path / "err.txt").read_text())
    assert "401" in messages
    written = [tmp_path / "err.txt", tmp_path / "out.jsonl", *(tmp_path / "kept").iterdir()]
    for file in [*written, data_folder() / "watch.sqlite3"]:
        assert b"s3cr" not in file.read_bytes() + bytes(file)


@pytest.mark.heavy
@needs("mediamtx", "ffmpeg")
def test_an_event_outlasts_a_camera_that_drops_stalls_or_changes(
    server, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(live, "TIMEOUT", 4)
    small, other, large = (
        write(tmp_path / f"{at}.mp4", plain(colour, 1500).repeat(times, 1), options=CAMERA)
        for at, (colour, times) in enumerate([("blue", 1), ("green", 1), ("blue", 2)])
    )
    sources = [Source(server.address(name), name) for name in ("door", "yard")]
    with ExitStack() as stack:
        door, yard = (
            stack.enter_context(server.camera(*each, speed=4))
            for each in (("door", small), ("yard", other))
        )
        events = stack.enter_context(watching(sources))
        until(lambda: len(events) == 2)
        again = caplog.text.count("watching door")

        door.kill()
        door.start()
        until_said(caplog, "watching door", again + 1)
        assert "watching yard again" not in caplog.text[caplog.text.index("door is down: it has") :]

        server.process.send_signal(signal.SIGSTOP)
        until_said(caplog, "door is down: it does not answer")
        for each in (server, door, yard):
            each.kill()
        server.start()
        stack.enter_context(server.camera("door", large, speed=4))
        until_said(caplog, "door now sends pictures of 64 x 96")

    assert [each.event for each in events if each.source == "door"] == ["start", "end"]


@pytest.mark.heavy
@needs("mosquitto")
def test_events_outlive_the_broker_and_kill_9(tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    coloured(folder / "a.mp4", ("red", 15), ("blue", 5))
    (tmp_path / "cameras.yaml").write_text("front door: recordings")
    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber:
        arguments = tmp_path / "cameras.yaml", "--mqtt", broker.address
        with command_watching(tmp_path, *arguments) as (_, lines):
            until(lambda: len(subscriber.events) == 4)
            broker.kill()
            coloured(tmp_path / "b.mp4", ("green", 5)).rename(folder / "b.mp4")
            until(lambda: len(lines()) == 6)
        broker.start()
        with command_watching(tmp_path, *arguments) as (_, lines):
            until(lambda: subscriber.events[-1] == lines()[-1])
            broker.kill()
            broker.start()
            coloured(tmp_path / "c.mp4", ("red", 5)).rename(folder / "c.mp4")
            until(lambda: len(lines()) >= 8 and subscriber.events[-1] == lines()[-1])
            assert subscriber.on("gerund/status")[-1] == "online"
        until(lambda: subscriber.on("gerund/status")[-1] == "offline")

    assert {json.dumps(each) for each in subscriber.events} == {*map(json.dumps, lines())}


@pytest.mark.heavy
@needs("mosquitto")
def test_home_assistant_is_told_of_a_sensor_for_each_action(video, tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker) as subscriber:
        events = [*by_colour().watch(Source(video, "Tür/#1"), mqtt=broker.address)]
        until(lambda: "offline" in subscriber.on("gerund/status"))

    configs = [
        json.loads(p) for topic, p in subscriber.messages if topic.startswith("homeassistant/")
    ]
    sensors = {each["name"]: each for each in configs}
    assert len({each["unique_id"] for each in configs}) == len(sensors) == 3
    assert subscriber.on(sensors["blue"]["state_topic"]) == ["OFF", "ON", "OFF"]
    assert subscriber.on(sensors["green"]["state_topic"]) == ["OFF"]
    assert json.loads(subscriber.on(sensors["blue"]["json_attributes_topic"])[-1]) in (
        each.to_dict() for each in events
    )
    assert all(subscriber.on(each["topic"]) for each in sensors["red"]["availability"])


def test_srt_says_what_it_needs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="needs the program ffmpeg"):
        by_colour().watch("srt://127.0.0.1:9")
