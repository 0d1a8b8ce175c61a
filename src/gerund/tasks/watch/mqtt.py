"""Delivers events to an MQTT broker, and makes each action a sensor in Home Assistant."""

import json
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import xxhash
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from gerund.errors import UsageError
from gerund.messages import notice
from gerund.results import Event
from gerund.tasks.watch.receivers import DownError, as_json
from gerund.version import __version__
from gerund.video.address import parse_address

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE, _LONGEST_PAUSE, _PATIENCE = 15, 5, 2  # seconds
_DISCOVERY = "homeassistant/binary_sensor"


class Broker:
    name = "the broker"

    def __init__(self, address: str) -> None:
        self._address = parse_address(address, (*_PORTS,), self.name)
        self._prefix = unquote(self._address.parts.path).strip("/") or "gerund"
        if re.search(r"[#+\0]|^\$", self._prefix) or self._address.parts.fragment:
            raise UsageError("the broker's topic cannot hold # or +, or begin with $")
        self._retained: dict[str, str] = {}
        self._lock, self._is_connected = threading.Lock(), threading.Event()
        self._problem: str | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = lambda *_: self._report("it cannot be reached")
        client.reconnect_delay_set(1, _LONGEST_PAUSE)
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        if login := self._address.login:
            client.username_pw_set(*login)
        if self._address.parts.scheme == "mqtts":
            client.tls_set()

    @contextmanager
    def connected(self, ongoing: Mapping[str, Mapping[str, bool]]) -> Iterator[None]:
        """`ongoing` tells for each source and each of its actions whether an event is open."""
        for source, actions in ongoing.items():
            self.set_status(source, is_up=False)
            for action, is_on in actions.items():
                self._retain(*self._sensor(source, action))
                self._retain(self._topic(source, action, "state"), "ON" if is_on else "OFF")
        self._retain(f"{self._prefix}/status", "online")
        parts = self._address.parts
        self._client.connect_async(
            parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEPALIVE
        )
        self._client.loop_start()
        try:
            yield
        finally:
            if self._is_connected.is_set():
                with suppress(RuntimeError):
                    last = self._client.publish(f"{self._prefix}/status", "offline", 1, retain=True)
                    last.wait_for_publish(_PATIENCE)
            self._client.on_disconnect = None
            self._client.disconnect()
            self._is_connected.clear()

    def set_status(self, source: str, is_up: bool) -> None:
        self._retain(self._topic(source, None, "status"), "online" if is_up else "offline")

    def send(self, event: Event) -> None:
        if not self._is_connected.wait(_PATIENCE):
            raise DownError("it is not connected")
        payload = as_json(event).decode().rstrip()
        self._retain(self._topic(event.source, event.action, "event"), payload)
        state = "ON" if event.event == "start" else "OFF"
        self._retain(self._topic(event.source, event.action, "state"), state)
        sent = self._client.publish(f"{self._prefix}/events", payload, qos=1)
        with suppress(RuntimeError, ValueError):  # The connection was lost just now.
            while self._is_connected.is_set() and not sent.is_published():
                sent.wait_for_publish(_PATIENCE)
            if sent.is_published():
                return
        raise DownError("it is not connected")

    def _retain(self, topic: str, payload: str) -> None:
        """Each is published again at every connection, since a broker may forget it."""
        with self._lock:
            self._retained[topic] = payload
            if self._is_connected.is_set():
                self._client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: Any, more: Any) -> None:
        if reason.is_failure:
            self._report(f"it refuses the connection ({str(reason).lower()})")
            return
        if self._problem:
            notice(f"{self.name} is connected again")
        with self._lock:
            self._problem = None
            self._is_connected.set()
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)

    def _on_disconnect(self, *_: Any) -> None:
        if self._is_connected.is_set():
            self._is_connected.clear()
            self._report("the connection is lost")

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            notice(f"{self.name}: {problem}; trying again")

    def _topic(self, source: str, action: str | None, last: str) -> str:
        return "/".join([self._prefix, *map(_level, filter(None, [source, action])), last])

    def _sensor(self, source: str, action: str) -> tuple[str, str]:
        device, sensor = (_id([self._prefix, source, *own]) for own in ([], [action]))
        statuses = f"{self._prefix}/status", self._topic(source, None, "status")
        config = {
            "name": action,
            "unique_id": sensor,
            "state_topic": self._topic(source, action, "state"),
            "json_attributes_topic": self._topic(source, action, "event"),
            "availability": [{"topic": each} for each in statuses],
            "availability_mode": "all",
            "device": {"identifiers": [device], "name": source, "manufacturer": "gerund"},
            "origin": {"name": "gerund", "sw_version": __version__},
        }
        return f"{_DISCOVERY}/{sensor}/config", json.dumps(config)


def _level(name: str) -> str:
    """A name as one level of a topic. Two names never give the same one."""
    if re.fullmatch(r"[A-Za-z0-9 -]+", name):
        return name.replace(" ", "_")
    return "_".join([*re.findall(r"[A-Za-z0-9]+", name)[:8], _id([name])[-8:]])


def _id(names: Sequence[str]) -> str:
    return f"gerund_{xxhash.xxh3_64_hexdigest(json.dumps(names).encode())}"
