"""`motion`: one video-text embedding of a run of frames, against each action's name."""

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


class Motion:
    default_model: ClassVar[str] = "xclip-base"
    model_kind: ClassVar[Kind] = "video-text"
    is_english_only: ClassVar[bool] = True

    def __init__(self, model: Model, engine: Engine, frames: int | None) -> None:
        self._encoder = DualEncoder(model, engine)
        self._view = View(model.picture_shape[0], model.preprocessing.framing)
        self.key = f"motion/{self._encoder.key}"

    def view(self, span: Span) -> View:
        return self._view

    def describe(self, pictures: Pixels) -> Array:
        return self._encoder.embed_pictures(pictures[np.newaxis]).astype(np.float16)

    def fit(self, actions: ActionList) -> Scorer:
        # X-CLIP was trained on bare class names, so it gets no template.
        return cosine_scorer(self._encoder.embed_prompts([(words,) for words in actions.words]))
