"""Embeds the background phrases. They are shipped for the usual models, and else made once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gerund.descriptors.background.vocabulary import vocabulary
from gerund.linalg import Floats, unit
from gerund.messages import notice, progress
from gerund.models.artifacts import folder_name, made_once
from gerund.models.encoders import Prompts, digest
from gerund.models.pool import Runner
from gerund.threads import all_cores

SHIPPED = Path(__file__).with_name("embedded")

_CARDS = (
    'the words "{}" written on a plain background.',
    'a title card that says "{}".',
    'a slide with only the text "{}".',
)
_CARDS_FOR = slice(None, None, 30)


class Background(NamedTuple):
    """The embedded background phrases of one model."""

    phrases: Floats
    lettering: Floats
    """What sets a title card with some words apart from a picture of what they say."""


def embedded_background(
    runner: Runner, templates: Sequence[str], embed: Callable[[Prompts], Floats]
) -> Background:
    """`embed` makes one vector of a phrase in several templates."""
    phrases, file = vocabulary().phrases, SHIPPED / file_name(runner, templates)

    def make(folder: Path) -> None:
        notice(f"{runner.model.source} reads the background phrases; this happens once")
        groups = [tuple(each.format(phrase) for each in templates) for phrase in phrases]
        groups += [tuple(each.format(phrase) for each in _CARDS) for phrase in phrases[_CARDS_FOR]]
        with all_cores() as pool:
            vectors = [*progress(pool.map(embed, groups), "Reading", "phrases", len(groups))]
        plain, cards = np.split(np.stack(vectors), [len(phrases)])
        lettering = unit(cards.mean(axis=0)) - unit(plain[_CARDS_FOR].mean(axis=0))
        _save(Background(plain, np.linalg.norm(plain[0]) * lettering), folder / file.name)

    if not file.is_file():
        file = made_once(f"background-{file.stem}-{runner.precision}-v1", make) / file.name
    with np.load(file) as saved:
        return Background(saved["mean"] + saved["steps"] * saved["counts"], saved["lettering"])


def file_name(runner: Runner, templates: Sequence[str]) -> str:
    texts = digest("", vocabulary().phrases, templates, _CARDS)
    return f"{folder_name(runner.model)}-{texts[-8:]}.npz"


def _save(background: Background, file: Path) -> None:
    """A byte a number. What the phrases share is most of their length, so it is kept apart."""
    mean = background.phrases.mean(axis=0)
    steps = np.abs(background.phrases - mean).max(axis=0).clip(min=1e-9) / 127
    counts = np.rint((background.phrases - mean) / steps).astype(np.int8)
    np.savez(file, mean=mean, steps=steps, counts=counts, lettering=background.lettering)
