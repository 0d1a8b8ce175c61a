"""`gerund sentences`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import typer

from gerund.cli import options
from gerund.cli.options import Format
from gerund.cli.rows import FLAT_FORMATS, rendered
from gerund.messages import printable
from gerund.results import Sentence
from gerund.settings import Settings


def sentences(
    actions: options.TypedActions = None,
    actions_file: options.ActionFiles = None,
    descriptions: options.Descriptions = None,
    language: options.Language = "en",
    sentences_per_action: options.SentencesPerAction = Settings.sentences_per_action,
    output_format: options.OutputFormat = None,
    output: options.Output = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Another embedder.")
    ] = None,
    device: options.Device = "auto",
    engine: options.Engine = "auto",
) -> None:
    """Show which sentences of the descriptions are kept."""
    from gerund.cli.destination import destination, format_for
    from gerund.models.embedder import EMBEDDER
    from gerund.selection import select_sentences

    offered = options.chosen_actions(actions, actions_file)
    output_format = format_for(output, output_format, Format)
    inputs = options.input_files({"actions_file": actions_file, "descriptions": descriptions})
    with destination(output, output_format, inputs) as out:
        kept = select_sentences(
            offered,
            options.only(descriptions, "--descriptions"),
            language=language,
            settings=Settings(sentences_per_action=sentences_per_action),
            model=options.model_for(EMBEDDER.name, model) or EMBEDDER.default,
            device=device,
            engine=engine,
        )
        for text in _render(kept, output_format):
            out.write(text)


def _render(kept: Mapping[str, Sequence[Sentence]], output_format: Format) -> Iterator[str | bytes]:
    if output_format is Format.TABLE:
        for action, own in kept.items():
            lines = [f"  {each.similarity:5.2f}  {each.text}" for each in own]
            yield from (
                printable(line) + "\n" for line in [action, *(lines or ["  (its name alone)"])]
            )
    elif output_format in FLAT_FORMATS:
        columns = ("action", "similarity", "sentence")
        cells = ((action, s.similarity, s.text) for action, own in kept.items() for s in own)
        flat = (dict(zip(columns, each, strict=True)) for each in cells)
        yield from rendered(flat, output_format, columns)
    else:
        rows = (
            {
                "action": action,
                "sentences": [each.text for each in own],
                "similarities": [each.similarity for each in own],
            }
            for action, own in kept.items()
        )
        yield from rendered(rows, output_format)
