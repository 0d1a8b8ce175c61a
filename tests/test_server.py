import csv
import io
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import av
import httpx2
import numpy as np
import pytest
from awkward import READABLE
from footage import cards, look, number_on, plain, sequence, top_colours, write
from PIL import Image
from serving import TOKEN

from gerund.files import data_folder, store_file
from gerund.scoring.pooling import VideoPooler
from gerund.tasks.session import Config
from gerund.web import app as server
from gerund.web.corrections import Corrections
from gerund.web.library import LibraryVideo

pytestmark = pytest.mark.heavy

COLOURS = ["red", "green", "blue"]


def correct(client, name, action, actions=COLOURS):
    body = {"actions": actions, "action": action}
    return client.put(f"/api/videos/{client.videos()[name]}/correction", json=body)


def corrected(client, actions=COLOURS):
    return {
        name: row["action"] for name, row in client.labels(actions).items() if row["is_corrected"]
    }


def test_it_answers_as_the_python_api_and_other_actions_decode_nothing(
    serve, recognizer, clips, decoded
):
    (clips / "empty.mp4").touch()
    client = serve(clips)
    rows = client.labels()

    assert rows["empty.mp4"]["error"] == "the file is empty"
    assert rows["red.mp4"]["top"] == recognizer().label(clips / "red.mp4").to_dict()["top"]
    assert client.labels("green, blue")["blue.mp4"]["action"] == "blue"
    assert len(decoded) == 3
    assert client.get("/api/videos").json()["actions"] == "green, blue"


def test_timelines_and_search(serve, clips):
    write(clips / "both.mp4", sequence(("red", 125), ("blue", 125)))
    (clips / "blue.mp4").write_text("no video")
    client = serve(clips)

    segments = client.run("timeline", actions=COLOURS, video=client.videos()["both.mp4"])["rows"]
    best, *_, failed = client.run("search", query="blue")["rows"]

    assert [(each["action"], each["start"]) for each in segments] == [("red", 0), ("blue", 5)]
    assert (best["video"], best["start"]) == ("both.mp4", 5)
    assert (failed["video"], failed["error"]) == ("blue.mp4", "it is text, not a video")


def test_wrong_requests_get_their_cause(serve, clips):
    client = serve(clips)

    assert "only action" in client.run("label", actions="red")["error"]
    for response, status, message in [
        (client.post("/api/tasks/label", json={}), 422, "actions: Field required"),
        (
            client.post("/api/tasks/timeline", json={"actions": "a", "video": "b"}),
            404,
            "no such video",
        ),
        (client.post("/api/tasks/label", content=bytes(10**6 + 1)), 413, "1,000,000 bytes"),
        (client.get("/api/tasks/nothing"), 404, "no such task"),
        (correct(client, "red.mp4", "pink"), 422, "not among the actions"),
    ]:
        assert (response.status_code, message in response.json()["error"]) == (status, True)


def test_it_answers_while_it_works_and_a_cancelled_task_stops(serve, clips, gate, decoded):
    for number in range(60):
        (clips / f"slow{number}.mp4").write_bytes(
            (clips / "red.mp4").read_bytes() + bytes(number + 1)
        )
    client = serve(clips)
    task = client.start("label", actions=COLOURS)
    client.until(task, lambda report: report["rows"])

    blue = client.videos()["blue.mp4"]
    assert client.run("label", actions="red, blue", videos=[blue])["rows"][0]["action"] == "blue"
    assert client.get(f"/api/videos/{blue}/thumbnail").status_code == 200
    client.delete(f"/api/tasks/{task}")
    assert client.get(f"/api/tasks/{task}").json()["state"] == "cancelled"
    assert "not been labelled yet" in client.get(f"/api/tasks/{task}/labels.csv").text
    gate.set()

    tabs = [client.start("label", actions=each) for each in ("red, green", "red, blue")]
    assert [len(client.until(each)["rows"]) for each in tabs] == [63, 63]
    assert len(client.get(f"/api/tasks/{task}").json()["rows"]) < 10
    assert len(decoded) <= 63 + 1 + 4  # The thumbnail, and what the cancelled one had begun.


