"""The file of a trained observer: safetensors, with a card and a vocabulary in its metadata."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gerund.errors import ModelError, cause
from gerund.models.spec import WEIGHTS_FILE, Model
from gerund.video.identity import content_hash

FORMAT_VERSION = 1
OBSERVER_FILE = "observer.safetensors"

PAD, START, END, UNKNOWN = range(4)
MAX_CAPTION_WORDS = 30

_SPECIAL = ("<pad>", "<start>", "<end>", "<unknown>")
_MAX_WORDS = 20_000


@dataclass(frozen=True)
class Card:
    """What is needed to run an observer, and what it has learned from."""

    words: list[str]
    features: int
    width: int
    layers: int
    classifier: str
    """The hub id or folder of the model whose features it reads."""
    classifier_identity: str
    training: dict[str, Any]

    def as_metadata(self) -> dict[str, str]:
        return {"gerund-observer": str(FORMAT_VERSION), "card": json.dumps(asdict(self))}


def read_card(file: Path) -> Card:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, "numpy") as opened:
            metadata = opened.metadata() or {}
        if (version := int(metadata["gerund-observer"])) > FORMAT_VERSION:
            raise ModelError(f"a newer gerund wrote {file}, in format {version}; upgrade to use it")
        return Card(**json.loads(metadata["card"]))
    except KeyError:
        raise ModelError(f"{file} is not an observer that gerund train-observer wrote") from None
    except (OSError, SafetensorError, ValueError, TypeError) as error:
        raise ModelError(f"cannot read {file}: {cause(error)}") from None


def identity_of(classifier: Model) -> str:
    """Unlike a folder's revision, it stays the same when the folder is copied."""
    if classifier.is_local:
        return file_hash(Path(classifier.source, WEIGHTS_FILE))
    return classifier.revision


def file_hash(file: Path) -> str:
    try:
        return content_hash(file)
    except OSError as error:
        raise ModelError(f"cannot read {file}: {cause(error)}") from None


class CaptionVocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: i for i, word in enumerate(words)}

    @classmethod
    def of(cls, captions: Iterable[str]) -> "CaptionVocabulary":
        counts = Counter(word for caption in captions for word in words_in(caption))
        commonest = sorted(counts, key=lambda word: (-counts[word], word))[:_MAX_WORDS]
        return cls([*_SPECIAL, *commonest])

    def encode(self, caption: str) -> list[int]:
        words = words_in(caption)[:MAX_CAPTION_WORDS]
        return [START, *(self._ids.get(word, UNKNOWN) for word in words), END]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[i] for i in ids)


def words_in(caption: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", caption.lower())
