"""The global semantic descriptors, whose scores are added up (the paper's Eq. 1)."""

from gerund.descriptors.base import DescriptorFactory
from gerund.descriptors.change import ChangeSettings
from gerund.descriptors.clip import APPEARANCE, DETAIL, MOTION
from gerund.descriptors.paper.objects import Objects
from gerund.descriptors.paper.sentences import Sentences

DESCRIPTORS: dict[str, DescriptorFactory] = {
    "appearance": APPEARANCE,
    "motion": MOTION,
    "detail": DETAIL,
    "change": ChangeSettings(APPEARANCE),
    "objects": Objects,
    "sentences": Sentences,
}
"""The built-in ones. Of those in a method, the first looks for title cards."""
