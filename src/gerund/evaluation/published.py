"""The figures in the paper's Tables I to III."""

from gerund.evaluation.datasets import Dataset
from gerund.evaluation.outcome import Published
from gerund.evaluation.protocols import DEFAULT_RUNS, TRUZE, Protocol

_OBJECTS, _SENTENCES, _BOTH = ("objects",), ("sentences",), ("objects", "sentences")

# By data set, split and number of classes: top-1 and its standard deviation, for each of the three.
_FIGURES = {
    ("ucf101", None, 101): ((39.8, None), (30.8, None), (40.9, None)),
    ("ucf101", None, 50): ((49.4, 4.0), (41.1, 3.3), (53.1, 3.9)),
    ("ucf101", None, 20): ((60.0, 8.5), (53.4, 6.7), (63.7, 8.3)),
    ("ucf101", TRUZE, 34): ((55.3, None), (40.1, None), (57.0, None)),
    ("kinetics400", None, 400): ((20.4, None), (13.3, None), (19.4, None)),
    ("kinetics400", None, 100): ((32.4, 2.4), (25.1, 2.2), (35.1, 2.4)),
    ("kinetics400", None, 25): ((49.3, 6.8), (44.2, 5.5), (54.6, 6.1)),
}
_TRUZE_WITH_I3D = {_SENTENCES: 42.7, _BOTH: 60.5}

_UCF_VIDEOS = {None: 13_320, TRUZE: 4_385}
# The authors could download 242,658 of Kinetics-400's 306,245 clips, and nobody gets the same ones.
_LEAST_KINETICS_VIDEOS = 230_000


def published(
    dataset: Dataset, protocol: Protocol, descriptors: tuple[str, ...], videos: int
) -> tuple[Published, ...]:
    """Nothing unless the protocol is the paper's and `videos`, those of its pool, are all there."""
    members = tuple(sorted(descriptors))
    row = _FIGURES.get((dataset.name, protocol.split, protocol.classes))
    is_ucf = dataset.name == "ucf101"
    has_data = videos == _UCF_VIDEOS[protocol.split] if is_ucf else videos >= _LEAST_KINETICS_VIDEOS
    if not row or not has_data or members not in (_OBJECTS, _SENTENCES, _BOTH):
        return ()
    if protocol.is_random and protocol.runs != DEFAULT_RUNS:
        return ()
    top1, spread = row[(_OBJECTS, _SENTENCES, _BOTH).index(members)]
    figures = [Published(top1, spread, None if is_ucf else "on its 242,658 clips")]
    if protocol.split == TRUZE and members in _TRUZE_WITH_I3D:
        figures.append(Published(_TRUZE_WITH_I3D[members], None, "with i3D captions"))
    return tuple(figures)
