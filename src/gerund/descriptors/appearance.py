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

# One each for a whole phrase ("a dog barks"), a noun ("archery") and a verb ("surfing").
TEMPLATES = ("{}.", "a video of {}.", "a photo of a person {}.")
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
