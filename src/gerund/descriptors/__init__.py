"""The global semantic descriptors, whose scores are added up (the paper's Eq. 1)."""

from gerund.descriptors.appearance import Appearance
from gerund.descriptors.descriptor import BuiltIn
from gerund.descriptors.motion import Motion

DESCRIPTORS: dict[str, type[BuiltIn]] = {
    "appearance": Appearance,
    "motion": Motion,
}
