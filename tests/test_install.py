"""The package as users get it. Its dependencies are borrowed from this environment."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent


def run(*call, cwd):
    return subprocess.run(call, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_labels_a_clip(source, tmp_path, clips, tiny_options):
    venv.create(home := tmp_path / "environment", symlinks=True)
    python, pip = home / "bin/python", [sys.executable, "-m", "pip"]
    run(*pip, "--python", python, "install", "--no-deps", source(tmp_path), cwd=tmp_path)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    call = ["label", clips / "red.mp4", "--actions=red, blue", "--format=jsonl", *tiny_options]
    call.append("--forced-choice")
    row = json.loads(run(home / "bin/gerund", *call, cwd=tmp_path))

    assert row["action"] == "red"
    assert str(packages) in run(python, "-c", "import gerund; print(gerund.__file__)", cwd=tmp_path)
    assert (packages / "gerund/py.typed").exists()
    assert (packages / "gerund/descriptors/background/verbs.txt").exists()
