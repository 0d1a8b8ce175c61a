"""The manual's commands and Python, run in order and compared with the output that it shows.

Output is shown in the lines under a `$ command`, or in a comment after a Python expression. An
example on the sample clip must give that very output with the real models. The other footage is
imaginary, so those examples must give output of the same form with toy models.
"""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from footage import plain, sequence, write
from serving import TOKEN

from gerund.models.pool import ModelSet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = [page for page in PAGES if page.name != "development.md"]
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
GERUND = re.compile(r"(find .*\| )?gerund (?!.*PATH\.\.\.)")
COMMAND = re.compile(r"(gerund|find|make|pip|py|python3|docker|ray|\[|\.venv[/\\]\w+[/\\]\w+) ")
# Other tests run a server and a cluster. The rest needs whole data sets, or heavy libraries.
LEFT_OUT = re.compile(
    r"gerund serve|--ray|TEXTS|DATA|paper-exact|owner/name|import fiftyone|from datasets"
    r"|watch rtsp"
)

VIDEOS = """
    build/car.mp4 a.mp4 clip.mp4 shot.avi holiday/a.mp4 footage/park.mp4 footage/fair.mov
    clips/a.mp4 videos/clip1.mp4 videos/clip2.mp4 examples/my_serve/a.mp4 examples/none/d.mp4
"""
CLASS_FOLDERS = ("labelled-clips", "my-clips")
SAMPLE = "build/car.mp4"
# The toy models know only colours, which stand in for the actions where output is shown.
COLOUR_OF = {
    **dict.fromkeys(("surfing", "juggling", "playing basketball"), "red"),
    **dict.fromkeys(("hiking", "cycling", "cooking"), "blue"),
    "drumming": "green",
}
NUMBER = r"(\d+(?:\.\d+)?)(%?)"
FREE = {
    r"\n {18}(?=\S)": " ",  # a wrapped line
    r"(?<=  )\w[^(\n]*( \(seen .*?\): ).*": r"OBJECT\1DEFINITION",
    r'(?<=  )".*"( \(\d+ times\))?$': "CAPTION",
    r"(?<=^0:00 )[.A-Z]+": "STRIP",
    r"[\w/-]+\.(mp4|mov|avi)": "PATH",
    r"\b[0-9a-f]{16}\b": "ID",
    r"(?<=\.\d{3})[+-]\d\d:\d\d": "ZONE",
    rf"\b({'|'.join([*COLOUR_OF, *COLOUR_OF.values()])})\b": "ACTION",
    r"\d+": "0",
    r"^ +": "",
    r"  +": "  ",
}


class Example(NamedTuple):
    language: str
    code: str
    shown: str = ""


