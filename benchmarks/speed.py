"""gerund beside plain scripts on the same models, in one run: ratios, accuracy and peak memory."""

import tempfile
from pathlib import Path

import clip_sets
from racing import batches, commands
from racing.contenders import Machine

from gerund.cli.options import ModelOptions

PARTS = ("small", "large", "paper", "one", "stored", "long")


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", default=clip_sets.SETS, help="of small clips")
    parser.add_argument("--clips", type=int, default=500, help="the most of each set")
    parser.add_argument("--paper-clips", type=int, default=24)
    parser.add_argument("--methods", nargs="+", default=["default", "fast"])
    parser.add_argument("--actions", nargs="+", type=int, default=[3, 101, 400, 4000])
    parser.add_argument("--minutes", type=int, default=60, help="of the long video")
    parser.add_argument("--rounds", type=int, default=5, help="of a process that takes seconds")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the large clips")
    parser.add_argument("--device", default="cpu", help="for small, large and paper")
    parser.add_argument("--model", action="append", metavar="ROLE=FOLDER", help="likewise")
    options = parser.parse_args()
    machine = Machine(options.device, ModelOptions(model=options.model).keywords()["models"])
    ucf, kinetics = (clip_sets.load(options.data, name) for name in clip_sets.SETS[:2])

    if "small" in options.only:
        sets = [clip_sets.load(options.data, name) for name in options.sets]
        batches.small_clips(sets, options.clips, options.methods, machine)
    if "large" in options.only:
        with tempfile.TemporaryDirectory() as folder:
            batches.large_clips(kinetics, options.keep or Path(folder), options.methods, machine)
    if "paper" in options.only:
        batches.paper_clips(ucf, options.paper_clips, machine)
    if "one" in options.only:
        commands.one_clip(ucf.videos[0], kinetics.actions, options.actions, options.rounds)
    if "stored" in options.only:
        lists = [ucf.actions[:3], ucf.actions, kinetics.actions]
        commands.stored_videos(ucf.videos[0], lists, options.rounds)
    if "long" in options.only:
        commands.long_video(kinetics, options.minutes)


if __name__ == "__main__":
    main()
