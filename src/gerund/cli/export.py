"""`gerund export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gerund.cli import options
from gerund.errors import UsageError
from gerund.messages import notice
from gerund.settings import Settings


def export(
    context: typer.Context,
    paths: options.Paths = None,
    manifest: options.Manifests = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.npz", help="Write the arrays here.")
    ] = None,
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    language: options.Language = "en",
    method: options.Method = "default",
    windows: Annotated[
        bool, Option("--windows", help="Describe every 2.5 s, also of a short clip.")
    ] = False,
    sample: options.Sample = None,
    forced_choice: options.ForcedChoice = False,
    examples: options.Examples = None,
    descriptor: options.Descriptors = None,
    descriptions: options.Descriptions = None,
    observer: options.Observers = None,
    captions: options.Captions = None,
    objects_per_video: options.ObjectsPerVideo = Settings.objects_per_video,
    actions_per_video: options.ActionsPerVideo = Settings.actions_per_video,
    objects_per_action: options.ObjectsPerAction = Settings.objects_per_action,
    sentences_per_action: options.SentencesPerAction = Settings.sentences_per_action,
    seed: options.Seed = Settings.seed,
    model: options.Models = None,
    device: options.Device = "auto",
    engine: options.Engine = "auto",
    ray: options.Ray = None,
    no_cache: options.NoCache = False,
) -> None:
    """Save embeddings, and with actions their scores, as arrays."""
    from gerund import recognizer
    from gerund.arrays import check_npz
    from gerund.cli.destination import check_writable
    from gerund.cli.videos import given_videos

    if output is None:
        raise UsageError("name the file to write, as in --output arrays.npz")
    check_npz(output)
    check_writable(output)
    offered = options.chosen_actions(actions, actions_file) if actions or actions_file else None
    keywords = options.shared_keywords(context.params)
    keywords.update(forced_choice=forced_choice, sample=sample)
    videos = given_videos(paths or [], manifest, language, "export")
    arrays = recognizer.export(
        videos.each, offered, method, windows=windows, output=output, ray=ray, **keywords
    )
    failed = arrays["errors"] != ""
    notice(f"videos written to {output}: {(~failed).sum():,}")
    raise typer.Exit(int(failed.any()))
