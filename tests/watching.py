"""Runs `watch` on a thread or in a process, and stands in for a webhook or an HTTP camera."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import own
from footage import sequence, write
from local_servers import until

import gerund

OWN = ("--actions=red,green,blue", f"--descriptor={own.__file__}:Colour", "--method=colour")


def by_colour(actions="red, green, blue", **options):
    return gerund.Recognizer(actions, "colour", descriptors=own.Colour, **options)


def coloured(path, *parts, **options):
    """From pairs of a colour and its seconds, at 10 frames a second with a keyframe in each."""
    frames = sequence(*((colour, round(10 * seconds)) for colour, seconds in parts))
    return write(path, frames, rate=10, **{"options": {"g": "10"}} | options)


def told(events):
    return [(each.event, each.action) for each in events]


def ended(events):
    return [(each.action, each.start, each.end) for each in events if each.event == "end"]


@contextmanager
def watching(sources, recognizer=None, **options):
    """Gives the list of events, which grows. It is complete afterwards."""
    events, errors, stop = [], [], threading.Event()
    coming = (recognizer or by_colour()).watch(sources, stop=stop, **options)

    def collect():
        try:
            events.extend(coming)
        except Exception as error:
            errors.append(error)

    (thread := threading.Thread(target=collect)).start()
    try:
        yield events
    finally:
        stop.set()
        thread.join()
        if errors:
            raise errors[0]


@contextmanager
def command_watching(folder, *arguments):
    """Gives the process, and a function that reads its lines so far."""
    out, call = folder / "out.jsonl", [sys.executable, "-m", "gerund", "watch", *OWN]
    with (
        out.open("a") as lines,
        (folder / "err.txt").open("a") as messages,
        subprocess.Popen([*call, *map(str, arguments)], stdout=lines, stderr=messages) as process,
    ):
        try:
            yield process, lambda: [*map(json.loads, out.read_text().split("\n")[:-1])]
        finally:
            process.kill()


@contextmanager
def http_server(answer):
    """`answer` gets each request, and writes to it or gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if given := answer(self):
                status, headers, body = given
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def until_said(caplog, text, times=1):
    until(lambda: caplog.text.count(text) >= times)
