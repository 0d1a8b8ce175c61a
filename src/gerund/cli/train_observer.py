"""`gerund train-observer`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gerund.cli import options
from gerund.messages import printable
from gerund.training.options import TrainingOptions

_DEFAULTS = TrainingOptions()


def train_observer(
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
    from gerund.models.classifier import CLASSIFIER
    from gerund.training import run

    result = run.train_observer(
        paths,
        options.only(annotations, "--annotations") or "",
        output,
        validation=options.only(validation, "--validation"),
        options=TrainingOptions(
            epochs=epochs,
            patience=patience,
            batch_size=batch_size,
            learning_rate=learning_rate,
            width=width,
            layers=layers,
            seed=seed,
        ),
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
