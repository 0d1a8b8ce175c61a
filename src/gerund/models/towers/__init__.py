"""The parts of each kind of model as PyTorch modules, which one engine runs and one converts."""

from collections.abc import Callable
from pathlib import Path

from gerund.errors import ModelError, cause
from gerund.models.hub import model_folder
from gerund.models.model import Blueprint, Kind, Model
from gerund.models.privacy import silence_hub
from gerund.models.towers import captioner, classifier, dual, embedder
from gerund.models.towers.base import Towers

_LOADERS: dict[Kind, Callable[[Path, Blueprint], Towers]] = {
    "image-text": dual.load,
    "video-text": dual.load,
    "classifier": classifier.load,
    "embedder": embedder.load,
    "captioner": captioner.load,
}


def load_towers(model: Model) -> Towers:
    """In fp32 on the CPU, from safetensors, with no code from the model's folder."""
    silence_hub()
    folder = model_folder(model, "*")
    try:
        towers = _LOADERS[model.kind](folder, model.blueprint)
    except Exception as error:  # transformers, timm and safetensors raise many unrelated types.
        raise ModelError(f"cannot load {model.source}: {cause(error)}") from error
    return {name: tower.requires_grad_(False).eval() for name, tower in towers.items()}
