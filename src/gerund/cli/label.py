"""`gerund label`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from gerund.cli import options
from gerund.cli.options import Format
from gerund.messages import listed, notice, progress
from gerund.results import Prediction

if TYPE_CHECKING:
    from gerund.cli.inputs import Problems


def label(
    context: typer.Context,
    paths: options.Paths = None,
    manifest: options.Manifests = None,
    *,
    offered: options.ActionOptions,
    method: options.Method = "default",
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Actions shown for each video: 1, or 5 in JSON and Parquet."
        ),
    ] = None,
    strictness: options.Strictness = None,
    forced_choice: options.ForcedChoice = False,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Name every action that a video shows.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why: each descriptor's share, and what it saw.")
    ] = False,
    sample: options.Sample = None,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
    ray: options.Ray = None,
    shared: options.MethodOptions,
) -> None:
    """Say which of the actions each video shows, if any."""
    from gerund.cli.inputs import Problems, given_videos
    from gerund.cli.output import destination, format_for
    from gerund.cli.render_label import LabelLayout, render
    from gerund.recognizer import Recognizer
    from gerund.scoring.methods import parse_method

    actions = offered.unless_in(shared)
    output_format = format_for(output, output_format, Format)
    top = top or (5 if output_format in (Format.JSON, Format.JSONL, Format.PARQUET) else 1)
    paths = paths or []
    has_only_captions = shared.captions and not (shared.observer or shared.descriptor)
    needs_videos = not (has_only_captions and parse_method(method).needs_only_captions)
    found = given_videos(paths, manifest, offered.language, "label", needs_videos)
    problems = Problems()
    with destination(output, output_format, options.input_files(context.params)) as out:
        recognizer = Recognizer(
            actions,
            method,
            top=top,
            forced_choice=forced_choice,
            multi_label=multi_label,
            explain=explain,
            sample=sample,
            ray=ray,
            strictness=strictness,
            language=offered.language,
            **shared.keywords(),
        )
        videos = found.each or recognizer.captioned
        total = found.total if found.each else len(recognizer.captioned)
        predictions = recognizer.label_many(
            videos,
            on_progress=lambda share: bar.set_postfix_str(f"{share:.0%} of the next" * (share > 0)),
        )
        with closing(predictions), progress(predictions, "Labelling", "videos", total) as bar:
            told = _with_notices(out.until_failure(bar), problems, multi_label)
            layout = LabelLayout(
                recognizer.actions, top, explain, bool(sample), out.has_colour, found.manifest
            )
            for text in render(told, output_format, layout):
                out.write(text)
    raise typer.Exit(problems.exit_code)


def _with_notices(
    predictions: Iterable[Prediction], problems: "Problems", is_multi_label: bool
) -> Iterator[Prediction]:
    for each in predictions:
        problems.tell(each.video or each.id, each.error, each.warning)
        if each.present and not is_multi_label:
            actions = listed([entry.action for entry in each.present], 5)
            notice(f"{each.video} holds several actions ({actions}); gerund timeline says when")
        yield each
