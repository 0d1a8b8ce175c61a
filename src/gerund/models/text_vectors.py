"""Vectors that are computed from text: once, on every core, and then read from the store."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

import numpy as np
import xxhash

from gerund.messages import progress
from gerund.models.engine import workers
from gerund.store import Store
from gerund.vectors import Floats

Job = TypeVar("Job")


def stored_vectors(
    model_key: str,
    jobs: Mapping[str, Job],
    compute: Callable[[Job], Floats],
    task: str,
    may_store: bool = True,
) -> dict[str, Floats]:
    """One flat vector for each action's job, by the text that it is stored under."""
    with closing(Store()) as store:
        stored = {text: store.text_vector(model_key, text) for text in jobs}
        vectors = {text: vector for text, vector in stored.items() if vector is not None}
        if new := [text for text in jobs if text not in vectors]:
            with all_cores() as pool:
                computed = pool.map(compute, [jobs[text] for text in new])
                bar = progress(computed, task, "actions", len(new))
                for text, vector in zip(new, bar, strict=True):
                    vectors[text] = vector.ravel()
                    if may_store:
                        store.put_text_vector(model_key, text, vector)
    return vectors


def stored_groups(
    model_key: str, groups: Sequence[Sequence[str]], embed: Callable[[Sequence[str]], Floats]
) -> list[Floats]:
    """For each group, a row a text. It is embedded alone, so it never depends on the others."""
    keys = [digest("sentences", group) for group in groups]
    jobs = {key: group for key, group in zip(keys, groups, strict=True) if group}
    found = stored_vectors(model_key, jobs, embed, "Reading the actions") if jobs else {}
    nothing = np.zeros((0, 0), np.float32)
    return [found[key].reshape(len(jobs[key]), -1) if key in jobs else nothing for key in keys]


def stored_vector(
    store: Store | None, model_key: str, text: str, compute: Callable[[], Floats]
) -> Floats:
    vector = store.text_vector(model_key, text) if store else None
    if vector is None:
        vector = compute().ravel()
        if store:
            store.put_text_vector(model_key, text, vector)
    return vector


def digest(purpose: str, *inputs: object) -> str:
    """A short text to store a vector under, where its inputs may be long."""
    return f"{purpose}:{xxhash.xxh3_128_hexdigest(json.dumps(inputs).encode())}"


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queue on the way out, so that Ctrl-C does not wait for it."""
    pool = ThreadPoolExecutor(workers())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
