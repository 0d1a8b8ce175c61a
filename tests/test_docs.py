"""The manual's commands and Python, run in order on toy models and toy footage."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from footage import plain, sequence, write
from serving import TOKEN

from gerund.models.toolkit import Toolkit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Other tests run a server and a cluster. The rest needs whole data sets, or heavy libraries.
LEFT_OUT = re.compile(
    r"gerund serve|--ray|TEXTS|DATA|paper-exact|owner/name|import fiftyone|from datasets"
)

VIDEOS = """
    build/car.mp4 clip.mp4 shot.avi holiday/a.mp4 footage/park.mp4 clips/a.mp4 videos/clip1.mp4
    videos/clip2.mp4 examples/my_serve/a.mp4 examples/none/d.mp4
"""
CLASS_FOLDERS = ("labelled-clips", "my-clips")


@pytest.fixture
def workspace(tmp_path, monkeypatch, tiny, tiny_paper, tiny_captioner):
    """The files that the manual names, and toy models in place of the default ones."""
    monkeypatch.chdir(tmp_path)
    toys = tiny | tiny_paper | {"detail": tiny["appearance"], "observer": tiny_captioner}
    find = Toolkit._find
    monkeypatch.setattr(
        Toolkit, "_find", lambda kit, role: find(kit, role._replace(default=toys[role.name]))
    )
    monkeypatch.setattr(
        "gerund.models.devices.find_spec", lambda name: None
    )  # so none is converted
    classes = ("surfing", "hiking", "smoking", "none")
    names = [
        *VIDEOS.split(),
        *(f"{folder}/{each}/a.mp4" for folder in CLASS_FOLDERS for each in classes),
    ]
    names += [
        f"UCF-101/{each}/v_{each}_g01_c01.avi" for each in ("Archery", "Biking", "YoYo", "Typing")
    ]
    for count, name in enumerate(names, 5):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(name, plain("red", count), "mpeg4")
    shutil.copy(write("match.mp4", sequence(("red", 125), ("blue", 125))), "gym.mp4")
    Path("texts").mkdir()
    Path("texts/surfing.txt").write_text(
        "A surfer rides a wave on a board towards the beach in the sun."
    )
    Path("classes.txt").write_text("surfing\nhiking\n")
    Path("manifest.csv").write_text(blocks(ROOT / "docs/pipelines.md", "csv")[0])
    captions, annotations = blocks(ROOT / "docs/observers.md", "json")
    Path("a.json").write_text(captions)
    Path("b.json").write_text(captions)
    event = json.loads(annotations)["clip1"] | {
        "duration": 0.4,
        "timestamps": [[0, 0.2], [0.1, 0.4]],
    }
    Path("train.json").write_text(json.dumps({"clip1": event}))
    Path("val_1.json").write_text(json.dumps({"clip2": event}))


def blocks(page, language):
    return [code for _, kind, code in BLOCK.findall(page.read_text()) if kind == language]


def examples(page):
    for file, language, code in BLOCK.findall(page.read_text()):
        lines = [line.removeprefix("$ ") for line in code.replace("\\\n", "").splitlines()]
        commands = [
            line for line in lines if re.match(r"(find .*\| )?gerund (?!.*PATH\.\.\.)", line)
        ]
        for each in [code] if language == "python" else commands:
            if not LEFT_OUT.search(each):
                yield file, language, each


@pytest.mark.parametrize(
    "page", [each for each in PAGES if [*examples(each)]], ids=lambda page: page.name
)
def test_the_examples_run(page, workspace, command, serve, monkeypatch, cache):
    import gerund

    names = {"gerund": gerund, "__name__": "manual"}
    for file, language, code in examples(page):
        if language == "python":
            if "8765" in code:
                code = code.replace("8765", str(serve("footage").base_url.port))
                monkeypatch.setenv("GERUND_TOKEN", TOKEN)
            if file:
                Path(file).write_text(code)
            exec(code, names)
            continue
        producer, _, own = code.rpartition("| ")
        if "--models" in own:  # The other tests share the real folder.
            (cache / "gerund-models").unlink()
        Path("piped").write_bytes(subprocess.check_output(shlex.split(producer or "true")))
        with open("piped") as piped:
            monkeypatch.setattr(sys, "stdin", piped)
            done = command(*shlex.split(own, comments=True)[1:])
        assert done.code == 0, f"{code}\n{done.err}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
