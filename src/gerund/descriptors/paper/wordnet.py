"""The objects that a classifier knows, with their WordNet lemmas and definitions."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gerund.errors import ModelError
from gerund.linalg import Floats
from gerund.messages import notice, progress
from gerund.models.artifacts import folder_name, made_once
from gerund.models.encoders import SentenceEncoder
from gerund.threads import all_cores

_VERSION = 1


class Synset(NamedTuple):
    lemmas: str
    """With commas between them, the commonest first."""
    definition: str


@cache
def synsets(classes: int) -> list[Synset]:
    """In the classifier's order. Copied out of timm once, since timm imports PyTorch."""

    def copy(folder: Path) -> None:
        from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset

        subset = infer_imagenet_subset({"num_classes": classes})
        if subset is None:
            raise ModelError(f"objects needs a classifier of ImageNet, not of {classes:,} classes")
        info = ImageNetInfo(subset)
        lines = (info.index_to_description(at, detailed=True) for at in range(classes))
        (folder / "synsets.json").write_text(json.dumps([line.split(": ", 1) for line in lines]))

    file = made_once(f"wordnet-{classes}-v{_VERSION}", copy) / "synsets.json"
    return [Synset(*pair) for pair in json.loads(file.read_bytes())]


def definition_vectors(classes: int, embedder: SentenceEncoder, every_sense: bool) -> Floats:
    """s(w(y)) for each object y. They are embedded once, and kept beside the converted models."""

    def embed(folder: Path) -> None:
        notice(f"embedding the definitions of {classes:,} objects; this happens once")
        np.save(folder / "vectors.npy", embed_definitions(classes, embedder, every_sense))

    what = f"{'senses' if every_sense else 'definitions'}-{classes}"
    name = f"{what}-{folder_name(embedder.model)}-{embedder.precision}-v{_VERSION}"
    vectors: Floats = np.load(made_once(name, embed) / "vectors.npy", mmap_mode="r")
    return vectors


def embed_definitions(classes: int, embedder: SentenceEncoder, every_sense: bool = False) -> Floats:
    texts = (every_sense_of if every_sense else own_definitions)(synsets(classes))
    with all_cores() as pool:
        return embedder.embed(
            texts,
            lambda run, batches: progress(
                pool.map(run, batches), "Embedding definitions", "batches", len(batches)
            ),
        )


def own_definitions(objects: Sequence[Synset]) -> list[str]:
    """w(y). A definition seldom holds the word that it defines, so the lemmas come first."""
    return [f"{each.lemmas}: {each.definition}" for each in objects]


def every_sense_of(objects: Sequence[Synset]) -> list[str]:
    """w(y) as the paper's authors coded it, over the senses that are among these objects."""
    lemmas = [each.lemmas.lower().split(", ") for each in objects]
    senses: dict[str, list[str]] = {}
    for own, each in zip(lemmas, objects, strict=True):
        for lemma in own:
            senses.setdefault(lemma, []).append(f"{each.definition} .")
    return [" ".join(sense for lemma in own for sense in senses[lemma]) for own in lemmas]
