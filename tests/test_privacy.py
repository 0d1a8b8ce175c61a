"""Whole processes, watched through Python's audit hooks, in a home folder of their own."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# Refuses the call as well as noting it, so that a failing test sends nothing either.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.environ["CONNECTIONS"], "a") as log:
            print(event, arguments, file=log)
        if "127.0.0.1" not in str(arguments):
            raise OSError("no network")

sys.addaudithook(watch)
"""
COMMIT = "c0ffee" + "0" * 34


@pytest.fixture
def watched(tmp_path, clips):
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    (tmp_path / "home").mkdir()

    def run(*arguments, **variables):
        """The finished process and its connections. No CI variable: OpenVINO is quiet under it."""
        log = tmp_path / "connections"
        log.write_text("")
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path / "home"),
            "GERUND_CACHE": str(tmp_path / "cache"),
            "PYTHONPATH": str(tmp_path),
            "CONNECTIONS": str(log),
        }
        call = [
            sys.executable,
            "-m",
            "gerund",
            "label",
            clips / "red.mp4",
            "--device=cpu",
            "-mfast",
        ]
        done = subprocess.run(
            [*call, *arguments], env=environment | variables, capture_output=True, text=True
        )
        return done, log.read_text().splitlines()

    return run


@pytest.fixture
def hub(tiny):
    """A stand-in for Hugging Face on this machine, which serves the tiny model as `tiny/siglip`."""
    files = {file.name: file.read_bytes() for file in tiny["appearance"].iterdir()}
    files["pytorch_model.bin"] = b"pickle"
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            if "/tree/" in self.path:
                tree = [
                    {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()
                ]
                body = json.dumps(tree).encode()
            else:
                info = json.dumps({"id": "tiny/siglip", "sha": COMMIT}).encode()
                body = files.get(self.path.rpartition("/")[2], info)
            self.send_response(200 if "tiny/siglip" in self.path else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.mark.heavy
def test_only_the_first_run_connects_and_only_to_download(watched, hub, tmp_path):
    address, requests = hub
    model = "--model=appearance=tiny/siglip"

    first, connections = watched(model, "--actions=red, green", HF_ENDPOINT=address)

    assert first.returncode == 0, first.stderr
    assert re.search(r"downloading tiny/siglip, 0\.[1-9] MB", first.stderr)
    assert connections
    assert all("127.0.0.1" in connection for connection in connections)
    assert all("tiny/siglip" in path and "torch" not in agent for path, agent in requests)
    assert not any("pytorch_model.bin" in path for path, _ in requests)
    assert not (tmp_path / "home/intel").exists()

    warm, connections = watched(
        model, "--actions=red, blue", "--no-cache", HF_ENDPOINT=address, PYTHONPROFILEIMPORTTIME="1"
    )

    imported = {line.split()[-1] for line in warm.stderr.splitlines()}
    assert (warm.returncode, connections) == (0, [])
    assert "openvino" in imported
    assert not imported & {"torch", "transformers", "nncf"}

    on_torch, connections = watched(model, "--actions=red, blue", "--engine=torch")

    assert (on_torch.returncode, connections) == (0, [])
    assert on_torch.stderr.count("\n") == 1  # that it reads the background phrases


def test_a_model_that_cannot_be_had_is_one_line(watched, hub):
    done, _ = watched("--model=appearance=no/such", "--actions=red, blue", HF_ENDPOINT=hub[0])

    assert done.returncode == 1
    assert done.stderr.startswith("gerund: cannot download no/such from Hugging Face: ")
    assert done.stderr.count("\n") == 1


def test_the_xet_client_reports_nothing():
    ask = "from hf_xet import XetConfig; print(XetConfig().get('telemetry.enabled'))"
    silence = "from gerund.models import hub; hub.configure_hub_client(); "

    said = [
        subprocess.check_output([sys.executable, "-c", before + ask], env={}, text=True).strip()
        for before in ("", silence)
    ]

    assert said == ["True", "False"]
