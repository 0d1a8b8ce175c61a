"""Which lines of a list name an action, and which are its headings, marks and remarks."""

import re
from collections.abc import Sequence

from gerund.actions.words import as_heading, starts_with_gerund, without_numbering
from gerund.errors import UsageError

# What people call a list or column of actions, the surest first.
HEADINGS = (
    *("action", "actions", "action name", "action names", "activity", "activities"),
    *("class name", "class names", "classname", "label name", "name", "names"),
    *("label", "labels", "class", "classes", "category", "categories"),
)

# These may head a list too, but some of them could be an action.
_KINDS = (
    "action|activit(y|ies)|behaviou?r|categor(y|ies)|class(es)?|description|drill|event|exercise|"
    "gesture|item|keyword|label|list|motion|move|movement|name|pose|prompt|quer(y|ies)|skill|sport|"
    "tag|task|term|text|title|trick|type|value|verb|workout"
)
_KIND = re.compile(rf"(?:{_KINDS})s?")
_TITLE = re.compile(
    r"(?:(?:my|our|the|all|target) )?(?:list of \w+|\w+ to (?:detect|find|look for|recogni[sz]e)"
    rf"|(?:{_KINDS})s? (?:list|name|label|type|class)s?|actions|activities|labels|classes|list)"
)
_REMARK = re.compile(r"#(\s.*|#.*)?|//.*|<!--.*-->|```\w*|(?i:note|todo|nb):\s.*")
_RULE = re.compile(r"[-=_*]{3,}")
_TRAILING_REMARK = re.compile(r"\s+(?:#(?!\d)|//\s|<!--)[^\"”]*$")
_MARKS = re.compile(r"(?:[-*+–>]\s+|[•◦▪·]\s*)*(?:\[[ xX✓✔]?\]\s*|[☐☑☒✓✔✅⬜□■]\ufe0f?\s*)?")
_EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")
_CODE = re.compile(r"([A-Za-z]{1,3}[-_]?)(\d+)[.:)]?\s+(\S.*)")  # as in `c012 ` or `A7. `
_MARKUP = re.compile(r"[\[\]{}]+,?|</\w+>|<\?xml.*|\w+\s*(?:=\s*[\[{\"'].*|\{)|\{\s*[\"'].*")


def entries_on(lines: Sequence[str], is_headed: bool = False) -> dict[int, str]:
    """By line number, what is left of the lines that name something.

    `is_headed` says that the list's heading stood above these lines.
    """
    stripped = [line.strip() for line in lines]
    are_hashtags = all(line.startswith("#") for line in stripped if line)
    entries: dict[int, str] = {}
    marked = set()
    for number, line in enumerate(stripped, 1):
        is_remark = _REMARK.fullmatch(line) or (re.match(r"#\D", line) and not are_hashtags)
        if not line or is_remark:
            continue
        if _RULE.fullmatch(line):
            if [*entries] == [number - 1] and any(stripped[number:]):  # It underlines a title.
                entries, is_headed = {}, True
            continue
        line = line if are_hashtags else _TRAILING_REMARK.sub("", line)
        if entry := _MARKS.sub("", line, count=1):
            entries[number] = match[2] if (match := _EMPHASIS.fullmatch(entry)) else entry
            if entry != line or re.match(r"\d+[.)]\s", entry):
                marked.add(number)
    if len(entries) > 1:
        _refuse_markup(entries)
        is_headed |= next(iter(entries.values())).endswith(":")
        entries = {number: each for number, each in entries.items() if not each.endswith(":")}
    first, *rest = entries or [0]
    is_over_items = len(rest) > 1 and marked.intersection(entries) == {*rest}
    may_head = rest and not is_headed and first not in marked
    if may_head and (is_over_items or _has_heading([*entries.values()])):
        del entries[first]
    return entries


def _has_heading(names: Sequence[str]) -> bool:
    """A first line that may or may not be one is refused."""
    first, *rest = names
    heading = as_heading(first)
    is_kind = _KIND.fullmatch(heading)
    stands_out = (first[0].isupper() and not any(each[0].isupper() for each in rest)) or (
        first.isupper() and not any(each.isupper() for each in rest)
    )
    is_over_ids = len(rest) > 1 and without_ids(rest) != rest and not re.search(r"\d", first)
    if heading in HEADINGS or _TITLE.fullmatch(heading) or is_over_ids or (is_kind and stands_out):
        return True
    is_odd = stands_out and len(rest) > 1 and all(each[0].islower() for each in rest)
    if is_kind or (is_odd and not starts_with_gerund(first)):
        raise UsageError(
            f"the first line, {first[:60]!r}, may be a heading or an action; "
            "remove it, or put the heading 'action' above it"
        )
    return False


def without_ids(names: Sequence[str]) -> list[str]:
    """Ids are numbers, or the same letters with rising numbers."""
    codes = [match for name in names if (match := _CODE.fullmatch(name))]
    if len(codes) == len(names) > 1 and len({code[1] for code in codes}) == 1:
        numbers, rests = [int(code[2]) for code in codes], [code[3] for code in codes]
        are_listed = len(names) > 2 or all(len(code[2]) > 1 for code in codes)
        if are_listed and numbers == sorted(set(numbers)) and len(set(rests)) == len(rests):
            return rests
    return without_numbering(names)


def _refuse_markup(entries: dict[int, str]) -> None:
    for number, entry in entries.items():
        if _MARKUP.fullmatch(entry):
            raise UsageError(
                f"line {number} ({entry[:60]!r}) is code, and not an action; put one action on "
                "each line, or give a file of JSON or YAML its ending"
            )
