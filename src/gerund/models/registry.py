"""Models by alias, hub id or folder."""

import re
from functools import partial
from pathlib import Path

from gerund.errors import UsageError
from gerund.models import hub
from gerund.models.checkpoint import CONFIG_FILE, fingerprint, read_preprocessing
from gerund.models.model import Model, Preprocessing
from gerund.video.framing import Framing

MODELS = {
    "siglip2-base": Model(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        Preprocessing(
            Framing(224, "squash"),
            mean=(0.5, 0.5, 0.5),
            std=(0.5, 0.5, 0.5),
            clip_length=None,
            tokens=64,
            pad_token="<pad>",
        ),
        licence="Apache-2.0",
    ),
    "xclip-base": Model(
        "microsoft/xclip-base-patch32",
        "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
        Preprocessing(
            Framing(224, "crop"),
            mean=(0.485, 0.456, 0.406),
            std=(0.229, 0.224, 0.225),
            clip_length=8,
            tokens=77,
            pad_token=None,
        ),
        licence="MIT",
        labelled_data=("kinetics400",),
    ),
}

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def find_model(name: str) -> Model:
    for alias, model in MODELS.items():
        if name in (alias, model.source):
            return model
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        folder = folder.resolve()
        preprocessing = read_preprocessing(folder.joinpath, name)
        return Model(str(folder), fingerprint(folder), preprocessing)
    if _HUB_ID.fullmatch(name):
        locate = partial(hub.settings_file, name)
        return Model(name, locate(CONFIG_FILE).parent.name, read_preprocessing(locate, name))
    raise UsageError(
        f"unknown model {name!r}; give an alias ({', '.join(MODELS)}), "
        "a Hugging Face id such as owner/name, or a folder"
    )
