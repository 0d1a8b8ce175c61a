"""The settings that a sweep tries."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import product

from gerund.errors import UsageError, unknown
from gerund.settings import Settings

MAX_POINTS = 1000

_MOST_OBJECTS, _MAX_SIGHTINGS = 21_843, 400_000_000  # Each takes 8 bytes.

_USUAL_VALUES = {
    "objects_per_video": (1, 10, 30, 100, 300, 1000),
    "actions_per_video": (1, 3, 5, 10, 20, 0),
    "objects_per_action": (1, 5, 10, 20, 50, 100, 0),
    "sentences_per_action": (1, 5, 10, 15, 22, 30, 50),
}
SWEPT = tuple(_USUAL_VALUES)


def settings_to_try(
    base: Settings, in_effect: Collection[str], is_sweep: bool, vary: Mapping[str, Sequence[int]]
) -> list[Settings]:
    """A sweep moves one setting at a time from `base`. `vary` gives every combination."""
    values = {name.replace("-", "_"): given for name, given in vary.items()}
    for name in values:
        if name not in SWEPT:
            raise unknown("setting", name, (each.replace("_", "-") for each in SWEPT))
        if name not in in_effect:
            raise UsageError(f"{name} has no effect with this method and these descriptions")
    if is_sweep and values:
        raise UsageError("give either --sweep or --vary")
    if is_sweep:
        if not in_effect:
            raise UsageError("--sweep needs a method with objects or sentences, such as paper")
        moved = [{name: v} for name in SWEPT if name in in_effect for v in _USUAL_VALUES[name]]
        return list(dict.fromkeys(replace(base, **change) for change in [{}, *moved]))
    if not 0 < math.prod(map(len, values.values())) <= MAX_POINTS:
        raise UsageError(f"--vary must give from 1 to {MAX_POINTS:,} combinations")
    points = (dict(zip(values, point, strict=True)) for point in product(*values.values()))
    return list(dict.fromkeys(replace(base, **point) for point in points))


def settings_in_effect(descriptors: Collection[str], has_sentences: bool) -> set[str]:
    names = set()
    if "objects" in descriptors:
        names |= {"objects_per_video", "objects_per_action"}
    if "sentences" in descriptors:
        names.add("actions_per_video")
    return names | {"sentences_per_action"} if has_sentences else names


def widest_of(tried: Sequence[Settings], videos: int) -> Settings:
    """Videos are summarised once, with as many objects as any of the settings keeps."""
    counts = [each.objects_per_video for each in tried]
    most = 0 if 0 in counts else max(counts)
    if videos * (most or _MOST_OBJECTS) > _MAX_SIGHTINGS:
        raise UsageError(
            f"{videos:,} videos times {most or _MOST_OBJECTS:,} objects each is more than the "
            f"limit of {_MAX_SIGHTINGS:,}; keep fewer objects per video"
        )
    return replace(tried[0], objects_per_video=most)
