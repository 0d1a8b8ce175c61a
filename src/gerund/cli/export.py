"""`gerund export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gerund.cli import options
from gerund.errors import UsageError
from gerund.messages import notice


def export(
    paths: options.Paths = None,
    manifest: options.Manifests = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.npz", help="Write the arrays here.")
    ] = None,
    *,
    offered: options.ActionOptions,
    method: options.Method = "default",
    windows: Annotated[
        bool, Option("--windows", help="Cover every 2.5 s, also of a short clip.")
    ] = False,
    sample: options.Sample = None,
    forced_choice: options.ForcedChoice = False,
    ray: options.Ray = None,
    shared: options.MethodOptions,
) -> None:
    """Save embeddings, and with actions their scores, as arrays."""
    from gerund import recognizer
    from gerund.cli.inputs import given_videos
    from gerund.files import check_writable
    from gerund.tasks.export import check_npz

    if output is None:
        raise UsageError("name the file to write, as in --output arrays.npz")
    check_npz(output)
    check_writable(output)
    actions, keywords = offered.if_any(), shared.keywords()
    keywords.update(language=offered.language, forced_choice=forced_choice, sample=sample)
    videos = given_videos(paths or [], manifest, offered.language, "export")
    arrays = recognizer.export(
        videos.each, actions, method, windows=windows, output=output, ray=ray, **keywords
    )
    failed = arrays["errors"] != ""
    notice(f"videos written to {output}: {(~failed).sum():,}")
    raise typer.Exit(int(failed.any()))
