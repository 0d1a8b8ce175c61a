"""The package as users get it, in environments that lack PyTorch.

The Dockerfile's commands make one, and the others borrow its dependencies.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from footage import plain, write

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent
HEAVY = ("torch", "transformers", "timm", "nncf")
INSTALL = 'pip install "gerund[torch]"'


def run(*call, **settings):
    return subprocess.run(call, stdout=subprocess.PIPE, text=True, check=True, **settings).stdout


class Container:
    """Follows the Dockerfile without Docker. A folder is its root, and a venv its Python."""

    def __init__(self, root):
        self.root, self.home = root, root / "python"
        text = re.sub(
            r"/(source|storage|footage)\b", rf"{root}/\1", (ROOT / "Dockerfile").read_text()
        )
        self._steps = re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)
        last = dict(self._steps)
        self.workdir, self._entry = Path(last["WORKDIR"]), json.loads(last["ENTRYPOINT"])
        self._variables = dict(each.split("=") for each in last["ENV"].split())
        self._variables["PATH"] = f"{self.home / 'bin'}:/usr/bin:/bin"
        self.default_arguments = json.loads(last["CMD"])

    def build(self):
        venv.create(self.home, symlinks=True, with_pip=True)
        self.workdir.mkdir()
        for instruction, words in self._steps:
            if instruction == "COPY":
                *sources, target = words.split()
                Path(target).mkdir(exist_ok=True)
                for source in map(ROOT.joinpath, sources):
                    if source.is_dir():
                        shutil.copytree(source, target, dirs_exist_ok=True)
                    else:
                        shutil.copy(source, target)
            elif instruction == "RUN":
                run("sh", "-c", words, cwd=self.root, env=os.environ | self._variables)

    def start(self, *arguments, **variables):
        environment = os.environ | self._variables | variables
        return subprocess.run(
            [*self._entry, *arguments],
            cwd=self.workdir,
            env=environment,
            capture_output=True,
            text=True,
        )


@pytest.fixture(scope="session")
def container(model_folder, tmp_path_factory):
    """A venv cannot be moved, so the processes of a run share a link to it."""

    def build(folder):
        Container(root := tmp_path_factory.mktemp("container")).build()
        (folder / "root").symlink_to(root)

    return Container((model_folder("container", build) / "root").resolve())


def test_the_image_runs_every_task_without_pytorch(container, tiny, tiny_paper, tiny_options):
    for colour in ("red", "blue"):
        (container.workdir / colour).mkdir()
        write(container.workdir / colour / "a.mp4", plain(colour))
    models = [*tiny_options, f"--model=detail={tiny['appearance']}"]

    def output(*arguments):
        done = container.start(*arguments, *models)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(*arguments):
        return [*map(json.loads, output(*arguments, "--format=jsonl").splitlines())]

    asked = ["red/a.mp4", "--actions=red, blue", "--forced-choice"]
    (explained,) = rows("label", *asked, "--explain")

    assert "timeline" in container.start(*container.default_arguments).stdout
    assert explained["explanation"]["context"] == {"objects": [], "captions": []}
    assert len(explained["explanation"]["decided"]["descriptors"][0]["phrases"]) == 3
    for method in ("default", "fast", "best"):
        assert rows("label", *asked, f"--method={method}")[0]["action"] == "red"
    assert [row["action"] for row in rows("timeline", *asked)] == ["red"]
    watched = container.start("watch", *asked, *tiny_options).stdout.splitlines()
    assert [json.loads(line)["event"] for line in watched] == ["start", "end"]
    assert rows("search", "blue", ".")[0]["video"].endswith("blue/a.mp4")
    assert "100.0" in output("evaluate", ".")
    embedder = f"--model=embedder={tiny_paper['embedder']}"
    (container.workdir / "said.json").write_text('{"results": {"a": [{"sentence": "A red wall"}]}}')
    said = rows("label", *asked, "--method=sentences", "--captions=said.json", embedder)
    assert said[0]["action"] == "red"
    output("export", "red/a.mp4", "--output=red.npz")
    assert (container.workdir / "red.npz").exists()
    assert [*container.root.glob("storage/cache/gerund-models/*/pictures.bin")]
    assert not [each for name in HEAVY for each in container.home.glob(f"lib/*/*/{name}")]


@pytest.mark.parametrize(
    "option",
    [
        *("--method=paper", "--method=paper-exact", "--method=default+0.25*objects"),
        *("--engine=torch", "--device=cuda", "--explain --observer=owner/name"),
        "--explain --model=objects=owner/name",
    ],
)
def test_what_needs_pytorch_gets_its_install_command_before_any_download(container, clips, option):
    done = container.start("label", clips, "--actions=a, b", *option.split(), HF_HUB_OFFLINE="1")

    assert done.returncode == 2
    assert done.stderr.endswith(f"{INSTALL}\n")
    assert done.stderr.count("\n") == 1


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_labels_a_clip(source, container, tmp_path, clips, tiny_options):
    venv.create(home := tmp_path / "environment", symlinks=True)
    python, pip = home / "bin/python", [sys.executable, "-m", "pip"]
    run(*pip, "--python", python, "install", "--no-deps", source(tmp_path), cwd=tmp_path)
    (packages,), (borrowed,) = (each.glob("lib/*/site-packages") for each in (home, container.home))
    (packages / "borrowed.pth").write_text(str(borrowed))
    fresh = {"cwd": tmp_path, "env": os.environ | {"GERUND_CACHE": str(tmp_path / "empty")}}

    call = ["label", clips / "red.mp4", "--actions=red, blue", "--format=jsonl", *tiny_options]
    row = json.loads(run(home / "bin/gerund", *call, "--forced-choice", **fresh))

    assert row["action"] == "red"
    run(*pip, "--python", python, "check")
    assert str(packages) in run(python, "-c", "import gerund; print(gerund.__file__)", **fresh)
    assert (packages / "gerund/py.typed").exists()
    assert (packages / "gerund/descriptors/background/verbs.txt").exists()
    assert len([*packages.glob("gerund/models/graphs/ranges/*.npz")]) == 2
