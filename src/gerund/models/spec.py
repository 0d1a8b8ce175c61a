"""What gerund knows of a model, which it reads from the model's folder without its library."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import xxhash

from gerund.errors import ModelError, cause
from gerund.video.sampling import Framing

Kind: TypeAlias = Literal["image-text", "video-text", "classifier", "embedder", "captioner"]
Tower: TypeAlias = Literal["pictures", "text", "head", "sentences", "next-token"]
"""A part of a model that an engine runs on its own."""
PYTORCH_KINDS: tuple[Kind, ...] = ("classifier", "captioner")
"""Only PyTorch's libraries can read these, whichever engine then runs them."""

CONFIG_FILE = "config.json"
TOKENIZER_FILE, SENTENCEPIECE_FILE = "tokenizer.json", "tokenizer.model"
WEIGHTS_FILE, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"

_PICTURE_SETTINGS, _TOKENIZER_SETTINGS = "preprocessor_config.json", "tokenizer_config.json"
_DUAL_FILES = (CONFIG_FILE, _PICTURE_SETTINGS, _TOKENIZER_SETTINGS, TOKENIZER_FILE)
NEEDED_FILES: dict[Kind, tuple[str, ...]] = {
    "image-text": _DUAL_FILES,
    "video-text": _DUAL_FILES,
    "classifier": (CONFIG_FILE,),
    "embedder": (CONFIG_FILE, TOKENIZER_FILE),
    "captioner": (CONFIG_FILE, TOKENIZER_FILE),
}
"""Besides the weights, to run a model whose spec is known."""

# With the text length that their configurations leave unsaid.
_DUAL_FAMILIES = {"siglip": 64, "clip": 77, "xclip": 77}
_EMBEDDER_FAMILIES = ("bert", "distilbert", "mpnet", "roberta", "xlm-roberta")

_Read: TypeAlias = Callable[[str], Any]


@dataclass(frozen=True)
class ModelSpec:
    """A model's kind and preprocessing. Fields of an input that it lacks keep their defaults."""

    kind: Kind
    framing: Framing = Framing(0, "squash")  # noqa: RUF009
    margin: int = 0
    """Pixels cut from each edge of the framed frame."""
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    clip_length: int | None = None
    """The exact number of frames that a video model takes."""
    tokens: int = 0
    """The most that it reads at once."""
    pad_token: str | None = None
    """Set for a model that reads the last position, so that every text must have all tokens."""
    classes: int = 0
    past: tuple[int, int, int] = (0, 0, 0)
    """What a language model keeps of each token: layers x 2, heads, and a head's width."""

    @property
    def clip_frames(self) -> int | None:
        """Each is shown to the model twice, which costs half and is about as accurate."""
        length = self.clip_length
        return length // 2 if length and length % 2 == 0 else length

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """Of one input to the frame tower."""
        frame = (self.framing.side, self.framing.side, 3)
        return (self.clip_frames, *frame) if self.clip_frames else frame


@dataclass(frozen=True)
class Model:
    """One exact version of a model, and what is known of it without loading its weights."""

    source: str
    """A hub id, or the absolute path of a folder."""
    revision: str
    """A commit on the hub, or a fingerprint of the folder's files."""
    spec: ModelSpec
    licence: str = "unknown"
    labelled_data: tuple[str, ...] = ()
    """Action data sets whose labels it was trained on. It is not zero-shot on their classes."""
    is_english_only: bool = False
    static_int8: bool = False
    """Whether OpenVINO runs it with fixed int8 ranges, less padding and no unchanged frames.

    That gives other numbers, so it is only for models whose accuracy was measured that way.
    """

    @property
    def kind(self) -> Kind:
        return self.spec.kind

    @property
    def is_local(self) -> bool:
        return Path(self.source).is_absolute()


def read_spec(locate: Callable[[str], Path], name: str) -> ModelSpec:
    """`locate` gives the path of one of the model's files, and may have to download it."""
    try:
        return _spec(lambda file: _read_json(locate(file)), name)
    except FileNotFoundError as error:
        raise ModelError(f"{name} has no {Path(error.filename).name}") from None
    except KeyError as error:
        raise ModelError(f"the settings of {name} lack {error}") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"the settings of {name} cannot be read: {cause(error)}") from None


