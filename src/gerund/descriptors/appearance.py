"""`appearance`: image-text embeddings of single frames, against prompts made of each action."""

from typing import ClassVar

from gerund.actions.action_list import ActionList
from gerund.descriptors.descriptor import Scorer, Setup
from gerund.descriptors.similarity import MeanEmbedding, cosine_scorer
from gerund.models.dual_encoder import DualEncoder
from gerund.models.toolkit import Role
from gerund.settings import Settings
from gerund.video.sampling import View

ENCODER = Role("appearance", "image-text", "siglip2-base")

# Some suit a phrase ("a dog barks"), some a noun ("archery") and some a verb ("surfing"). No one
# of them is reliably best, and their mean improves with their number.
TEMPLATES = (
    "{}",
    "{}.",
    "a photo of {}.",
    "this is a photo of {}.",
    "a video of {}.",
    "a video frame of {}.",
    "a demonstration of {}.",
    "a person {}.",
    "a photo of a person {}.",
    "a video of a person {}.",
    "a video of a person doing {}.",
    "someone is performing the action of {}.",
)
DEFAULT_FRAMES = 2


class Appearance(MeanEmbedding):
    roles: ClassVar[tuple[Role, ...]] = (ENCODER,)
    is_english_only: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = False

    def __init__(self, setup: Setup, frames: int | None) -> None:
        self._encoder = encoder = setup.toolkit.runner(DualEncoder, ENCODER)
        view = View(frames or DEFAULT_FRAMES, encoder.model.blueprint.framing)
        super().__init__(f"appearance/{encoder.key}", view, encoder.embed_pictures)

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        prompts = [tuple(each.format(words) for each in TEMPLATES) for words in actions.words]
        return cosine_scorer(self._encoder.embed_prompts(prompts))
