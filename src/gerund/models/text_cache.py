"""Vectors that are computed from text: once, on every core, and then read from the store."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import xxhash

from gerund.linalg import Floats
from gerund.messages import progress
from gerund.models.pool import Runner
from gerund.threads import all_cores

Texts = TypeVar("Texts")


def stored_vectors(
    runner: Runner, inputs: Mapping[str, Texts], compute: Callable[[Texts], Floats], task: str
) -> dict[str, Floats]:
    """One flat vector for each of the inputs, by the text that it is stored under."""
    stored = {text: runner.store.text_vector(runner.key, text) for text in inputs}
    vectors = {text: vector for text, vector in stored.items() if vector is not None}
    if new := [text for text in inputs if text not in vectors]:
        with all_cores() as pool:
            computed = pool.map(compute, [inputs[text] for text in new])
            for text, vector in zip(
                new, progress(computed, task, "actions", len(new)), strict=True
            ):
                vectors[text] = vector.ravel()
                if runner.stores_texts:
                    runner.store.put_text_vector(runner.key, text, vector)
    return vectors


def stored_groups(
    runner: Runner, groups: Sequence[Sequence[str]], embed: Callable[[Sequence[str]], Floats]
) -> list[Floats]:
    """For each group, a row a text. It is embedded alone, so it never depends on the others."""
    keys = [digest("sentences", group) for group in groups]
    inputs = {key: group for key, group in zip(keys, groups, strict=True) if group}
    found = stored_vectors(runner, inputs, embed, "Reading the actions")
    nothing = np.zeros((0, 0), np.float32)
    return [found[key].reshape(len(inputs[key]), -1) if key in inputs else nothing for key in keys]


def stored_vector(runner: Runner, text: str, compute: Callable[[], Floats]) -> Floats:
    if (vector := runner.store.text_vector(runner.key, text)) is None:
        runner.store.put_text_vector(runner.key, text, vector := compute().ravel())
    return vector


def digest(purpose: str, *inputs: object) -> str:
    """A short text to store a vector under, where its inputs may be long."""
    return f"{purpose}:{xxhash.xxh3_128_hexdigest(json.dumps(inputs).encode())}"
