"""A real server on a free port of loopback, in this process."""

import socket
import time
from contextlib import closing, contextmanager
from threading import Thread

import httpx2
import uvicorn

from gerund.tasks.session import Config, Session
from gerund.web.app import create_app
from gerund.web.corrections import Corrections
from gerund.web.jobs import Jobs
from gerund.web.library import Library
from gerund.web.service import Service

TOKEN = "open-sesame"


class Client(httpx2.Client):
    def videos(self):
        """Ids by name."""
        return {each["name"]: each["id"] for each in self.get("/api/videos").json()["videos"]}

    def start(self, kind, **body):
        return self.post(f"/api/tasks/{kind}", json=body).raise_for_status().json()["id"]

    def until(self, job, is_ready=lambda report: report["state"] != "running"):
        for _ in range(6000):
            if is_ready(report := self.get(f"/api/tasks/{job}").json()):
                return report
            time.sleep(0.01)
        raise TimeoutError(report)

    def run(self, kind, **body):
        return self.until(self.start(kind, **body))

    def labels(self, actions="red, green, blue"):
        return {row["video"]: row for row in self.run("label", actions=actions)["rows"]}


@contextmanager
def running(folder, models, **options):
    library, corrections = Library(folder and str(folder), 1), Corrections()
    session = Session(Config(models=models, **{"device": "cpu"} | options))
    service = Service(library, corrections, session)
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(Jobs()) as jobs:
        config = uvicorn.Config(
            create_app(library, corrections, service, jobs, TOKEN), log_config=None
        )
        config.timeout_graceful_shutdown = 1
        server = uvicorn.Server(config)
        (thread := Thread(target=server.run, args=[[listener]])).start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with Client(
                base_url=address,
                headers={"Authorization": f"Bearer {TOKEN}"},
                trust_env=False,
                timeout=60,
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