def test_a_correction_teaches_and_outlives_the_server_the_cache_and_a_new_name(
    serve, clips, command
):
    write(clips / "another.mp4", plain("red", 12))
    client = serve(clips)
    before = {each["action"]: each["score"] for each in client.labels()["another.mp4"]["top"]}
    assert correct(client, "red.mp4", "green").status_code == 204

    command("cache", "clear")
    (clips / "red.mp4").rename(clips / "=renamed.mp4")
    client = serve(clips)
    task = client.run("label", actions=COLOURS)

    rows = {row["video"]: row for row in task["rows"]}
    after = {each["action"]: each["score"] for each in rows["another.mp4"]["top"]}
    assert after["green"] > before["green"] + 0.2
    sheet = client.get(f"/api/tasks/{task['id']}/labels.csv").content.decode("utf-8-sig")
    first = next(csv.DictReader(io.StringIO(sheet)))
    assert [first[key] for key in ("video", "action", "is_corrected")] == [
        "'=renamed.mp4",
        "green",
        "True",
    ]


def test_a_correction_holds_where_it_still_makes_sense(serve, clips):
    client = serve(clips)
    correct(client, "red.mp4", "green")
    correct(client, "red.mp4", "pink", ["pink", "red"])
    correct(client, "blue.mp4", None, ["red", "green"])

    assert corrected(client, ["Green", "red"]) == {"red.mp4": "Green", "blue.mp4": None}
    assert corrected(client, ["pink", "blue"]) == {"red.mp4": "pink"}
    assert corrected(client, ["red", "blue"]) == {}
    path = f"/api/videos/{client.videos()['red.mp4']}/correction"
    client.request("DELETE", path, json={"actions": COLOURS})
    assert [each["action"] for each in client.get("/api/corrections").json()] == [None, "pink"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused(serve, clips, headers, status):
    client = serve(clips)

    assert client.get("/api/videos", headers=headers).status_code == status
    sent = client.post("/api/uploads", content=(clips / "red.mp4").read_bytes(), headers=headers)
    assert sent.is_success == (status == 200)


def test_nothing_outside_the_folder_is_served(serve, clips, tmp_path):
    (outside := tmp_path / "clips-private").mkdir()
    secret = write(outside / "secret.mp4", plain("green", 11))
    (clips / "file.mp4").symlink_to(secret)
    (clips / "folder").symlink_to(outside)
    (clips / "within.mp4").symlink_to(clips / "red.mp4")
    client = serve(clips)
    videos = client.videos()
    assert [*videos] == ["blue.mp4", "green.mp4", "red.mp4", "within.mp4"]

    (clips / "blue.mp4").unlink()
    (clips / "blue.mp4").symlink_to(secret)

    paths = [
        f"/api/videos/{videos['blue.mp4']}{each}" for each in ("", "/file", "/piece", "/thumbnail")
    ]
    paths += ["/..%2Fapp.py", "/api/videos/..%2Fclips-private%2Fsecret.mp4/file", "/docs"]
    assert {client.get(path).status_code for path in paths} == {404}
    assert client.delete(f"/api/uploads/{videos['red.mp4']}").status_code == 403


def test_uploads_are_kept_apart_and_a_refused_one_leaves_nothing(serve, clips):
    client, data = serve(None), (clips / "red.mp4").read_bytes()

    def upload(content, name="../../a/<b>.mp4"):
        return client.post("/api/uploads", params={"name": name}, content=content)

    assert "it is text" in upload(b"hello").json()["error"]
    assert "limit of 1 MB" in upload(bytes(10**6 + 1)).json()["error"]
    assert upload(bytes(10**5) for _ in range(11)).status_code == 413
    assert not [*data_folder().glob("uploads/*/*")]
    assert upload(data).json() == upload(data, "again.mp4").json()

    client = serve(None)
    ((name, row),) = client.labels().items()
    assert (name, row["action"]) == ("_.._a__b_.mp4", "red")
    assert (
        client.get(f"/api/videos/{row['id']}/file", headers={"Range": "bytes=4-7"}).text == "ftyp"
    )
    assert client.delete(f"/api/uploads/{row['id']}").status_code == 204
    assert not [*data_folder().glob("uploads/*/*")]


def test_pieces_join_up(serve, clips):
    write(clips / "old.avi", cards(510), "mpeg4")
    client = serve(clips)
    path = f"/api/videos/{client.videos()['old.avi']}"

    numbers = []
    for number in range(client.get(path).json()["pieces"]):
        with av.open(io.BytesIO(client.get(f"{path}/piece?number={number}").content)) as piece:
            frames = (each.reformat(96, 96, "rgb24").to_ndarray() for each in piece.decode(video=0))
            numbers += map(number_on, frames)
    assert numbers == [*range(510)]
    assert client.get(f"{path}/piece?number=2").status_code == 404
    picture = Image.open(io.BytesIO(client.get(f"{path}/thumbnail?at=3").content))
    assert picture.size == (320, 320)


def test_a_piece_of_any_file_is_plain_h264_and_looks_like_it(serve, made, tmp_path):
    (folder := tmp_path / "odd").mkdir()
    for name in READABLE:
        shutil.copy(made(name), folder)
    client = serve(folder)
    for name, video in client.videos().items():
        (piece := tmp_path / "piece.mp4").write_bytes(
            client.get(f"/api/videos/{video}/piece").content
        )
        with av.open(piece) as container:
            codec = container.streams.video[0].codec_context
            assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p"), name
        seen, wanted = (top_colours(look(each)[1][0].frames[0]) for each in (piece, folder / name))
        assert np.abs(seen - wanted).max() < 16, name


def test_the_documented_routes_are_the_real_ones(serve):
    paths = serve(None).get("/api/openapi.json").json()["paths"]
    real = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    page = (Path(__file__).parents[1] / "docs/serve.md").read_text()

    assert set(re.findall(r"^\| `([A-Z]+ /api[^`?]*)", page, re.MULTILINE)) == real


def test_the_command_listens_on_loopback_until_it_is_interrupted(clips, tiny_options, command):
    call = [
        sys.executable,
        "-m",
        "gerund",
        "serve",
        clips,
        "--port=0",
        "--no-browser",
        "-a",
        "red, blue",
    ]
    with subprocess.Popen([*call, *tiny_options], stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if "the page is at" in line)
            address, port = re.search(r"http://127\.0\.0\.1:(\d+)/", line).group(0, 1)
            with httpx2.Client(trust_env=False, follow_redirects=True) as client:
                assert client.get(f"{address}api/videos").status_code == 401
                assert client.get(re.search(r"http\S+", line)[0]).url == address
                assert client.get(f"{address}api/videos").json()["actions"] == "red, blue"
            assert f"cannot use port {port}" in command("serve", clips, "--port", port).err
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert "it is not a folder" in command("serve", clips / "red.mp4").err


def test_nothing_is_served_without_the_token(serve, clips):
    owner = serve(clips)
    video = f"/api/videos/{owner.videos()['red.mp4']}"
    paths = ["/", "/?token=é", "/main.js", "/api/videos", f"{video}/file", f"{video}/thumbnail"]

    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"gerund-1={TOKEN}"}):
        with httpx2.Client(base_url=owner.base_url, headers=headers, trust_env=False) as other:
            assert {other.get(path).status_code for path in paths} == {401}
            assert other.post("/api/uploads", content=b"x").status_code == 401


