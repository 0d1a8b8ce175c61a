"""`gerund serve` through its API: how soon it answers, also while several tabs label a folder."""

import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from os import environ
from pathlib import Path
from secrets import token_hex
from statistics import median, quantiles
from typing import Any

import clip_sets
import httpx2
from clip_sets import print_heading, print_row
from memory import distinct_copies
from processes import GERUND, empty_store

TABS = 3


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--clips", type=int, default=500)
    options = parser.parse_args()
    clips = clip_sets.load(options.data, "ucf101")
    with empty_store() as folder:
        videos = distinct_copies(clips.videos, folder / "clips", options.clips)
        with serving(videos, folder) as api:
            measure(api, clips.actions)


@contextmanager
def serving(videos: Path, data: Path) -> Iterator["Api"]:
    with subprocess.Popen(
        [*GERUND, "serve", videos, "--port=0", "--no-browser"],
        env=environ | {"GERUND_DATA": str(data), "GERUND_TOKEN": (token := token_hex())},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            found = (re.search(r"http://\S+/", line) for line in server.stderr or ())
            address = f"{next(filter(None, found))[0]}api"
            yield Api(
                base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False
            )
        finally:
            server.send_signal(signal.SIGINT)


class Api(httpx2.Client):
    def read(self, path: str) -> httpx2.Response:
        return self.get(path).raise_for_status()

    def start(self, kind: str, **body: Any) -> str:
        return f"/tasks/{self.post(f'/tasks/{kind}', json=body).json()['id']}?after=999999"

    def finish(self, task: str) -> None:
        while (state := self.read(task).json()["state"]) == "running":
            time.sleep(0.02)
        if state != "done":
            raise RuntimeError(self.read(task).text)

    def correct(self, video: str, actions: list[str]) -> None:
        body = {"actions": actions, "action": actions[0]}
        self.put(f"/videos/{video}/correction", json=body).raise_for_status()
        self.finish(self.start("label", actions=actions))


def measure(api: Api, names: list[str]) -> None:
    videos = [each["id"] for each in api.read("/videos").json()["videos"]]
    last_first, added = cycle(reversed(videos)), iter(names[20:])
    print_heading("Request", "Median, ms", "95%, ms")
    began = time.perf_counter()
    tabs = [api.start("label", actions=names[tab : tab + 5]) for tab in range(TABS)]
    while api.read(tabs[-1]).json()["progress"] is None:
        time.sleep(0.1)
    busy: dict[str, Callable[[str], object]] = {
        "a task's progress": lambda _: api.read(tabs[0]),
        "a thumbnail": lambda video: api.read(f"/videos/{video}/thumbnail"),
        "the first piece of an AVI": lambda video: api.read(f"/videos/{video}/piece"),
        "a new clip's label": lambda v: api.finish(
            api.start("label", actions=names[:5], videos=[v])
        ),
    }
    for name, request in busy.items():
        report(f"While {TABS} tabs label the folder: {name}", request, [*islice(last_first, 20)])
    if api.read(tabs[0]).json()["state"] != "running":
        raise RuntimeError("the folder was done too soon; give more --clips")
    for each in tabs:
        api.finish(each)
    print_row(
        f"Those {TABS} tabs, to their end", f"{1000 * (time.perf_counter() - began):,.0f}", ""
    )
    stored: dict[str, Callable[[str], object]] = {
        "with one new action": lambda _: api.finish(
            api.start("label", actions=[*names[:5], next(added)])
        ),
        "after a correction": lambda video: api.correct(video, names[:5]),
        "searched": lambda _: api.finish(api.start("search", query=next(added))),
    }
    api.finish(api.start("search", query=names[0]))
    for name, request in stored.items():
        report(f"The stored folder, {name}", request, videos[:10])


def report(name: str, request: Callable[[str], object], videos: list[str]) -> None:
    times = []
    for video in videos:
        start = time.perf_counter()
        request(video)
        times.append(1000 * (time.perf_counter() - start))
    print_row(
        name, f"{median(times):,.0f}", f"{quantiles(times, n=20, method='inclusive')[-1]:,.0f}"
    )


if __name__ == "__main__":
    main()
