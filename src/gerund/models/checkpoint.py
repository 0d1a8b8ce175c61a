"""Reading a folder in the transformers format, without importing transformers."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xxhash

from gerund.errors import ModelError, cause
from gerund.models.model import Preprocessing
from gerund.video.framing import Framing

CONFIG_FILE = "config.json"
SETTINGS_FILES = (CONFIG_FILE, "preprocessor_config.json", "tokenizer_config.json")
TOKENIZER_FILE, SENTENCEPIECE_FILE = "tokenizer.json", "tokenizer.model"
WEIGHTS_FILE, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"

# The architectures that gerund runs, with the text length that their configurations leave unsaid.
_DEFAULT_TOKENS = {"siglip": 64, "clip": 77, "xclip": 77}


def read_preprocessing(locate: Callable[[str], Path], name: str) -> Preprocessing:
    """`locate` gives the path of one of the model's files, and may have to download it."""
    try:
        config = _read_json(locate(CONFIG_FILE))
        family = config.get("model_type")
        if family not in _DEFAULT_TOKENS:
            raise ModelError(
                f"{name} is a {family!r} model; gerund runs {', '.join(_DEFAULT_TOKENS)}"
            )
        pictures, tokenizer = (_read_json(locate(file)) for file in SETTINGS_FILES[1:])
        vision, text = config.get("vision_config") or {}, config.get("text_config") or {}
        pad = tokenizer["pad_token"] if family == "siglip" else None
        return Preprocessing(
            Framing(vision.get("image_size", 224), "squash" if family == "siglip" else "crop"),
            mean=tuple(pictures["image_mean"]),
            std=tuple(pictures["image_std"]),
            clip_length=vision.get("num_frames", 8) if family == "xclip" else None,
            tokens=text.get("max_position_embeddings", _DEFAULT_TOKENS[family]),
            pad_token=pad["content"] if isinstance(pad, dict) else pad,
        )
    except FileNotFoundError as error:
        raise ModelError(f"{name} has no {Path(error.filename).name}") from None
    except KeyError as error:
        raise ModelError(f"the settings of {name} lack {error}") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"the settings of {name} cannot be read: {cause(error)}") from None


def missing_file(folder: Path) -> str | None:
    """A file that the model needs and the folder lacks."""
    weights = [WEIGHTS_FILE]
    if (folder / WEIGHTS_INDEX).is_file():
        weights = sorted(set(_read_json(folder / WEIGHTS_INDEX)["weight_map"].values()))
    needed = (*SETTINGS_FILES, TOKENIZER_FILE, *weights)
    return next((file for file in needed if not (folder / file).is_file()), None)


def fingerprint(folder: Path) -> str:
    """Changes when a file of the model does, without reading gigabytes on each run."""
    files = sorted(
        file for suffix in ("json", "safetensors") for file in folder.glob(f"*.{suffix}")
    )
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return xxhash.xxh3_128_hexdigest(json.dumps(stamps).encode())


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())
