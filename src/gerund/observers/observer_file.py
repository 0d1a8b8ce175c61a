"""The file that a trained observer lives in: safetensors, with a card in its metadata."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event
from typing import Any

from gerund.errors import ModelError, cause
from gerund.models.checkpoint import WEIGHTS_FILE
from gerund.models.model import Model
from gerund.video.identity import content_hash

FORMAT_VERSION = 1
OBSERVER_FILE = "observer.safetensors"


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
        return content_hash(str(file), Event())
    except OSError as error:
        raise ModelError(f"cannot read {file}: {cause(error)}") from None
