"""Turning off the usage reports that dependencies send by default."""

import sys


def silence_openvino() -> None:
    """Call before importing OpenVINO or NNCF. Without this package, each takes its own stub."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


def silence_hub() -> None:
    """The constant, not its variable: the caller may have imported the client already."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
