"""`gerund watch`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gerund.cli import options
from gerund.cli.options import Format, only
from gerund.errors import UsageError


def watch(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE...",
            help="Addresses of streams, webcam, -, files, folders, or a YAML file of them.",
        ),
    ] = None,
    *,
    offered: options.ActionOptions,
    method: options.Method = "default",
    strictness: options.Strictness = None,
    forced_choice: options.ForcedChoice = False,
    multi_label: options.Overlap = False,
    min_duration: options.MinDuration = None,
    cooldown: Annotated[
        float, Option(metavar="SECONDS", help="An action that resumes this soon is the same event.")
    ] = 10,
    webhook: Annotated[
        list[str] | None, Option(metavar="URL", help="Post each event there, as JSON.")
    ] = None,
    mqtt: Annotated[
        list[str] | None, Option(metavar="URL", help="Publish them to this broker: mqtt://host.")
    ] = None,
    command: Annotated[
        list[str] | None, Option(metavar="PROGRAM", help="Run this for each event, with no shell.")
    ] = None,
    keep: Annotated[
        Path | None, Option(metavar="DIR", help="Keep each event's snapshot and clip there.")
    ] = None,
    keep_gb: Annotated[
        float, Option(metavar="GB", help="The cap on that folder. The oldest files make room.")
    ] = 1,
    before: Annotated[
        float, Option(metavar="SECONDS", help="A clip begins this long before its event.")
    ] = 5,
    store: Annotated[
        bool, Option("--store", help="Keep the features of complete files, for search.")
    ] = False,
    examples: options.Examples = None,
    descriptions: options.Descriptions = None,
    shared: options.ModelOptions,
) -> None:
    """Watch cameras live, and say when each of the actions starts and ends."""
    from gerund.cli.output import destination, rendered
    from gerund.recognizer import Recognizer
    from gerund.tasks.watch.sources import listed_sources, locate

    given, actions, keywords = listed_sources(sources or []), offered.if_any(), shared.keywords()
    located = locate(given)
    if actions is None and not shared.detector:
        # Then each source has its own, and the recognizer takes those of the first.
        for each in located:
            if each.given.actions is None and each.given.detector is None:
                raise UsageError(f'name the actions for {each.name}: --actions "falling, fighting"')
        actions, keywords["detector"] = given[0].actions, given[0].detector
        given[0] = replace(given[0], actions=None, detector=None)
    recognizer = Recognizer(
        actions,
        method,
        forced_choice=forced_choice,
        multi_label=multi_label,
        strictness=strictness,
        language=offered.language,
        examples=only(examples, "--examples"),
        descriptions=only(descriptions, "--descriptions"),
        **keywords,
    )
    stop = threading.Event()
    events = recognizer.watch(
        given,
        cooldown=cooldown,
        min_duration=min_duration,
        webhook=only(webhook, "--webhook"),
        mqtt=only(mqtt, "--mqtt"),
        command=only(command, "--command"),
        keep=keep,
        keep_gb=keep_gb,
        before=before,
        store=store,
        stop=stop,
    )
    with _stopping(stop), destination(None, Format.JSONL, ()) as out, closing(events):
        for line in rendered((each.to_dict() for each in events), Format.JSONL):
            out.write(line)


@contextmanager
def _stopping(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM lets the open events end. The second does not wait."""
    earlier = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def ask(number: int, frame: object) -> None:
        stop.set()
        restore()

    for number in earlier:
        signal.signal(number, ask)
    try:
        yield
    finally:
        restore()
