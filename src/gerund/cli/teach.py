"""`gerund teach`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from gerund.cli import options
from gerund.errors import UsageError
from gerund.messages import notice, printable, time_text
from gerund.results import Teaching

_SUSPECTS_SHOWN = 20


def teach(
    examples: options.Examples = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.gerund", help="Save the detector here.")
    ] = None,
    *,
    offered: options.ActionOptions,
    method: options.Method = "default",
    strictness: options.Strictness = None,
    precision: Annotated[
        float | None, Option(metavar="P", help="Give each action a threshold that reaches this.")
    ] = None,
    descriptions: options.Descriptions = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    no_cache: options.NoCache = False,
    shared: options.ModelOptions,
) -> None:
    """Learn from examples, and save a detector for the other commands."""
    from gerund.tasks.teach import teach as learn

    if (given := options.only(examples, "--examples")) is None or output is None:
        raise UsageError("name both, as in --examples examples/ --output front-door.gerund")
    result = learn(
        given,
        output,
        offered.if_any(),
        method,
        precision=precision,
        strictness=strictness,
        language=offered.language,
        descriptions=options.only(descriptions, "--descriptions"),
        cache=not no_cache,
        **shared.keywords(),
    )
    print(json.dumps(asdict(result), indent=2) if as_json else "\n".join(_lines(result)))
    if result.videos == 1:
        notice("all the examples are from one video, so these figures are of the names alone")
    notice(f"saved; to use it, give the other commands --detector {output}")


def _lines(result: Teaching) -> Iterator[str]:
    def percent(figure: float | None) -> str:
        return "" if figure is None else f"{figure:.0f}%"

    yield "Examples  Precision  Recall  Threshold  Action"
    for each in result.figures:
        figures = f"{each.examples:>8,}  {percent(each.precision):>9}  {percent(each.recall):>6}"
        threshold = f"{each.threshold:.2f}" if each.threshold else ""
        yield f"{figures}  {threshold:>9}  {_name(each.action)}"
    if result.suspects:
        yield "\nThese may be mislabelled:"
    for odd in result.suspects[:_SUSPECTS_SHOWN]:
        when = f" from {time_text(odd.start or 0)} to {time_text(odd.end)}" if odd.end else ""
        what = f"given as {_name(odd.action)}, looks like {_name(odd.looks_like)} ({odd.score:.0%})"
        yield f"  {printable(odd.video)}{when}: {what}"
    if (more := len(result.suspects) - _SUSPECTS_SHOWN) > 0:
        yield f"  and {more:,} more, which --json lists"


def _name(action: str | None) -> str:
    return "(none)" if action is None else printable(action)
