"""The global semantic descriptors, whose scores are added up (the paper's Eq. 1)."""

from gerund.descriptors.appearance import Appearance
from gerund.descriptors.detail import Detail
from gerund.descriptors.juror import JurorKind
from gerund.descriptors.motion import Motion
from gerund.descriptors.objects import Objects
from gerund.descriptors.sentences import Sentences

DESCRIPTORS: dict[str, JurorKind] = {
    "appearance": Appearance,
    "motion": Motion,
    "detail": Detail,
    "objects": Objects,
    "sentences": Sentences,
}
