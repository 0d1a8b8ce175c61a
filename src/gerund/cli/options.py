"""Options that commands share."""

from collections.abc import Mapping
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gerund.errors import UsageError
from gerund.settings import Settings


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


class TimelineFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"
    SRT = "srt"
    VTT = "vtt"
    OTIO = "otio"


PATHS_HELP = "Video files, and folders to search for them."
FORMAT_HELP = "A table, unless the ending of --output says otherwise."

Paths = Annotated[
    list[str] | None,
    Argument(metavar="PATH...", help=PATHS_HELP),
]
Manifests = Annotated[
    list[Path] | None,
    Option(
        "--from", metavar="FILE", help="A CSV or Parquet list of clips, or - for standard input."
    ),
]
Descriptors = Annotated[
    list[str] | None,
    Option(
        "--descriptor", metavar="FILE.py:CLASS", help="One of your own, for --method. Repeatable."
    ),
]
Ray = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Describe the videos on this Ray cluster.")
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
        "--method",
        "-m",
        metavar="METHOD",
        help="default, fast, best, paper, paper-exact, or a sum: appearance+0.25*objects.",
    ),
]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="ROLE=MODEL",
        help="An alias, Hugging Face id or folder for the role of a descriptor, or embedder.",
    ),
]
Descriptions = Annotated[
    list[Path] | None,
    Option("--descriptions", metavar="DIR", help="Raw text about the actions, a file each."),
]
Strictness = Annotated[
    float | None,
    Option(
        metavar="P", help='From 0 to 1: the higher, the more often "none of these". Default 0.5.'
    ),
]
ForcedChoice = Annotated[
    bool, Option("--forced-choice", help='Always name an action, never "none of these".')
]
Sample = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Look at only N windows of a long video. Rows say how much."),
]
Cut = Annotated[Path | None, Option(metavar="DIR", help="Write each one there as a clip.")]
Pad = Annotated[float, Option(metavar="SECONDS", help="Add this much to both ends of a clip.")]
Examples = Annotated[
    list[Path] | None,
    Option("--examples", metavar="DIR", help="A few clips of some actions, a folder each."),
]
Observers = Annotated[
    list[str] | None,
    Option("--observer", metavar="MODEL", help="A captioner or a trained observer. Repeatable."),
]
Captions = Annotated[
    list[Path] | None,
    Option("--captions", metavar="FILE", help="Captions in ActivityNet's format. Repeatable."),
]
ObjectsPerVideo = Annotated[
    int, Option(min=0, metavar="N", help="Eq. 5: a video's objects that count; 0 for all.")
]
ActionsPerVideo = Annotated[
    int, Option(min=0, metavar="N", help="Eq. 6: actions that captions vote for; 0 for all.")
]
ObjectsPerAction = Annotated[
    int, Option(min=0, metavar="N", help="Eq. 7: an action's objects that count; 0 for all.")
]
SentencesPerAction = Annotated[
    int, Option(min=0, metavar="N", help="Sentences kept of a description; 0 for all.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Of the sentence classifier.")]
Device = Annotated[
    str, Option("--device", metavar="DEVICE", help="auto, cpu, cuda, cuda:N or mps.")
]
Engine = Annotated[str, Option("--engine", metavar="ENGINE", help="auto, openvino or torch.")]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store descriptions of the videos.")
]
OutputFormat = Annotated[Format | None, Option("--format", "-f", help=FORMAT_HELP)]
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


def shared_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """From the options that several commands share, to the API's keywords."""
    return {
        **{name: given[name] for name in ("language", "device", "engine")},
        "strictness": given.get("strictness"),
        "descriptors": given["descriptor"] or (),
        **{name: only(given[name], f"--{name}") for name in ("examples", "descriptions")},
        "observers": given["observer"] or (),
        "captions": given["captions"] or (),
        "settings": Settings(**{each.name: given[each.name] for each in fields(Settings)}),
        "models": chosen_models(given["model"]),
        "cache": not given["no_cache"],
    }


def only(given: list[Path] | None, option: str) -> Path | None:
    if given and len(given) > 1:
        raise UsageError(f"give {option} once")
    return given[0] if given else None


def input_files(given: Mapping[str, Any]) -> list[str | Path]:
    """What `--output` must not replace, from a command's options."""

    def each(*names: str) -> list[Any]:
        return [value for name in names for value in given.get(name) or ()]

    folders = (*each("descriptions", "observer"), *(m.partition("=")[2] for m in each("model")))
    return [
        *each("paths", "manifest", "lists", "actions_file", "captions"),
        *(name.rpartition(":")[0] for name in each("descriptor")),
        *(file for folder in filter(None, folders) for file in Path(folder).glob("*")),
    ]


def model_for(role: str, choice: str | None) -> str | None:
    """In a command with one model, its role may be left out."""
    return choice and choice.removeprefix(f"{role}=")


def chosen_models(choices: list[str] | None) -> dict[str, str]:
    models = {}
    for choice in choices or ():
        role, equals, model = choice.partition("=")
        if not equals:
            raise UsageError(f"--model needs its role too, as in --model appearance={choice}")
        models[role] = model
    return models
