"""The options that commands share. Each is declared here once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from gerund.errors import UsageError
from gerund.types import Settings

Given = TypeVar("Given")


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
    XML = "xml"
    EDL = "edl"


class SearchFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"
    OTIO = "otio"
    XML = "xml"
    EDL = "edl"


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
Ray = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Extract the features on this Ray cluster.")
]
TypedActions = Annotated[
    list[str] | None,
    Option("--actions", "-a", metavar="TEXT", help='With commas: "surfing, walking a dog".'),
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
Descriptions = Annotated[
    list[Path] | None,
    Option("--descriptions", metavar="DIR", help="Raw text about the actions, a file each."),
]
Examples = Annotated[
    list[Path] | None,
    Option("--examples", metavar="PATH", help="A folder of clips for each action, or a CSV."),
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
Overlap = Annotated[
    bool, Option("--multi-label", "--overlap", help="Let the actions' segments overlap.")
]
MinDuration = Annotated[
    float | None, Option(metavar="SECONDS", help="Drop shorter segments. Default 1.")
]
Sample = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Look at only N windows of a long video. Rows say how much."),
]
Region = Annotated[
    str | None, Option(metavar="X,Y,W,H", help="Look only at this part, given in pixels.")
]
Cut = Annotated[Path | None, Option(metavar="DIR", help="Write each one there as a clip.")]
Pad = Annotated[float, Option(metavar="SECONDS", help="Add this much to both ends of a clip.")]
Observers = Annotated[
    list[str] | None,
    Option("--observer", metavar="MODEL", help="A captioner or a trained observer. Repeatable."),
]
SentencesPerAction = Annotated[
    int, Option(min=0, metavar="N", help="Sentences kept of a description; 0 for all.")
]
Device = Annotated[
    str, Option("--device", metavar="DEVICE", help="auto, cpu, cuda, cuda:N or mps.")
]
Engine = Annotated[str, Option("--engine", metavar="ENGINE", help="auto, openvino or torch.")]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store features of the videos.")
]
OutputFormat = Annotated[Format | None, Option("--format", "-f", help=FORMAT_HELP)]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write the results to this file.")
]


@dataclass(frozen=True)
class ActionOptions:
    """The actions to look for."""

    actions: TypedActions = None
    actions_file: Annotated[
        list[Path] | None,
        Option(
            "--actions-file", metavar="FILE", help="Actions in a .txt, .csv, .json or .yaml file."
        ),
    ] = None
    language: Language = "en"

    def chosen(self) -> str | Path:
        """The options are lists, since a repeated one would otherwise drop all but the last."""
        given: list[str | Path] = [*(self.actions or ()), *(self.actions_file or ())]
        if not given:
            raise UsageError(
                'name the actions: --actions "surfing, hiking", or --actions-file FILE'
            )
        if len(given) > 1:
            raise UsageError(
                "give one --actions, with commas between the actions, or one --actions-file"
            )
        return given[0]

    def unless_in(self, shared: "ModelOptions") -> str | Path | None:
        """A detector has its own."""
        return self.if_any() if shared.detector else self.chosen()

    def if_any(self) -> str | Path | None:
        return self.chosen() if self.actions or self.actions_file else None


@dataclass(frozen=True)
class ModelOptions:
    """The models and the user's descriptors, where they run, and what they are shown."""

    detector: Annotated[
        list[Path] | None,
        Option("--detector", metavar="FILE", help="From gerund teach, in place of the actions."),
    ] = None
    region: Region = None
    descriptor: Annotated[
        list[str] | None,
        Option(
            "--descriptor",
            metavar="FILE.py:CLASS",
            help="One of your own, for --method. Repeatable.",
        ),
    ] = None
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="ROLE=MODEL",
            help="An alias, Hugging Face id or folder for the role of a descriptor, or embedder.",
        ),
    ] = None
    device: Device = "auto"
    engine: Engine = "auto"

    def keywords(self) -> dict[str, Any]:
        """As the Python API takes them."""
        models = {}
        for choice in self.model or ():
            role, equals, models[role] = choice.partition("=")
            if not equals:
                raise UsageError(f"--model needs its role too, as in --model appearance={choice}")
        as_they_are = {"region": self.region, "device": self.device, "engine": self.engine}
        detector = {"detector": only(self.detector, "--detector")}
        return {"descriptors": self.descriptor or (), "models": models, **detector, **as_they_are}


@dataclass(frozen=True)
class MethodOptions(ModelOptions):
    """All else that a method reads. `label`, `timeline`, `export` and `evaluate` share it."""

    examples: Examples = None
    descriptions: Descriptions = None
    observer: Observers = None
    captions: Annotated[
        list[Path] | None,
        Option("--captions", metavar="FILE", help="Captions in ActivityNet's format. Repeatable."),
    ] = None
    objects_per_video: Annotated[
        int, Option(min=0, metavar="N", help="Eq. 5: a video's objects that count; 0 for all.")
    ] = Settings.objects_per_video
    actions_per_video: Annotated[
        int, Option(min=0, metavar="N", help="Eq. 6: actions that captions vote for; 0 for all.")
    ] = Settings.actions_per_video
    objects_per_action: Annotated[
        int, Option(min=0, metavar="N", help="Eq. 7: an action's objects that count; 0 for all.")
    ] = Settings.objects_per_action
    sentences_per_action: SentencesPerAction = Settings.sentences_per_action
    seed: Annotated[
        int, Option(min=0, metavar="N", help="Of the sentence classifier and random draws.")
    ] = Settings.seed
    no_cache: NoCache = False

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {
            "examples": only(self.examples, "--examples"),
            "descriptions": only(self.descriptions, "--descriptions"),
            "observers": self.observer or (),
            "captions": self.captions or (),
            "settings": Settings(**{f.name: getattr(self, f.name) for f in fields(Settings)}),
            "cache": not self.no_cache,
        }


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of each group among the parameters, and the command gets the group."""
    given = signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in given if is_dataclass(p.annotation)}
    flat = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for p in given
        for each in (signature(groups[p.name]).parameters.values() if p.name in groups else [p])
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def only(given: list[Given] | None, option: str) -> Given | None:
    if given and len(given) > 1:
        raise UsageError(f"give {option} once")
    return given[0] if given else None


def input_files(given: Mapping[str, Any]) -> list[str | Path]:
    """What `--output` must not replace, from a command's options."""

    def each(*names: str) -> list[Any]:
        return [value for name in names for value in given.get(name) or ()]

    folders = (*each("descriptions", "observer"), *(m.partition("=")[2] for m in each("model")))
    return [
        *each("paths", "manifest", "lists", "actions_file", "captions", "observer"),
        *each("examples", "detector"),
        *(name.rpartition(":")[0] for name in each("descriptor")),
        *(file for folder in filter(None, folders) for file in Path(folder).glob("*")),
    ]


def model_for(role: str, choice: str | None) -> str | None:
    """In a command with one model, its role may be left out."""
    return choice and choice.removeprefix(f"{role}=")