@pytest.fixture
def workspace(tmp_path, monkeypatch, tiny, tiny_paper, tiny_captioner):
    """The files that the manual names, and toy models in place of the default ones."""
    monkeypatch.chdir(tmp_path)
    toys = tiny | tiny_paper | {"detail": tiny["appearance"], "observer": tiny_captioner}
    find = ModelSet._find
    monkeypatch.setattr(
        ModelSet, "_find", lambda kit, role: find(kit, role._replace(default=toys[role.name]))
    )
    monkeypatch.setattr(
        "gerund.models.backends.devices.are_installed", lambda *names: "openvino" not in names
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
    Path("b.mp4").touch()
    Path("texts").mkdir()
    Path("texts/surfing.txt").write_text(
        "A surfer rides a wave on a board towards the beach in the sun."
    )
    Path("classes.txt").write_text("surfing\nhiking\n")
    for file, _, text in (block for page in MANUAL for block in blocks(page)):
        if file:
            Path(file).write_text(text)
    shutil.copy("a.json", "b.json")
    event = json.loads(Path("train.json").read_text())["clip1"] | {
        "duration": 0.4,
        "timestamps": [[0, 0.2], [0.1, 0.4]],
    }
    Path("train.json").write_text(json.dumps({"clip1": event}))
    Path("val_1.json").write_text(json.dumps({"clip2": event}))


@pytest.fixture
def run(command, cache, monkeypatch):
    """Runs an example, and gives its output. Python examples share their names."""
    import gerund

    names = {"gerund": gerund, "__name__": "manual"}
    monkeypatch.setenv("COLUMNS", "100")

    def output_of(example):
        language, code, shown = example
        if language == "python":
            return repr(eval(code, names)) if shown else exec(code, names)
        producer, _, own = code.rpartition("| ")
        if "--models" in own:  # The other tests share the real folder.
            (cache / "gerund-models").unlink()
        Path("piped").write_bytes(subprocess.check_output(shlex.split(producer or "true")))
        with open("piped") as piped:
            monkeypatch.setattr(sys, "stdin", piped)
            done = command(*shlex.split(own, comments=True)[1:])
        assert done.code == (1 if '"error"' in shown else 0), f"{code}\n{done.err}"
        return done.out

    return output_of


def blocks(page):
    return BLOCK.findall(page.read_text())


def remarks(text):
    """The comments that are not sentences, by line. Each shows a value."""
    found = (re.search(r"(?:^|\s)# (.*)", line) for line in text.splitlines())
    return {
        number: match[1]
        for number, match in enumerate(found, 1)
        if match and not re.fullmatch(r"[A-Z].*\w\.", match[1])
    }


def parts(file, language, text):
    """A block's examples, each with the output that is shown for it."""
    if language == "python":
        values = remarks(text)
        for statement in ast.parse(text).body:
            shown = values.pop(statement.end_lineno, "") if isinstance(statement, ast.Expr) else ""
            yield Example(language, ast.unparse(statement), shown)
        yield from (Example(language, "", stray) for stray in values.values())
    elif not file and language not in ("ini", "yaml"):  # tests/test_watch.py reads those.
        text = text.replace("\\\n", "")
        bare, *prompted = re.split(r"^\$ ", text, flags=re.MULTILINE)
        for line in filter(None, bare.splitlines()):
            yield Example("", line) if COMMAND.match(line) else Example("", "", line)
        for code, _, shown in (each.partition("\n") for each in prompted):
            yield Example("", code, shown.strip("\n"))


def examples(page):
    """Those that are run."""
    for file, language, text in blocks(page):
        for each in parts(file, language, text):
            if language == "python":
                if each.code and not LEFT_OUT.search(text):
                    yield each
            elif GERUND.match(each.code) and not LEFT_OUT.search(each.code):
                yield each


def in_colours(example):
    code = re.sub("|".join(COLOUR_OF), lambda name: COLOUR_OF[name[0]], example.code)
    if re.match("gerund (label|timeline|watch) ", code):  # A plain colour is a blank screen.
        code += " --forced-choice"
    return example._replace(code=code)


def form_of(output):
    for pattern, placeholder in FREE.items():
        output = re.sub(pattern, placeholder, output, flags=re.MULTILINE)
    return output.strip("\n") + "\n"


def assert_same_form(printed, shown):
    """A line of `...` stands for any lines that are left out."""
    pattern = "(.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", form_of(shown))))
    assert re.fullmatch(pattern, form_of(printed)), f"shown:\n{shown}\nprinted:\n{printed}"


def assert_same_answers(printed, shown):
    """Scores differ a little between processors."""

    def words(output):
        return re.sub(rf" *{NUMBER}", r" 0\2", output).strip("\n")

    def points(output):
        return [float(n) * (1 if percent else 100) for n, percent in re.findall(NUMBER, output)]

    assert words(printed) == words(shown)
    assert points(printed) == pytest.approx(points(shown), abs=3)


def pages_with(is_wanted):
    pages = [page for page in MANUAL if any(map(is_wanted, examples(page)))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def is_real(example):
    return bool(example.shown) and SAMPLE in example.code


@pytest.mark.heavy
@pages_with(lambda example: True)
def test_the_examples_run_and_print_the_form_that_is_shown(
    page, workspace, run, serve, monkeypatch
):
    for example in examples(page):
        if "8765" in example.code:
            port = serve("footage").base_url.port
            example = example._replace(code=example.code.replace("8765", str(port)))
            monkeypatch.setenv("GERUND_TOKEN", TOKEN)
        if example.shown and not is_real(example):
            assert_same_form(run(in_colours(example)), example.shown)
        else:
            run(example)


@pytest.mark.real
@pages_with(is_real)
def test_the_examples_on_the_sample_clip_print_what_is_shown(
    page, samples, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path(SAMPLE).parent.mkdir()
    shutil.copy(samples / "carphone_pristine.mp4", SAMPLE)  # as `make demo` does

    for example in filter(is_real, examples(page)):
        assert_same_answers(run(example), example.shown)


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_all_that_is_shown_belongs_to_an_example_that_is_run(page):
    """A block holds examples, or is a file that is named just above it and that one reads."""
    checked = [*examples(page)]
    shown = [each for block in blocks(page) for each in parts(*block) if each.shown]
    files = [file for file, _, _ in blocks(page) if file]

    assert [each for each in shown if each not in checked] == []
    assert [file for file in files if not any(file in each.code for each in checked)] == []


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
