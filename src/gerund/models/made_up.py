"""Seeded inputs for a tower, which stand in for real ones where its ranges are measured."""

import string
from collections.abc import Iterator

import numpy as np

from gerund.models.hub import model_folder
from gerund.models.model import Model, Tower
from gerund.models.tokenizing import load_tokenizer
from gerund.vectors import Array, Pixels

_PICTURES, _TEXTS = 32, 64


def made_up_batches(model: Model, tower: Tower) -> Iterator[Array]:
    random, blueprint = np.random.default_rng(0), model.blueprint
    if tower == "text":
        tokenize = load_tokenizer(model_folder(model), blueprint)
        return (tokenize([_babble(random)]) for _ in range(_TEXTS))
    pictures = np.stack([_drawn(blueprint.framing.side, random) for _ in range(_PICTURES)])
    return iter(pictures.reshape(-1, 1, *blueprint.picture_shape))


def _babble(random: np.random.Generator) -> str:
    return "".join(
        random.choice([*string.ascii_lowercase, *"aeiou     ."], 2 ** random.integers(2, 8))
    )


def _drawn(side: int, random: np.random.Generator) -> Pixels:
    """Shaded shapes that hide one another, few large and many small, as things in photos do."""
    picture = np.tile(random.uniform(0, 255, 3), (side, side, 1))
    places, colourfulness = np.indices((side, side), np.float32), random.uniform(6, 60)
    for size in sorted(side / 2 * random.random(random.choice([5, 30, 200, 600])) ** 3)[::-1]:
        (y, x), turn = places - random.uniform(0, side, (2, 1, 1)), random.uniform(0, np.pi)
        along = (x * np.cos(turn) + y * np.sin(turn)) / (size + 2)
        across = (y * np.cos(turn) - x * np.sin(turn)) / (size + 2) / random.uniform(0.15, 1)
        is_round = random.random() < 0.5
        inside = along**2 + across**2 < 2 if is_round else np.maximum(abs(along), abs(across)) < 1
        grain = random.normal(0, random.choice([0, 3, 15]), inside.sum())
        shade = random.uniform(0, 255) + random.normal(0, 25) * along[inside] + grain
        picture[inside] = shade[:, np.newaxis] + random.normal(0, colourfulness, 3)
    return picture.clip(0, 255).astype(np.uint8)
