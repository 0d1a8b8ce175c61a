"""`gerund label`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from gerund.cli import options
from gerund.cli.options import Format
from gerund.messages import listed, notice, progress
from gerund.results import Prediction
from gerund.settings import Settings

if TYPE_CHECKING:
    from gerund.cli.videos import Problems


def label(
    context: typer.Context,
    paths: options.Paths = None,
    manifest: options.Manifests = None,
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    language: options.Language = "en",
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
    examples: options.Examples = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why: each descriptor's share, objects, captions.")
    ] = False,
    sample: options.Sample = None,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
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
    """Say which of the actions each video shows, if any."""
    from gerund.cli.destination import destination, format_for
    from gerund.cli.label_output import Layout, render
    from gerund.cli.videos import Problems, given_videos
    from gerund.methods import parse_method
    from gerund.recognizer import Recognizer

    offered = options.chosen_actions(actions, actions_file)
    output_format = format_for(output, output_format, Format)
    top = top or (5 if output_format in (Format.JSON, Format.JSONL, Format.PARQUET) else 1)
    paths = paths or []
    needs_videos = (
        not captions or bool(observer or descriptor) or not parse_method(method).needs_only_captions
    )
    found, problems = given_videos(paths, manifest, language, "label", needs_videos), Problems()
    with destination(output, output_format, options.input_files(context.params)) as out:
        recognizer = Recognizer(
            offered,
            method,
            top=top,
            forced_choice=forced_choice,
            multi_label=multi_label,
            explain=explain,
            sample=sample,
            ray=ray,
            **options.shared_keywords(context.params),
        )
        videos = found.each or recognizer.captioned
        total = found.total if found.each else len(recognizer.captioned)
        predictions = recognizer.label_many(
            videos,
            on_progress=lambda share: bar.set_postfix_str(f"{share:.0%} of the next" * (share > 0)),
        )
        with closing(predictions), progress(predictions, "Labelling", "videos", total) as bar:
            told = _with_notices(out.until_failure(bar), problems, multi_label)
            layout = Layout(
                recognizer.actions,
                top,
                explain,
                bool(sample),
                out.has_colour,
                found.manifest,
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
