"""The size of a plain install, and the time and memory of its first answer."""

import os
import subprocess
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

import clip_sets
from clip_sets import print_heading, print_row
from processes import cost_of

from gerund.models.hub import model_folder
from gerund.models.registry import MODELS

ROOT = Path(__file__).parent.parent


def main() -> None:
    clips = clip_sets.load(clip_sets.arguments(__doc__).parse_args().data, "ucf101")
    for alias in ("siglip2-base", "siglip2-large", "xclip-base"):
        model_folder(MODELS[alias])
    with TemporaryDirectory() as folder:
        venv.create(home := Path(folder, "environment"), symlinks=True, with_pip=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", ROOT], check=True)
        size = sum(512 * each.lstat().st_blocks for each in home.rglob("*"))
        print(f"The environment takes {size / 1e6:.0f} MB.")
        print_heading("Method", "Peak, GB", "Seconds", "With the models converted: GB", "Seconds")
        for method in ("default", "fast", "best"):
            os.environ["GERUND_CACHE"] = os.path.join(folder, method)
            command = [home / "bin/gerund", "label", clips.videos[0], f"--method={method}"]
            command.append(f"--actions={', '.join(clips.actions[:3])}")
            first = cost_of(*command)
            subprocess.run([command[0], "cache", "clear"], check=True, capture_output=True)
            print_row(f"`{method}`", *first.cells, *cost_of(*command).cells)


if __name__ == "__main__":
    main()
