"""`gerund label`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Annotated

import typer

from gerund.cli import options
from gerund.cli.options import Format
from gerund.errors import UsageError
from gerund.messages import notice, progress
from gerund.results import Prediction
from gerund.settings import Settings


def label(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Video files, and folders to search for them."),
    ] = None,
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    language: options.Language = "en",
    method: options.Method = "default",
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Actions shown for each video: 1, or 5 in JSON."),
    ] = None,
    strictness: options.Strictness = None,
    forced_choice: Annotated[
        bool, typer.Option("--forced-choice", help='Always name an action, never "none of these".')
    ] = False,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Name every action that a video shows.")
    ] = False,
    examples: options.Examples = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why: each descriptor's share, objects, captions.")
    ] = False,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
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
    no_cache: options.NoCache = False,
) -> None:
    """Say which of the actions each video shows, if any."""
    from gerund.cli.destination import destination, format_for
    from gerund.cli.label_output import Layout, render
    from gerund.methods import parse_method
    from gerund.recognizer import Recognizer

    offered = options.chosen_actions(actions, actions_file)
    output_format = output_format or format_for(output)
    top = top or (5 if output_format in (Format.JSON, Format.JSONL) else 1)
    paths = paths or []
    needs_videos = not captions or bool(observer) or not parse_method(method).needs_only_captions
    total = _count_inputs(paths, needs_videos)
    inputs = options.input_files(paths, actions_file, captions, observer, folders=descriptions)
    failed: list[str | None] = []
    with destination(output, output_format, inputs) as out:
        recognizer = Recognizer(
            offered,
            method,
            language=language,
            top=top,
            strictness=strictness,
            forced_choice=forced_choice,
            multi_label=multi_label,
            examples=options.only(examples, "--examples"),
            explain=explain,
            descriptions=options.only(descriptions, "--descriptions"),
            observers=observer or (),
            captions=captions or (),
            settings=Settings(
                objects_per_video=objects_per_video,
                actions_per_video=actions_per_video,
                objects_per_action=objects_per_action,
                sentences_per_action=sentences_per_action,
                seed=seed,
            ),
            models=options.chosen_models(model),
            device=device,
            engine=engine,
            cache=not no_cache,
        )
        videos = paths or recognizer.captioned
        with (
            closing(recognizer.label_many(videos)) as predictions,
            progress(predictions, "Labelling", "videos", total or len(videos)) as bar,
        ):
            told = _with_problems_told(bar, failed)
            layout = Layout(recognizer.actions, top, explain, multi_label, out.has_colour)
            for text in render(told, output_format, layout):
                out.write(text)
    raise typer.Exit(1 if failed else 0)


def _count_inputs(paths: list[str], needs_videos: bool) -> int:
    """A call with no video at all is refused before any model is fetched."""
    from gerund.video.discovery import Unreadable, find_videos

    count, usable, problem = 0, False, ""
    for found in (found for path in paths for found in find_videos(path)):
        count += 1
        if isinstance(found, Unreadable):
            problem = problem or f"{found.video}: {found.error}"
        elif not usable and not os.path.lexists(found):
            problem = problem or f"{found}: no such file or folder"
        else:
            usable = True
    if needs_videos and not usable:
        raise UsageError(problem or "name a video or a folder to label")
    return count


def _with_problems_told(
    predictions: Iterable[Prediction], failed: list[str | None]
) -> Iterator[Prediction]:
    for prediction in predictions:
        if prediction.error is not None:
            failed.append(prediction.video)
            notice(f"{prediction.video}: {prediction.error}")
        elif prediction.warning is not None:
            notice(f"{prediction.video}: warning: {prediction.warning}")
        yield prediction