def test_the_browser_is_not_given_the_token_on_its_command_line(monkeypatch, tiny):
    links, is_opened = [], Event()

    def open_browser(link):
        file = Path(link.removeprefix("file://"))
        links.append((link, file.read_text(), file.parent.stat().st_mode & 0o077))
        is_opened.set()

    monkeypatch.setenv("GERUND_TOKEN", "chosen")
    monkeypatch.setattr(server.webbrowser, "open", open_browser)
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda *_: is_opened.wait(60))

    server.serve(None, 0, 1, True, None, Config("fast", models=tiny))

    ((link, page, others_rights),) = links
    assert ("chosen" in link, "/?token=chosen" in page, others_rights) == (False, True, 0)


def test_what_is_kept_is_for_its_owner_alone(serve, clips, cache):
    for folder in (cache, data_folder()):
        folder.chmod(0o755)
    store_file().touch(0o644)
    client = serve(clips)
    client.labels()
    client.post("/api/uploads", content=(clips / "red.mp4").read_bytes())

    kept = [*cache.glob("gerund-store*"), *data_folder().iterdir()]
    assert len(kept) >= 3
    assert {each.stat().st_mode & 0o077 for each in kept} == {0}


@pytest.mark.parametrize(
    ("before", "after", "is_typo"),
    [
        ("lungse", "lunges", True),
        ("surfng", "surfing", True),
        ("walkign a dog", "walking a dog", True),
        ("push-ups", "push ups", True),
        ("squat", "squats", True),
        ("walking", "talking", False),
        ("sitting", "sifting", False),
        ("pull ups", "push ups", False),
        ("drill 7", "drill 8", False),
    ],
)
def test_mending_a_typo_keeps_the_corrections(clips, before, after, is_typo):
    corrections = Corrections()
    named, none = videos = [LibraryVideo(clips, name, False) for name in ("red.mp4", "blue.mp4")]
    corrections.put(named, [before, "golf"], before)
    corrections.put(none, [before, "golf"], None)

    kept, lapsed = (each(videos, [after, "golf"]) for each in (corrections.of, corrections.lapsed))

    assert kept == ({named: after, none: None} if is_typo else {})
    assert [each["action"] for each in lapsed] == ([] if is_typo else [None, after])


