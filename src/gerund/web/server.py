"""Starting the server, on loopback and nowhere else."""

import os
import re
import secrets
import socket
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import uvicorn

from gerund.errors import UsageError, cause
from gerund.messages import notice
from gerund.web.app import create_app
from gerund.web.asking import Asker
from gerund.web.corrections import Corrections
from gerund.web.library import Library
from gerund.web.tasks import Tasks

HOST, USUAL_PORT = "127.0.0.1", 8765


def serve(
    folder: str | None,
    port: int | None,
    upload_megabytes: int,
    opens_browser: bool,
    actions: str | None,
    options: Mapping[str, Any],
) -> None:
    """Until Ctrl-C. `options` are those of `Recognizer`."""
    token, library, corrections = _token(), Library(folder, upload_megabytes), Corrections()
    with _listener(port) as listener, closing(Tasks()) as tasks, ExitStack() as stack:
        asker = Asker(library, corrections, options)
        if actions is not None:
            corrections.remember_actions(library.key, actions)
        config = uvicorn.Config(
            create_app(library, corrections, asker, tasks, token),
            log_level="warning",
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=1,
        )
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        listener.listen()
        notice(f"the page is at {address} (Ctrl-C stops it)")
        if opens_browser:  # Some browsers' commands return only once they are closed.
            link = stack.enter_context(_link_to(address))
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _token() -> str:
    token = os.environ.get("GERUND_TOKEN", "").strip() or secrets.token_hex(24)
    if not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
        raise UsageError("GERUND_TOKEN may hold only letters, digits and the signs - _ . ~")
    return token


@contextmanager
def _link_to(address: str) -> Iterator[str]:
    """A private file that leads there, since every user can read a browser's command line."""
    with TemporaryDirectory(prefix="gerund-") as folder:
        (file := Path(folder, "open.html")).write_text(
            f'<meta http-equiv="refresh" content="0; url={address}"><a href="{address}">gerund</a>'
        )
        yield file.as_uri()


def _listener(port: int | None) -> socket.socket:
    """Where the usual port is taken and none was asked for, any will do."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # For a restart. On Windows it would let another program share it.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is not None:
            listener.close()
            raise UsageError(f"cannot use port {port}: {cause(error)}") from None
        listener.bind((HOST, 0))
    return listener
