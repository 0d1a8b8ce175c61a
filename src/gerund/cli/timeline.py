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
from gerund.results import Timeline

Event = TypeVar("Event")


def timeline(
    context: typer.Context,
    paths: options.Paths = None,
    *,
    offered: options.ActionOptions,
    method: options.Method = "default",
    strictness: options.Strictness = None,
    forced_choice: options.ForcedChoice = False,
    multi_label: options.Overlap = False,
    min_duration: options.MinDuration = None,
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
    shared: options.MethodOptions,
) -> None:
    """Say when each of the actions happens."""
    from gerund.cli.inputs import Problems, cutting, found_videos
    from gerund.cli.output import destination, format_for
    from gerund.cli.render_timeline import TimelineLayout, check_outputs, render
    from gerund.io.timeline_files import save
    from gerund.recognizer import Recognizer

    actions, problems = offered.unless_in(shared), Problems()
    if output and output.suffix.lower() == ".png":
        raise UsageError(f"give {output} to --picture")
    output_format = format_for(output, output_format, TimelineFormat)
    if per_second and totals:
        raise UsageError("give either --per-second or --totals")
    videos = found_videos(paths or [], "follow")
    inputs = options.input_files(context.params)
    check_outputs(len(videos), output_format, per_second or totals, picture)
    finished: list[Timeline] = []

    def noted(events: Iterable[Event]) -> Iterator[Event]:
        for each in events:
            if isinstance(each, Timeline):
                problems.tell(each.video, each.error, each.warning)
                finished.extend([each] if picture else [])
            yield each

    with destination(output, output_format, inputs) as out, cutting(cut, pad, problems) as moments:
        recognizer = Recognizer(
            actions,
            method,
            forced_choice=forced_choice,
            multi_label=multi_label,
            strictness=strictness,
            language=offered.language,
            **shared.keywords(),
        )
        layout = TimelineLayout(output_format, per_second, totals, out.has_colour)
        events = recognizer.follow(videos, min_duration=min_duration, per_second=per_second)
        with closing(events):
            for text in render(noted(out.until_failure(events)), layout, moments, problems):
                out.write(text)
    if picture:
        save(finished, picture)
    raise typer.Exit(problems.exit_code)
