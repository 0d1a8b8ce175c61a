"""`motion`: one video-text embedding of a run of frames, against each action's name."""

from typing import ClassVar

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.descriptors.descriptor import Scorer, Setup
from gerund.descriptors.similarity import MeanEmbedding, cosine_scorer
from gerund.models.dual_encoder import DualEncoder
from gerund.models.toolkit import Role
from gerund.settings import Settings
from gerund.video.sampling import View

ENCODER = Role("motion", "video-text", "xclip-base")


class Motion(MeanEmbedding):
    roles: ClassVar[tuple[Role, ...]] = (ENCODER,)
    is_english_only: ClassVar[bool] = True
    gives_probabilities: ClassVar[bool] = False

    def __init__(self, setup: Setup, frames: int | None) -> None:
        self._encoder = encoder = setup.toolkit.runner(DualEncoder, ENCODER)
        blueprint = encoder.model.blueprint
        super().__init__(
            f"motion/{encoder.key}",
            View(blueprint.picture_shape[0], blueprint.framing),
            lambda pictures: encoder.embed_pictures(pictures[np.newaxis]),
        )

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        # X-CLIP was trained on bare class names, so it gets no template.
        return cosine_scorer(self._encoder.embed_prompts([(words,) for words in actions.words]))
