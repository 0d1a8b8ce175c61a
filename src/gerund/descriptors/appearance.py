"""`appearance`: image-text embeddings of single frames, against prompts made of each action."""

from typing import ClassVar

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.descriptors.descriptor import Scorer
from gerund.descriptors.similarity import cosine_scorer
from gerund.models.dual_encoder import DualEncoder
from gerund.models.engine import Engine
from gerund.models.model import Kind, Model
from gerund.vectors import Array, Pixels
from gerund.video.sampling import Span, View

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


class Appearance:
    default_model: ClassVar[str] = "siglip2-base"
    model_kind: ClassVar[Kind] = "image-text"
    is_english_only: ClassVar[bool] = False

    def __init__(self, model: Model, engine: Engine, frames: int | None) -> None:
        self._encoder = DualEncoder(model, engine)
        self._view = View(frames or DEFAULT_FRAMES, model.preprocessing.framing)
        self.key = f"appearance/{self._encoder.key}"

    def view(self, span: Span) -> View:
        return self._view

    def describe(self, pictures: Pixels) -> Array:
        return self._encoder.embed_pictures(pictures).astype(np.float16)

    def fit(self, actions: ActionList) -> Scorer:
        prompts = [tuple(each.format(words) for each in TEMPLATES) for words in actions.words]
        return cosine_scorer(self._encoder.embed_prompts(prompts))
