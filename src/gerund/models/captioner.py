"""A pretrained model that says in a sentence what a picture shows."""

import numpy as np

from gerund.errors import ModelError
from gerund.models.engine import Engine
from gerund.models.model import Model
from gerund.models.runner import Runner
from gerund.models.tokenizing import read_tokenizer
from gerund.once import once
from gerund.vectors import Array, Floats, Pixels

QUESTION = "What action is happening? Answer in one short sentence."
MAX_TOKENS = 32

_PLACEHOLDER, _END = "<image>", "<end_of_utterance>"
# SmolVLM's chat template, for one picture that is not split into tiles.
_PROMPT = (
    "<|im_start|>User:<fake_token_around_image><global-img>{picture}<fake_token_around_image>"
    f"{QUESTION}{_END}\nAssistant:"
)


class Captioner(Runner):
    def __init__(self, model: Model, engine: Engine) -> None:
        super().__init__(model, engine)
        self._tokenizer = once(lambda: read_tokenizer(self.folder()))

    def caption(self, pictures: Pixels) -> list[str]:
        """The likeliest token at each step, so the same pictures always get the same words."""
        (seen,) = self.run("pictures", pictures)
        tokens, seen = self._prompt(seen)
        end = self._tokenizer().token_to_id(_END)
        rows, heads, width = self.model.blueprint.past
        past = np.zeros((rows, len(pictures), heads, 0, width), np.float32)
        answers = np.zeros((len(pictures), 0), np.int64)
        while answers.shape[1] < MAX_TOKENS and not (answers == end).any(axis=1).all():
            logits, added = self.run("next-token", tokens, seen, past)
            past = np.concatenate([past, added], axis=3)
            tokens, seen = logits.argmax(axis=1, keepdims=True), np.zeros_like(seen[:, :1])
            answers = np.hstack([answers, tokens])
        texts = (row[: [*row, end].index(end)] for row in answers.tolist())
        return [" ".join(self._tokenizer().decode(text).split()) for text in texts]

    def _prompt(self, seen: Floats) -> tuple[Array, Floats]:
        """The prompt for each picture, and what was seen, laid over its placeholders."""
        count, length, width = seen.shape
        prompt = self._tokenizer().encode(_PROMPT.format(picture=_PLACEHOLDER * length))
        is_placeholder = np.array(prompt.tokens) == _PLACEHOLDER
        if is_placeholder.sum() != length:
            raise ModelError(f"the tokenizer of {self.model.source} has no {_PLACEHOLDER} token")
        laid = np.zeros((count, len(prompt), width), np.float32)
        laid[:, is_placeholder] = seen
        return np.tile(np.array(prompt.ids, np.int64), (count, 1)), laid
