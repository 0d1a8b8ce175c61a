"""Writes every fitted constant to `fitted.json`, and the embedded background phrases beside it.

Each choice is also made without each set in turn, and then tried on that set.
"""

import json
import logging
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import clip_sets
import idle_footage
from clip_sets import SETS, print_heading, reworded
from fitting import held_out
from fitting.calibrating import Idle, calibrate, gather
from fitting.tasks import ENSEMBLE, Fitter, pool, task_of
from fitting.tuning import (
    BEST,
    CHOICE_HEADINGS,
    DEFAULT,
    Wordings,
    tune_descriptions,
    tune_examples,
    tune_names,
)

from gerund import Settings
from gerund.descriptors.background.embeddings import SHIPPED, file_name
from gerund.descriptors.background.vocabulary import vocabulary
from gerund.descriptors.clip import ClipDescriptor
from gerund.descriptors.fitted import FITTED_FILE, HYPERPARAMETERS
from gerund.files import converted_folder
from gerund.io.actions import action_list, with_descriptions

_ENGLISH = (DEFAULT, BEST, "appearance", "motion", "appearance+detail")
_PAPERS = ("objects+sentences", "objects", "sentences")
_FOREIGN = ("appearance", "appearance+detail")


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("scenes", type=Path, help="a folder of JPEG photographs of empty scenes")
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    ship_embeddings()
    sets = [clip_sets.load(options.data, name) for name in SETS]
    tasks, idle = [*map(task_of, sets)], pool_idle(options.scenes)
    english, translated = [Wordings(tasks[2].fold, [tasks[2]])], []
    for task, clips in zip(tasks, sets[:2], strict=False):
        same, broader = (task_of(reworded(clips, each)) for each in ("same", "broader"))
        english.append(Wordings(task.fold, [task, same], [broader]))
        own = [task_of(reworded(clips, code), code) for code in ("de", "ru")]
        translated.append(Wordings(task.fold, own))
    foreign = [task for each in translated for task in each.exact]
    described = [
        replace(
            task,
            actions=ENSEMBLE.keep_sentences(
                with_descriptions(task.actions, clips.texts, "en"), Settings()
            ),
        )
        for task, clips in zip(tasks, sets, strict=True)
    ]

    print_heading(*CHOICE_HEADINGS)
    hyperparameters = tune_descriptions(
        tune_names(HYPERPARAMETERS, tasks, english, translated), described
    )

    print_heading("Descriptors", "Held-out set", *held_out.HEADINGS)
    calibrations = {"english": {}, "foreign": {}}
    for group, choices, own in (
        ("english", _ENGLISH + _PAPERS, tasks),
        ("foreign", _FOREIGN, foreign),
    ):
        for names in choices:
            fitter = Fitter(names, hyperparameters)
            evidence = [*gather(fitter, own, idle)]
            calibrations[group][names] = calibrate(evidence)
            if names in (DEFAULT, BEST):
                held_out.report(names, fitter, own, evidence)

    print_heading(*CHOICE_HEADINGS)
    hyperparameters = tune_examples(hyperparameters, tasks, calibrations["english"][DEFAULT])
    fitted = json.loads(FITTED_FILE.read_bytes())
    fitted |= {"hyperparameters": hyperparameters, "calibrations": calibrations}
    FITTED_FILE.write_text(json.dumps(fitted, indent=1, default=asdict) + "\n")


def ship_embeddings() -> None:
    """A fit embeds the phrases if no shipped file is current, and leaves them in the cache."""
    Fitter(BEST, HYPERPARAMETERS)(action_list("walking"))
    prompted = [each for each in ENSEMBLE.descriptors.values() if isinstance(each, ClipDescriptor)]
    current = {file_name(each.encoder, each.background_templates) for each in prompted}
    for name in current - {file.name for file in SHIPPED.iterdir()}:
        shutil.copy(next(converted_folder().glob(f"*/{name}")), SHIPPED)
    for file in SHIPPED.iterdir():
        if file.name not in current:
            file.unlink()


def pool_idle(scenes: Path) -> Idle:
    named = vocabulary().phrases[7::15]
    cards = [*idle_footage.plain_cards(seed=0), *idle_footage.naming_cards(named, seed=0)]
    kinds = idle_footage.blanks(seed=0), idle_footage.scenes(scenes), cards
    with tempfile.TemporaryDirectory() as folder:
        files = (idle_footage.as_videos(own, Path(folder, str(at))) for at, own in enumerate(kinds))
        return Idle(*map(pool, files))


if __name__ == "__main__":
    main()
