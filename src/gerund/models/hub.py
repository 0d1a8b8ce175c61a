"""Downloads models from Hugging Face, with the libraries' usage reports turned off.

This is the only code that contacts an address which the user did not name.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from gerund.errors import ModelError, cause
from gerund.messages import notice, size_text
from gerund.models.spec import (
    CONFIG_FILE,
    NEEDED_FILES,
    SENTENCEPIECE_FILE,
    WEIGHTS_INDEX,
    Model,
    missing_file,
)

_ALSO_WANTED = (SENTENCEPIECE_FILE, WEIGHTS_INDEX, "model*.safetensors")
# In seconds. Behind a mirror users set years, to mean "no limit", and that overflows `poll`.
_LONGEST_WAIT = 24 * 3600


def settings_file(hub_id: str, revision: str, file: str) -> Path:
    """A small file of a model, in a folder that is named after the commit."""
    configure_hub_client()
    from huggingface_hub import hf_hub_download

    with _explained(hub_id):
        cached = _cached(hub_id, file, revision)
        return cached or Path(hf_hub_download(hub_id, file, revision=revision))


def model_folder(model: Model, needed: str = "") -> Path:
    """All of a model's files. Asks the hub nothing if they are here.

    Those that match `needed` are checked, and downloaded again if they are damaged.
    """
    folder = Path(model.source) if model.is_local else _snapshot(model)
    if missing := missing_file(folder, model.kind):
        reason = " (weights in other formats can run code)" if "safetensors" in missing else ""
        raise ModelError(f"{model.source} has no {missing}{reason}")
    for file in folder.glob(needed) if needed and not model.is_local else ():
        if _is_damaged(file, file.stat().st_ctime_ns):
            from huggingface_hub import hf_hub_download

            notice(f"{file} is damaged, and is downloaded again")
            with _explained(model.source):
                hf_hub_download(
                    model.source, file.name, revision=model.revision, force_download=True
                )
    return folder


def is_at_hand(model: Model) -> bool:
    return model.is_local or _downloaded(model) is not None


def _downloaded(model: Model) -> Path | None:
    configure_hub_client()
    config = _cached(model.source, CONFIG_FILE, model.revision)
    return config.parent if config and not missing_file(config.parent, model.kind) else None


@cache
def _is_damaged(file: Path, changed_ns: int) -> bool:
    """The hub's cache links a large file to one that is named after its SHA-256."""
    name = file.readlink().name if file.is_symlink() else ""
    if not re.fullmatch("[0-9a-f]{64}", name):
        return False
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() != name


def _remove_abandoned_downloads(hub_id: str) -> None:
    """The client never resumes what a killed process left. It holds a lock while it downloads."""
    from filelock import FileLock
    from huggingface_hub import constants

    root, name = Path(constants.HF_HUB_CACHE), f"models--{hub_id.replace('/', '--')}"
    for partial in (root / name / "blobs").glob("*.incomplete"):
        lock = root / ".locks" / name / f"{partial.name.partition('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, blocking=False):
            partial.unlink()


def _snapshot(model: Model) -> Path:
    configure_hub_client()
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with _explained(model.source):
        if folder := _downloaded(model):
            return folder
        _remove_abandoned_downloads(model.source)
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


def import_openvino() -> Any:
    """Without its package for telemetry, OpenVINO takes a stub, and so does NNCF."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def configure_hub_client() -> None:
    """Turns its usage reports off, and keeps its timeouts to what a socket can wait for."""
    # The client may have read its variable already, and hf_xet reads only the environment.
    os.environ["HF_XET_TELEMETRY_ENABLED"] = "0"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, name, min(getattr(constants, name), _LONGEST_WAIT))
