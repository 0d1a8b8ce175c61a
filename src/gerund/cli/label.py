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


def label(
    paths: options.Paths,
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    language: options.Language = "en",
    method: options.Method = "default",
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Actions shown for each video: 1, or 5 in JSON."),
    ] = None,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
    model: options.Models = None,
    device: options.Device = "auto",
    engine: options.Engine = "auto",
    no_cache: options.NoCache = False,
) -> None:
    """Say which of the actions each video shows."""
    from gerund.cli.destination import destination, format_for
    from gerund.cli.label_output import render
    from gerund.recognizer import Recognizer

    offered = options.chosen_actions(actions, actions_file)
    output_format = output_format or format_for(output)
    top = top or (5 if output_format in (Format.JSON, Format.JSONL) else 1)
    total = _count_inputs(paths)
    failed: list[str | None] = []
    with destination(output, output_format, [*paths, *(actions_file or ())]) as out:
        recognizer = Recognizer(
            offered,
            method,
            language=language,
            top=top,
            models=options.chosen_models(model),
            device=device,
            engine=engine,
            cache=not no_cache,
        )
        with (
            closing(recognizer.label_many(paths)) as predictions,
            progress(predictions, "Labelling", "videos", total) as bar,
        ):
            told = _with_problems_told(bar, failed)
            for text in render(told, output_format, recognizer.actions, top, out.has_colour):
                out.write(text)
    raise typer.Exit(1 if failed else 0)


def _count_inputs(paths: list[str]) -> int:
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
    if not usable:
        raise UsageError(problem)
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
