"""`gerund sentences` and `gerund train-observer`, which serve the paper's method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gerund.cli import options
from gerund.cli.options import Format
from gerund.cli.output import FLAT_FORMATS, rendered
from gerund.messages import printable
from gerund.results import Sentence
from gerund.types import Settings, TrainingOptions

_DEFAULTS = TrainingOptions()


def sentences(
    context: typer.Context,
    offered: options.ActionOptions,
    descriptions: options.Descriptions = None,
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
    from gerund.cli.output import destination, format_for
    from gerund.models.encoders import EMBEDDER
    from gerund.tasks.sentences import select_sentences

    actions = offered.chosen()
    output_format = format_for(output, output_format, Format)
    inputs = options.input_files(context.params)
    with destination(output, output_format, inputs) as out:
        kept = select_sentences(
            actions,
            options.only(descriptions, "--descriptions"),
            language=offered.language,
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


def train_observer(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help=options.PATHS_HELP)],
    annotations: Annotated[
        list[Path], Option(metavar="FILE", help="Captions in the ActivityNet Captions format.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="DIR", help="For the observer. A rerun resumes there."),
    ],
    validation: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Captions to check on. Without it, a tenth is held out."),
    ] = None,
    epochs: Annotated[int, Option(metavar="N", help="At most.")] = _DEFAULTS.epochs,
    patience: Annotated[
        int, Option(metavar="N", help="Stop after this many epochs without a gain.")
    ] = _DEFAULTS.patience,
    batch_size: Annotated[int, Option(metavar="N", help="Captions a step.")] = _DEFAULTS.batch_size,
    learning_rate: Annotated[
        float, Option(metavar="RATE", help="Of AdamW.")
    ] = _DEFAULTS.learning_rate,
    width: Annotated[int, Option(metavar="N", help="Of the Transformer.")] = _DEFAULTS.width,
    layers: Annotated[
        int, Option(metavar="N", help="Of its encoder, and of its decoder.")
    ] = _DEFAULTS.layers,
    seed: Annotated[int, Option(metavar="N", help="Of all that is random.")] = _DEFAULTS.seed,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="Another object classifier.")
    ] = None,
    device: options.Device = "auto",
    engine: options.Engine = "auto",
    no_cache: options.NoCache = False,
) -> None:
    """Train the paper's captioner on videos with captions."""
    from gerund.descriptors.paper.objects import CLASSIFIER
    from gerund.tasks.training import run

    training = TrainingOptions(**{f.name: context.params[f.name] for f in fields(TrainingOptions)})
    result = run.train_observer(
        paths,
        options.only(annotations, "--annotations") or "",
        output,
        validation=options.only(validation, "--validation"),
        options=training,
        model=options.model_for(CLASSIFIER.name, model) or CLASSIFIER.default,
        device=device,
        engine=engine,
        cache=not no_cache,
    )
    losses = result.validation_losses
    print(
        f"Trained for {len(losses)} epochs. The best was {result.best_epoch}, "
        f"with a validation loss of {min(losses):.3f}.\n"
        f"To use it, give gerund label: --method paper --observer {printable(result.observer)}"
    )
    raise typer.Exit(1 if result.unreadable else 0)
