"""`gerund timeline`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Option

from gerund.cli import options
from gerund.cli.options import TimelineFormat
from gerund.errors import UsageError
from gerund.moments import Timeline
from gerund.settings import Settings

News = TypeVar("News")


def timeline(
    context: typer.Context,
    paths: options.Paths = None,
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    language: options.Language = "en",
    method: options.Method = "default",
    strictness: options.Strictness = None,
    forced_choice: options.ForcedChoice = False,
    multi_label: Annotated[
        bool, Option("--multi-label", "--overlap", help="Let the actions' segments overlap.")
    ] = False,
    min_duration: Annotated[
        float | None, Option(metavar="SECONDS", help="Drop shorter segments. Default 1.")
    ] = None,
    region: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Look only at this part, given in pixels.")
    ] = None,
    per_second: Annotated[
        bool, Option("--per-second", help="Give each second's scores, in place of the segments.")
    ] = False,
    totals: Annotated[
        bool, Option("--totals", help="Give each action's time, in place of the segments.")
    ] = False,
    picture: Annotated[
        Path | None, Option(metavar="FILE.png", help="Also draw the timeline, with thumbnails.")
    ] = None,
    cut: options.Cut = None,
    pad: options.Pad = 0,
    output_format: Annotated[
        TimelineFormat | None, Option("--format", "-f", help=options.FORMAT_HELP)
    ] = None,
    output: options.Output = None,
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
    no_cache: options.NoCache = False,
) -> None:
    """Say when each of the actions happens."""
    from gerund.cli.cutting import cutting
    from gerund.cli.destination import destination, format_for
    from gerund.cli.timeline_output import Layout, check_outputs, render
    from gerund.cli.videos import Problems, found_videos
    from gerund.exporting.files import save
    from gerund.recognizer import Recognizer
    from gerund.video.region import region_of

    offered, problems = options.chosen_actions(actions, actions_file), Problems()
    if output and output.suffix.lower() == ".png":
        raise UsageError(f"give {output} to --picture")
    output_format = format_for(output, output_format, TimelineFormat)
    if per_second and totals:
        raise UsageError("give either --per-second or --totals")
    videos, part = (
        found_videos(paths or [], "follow"),
        None if region is None else region_of(region),
    )
    inputs = options.input_files(context.params)
    check_outputs(len(videos), output_format, per_second or totals, picture)
    finished: list[Timeline] = []

    def noted(news: Iterable[News]) -> Iterator[News]:
        for each in news:
            if isinstance(each, Timeline):
                problems.tell(each.video, each.error, each.warning)
                finished.extend([each] if picture else [])
            yield each

    with destination(output, output_format, inputs) as out, cutting(cut, pad, problems) as clip_of:
        recognizer = Recognizer(
            offered,
            method,
            forced_choice=forced_choice,
            multi_label=multi_label,
            **options.shared_keywords(context.params),
        )
        layout = Layout(output_format, per_second, totals, out.has_colour)
        news = recognizer.follow(
            videos, min_duration=min_duration, region=part, per_second=per_second
        )
        with closing(news):
            for text in render(noted(out.until_failure(news)), layout, clip_of, problems):
                out.write(text)
    if picture:
        save(finished, picture)
    raise typer.Exit(problems.exit_code)
