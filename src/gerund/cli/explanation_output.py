"""An explanation as lines under a table's row, and as cells of a CSV row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import TextWrapper

from gerund.messages import printable
from gerund.results import Caption, Explanation, Part, SeenObject

CSV_COLUMNS = ("shares", "objects", "captions", "context_objects", "context_captions", "background")

_OBJECTS_SHOWN, _CAPTIONS_SHOWN = 3, 9


def explanation_lines(explanation: Explanation, width: int) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is mere context."""

    def details(texts: Iterable[str]) -> list[str]:
        wrapper = TextWrapper(max(width, 40), initial_indent=" " * 9, subsequent_indent=" " * 11)
        return [line for text in texts for line in wrapper.wrap(printable(text))]

    decided, context = explanation.decided, explanation.context
    lines = ["Decided by"]
    if explanation.background:
        lines = ["More like", *details(["; ".join(explanation.background)])]
        lines.append(f"The likeliest action is {decided.action}, by" if decided.action else "Votes")
    for part in decided.descriptors:
        lines.append(f"  {part.share:>5.0%}  {part.descriptor:<10}  {_alone(part)}")
        if part.descriptor == "objects":
            lines += details(_object_lines(decided.objects))
        if part.descriptor == "sentences":
            lines += details(_caption_lines(decided.captions))
    if decided.examples is not None:
        lines.append(f"{'':9}examples    {decided.examples:+.1f} to its logit")
    yield from ((printable(line), False) for line in lines)
    if context.objects or context.captions:
        yield "Context only, with no effect on the choice of action", True
        for line in details([*_object_lines(context.objects), *_caption_lines(context.captions)]):
            yield line, True


def explanation_cells(explanation: Explanation | None) -> list[str | None]:
    if explanation is None:
        return [None] * len(CSV_COLUMNS)
    decided, context = explanation.decided, explanation.context
    return [
        " | ".join(texts)
        for texts in (
            [f"{part.descriptor} {part.share:.0%}" for part in decided.descriptors],
            [f"{seen.name}: {seen.definition}" for seen in decided.objects],
            [caption.text for caption in decided.captions],
            [f"{seen.name}: {seen.definition}" for seen in context.objects],
            [caption.text for caption in context.captions],
            explanation.background,
        )
    ]


def _alone(part: Part) -> str:
    if part.score is None:
        return "no vote: none of the objects seen is near an action"
    return f"alone: {part.action}, {part.score:.0%}"


def _object_lines(objects: Sequence[SeenObject]) -> Iterator[str]:
    for seen in objects[:_OBJECTS_SHOWN]:
        facts = f"seen {seen.probability:.1%}" if seen.probability >= 0.0005 else "seen under 0.1%"
        if seen.affinity is not None:
            facts += f", affinity {seen.affinity:.2f}"
        yield f"{seen.name.partition(',')[0]} ({facts}): {seen.definition}"
    if len(objects) > _OBJECTS_SHOWN:
        yield f"and {len(objects) - _OBJECTS_SHOWN} more"


def _caption_lines(captions: Sequence[Caption]) -> Iterator[str]:
    runs = [(said, len([*run])) for said, run in groupby(captions, lambda c: (c.text, c.observer))]
    has_several = len({caption.observer for caption in captions}) > 1
    for (text, observer), times in runs[:_CAPTIONS_SHOWN]:
        yield f'"{text}"' + f" ({times} times)" * (times > 1) + f" ({observer})" * has_several
    if len(runs) > _CAPTIONS_SHOWN:
        yield f"and {len(runs) - _CAPTIONS_SHOWN} more"
