"""Delivers events from the outbox to a receiver, such as a webhook or a command."""

import os
import shlex
import shutil
import subprocess
import threading
import time
from base64 import b64encode
from collections.abc import Sequence
from http import HTTPStatus
from http.client import HTTPException
from typing import Protocol
from urllib.error import HTTPError
from urllib.request import Request

from gerund.errors import UsageError, cause
from gerund.io.rows import json_lines
from gerund.messages import notice
from gerund.results import Event
from gerund.tasks.watch.journal import Journal
from gerund.video.address import HttpClient, failure, parse_address

_WEBHOOK_SECONDS, _COMMAND_SECONDS = 30, 60
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownError(Exception):
    """The receiver can take no event now. All wait, and keep their order."""


class RefusedError(Exception):
    """The receiver would not take this event. It is tried again, and does not hold up others."""


class Receiver(Protocol):
    name: str
    """What the outbox and the notices call it."""

    def send(self, event: Event) -> None: ...


def as_json(event: Event) -> bytes:
    return next(json_lines([event.to_dict()])).encode()


class Webhook:
    name = "the webhook"

    def __init__(self, address: str) -> None:
        self._address = parse_address(address, ("http", "https"), self.name)
        self._client = HttpClient(self._address, _WEBHOOK_SECONDS)
        self._headers = {"Content-Type": "application/json", "User-Agent": "gerund"}
        if login := self._address.login:  # Few such servers ask for it.
            self._headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"

    def send(self, event: Event) -> None:
        try:
            self._client.open(
                Request(self._address.without_login, as_json(event), self._headers)
            ).close()
        except HTTPError as error:
            error.close()
            is_down = error.code > HTTPStatus.INTERNAL_SERVER_ERROR or error.code in _BUSY
            raise (DownError if is_down else RefusedError)(failure(error)) from None
        except (OSError, HTTPException, ValueError) as error:
            raise DownError(failure(error)) from None


class Command:
    """No shell is involved. The event is on its standard input and in its environment."""

    name = "the command"

    def __init__(self, command: str | Sequence[str]) -> None:
        try:
            words = _words(command) if isinstance(command, str) else [*map(os.fspath, command)]
        except ValueError as error:
            raise UsageError(f"the command cannot be read: {str(error).lower()}") from None
        if not words or not (program := shutil.which(os.path.expanduser(words[0]))):
            raise UsageError(f"the command's program {''.join(words[:1])!r} is not found")
        self._call = [os.path.abspath(program), *words[1:]]

    def send(self, event: Event) -> None:
        fields = {name: value for name, value in event.to_dict().items() if value is not None}
        fields["box"] = ",".join(map(str, event.box or ()))
        variables = {f"GERUND_{name.upper()}": str(value) for name, value in fields.items()}
        try:
            # Standard output is the events'. In a session of its own, Ctrl-C does not reach it.
            code = subprocess.run(
                self._call,
                input=as_json(event),
                stdout=2,
                env=os.environ | variables,
                timeout=_COMMAND_SECONDS,
                start_new_session=True,
            ).returncode
        except subprocess.TimeoutExpired:
            raise RefusedError(f"it was stopped after {_COMMAND_SECONDS} s") from None
        except OSError as error:
            raise DownError(cause(error)) from None
        if code:
            raise RefusedError(f"its exit code is {code}")


def _words(command: str) -> list[str]:
    """On Windows a backslash is part of a path."""
    return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)


def deliver(
    receiver: Receiver, journal: Journal, ending: threading.Event, stop: threading.Event
) -> None:
    """Sends each event until it is taken. Once `ending` is set, it returns when none is due."""
    problem, pause = None, _SHORTEST_PAUSE
    while not stop.is_set():
        is_ending = ending.is_set()
        if not (waiting := journal.next_for(receiver.name, 0 if is_ending else 1)):
            if is_ending:
                return
            continue
        try:
            receiver.send(waiting.event)
        except (DownError, RefusedError) as error:
            if problem != (problem := str(error)):
                notice(f"{receiver.name} takes no event: {problem}; it will be tried again")
            if isinstance(error, RefusedError):
                journal.put_off(waiting, max((time.time() - waiting.added) / 4, 1))
            elif is_ending:
                return
            else:
                ending.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
        else:
            journal.delivered(waiting)
            if problem:
                notice(f"{receiver.name} takes events again")
            problem, pause = None, _SHORTEST_PAUSE
