"""Options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gerund.errors import UsageError


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


Paths = Annotated[
    list[str], Argument(metavar="PATH", help="Video files, and folders to search for them.")
]
TypedActions = Annotated[
    list[str] | None,
    Option("--actions", "-a", metavar="TEXT", help='With commas: "surfing, walking a dog".'),
]
ActionFiles = Annotated[
    list[Path] | None,
    Option("--actions-file", metavar="FILE", help="Actions in a .txt, .csv, .json or .yaml file."),
]
Language = Annotated[
    str, Option("--language", metavar="CODE", help="The actions' language, such as de or ja.")
]
Method = Annotated[
    str,
    Option(
        "--method", "-m", metavar="METHOD", help="default, fast, or a sum: appearance+0.25*motion."
    ),
]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="DESCRIPTOR=MODEL",
        help="Another model: an alias, Hugging Face id or folder.",
    ),
]
Device = Annotated[
    str, Option("--device", metavar="DEVICE", help="auto, cpu, cuda, cuda:N or mps.")
]
Engine = Annotated[str, Option("--engine", metavar="ENGINE", help="auto, openvino or torch.")]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store descriptions of the videos.")
]
OutputFormat = Annotated[
    Format | None,
    Option("--format", "-f", help="A table, unless the ending of --output says otherwise."),
]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write the results to this file.")
]


def chosen_actions(typed: list[str] | None, files: list[Path] | None) -> str | Path:
    """Lists, since a repeated option would otherwise silently drop all but the last."""
    given: list[str | Path] = [*(typed or ()), *(files or ())]
    if not given:
        raise UsageError('name the actions: --actions "surfing, hiking", or --actions-file FILE')
    if len(given) > 1:
        raise UsageError(
            "give one --actions, with commas between the actions, or one --actions-file"
        )
    return given[0]


def chosen_models(choices: list[str] | None) -> dict[str, str]:
    models = {}
    for choice in choices or ():
        descriptor, equals, model = choice.partition("=")
        if not equals:
            raise UsageError(f"--model needs its descriptor too, as in --model appearance={choice}")
        models[descriptor] = model
    return models