def _spec(read: _Read, name: str) -> ModelSpec:
    config = read(CONFIG_FILE)
    family = config.get("model_type")
    if "pretrained_cfg" in config:
        return _classifier(config)
    if family in _DUAL_FAMILIES:
        return _dual(read, config, family)
    if family in _EMBEDDER_FAMILIES:
        return _embedder(read, config, name)
    if family == "smolvlm":
        return _captioner(read, config)
    families = ", ".join([*_DUAL_FAMILIES, *_EMBEDDER_FAMILIES, "smolvlm"])
    raise ModelError(f"{name} is a {family!r} model; gerund runs {families} and timm's classifiers")


def _dual(read: _Read, config: dict[str, Any], family: str) -> ModelSpec:
    vision, text = config.get("vision_config") or {}, config.get("text_config") or {}
    pad = read(_TOKENIZER_SETTINGS)["pad_token"] if family == "siglip" else None
    return ModelSpec(
        "video-text" if family == "xclip" else "image-text",
        Framing(vision.get("image_size", 224), "squash" if family == "siglip" else "crop"),
        clip_length=vision.get("num_frames", 8) if family == "xclip" else None,
        tokens=text.get("max_position_embeddings", _DUAL_FAMILIES[family]),
        pad_token=pad["content"] if isinstance(pad, dict) else pad,
        **_scaling(read),
    )


def _classifier(config: dict[str, Any]) -> ModelSpec:
    settings = config["pretrained_cfg"]
    return ModelSpec(
        "classifier",
        Framing(settings["input_size"][-1], "squash"),
        mean=tuple(settings["mean"]),
        std=tuple(settings["std"]),
        classes=config["num_classes"],
    )


def _embedder(read: _Read, config: dict[str, Any], name: str) -> ModelSpec:
    """A sentence-transformers folder. Versions before 6 name the pooling by one flag a mode."""
    steps = {step["type"].rpartition(".")[2]: step["path"] for step in read("modules.json")}
    pooling = read(f"{steps['Pooling']}/config.json")
    modes = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
    is_mean = modes == ["pooling_mode_mean_tokens"] or pooling.get("pooling_mode") == "mean"
    if not is_mean or steps.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise ModelError(
            f"{name} is not a Transformer with mean pooling, which an embedder must be"
        )
    tokens = read("sentence_bert_config.json").get("max_seq_length")
    tokens = tokens or read(_TOKENIZER_SETTINGS)["model_max_length"]
    # RoBERTa's positions start at 2.
    return ModelSpec("embedder", tokens=min(tokens, config["max_position_embeddings"] - 2))


def _captioner(read: _Read, config: dict[str, Any]) -> ModelSpec:
    text = config["text_config"]
    heads = text.get("num_key_value_heads") or text.get("num_attention_heads", 32)
    return ModelSpec(
        "captioner",
        Framing(config["vision_config"]["image_size"], "squash"),
        past=(2 * text["num_hidden_layers"], heads, text["head_dim"]),
        **_scaling(read),
    )


def _scaling(read: _Read) -> dict[str, Any]:
    settings = read(_PICTURE_SETTINGS)
    return {"mean": tuple(settings["image_mean"]), "std": tuple(settings["image_std"])}


def missing_file(folder: Path, kind: Kind) -> str | None:
    """A file that the model needs and the folder lacks."""
    needed = (*NEEDED_FILES[kind], *weight_files(folder))
    return next((file for file in needed if not (folder / file).is_file()), None)


def weight_files(folder: Path) -> list[str]:
    if (folder / WEIGHTS_INDEX).is_file():
        return sorted(set(_read_json(folder / WEIGHTS_INDEX)["weight_map"].values()))
    return [WEIGHTS_FILE]


def fingerprint(folder: Path) -> str:
    """Changes when a file of the model does, without reading gigabytes on each run."""
    files = sorted(
        file for suffix in ("json", "safetensors") for file in folder.glob(f"*.{suffix}")
    )
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return xxhash.xxh3_128_hexdigest(json.dumps(stamps).encode())


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())
