"""`gerund search`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any

import typer
from typer import Argument, Option

from gerund.cli import options
from gerund.cli.options import SearchFormat as Format
from gerund.cli.output import rendered
from gerund.messages import printable, time_text
from gerund.results import Hit


def search(
    context: typer.Context,
    query: Annotated[str, Argument(help='What to find, such as "a dog catching a frisbee".')],
    paths: options.Paths = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many moments.")] = 10,
    method: Annotated[
        str | None, Option("--method", "-m", metavar="METHOD", help="default, fast or best.")
    ] = None,
    keyframes_only: Annotated[
        bool, Option("--keyframes-only", help="Decode only keyframes: much faster on large files.")
    ] = False,
    language: options.Language = "en",
    cut: options.Cut = None,
    pad: options.Pad = 0,
    output_format: Annotated[
        Format | None, Option("--format", "-f", help=options.FORMAT_HELP)
    ] = None,
    output: options.Output = None,
    examples: options.Examples = None,
    no_cache: options.NoCache = False,
    *,
    shared: options.ModelOptions,
) -> None:
    """Find the moments that best suit some words."""
    from gerund.cli.inputs import Problems, cutting, found_videos
    from gerund.cli.output import destination, format_for
    from gerund.io.sequences import SEQUENCE_FORMATS, otio_library, sequence
    from gerund.tasks.search import search as find

    output_format, problems = format_for(output, output_format, Format), Problems()
    if output_format in SEQUENCE_FORMATS:
        otio_library(output_format)
    found_videos(paths or [], "search, after the query")
    with (
        destination(output, output_format, options.input_files(context.params)) as out,
        cutting(cut, pad, problems) as moments,
    ):
        hits = find(
            query,
            paths or [],
            method,
            top=top,
            keyframes_only=keyframes_only,
            language=language,
            examples=options.only(examples, "--examples"),
            cache=not no_cache,
            **shared.keywords(),
        )
        for video, error in hits.errors.items():
            problems.tell(video, error)
        for video, warning in hits.warnings.items():
            problems.tell(video, warning=warning)
        rows = [*map(moments.row, hits)]
        if output_format in SEQUENCE_FORMATS:
            out.write(sequence(hits.hits, output_format, partial(problems.tell, None)))
        else:
            for text in _render(rows, output_format, moments.columns(Hit)):
                out.write(text)
    raise typer.Exit(problems.exit_code)


def _render(
    rows: Sequence[dict[str, Any]], output_format: Format, columns: Sequence[str]
) -> Iterator[str | bytes]:
    if output_format is Format.TABLE:
        yield f"Score  {'Start':>9}  {'End':>9}  Video\n"
        for row in rows:
            times = (f"{time_text(row[key]):>9}" for key in ("start", "end"))
            yield f"{row['score']:>5.0%}  {'  '.join(times)}  {printable(row['video'])}\n"
    else:
        yield from rendered(rows, output_format, columns)
