"""`gerund evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gerund.cli import options
from gerund.cli.options import Format
from gerund.errors import UsageError
from gerund.messages import notice


def evaluate(
    context: typer.Context,
    videos: Annotated[
        str | None,
        Argument(metavar="DIR", help="A folder of class folders, or a CSV of file and label."),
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
    strictness: options.Strictness = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Save a page, and all that repeats the run.")
    ] = None,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
    shared: options.MethodOptions,
) -> None:
    """Measure a method on labelled videos."""
    from gerund.cli.inputs import Problems
    from gerund.cli.output import destination, format_for
    from gerund.cli.render_evaluation import render
    from gerund.tasks.evaluation import run
    from gerund.tasks.evaluation.report_folder import ReportError, report_files

    problems = Problems()
    output_format = format_for(output, output_format, Format)
    if output and report and output.resolve() in report_files(report.resolve()):
        raise UsageError(f"--output {output} is a file of the report; give it another name")
    inputs = [*filter(None, [videos]), *options.input_files(context.params)]
    with destination(output, output_format, inputs) as out:
        try:
            evaluation = run.evaluate(
                videos,
                offered.if_any(),
                methods or "default",
                dataset=dataset,
                lists=lists or (),
                classes=classes,
                runs=runs,
                split=split,
                table=table,
                sweep=sweep,
                vary=_values_to_try(vary or []),
                as_label=as_label,
                report=report,
                strictness=strictness,
                language=offered.language,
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