def test_undo_brings_the_earlier_correction_back(serve, clips):
    client = serve(clips)
    for action in ("green", "blue", "blue"):
        correct(client, "red.mp4", action)
    path = f"/api/videos/{client.videos()['red.mp4']}/correction"
    assert [each["action"] for each in client.get("/api/corrections").json()] == ["blue"]

    for left in ({"red.mp4": "green"}, {}):
        client.request("DELETE", path, json={"actions": COLOURS})
        assert corrected(client) == left


def test_a_file_of_any_date_is_served(serve, clips):
    os.utime(clips / "red.mp4", (0, 2**38))
    client = serve(clips)

    assert client.get(f"/api/videos/{client.videos()['red.mp4']}/file").status_code == 200


def test_a_stretch_is_corrected_cut_back_and_taken_back(serve, tmp_path):
    write(tmp_path / "a.mp4", sequence(("red", 250), ("blue", 250)))
    client, actions = serve(tmp_path), ["red", "green", "blue"]
    (video,) = client.videos().values()

    def change(method, **body):
        path = f"/api/videos/{video}/correction"
        return client.request(method, path, json={"actions": actions, **body})

    def timeline():
        report = client.run("timeline", actions=actions, video=video)
        return [r["action"] for r in report["rows"]], [[*s.values()] for s in report["stretches"]]

    change("PUT", action="green", start=10, end=20).raise_for_status()
    assert timeline() == (["red", "green"], [[10, 20, "green"]])
    hit = client.run("search", query="green", actions=actions)["rows"][0]
    assert (hit["start"], hit["end"]) == (10, 20)
    assert not client.labels(actions)["a.mp4"]["is_corrected"]
    change("PUT", action=None, start=12, end=13)
    assert timeline()[1] == [[10, 12, "green"], [12, 13, None], [13, 20, "green"]]
    change("DELETE", start=12, end=13)
    change("DELETE", start=10, end=20)
    assert timeline() == (["red", "blue"], [])
    for times in ({"start": 3}, {"start": 3, "end": 3}, {"start": 20, "end": 30}):
        assert change("PUT", action="red", **times).status_code == 422


def test_corrections_are_saved_as_a_detector_that_the_page_can_serve(serve, clips, tiny, tmp_path):
    client, actions = serve(clips), ["red", "green", "blue"]
    assert "correct some videos" in client.post("/api/detector", json={"actions": actions}).text
    body = {"actions": actions, "action": "green"}
    client.put(f"/api/videos/{client.videos()['red.mp4']}/correction", json=body)

    saved = client.post("/api/detector", json={"actions": actions}).raise_for_status().content
    (file := tmp_path / "a.gerund").write_bytes(saved)

    (tmp_path / "new").mkdir()
    write(tmp_path / "new/b.mp4", plain("red", 11))
    other = serve(tmp_path / "new", detector=file)
    listing = other.get("/api/videos").json()
    assert (listing["actions"], listing["has_detector"]) == ("red, green, blue", True)
    assert other.labels(listing["actions"])["b.mp4"]["action"] == "green"
    assert "detector's actions are" in other.run("label", actions="red, blue")["error"]


def test_a_file_is_pooled_once_until_it_changes(serve, clips, monkeypatch):
    monkeypatch.setattr("gerund.video.identity.SETTLING_SECONDS", 0)
    client, pooled, pool = serve(clips), [], VideoPooler._pool
    client.labels()
    monkeypatch.setattr(
        VideoPooler, "_pool", lambda *call: pooled.append(call[1].name) or pool(*call)
    )
    write(clips / "red.mp4", plain("blue", 12))

    labels = client.labels("blue, green")

    assert [row["action"] for row in labels.values()] == ["blue", "green", "blue"]
    assert {*pooled} == {str(clips / "red.mp4")}
