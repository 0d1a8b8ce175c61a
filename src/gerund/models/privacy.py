"""Turning off the usage reports that dependencies send by default."""

import os
import sys


def silence_openvino() -> None:
    """Call before importing OpenVINO or NNCF. Without this package, each takes its own stub."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


def silence_hub() -> None:
    """The client may have read its variable already, and hf_xet reads only the environment."""
    os.environ["HF_XET_TELEMETRY_ENABLED"] = "0"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
