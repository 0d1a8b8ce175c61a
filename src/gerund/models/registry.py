"""Models by alias, hub id or folder."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from gerund.errors import UsageError
from gerund.models import hub
from gerund.models.spec import CONFIG_FILE, Model, ModelSpec, fingerprint, read_spec
from gerund.video.sampling import Framing

_HALVES = (0.5, 0.5, 0.5)
_UNPINNED = "main"
_SIGLIP = ModelSpec(
    "image-text", Framing(224, "squash"), mean=_HALVES, std=_HALVES, tokens=64, pad_token="<pad>"
)

MODELS = {
    "siglip2-base": Model(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        _SIGLIP,
        licence="Apache-2.0",
        static_int8=True,
    ),
    "siglip2-large": Model(
        "google/siglip2-large-patch16-256",
        "787800c8990e6f058423089178e718139608408c",
        replace(_SIGLIP, framing=Framing(256, "squash")),
        licence="Apache-2.0",
    ),
    "xclip-base": Model(
        "microsoft/xclip-base-patch32",
        "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
        ModelSpec(
            "video-text",
            Framing(224, "crop"),
            mean=(0.485, 0.456, 0.406),
            std=(0.229, 0.224, 0.225),
            clip_length=8,
            tokens=77,
        ),
        licence="MIT",
        labelled_data=("kinetics400",),
        static_int8=True,
    ),
    "vit-base-21k": Model(
        "timm/vit_base_patch16_224.augreg_in21k",
        "bb70896cd6bffdd579c3d4f7284f39d0c4ab46c3",
        ModelSpec("classifier", Framing(224, "squash"), mean=_HALVES, std=_HALVES, classes=21843),
        licence="Apache-2.0",
    ),
    "bit-152x2": Model(
        "timm/resnetv2_152x2_bit.goog_in21k",
        _UNPINNED,
        # As the paper's authors framed it: the short side at 256, then the central 224.
        ModelSpec(
            "classifier", Framing(256, "crop"), margin=16, mean=_HALVES, std=_HALVES, classes=21843
        ),
        licence="Apache-2.0",
    ),
    "paraphrase-minilm": Model(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        ModelSpec("embedder", tokens=128),
        licence="Apache-2.0",
    ),
    "paraphrase-distilroberta": Model(
        "sentence-transformers/paraphrase-distilroberta-base-v2",
        _UNPINNED,
        ModelSpec("embedder"),
        licence="Apache-2.0",
        is_english_only=True,
    ),
    "smolvlm2-256m": Model(
        "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
        "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
        ModelSpec("captioner", Framing(512, "squash"), mean=_HALVES, std=_HALVES, past=(60, 3, 64)),
        licence="Apache-2.0",
    ),
}

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def find_model(name: str, revision: str = _UNPINNED) -> Model:
    """`revision` asks for one commit of a model on the hub."""
    for alias, model in MODELS.items():
        if name in (alias, model.source):
            is_pinned = model.revision != _UNPINNED and revision in (_UNPINNED, model.revision)
            return model if is_pinned else _at_revision(model, revision)
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        folder = folder.resolve()
        return Model(str(folder), fingerprint(folder), read_spec(folder.joinpath, name))
    if _HUB_ID.fullmatch(name):
        return _from_hub(name, revision)
    raise UsageError(
        f"unknown model {name!r}; give an alias ({', '.join(MODELS)}), "
        "a Hugging Face id such as owner/name, or a folder"
    )


def _from_hub(hub_id: str, revision: str) -> Model:
    commit = hub.settings_file(hub_id, revision, CONFIG_FILE).parent.name
    return Model(hub_id, commit, read_spec(partial(hub.settings_file, hub_id, commit), hub_id))


def _at_revision(listed: Model, revision: str) -> Model:
    found = _from_hub(listed.source, revision)
    spec = replace(listed.spec, tokens=found.spec.tokens)
    return replace(listed, revision=found.revision, spec=spec)
