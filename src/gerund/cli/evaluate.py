"""`gerund evaluate`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from gerund.cli import options
from gerund.cli.options import Format
from gerund.errors import UsageError
from gerund.messages import notice


@dataclass(frozen=True)
class EventOptions:
    """Those that only events take, named as `evaluate_events` names them."""

    gap: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Events: join true bouts that are closer. Default 1."),
    ] = None
    iou: Annotated[
        float | None,
        Option(metavar="SHARE", help="Events: the overlap for thresholds and errors. Default 0.1."),
    ] = None
    precision: Annotated[
        float | None, Option(metavar="P", help="Events: what a threshold must reach. Default 0.9.")
    ] = None
    min_duration: Annotated[
        float | None, Option(metavar="SECONDS", help="Events: as for timeline.")
    ] = None
    multi_label: Annotated[
        bool, Option("--multi-label", "--overlap", help="Events: as for timeline.")
    ] = False
    forced_choice: Annotated[bool, Option("--forced-choice", help="Events: as for timeline.")] = (
        False
    )


def evaluate(
    context: typer.Context,
    videos: Annotated[
        str | None,
        Argument(
            metavar="DIR",
            help="A folder of class folders, or a CSV of path, action and perhaps start and end.",
        ),
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="ucf101, hmdb51 or kinetics400.")
    ] = None,
    lists: Annotated[
        list[Path] | None,
        Option("--list", metavar="FILE", help="An official list, or a CSV. Repeatable."),
    ] = None,
    *,
    offered: options.ActionOptions,
    methods: Annotated[
        list[str] | None,
        Option("--method", "-m", metavar="METHOD", help="As for label. Repeatable."),
    ] = None,
    classes: Annotated[
        int | None, Option(metavar="N", help="Offer this many classes, drawn at random.")
    ] = None,
    runs: Annotated[int | None, Option(metavar="N", help="How many such draws: 50.")] = None,
    split: Annotated[str | None, Option(metavar="truze", help="Only TruZe's classes.")] = None,
    table: Annotated[bool, Option("--table", help="Every protocol of the data set.")] = False,
    sweep: Annotated[bool, Option("--sweep", help="Move each setting in turn.")] = False,
    vary: Annotated[
        list[str] | None,
        Option(metavar="SETTING=N,N", help="Try these values, in every combination. Repeatable."),
    ] = None,
    as_label: Annotated[
        bool, Option("--as-label", help='Score the answers of label too, with "none of these".')
    ] = False,
    events: Annotated[
        bool, Option("--events", help="Measure timelines. The default for a CSV with times.")
    ] = False,
    parts: Annotated[
        bool, Option("--parts", help="Label the part that each row's times give, as a clip.")
    ] = False,
    timed: EventOptions,
    strictness: options.Strictness = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Save a page, and all that repeats the run.")
    ] = None,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
    shared: options.MethodOptions,
) -> None:
    """Measure a method on labelled videos, or against time stamps."""
    from gerund import evaluate_events
    from gerund.cli.inputs import Problems
    from gerund.cli.output import destination, format_for
    from gerund.cli.render_evaluation import render
    from gerund.tasks.evaluation import run
    from gerund.tasks.evaluation.events.results import EventEvaluation
    from gerund.tasks.evaluation.events.truth import has_times
    from gerund.tasks.evaluation.report_folder import ReportError, report_files
    from gerund.tasks.evaluation.results import Evaluation

    problems, actions = Problems(), offered.if_any()
    output_format = format_for(output, output_format, Format)
    if output and report and output.resolve() in report_files(report.resolve()):
        raise UsageError(f"--output {output} is a file of the report; give it another name")
    inputs = [*filter(None, [videos]), *options.input_files(context.params)]
    of_labels = _given(
        dataset=dataset, classes=classes, runs=runs, split=split, table=table, sweep=sweep,
        vary=_values_to_try(vary or []) or None, as_label=as_label,
    )  # fmt: skip
    of_events, tables = _given(**asdict(timed)), [*map(str, lists or ())]
    if not (events or parts or of_labels) and has_times(videos, tables, offered.language):
        events = True
        notice("the times are read as events; to label each row's part instead, use --parts")
    _check_kind(events, of_labels | _given(parts=parts), of_events)
    measure: Callable[..., Evaluation | EventEvaluation] = (
        evaluate_events if events else run.evaluate
    )
    with destination(output, output_format, inputs) as out:
        try:
            evaluation = measure(
                videos,
                actions,
                methods or "default",
                lists=tables,
                report=report,
                strictness=strictness,
                language=offered.language,
                **of_labels,
                **of_events,
                **shared.keywords(),
            )
        except ReportError as error:
            evaluation = error.evaluation
            problems.tell(None, str(error))
        if output or output_format is not Format.TABLE:
            notice(str(evaluation.counts))
        for text in render(evaluation, output_format):
            out.write(text)
    raise typer.Exit(problems.exit_code | any(each.is_failure for each in evaluation.skipped))


def _given(**values: Any) -> dict[str, Any]:
    """The options that were typed. 0 is a value, though it equals False."""
    return {name: each for name, each in values.items() if each is not None and each is not False}


def _check_kind(
    are_events: bool, of_labels: Mapping[str, Any], of_events: Mapping[str, Any]
) -> None:
    """An option that would have no effect is refused."""
    for name in of_labels if are_events else of_events:
        option = f"--{name.replace('_', '-')}"
        raise UsageError(
            f"{option} is for labelled clips; give either it or --events"
            if are_events
            else f"{option} is for events; give --events, and a CSV of path, action, start and end"
        )


def _values_to_try(choices: list[str]) -> dict[str, list[int]]:
    values: dict[str, list[int]] = {}
    for choice in choices:
        name, _, numbers = choice.partition("=")
        try:
            values.setdefault(name.strip(), []).extend(map(int, numbers.split(",")))
        except ValueError:
            example = "objects-per-action=10,20,50"
            raise UsageError(f"--vary {choice} is not in the form {example}") from None
    return values
