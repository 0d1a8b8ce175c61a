"""A real camera server, cameras that feed it, and a real MQTT broker, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event
from typing import Any, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

# `make servers` puts MediaMTX in the first, and Debian puts Mosquitto in the second.
_FOLDERS = (Path(__file__).parents[1] / "build/servers/bin", "/usr/sbin")
USER, PASSWORD = "viewer", "s3cr@t#word"


def program(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, _FOLDERS)]))


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition: Callable[[], Any], seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)
    return result


class Process:
    """It can be killed and started again. With a port, it has started once that is open."""

    def __init__(self, call: Sequence[object], folder: Path | None = None, port: int = 0) -> None:
        self._call, self._folder, self._port = [*map(str, call)], folder, port

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def start(self) -> None:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.process = subprocess.Popen(self._call, cwd=self._folder, **quiet)
        until(lambda: not self._port or self._is_listening())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


class CameraServer(Process):
    """MediaMTX. Anyone may publish, and reading takes `USER` and `PASSWORD`."""

    def __init__(self, folder: Path) -> None:
        self.ports = {name: free_port() for name in ("rtsp", "rtmp", "hls")}
        self.ports["srt"] = free_port(socket.SOCK_DGRAM)
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()}
        settings |= {"rtspTransports": ["tcp"], "webrtc": False, "hlsVariant": "mpegts"}
        settings |= {"authInternalUsers": users, "paths": {"all_others": {}}}
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        super().__init__([program("mediamtx"), "mediamtx.yml"], folder, self.ports["rtsp"])

    def address(self, name: str, kind: str = "rtsp", password: str = PASSWORD) -> str:
        host = f"127.0.0.1:{self.ports[kind]}"
        return {
            "rtsp": f"rtsp://{USER}:{password}@{host}/{name}",
            "hls": f"http://{USER}:{password}@{host}/{name}/index.m3u8",
            "rtmp": f"rtmp://{host}/{name}?user={USER}&pass={password}",
            "srt": f"srt://{host}?streamid=read:{name}:{USER}:{password}",
        }[kind]

    def publishing(self, name: str) -> str:
        return f"rtsp://127.0.0.1:{self.ports['rtsp']}/{name}"

    def camera(self, name: str, video: Path, start: float = 0, speed: float = 1) -> Process:
        """FFmpeg, which plays the file over and over."""
        reading = ["-readrate", speed, "-stream_loop", -1, "-ss", start, "-i", video]
        target = self.publishing(name)
        return Process(
            ["ffmpeg", *reading, "-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", target]
        )


class Broker(Process):
    """Mosquitto. It saves each change, so a subscriber misses nothing when it is killed."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "persistence true"]
        lines += ["autosave_interval 1", "autosave_on_changes true", "user root"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        super().__init__([program("mosquitto"), "-c", "mosquitto.conf"], folder, self.port)
        self.address = f"mqtt://127.0.0.1:{self.port}"


class Subscriber:
    """It notes every message, and the broker keeps those that come while it is away."""

    def __init__(self, broker: Broker) -> None:
        self.messages: list[tuple[str, str]] = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        self._port, self._is_subscribed = broker.port, Event()
        client.on_message = lambda _, __, got: self.messages.append(
            (got.topic, got.payload.decode())
        )
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: self._is_subscribed.set()
        client.reconnect_delay_set(1, 1)

    def __enter__(self) -> Self:
        self._client.connect("127.0.0.1", self._port)
        self._client.loop_start()
        until(self._is_subscribed.is_set)
        return self

    def __exit__(self, *error: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def on(self, topic: str) -> list[str]:
        return [payload for own, payload in self.messages if own == topic]

    @property
    def events(self) -> list[dict[str, Any]]:
        return [*map(json.loads, self.on("gerund/events"))]
