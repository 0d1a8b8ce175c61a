"""Downloading models from Hugging Face: the only code here that uses the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gerund.errors import ModelError, cause
from gerund.messages import notice, size_text
from gerund.models.checkpoint import (
    CONFIG_FILE,
    NEEDED_FILES,
    SENTENCEPIECE_FILE,
    WEIGHTS_INDEX,
    missing_file,
)
from gerund.models.model import Model
from gerund.models.privacy import silence_hub

_ALSO_WANTED = (SENTENCEPIECE_FILE, WEIGHTS_INDEX, "model*.safetensors")


def settings_file(hub_id: str, revision: str, file: str) -> Path:
    """A small file of a model, in a folder that is named after the commit."""
    silence_hub()
    from huggingface_hub import hf_hub_download

    with _explained(hub_id):
        cached = _cached(hub_id, file, revision)
        return cached or Path(hf_hub_download(hub_id, file, revision=revision))


def model_folder(model: Model) -> Path:
    """All of a model's files. Asks the hub nothing if they are here."""
    folder = Path(model.source) if model.is_local else _snapshot(model)
    if missing := missing_file(folder, model.kind):
        reason = " (weights in other formats can run code)" if "safetensors" in missing else ""
        raise ModelError(f"{model.source} has no {missing}{reason}")
    return folder


def _snapshot(model: Model) -> Path:
    silence_hub()
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with _explained(model.source):
        config = _cached(model.source, CONFIG_FILE, model.revision)
        if config and not missing_file(config.parent, model.kind):
            return config.parent
        wanted = [*NEEDED_FILES[model.kind], *_ALSO_WANTED]
        with disable_progress_bars():
            files = snapshot_download(
                model.source, revision=model.revision, allow_patterns=wanted, dry_run=True
            )
        size = sum(file.file_size or 0 for file in files if file.will_download)
        notice(f"downloading {model.source}, {size_text(size)}; this happens once")
        # One by one and on this thread, so that Ctrl-C stops it.
        paths = [
            hf_hub_download(model.source, file.filename, revision=model.revision) for file in files
        ]
        return Path(paths[0]).parent


def _cached(hub_id: str, file: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(hub_id, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


@contextmanager
def _explained(hub_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors, and those of its transport, share no base.
        root: BaseException = error
        while root.__cause__ is not None:
            root = root.__cause__
        raise ModelError(f"cannot download {hub_id} from Hugging Face: {cause(root)}") from error
